"""Turn the rows of one table into checked reports."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import partial
from itertools import islice

from fairmark.errors import InputError, shown
from fairmark.intake.columns import Columns
from fairmark.intake.export import unguarded
from fairmark.intake.headers import REQUIRED, fold, folded
from fairmark.intake.options import AmbiguityError, DateOrder, Options
from fairmark.intake.sources import Source
from fairmark.intake.table import Header, Row, Table, is_row_count
from fairmark.intake.values.cells import DATE_FIELDS, NUMBER_UNITS, TEXT_FIELDS, CellReader, Cells, is_placeholder
from fairmark.intake.values.dates import Dates
from fairmark.intake.values.numbers import Numbers
from fairmark.model.inputs import Report
from fairmark.model.parsing import parse

_SAMPLE_ROWS = 1_000
_SAMPLE_CHARS = 5_000_000
_SAMPLE_COLUMNS = 20_000
_ERRORS_KEPT = 5
_PLANNED_COLUMNS_KEPT = 50_000
_TOTALS = folded(
    "total totals grand_total subtotal sum average mean summe gesamt gesamtsumme ergebnis gesamtergebnis mittelwert "
    "total_général sous_total somme moyenne total_general suma promedio"
)
_UNITS = folded("s sec seconds usd $ utc")
_NOT_CONTENT = "-=\x1a"  # a rule under the header, and the mark with which DOS tools end a file

_Plan = list[tuple[str, int, CellReader]]


@dataclass(frozen=True, kw_only=True)
class FileSummary:
    """What a file was taken to be. The headers are the user's own text."""

    name: str
    format: str
    encoding: str | None
    separator: str | None
    sheet: str | None
    columns: Mapping[str, str]  # field -> header
    ignored: tuple[str, ...]
    date_order: DateOrder | None  # set if any date needed it
    rows: int
    row_noun: str = "row"
    passed_over: tuple[str, ...] = ()  # what gave no row, and why


@dataclass
class Skipped:
    """The bad rows that `--skip-bad` passed over: how many, and the first few."""

    count: int = 0
    errors: list[InputError] = field(default_factory=list)


class BadRows:
    """Stops at a bad row, or counts it."""

    def __init__(self, *, skip: bool) -> None:
        self._skip = skip
        self.skipped = Skipped()

    def refuse(self, error: InputError, place: str) -> None:
        if isinstance(error, AmbiguityError):
            raise InputError(error.cause, error.remedy, place=place) from None
        if not self._skip:
            raise InputError(error.cause, f"{error.remedy} --skip-bad leaves bad rows out.", place=place) from None
        self.skipped.count += 1
        if len(self.skipped.errors) < _ERRORS_KEPT:
            self.skipped.errors.append(InputError(error.cause, error.remedy, place=place))


