"""Turn the rows of one table into checked reports."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime, time
from functools import partial
from operator import eq
from typing import Any, get_args

from fairmark import limits
from fairmark.errors import InputError, shown
from fairmark.intake.columns import Columns
from fairmark.intake.export import unguarded
from fairmark.intake.guessing import Layout, guess
from fairmark.intake.headers import REQUIRED, TOTALS, fold, folded
from fairmark.intake.identity import ADDED_FIELDS, as_first_read
from fairmark.intake.names import digest, is_prompt, without_prose
from fairmark.intake.options import SECONDS_IN, AmbiguityError, DateOrder, Options
from fairmark.intake.sources import Source
from fairmark.intake.table import Header, Sample, Table, is_row_count
from fairmark.intake.values.cells import (
    DATE_FIELDS,
    NUMBER_UNITS,
    TEXT_FIELDS,
    CellReader,
    Cells,
    is_placeholder,
    remembered,
    sample_of,
)
from fairmark.intake.values.dates import Dates
from fairmark.intake.values.numbers import Numbers
from fairmark.intake.values.scores import number_in
from fairmark.intake.values.words import has_run
from fairmark.intake.verdicts import settle
from fairmark.model.inputs import Report
from fairmark.model.parsing import parse
from fairmark.model.terms import Outcome

_SETTLED = frozenset(get_args(Outcome)) - {"finished"}
_NEED_SETTLING = ADDED_FIELDS | {"started"}
_FEW_NAMES = frozenset({"agent", "task_type", "version", "provider", "source"})
_ERRORS_KEPT = 5
_PLANNED_COLUMNS_KEPT = 50_000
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
    tool: str | None = None
    agent: str | None = None  # of every row, where no column names it
    notes: tuple[str, ...] = ()  # what was guessed, and how to say otherwise
    tally: Mapping[str, int] = field(
        default_factory=dict
    )  # of graded, ungraded, crashed, system_error, cancelled, skipped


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
    def __init__(self, source: Source, table: Table, options: Options, sample: Sample | None = None) -> None:
        self.source = source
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
        self._filled: set[str] = set()
        self.expected_rows = table.expected_rows
        self.tool = table.tool

        if table.fields is None:
            sample = sample_of(table) if sample is None else sample
            self._header = tuple(sample)
            self._columns.choose(sample, self._trial_cells)
            if sample:
                self._columns.check_found(self._header)
            self._layout = guess(source, table, sample, self._columns, self._trial_cells, options)
        else:
            self._header = ()
            agent = options.agent or (None if "agent" in table.fields else source.agent())
            self._layout = Layout(dict(table.fields), agent, SECONDS_IN[options.duration_unit or "s"])
        self.is_tidy = self._layout.is_tidy
        self._is_export = self.is_tidy and "timing" in self._columns.taken

    @property
    def _taken(self) -> dict[str, str]:
        return self._columns.taken | self._layout.guessed

    def place(self, line: int) -> str:
        sheet = f", sheet {shown(self._table.sheet)}" if self._table.sheet else ""
        return f"{self.source.name}{sheet}, {self._table.unit} {line}"

    def reports(self, bad_rows: BadRows) -> Iterator[tuple[int, Report, Report]]:
        """Each row's line, its report, and the report that its id is derived from."""
        planned: Header | None = None
        plan: _Plan = []
        with closing(self._table.rows()) as rows:
            for line, header, cells in rows:
                if isinstance(cells, InputError):
                    bad_rows.refuse(cells, self.place(line))
                    continue
                if header is not planned:
                    planned, plan = header, self._plan(header, cells)
                    is_plain = self._is_plain({name for name, _, _ in plan})
                try:
                    values = self._values(plan, header, cells)
                    if is_plain and _is_settled(values):
                        report = basis = parse(Report, values)
                    elif self.is_tidy or self.tool or not _is_furniture(plan, header, cells):
                        report, basis = self._settled(values, plan, header, cells)
                    else:
                        continue
                except InputError as error:
                    if self.tool or not _is_furniture(plan, header, cells):
                        bad_rows.refuse(error, self.place(line))
                    continue
                self._rows += 1
                yield line, report, basis

    def summary(self) -> FileSummary:
        table = self._table
        taken = {name: header for name, header in self._taken.items() if not self.tool or name in self._filled}
        return FileSummary(
            name=self.source.name,
            format=table.format,
            encoding=table.encoding,
            separator=table.separator,
            sheet=table.sheet,
            columns=taken,
            ignored=tuple(name for name in self._header if name.strip() and name not in taken.values()),
            date_order=self._dates.order_used,
            rows=self._rows,
            tool=table.tool,
            agent=self._layout.agent,
            notes=(*table.notes, *self._layout.notes),
        )

    def _is_plain(self, fields: set[str]) -> bool:
        """Whether these columns can be taken at their word, which is the fast way."""
        layout = self._layout
        is_changed = layout.guessed.keys() - {"error"} or layout.seconds != 1 or self._options.pass_mark is not None
        return self.is_tidy and not is_changed and not layout.status_may_mislead and not fields & _NEED_SETTLING

    def _plan(self, header: Header, cells: Sequence[str]) -> _Plan:
        if self._table.fields is not None:
            return [(name, index, self._reader(name, header[index])) for index, name in enumerate(self._table.fields)]
        if header not in self._plans:
            self._planned_columns += len(header)
            if self._planned_columns > _PLANNED_COLUMNS_KEPT:
                self._plans, self._planned_columns = {}, len(header)
            if self.is_tidy:
                row = {name: [cell] for name, cell in zip(header, cells, strict=True)}
                self._columns.choose(row, self._trial_cells)
            positions = self._columns.positions(header, self._layout.guessed)
            plan = [(name, index, self._reader(name, header[index])) for name, index in positions.items()]
            self._plans[header] = plan
        return self._plans[header]

    def _reader(self, name: str, header: str) -> CellReader:
        if self._is_export and name in TEXT_FIELDS and self._table.separator:
            return unguarded
        if self._is_export and name in TEXT_FIELDS:
            return lambda text: str(text) or None
        read = self._cells.reader(name, header)
        if name in _FEW_NAMES and self._table.separator:
            read = remembered(read)
        if name == "task_id" and is_prompt(header) and not self.is_tidy:
            return digest
        if name in TEXT_FIELDS and name != "lesson" and not self.is_tidy:
            return lambda text: read(without_prose(text))
        if name == "task_id" and fold(header) == "task":
            return lambda text: read(text) if len(text.strip()) <= limits.NAME_CHARS else digest(text)
        return read

    def _values(self, plan: _Plan, header: Header, cells: Sequence[str]) -> dict[str, Any]:
        values: dict[str, Any] = {}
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
        if self._layout.agent:
            values["agent"] = self._layout.agent
        if "agent" not in values or ("outcome" not in values and self.is_tidy):
            raise InputError(f"the row has no {'outcome' if 'agent' in values else 'agent'}", "Fill it in.")
        return values

    def _settled(
        self, values: dict[str, Any], plan: _Plan, header: Header, cells: Sequence[str]
    ) -> tuple[Report, Report]:
        layout = self._layout
        self._filled.update(values)
        first_read = as_first_read(values, layout.guessed if self.is_tidy else ())
        if layout.status_may_mislead and values.get("outcome") == "success":
            index = next(index for name, index, _ in plan if name == "outcome")
            if has_run(header[index], cells[index], self._options.outcomes):
                values["outcome"] = "completed"
        if "duration_s" in values and layout.seconds != 1:
            index = next(index for name, index, _ in plan if name == "duration_s")
            if number_in(cells[index]) is not None:  # a cell may have a unit of its own
                values["duration_s"] = float(f"{values['duration_s'] * layout.seconds:.15g}")
        if (started := values.pop("started", None)) and "at" in values:
            seconds = (_zoned(values["at"]) - _zoned(started)).total_seconds()
            values = {"duration_s": seconds} | values if seconds >= 0 else values
        if self._table.timing and "at" in values:
            values["timing"] = self._table.timing
        if not self._is_export or values["outcome"] not in get_args(Outcome) or self._options.pass_mark is not None:
            settle(values, self._options)
        report = parse(Report, values)
        return report, parse(Report, first_read) if self._options.derive_ids and report.id is None else report

    def _cells_of(self, fields: Sequence[str]) -> Iterator[str]:
        wanted = {header for name, header in self._taken.items() if name in fields}
        with closing(self._table.rows()) as rows:
            for _, header, cells in rows:
                if not isinstance(cells, InputError):
                    yield from (cell for name, cell in zip(header, cells, strict=True) if cell and name in wanted)


def _is_furniture(plan: _Plan, header: Header, cells: Sequence[str]) -> bool:
    """Whether a row that is no report was never meant as one: a comment, rule, total, unit or header again."""
    filled = [cell.strip() for cell in cells if cell and not is_placeholder(cell)]
    if not "".join(filled).strip(_NOT_CONTENT) or all(map(eq, map(fold, cells), map(fold, header))):
        return True
    if len(filled) == 1 and is_row_count(filled[0]):
        return True
    positions = {name: index for name, index, _ in plan}
    outcome = positions.get("outcome", positions.get("quality"))
    if outcome is None:
        return False
    if fold(filled[0]) in TOTALS:
        return not any(map(str.isalpha, cells[outcome])) or cells[outcome].strip() == filled[0]
    is_comment = filled[0].startswith(("#", "```")) and (len(filled) == 1 or not cells[outcome].strip())
    return is_comment or all(fold(cell) in _UNITS for cell in filled)


def _is_settled(values: Mapping[str, Any]) -> bool:
    has_error = "error_class" in values or "error" in values
    return values["outcome"] in _SETTLED and not has_error and type(values.get("quality")) is not bool


def _zoned(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