class FileReader:
    def __init__(self, source: Source, table: Table, options: Options) -> None:
        self._source = source
        self._table = table
        self._options = options
        self._columns = Columns(options, source.name)
        self._dates = Dates(options.date_order, partial(self._cells_of, DATE_FIELDS))
        numbers = Numbers(options.decimal, partial(self._cells_of, tuple(NUMBER_UNITS)))
        self._cells = Cells(options, self._dates, numbers)
        # Trying a column must not settle the file's conventions before all its columns are known.
        self._trial_cells = Cells(options, Dates(None, tuple), Numbers(None, tuple))
        self._plans: dict[Header, _Plan] = {}
        self._planned_columns = 0
        self._rows = 0
        self.expected_rows = table.expected_rows

        with closing(table.rows()) as rows:
            sample = _sample(table.header, rows)
        self._header = tuple(sample)
        self._columns.choose(sample, self._trial_cells)
        if sample:
            self._columns.check_found(self._header)
        self._is_export = "timing" in self._columns.taken

    def place(self, line: int) -> str:
        sheet = f", sheet {shown(self._table.sheet)}" if self._table.sheet else ""
        return f"{self._source.name}{sheet}, {self._table.unit} {line}"

    def reports(self, bad_rows: BadRows) -> Iterator[tuple[int, Report]]:
        planned: Header | None = None
        plan: _Plan = []
        with closing(self._table.rows()) as rows:
            for line, header, cells in rows:
                if isinstance(cells, InputError):
                    bad_rows.refuse(cells, self.place(line))
                    continue
                if header is not planned:
                    planned, plan = header, self._plan(header, cells)
                try:
                    report = self._report(plan, header, cells)
                except InputError as error:
                    if not self._is_furniture(header, cells):
                        bad_rows.refuse(error, self.place(line))
                    continue
                self._rows += 1
                yield line, report

    def summary(self) -> FileSummary:
        table, taken = self._table, self._columns.taken
        return FileSummary(
            name=self._source.name,
            format=table.format,
            encoding=table.encoding,
            separator=table.separator,
            sheet=table.sheet,
            columns=dict(taken),
            ignored=tuple(name for name in self._header if name.strip() and name not in taken.values()),
            date_order=self._dates.order_used,
            rows=self._rows,
        )

    def _plan(self, header: Header, cells: Sequence[str]) -> _Plan:
        if header not in self._plans:
            self._planned_columns += len(header)
            if self._planned_columns > _PLANNED_COLUMNS_KEPT:
                self._plans, self._planned_columns = {}, len(header)
            self._columns.choose({name: [cell] for name, cell in zip(header, cells, strict=True)}, self._trial_cells)
            positions = self._columns.positions(header)
            plan = [(name, index, self._reader(name, header[index])) for name, index in positions.items()]
            self._plans[header] = plan
        return self._plans[header]

    def _reader(self, name: str, header: str) -> CellReader:
        if self._is_export and name in TEXT_FIELDS and self._table.separator:
            return unguarded
        if self._is_export and name in TEXT_FIELDS:
            return lambda text: str(text) or None
        return self._cells.reader(name, header)

    def _report(self, plan: _Plan, header: Header, cells: Sequence[str]) -> Report:
        values: dict[str, object] = {}
        try:
            for name, index, read in plan:
                if (text := cells[index]) and (value := read(text)) is not None:
                    values[name] = value
            if "time_of_day" in values:
                clock = values.pop("time_of_day")
                name, index, read = next((step for step in plan if step[0] == "at"), plan[0])
                day = values.get("at")
                if isinstance(day, datetime) and day.time() == time.min and not day.utcoffset():
                    values["at"] = read(text := f"{day.date()} {clock}")
        except InputError as error:
            remedy = error.remedy
            if name not in REQUIRED and not isinstance(error, AmbiguityError):
                remedy += f" --column {name}= ignores the column."
            raise type(error)(f"{shown(text)} in column {shown(header[index])} {error.cause}", remedy) from None
        if "agent" not in values or "outcome" not in values:
            raise InputError(f"the row has no {'outcome' if 'agent' in values else 'agent'}", "Fill it in.")
        return parse(Report, values)

    def _is_furniture(self, header: Header, cells: Sequence[str]) -> bool:
        """Whether a row that is no report was never meant as one: a comment, rule, total, unit or header again."""
        filled = [cell.strip() for cell in cells if cell and not is_placeholder(cell)]
        if not "".join(filled).strip(_NOT_CONTENT) or list(map(fold, cells)) == list(map(fold, header)):
            return True
        if len(filled) == 1 and is_row_count(filled[0]):
            return True
        outcome = self._columns.positions(header).get("outcome")
        if outcome is None:
            return False
        if fold(filled[0]) in _TOTALS:
            return not any(map(str.isalpha, cells[outcome])) or cells[outcome].strip() == filled[0]
        is_comment = filled[0].startswith(("#", "```")) and (len(filled) == 1 or not cells[outcome].strip())
        return is_comment or all(fold(cell) in _UNITS for cell in filled)

    def _cells_of(self, fields: Sequence[str]) -> Iterator[str]:
        wanted = {header for name, header in self._columns.taken.items() if name in fields}
        with closing(self._table.rows()) as rows:
            for _, header, cells in rows:
                if not isinstance(cells, InputError):
                    yield from (cell for name, cell in zip(header, cells, strict=True) if cell and name in wanted)


def _sample(header: Header, rows: Iterator[Row]) -> dict[str, list[str]]:
    sample: dict[str, list[str]] = {name: [] for name in header}
    size = 0
    for _, names, cells in islice(rows, _SAMPLE_ROWS):
        if isinstance(cells, InputError):
            continue
        for name, cell in zip(names, cells, strict=True):
            values = sample.setdefault(name, [])
            if not is_placeholder(cell):
                values.append(cell)
        size += len(cells) + sum(map(len, cells))
        if size > _SAMPLE_CHARS or len(sample) > _SAMPLE_COLUMNS:
            break
    return sample
