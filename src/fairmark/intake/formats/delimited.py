"""CSV, TSV and their kin."""

import csv
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from typing import Any

from fairmark import limits
from fairmark.errors import InputError, shown
from fairmark.intake.headers import HEADER_WITHIN_COLUMNS, is_header, no_header
from fairmark.intake.options import Options, SecondLook
from fairmark.intake.table import Header, Row, Table
from fairmark.intake.text import TextFile, too_long
from fairmark.intake.values.scores import number_in

CELLS = "\0cells"

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=([\t!#-/:-@^|~])"?')  # Excel's way to name the separator
_QUOTING = 'Put the whole cell in quotes, and write a quote inside it as "".'


class DelimitedDocument:
    """A table's rows as objects. A name may repeat, so `CELLS` has every name and cell."""

    def __init__(self, text: TextFile) -> None:
        self._text = text

    def __iter__(self) -> Iterator[dict[str, Any]]:
        with closing(open_delimited(self._text, SecondLook()).rows()) as rows:
            for line, header, cells in rows:
                if isinstance(cells, InputError):
                    raise InputError(cells.cause, cells.remedy, place=self._text.source.place(line))
                if tuple(cells) != header and any(cell.strip() for cell in cells[1:]):
                    pairs = list(zip(header, cells, strict=True))
                    yield dict(pairs) | {CELLS: pairs}


def open_delimited(text: TextFile, options: Options) -> Table:
    """The separator is whichever one makes a header of one of the first rows."""
    # The csv module has this setting for the whole process only, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    head, bare = text.head(), text.bare_head()
    declared = _DECLARED.fullmatch(head[0].rstrip("\r\n")) if head else None
    separators = (declared[1] if declared else "") + _SEPARATORS
    rows = ((separator, *row) for separator in separators for row in _first_rows(bare, separator))
    if isinstance(options, SecondLook):
        # With few names known, values may pass for a header. The real one is the first that is as wide as the table.
        all_rows = list(rows)
        shapes = Counter((separator, len(cells)) for separator, _, _, cells in all_rows if len(cells) > 1)
        usual = max(shapes, key=lambda shape: shapes[shape] * shape[1] ** 0.5, default=None)
        found = next((row for row in all_rows if (row[0], len(row[3])) == usual and _are_names(row[3])), None)
    else:
        found = next((row for row in rows if is_header(row[3], options)), None)
    if found is None:
        seen = (cells for separator in separators for _, _, cells in _first_rows(head, separator))
        raise no_header(seen, options, text.source.name)
    separator, first, last, _ = found
    _, _, names = next(_first_rows(head[first - 1 : last], separator), (0, 0, found[3]))
    header = tuple(name.strip().lstrip("\ufeff") for name in names)
    return Table(
        format="tsv" if separator == "\t" else "csv",
        rows=partial(_rows, text, separator, header, last),
        header=header,
        expected_rows=max(text.line_count - last, 0) or None,
        encoding=text.encoding,
        separator=separator,
    )


def _are_names(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    is_full = len(filled) > max(1, len(cells) / 2) and not filled[0].startswith("#")
    return is_full and all(number_in(cell) is None and cell.lower() not in ("true", "false") for cell in filled)


def _first_rows(head: list[str], separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each row with its first and last line: as CSV has it, then line by line in case a title left a quote open."""
    split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        reader, first = split(head), 1
        for cells in reader:
            yield first, reader.line_num, cells[:HEADER_WITHIN_COLUMNS]
            first = reader.line_num + 1
        for number, line in enumerate(head, 1):
            yield number, number, next(split([line]))[:HEADER_WITHIN_COLUMNS]


def _rows(text: TextFile, separator: str, header: Header, header_line: int) -> Generator[Row, None, None]:
    width = len(header)
    line = header_line + 1
    row_chars = 0

    def bounded(lines: Iterator[str]) -> Iterator[str]:
        nonlocal row_chars
        for part in lines:
            if row_chars > limits.LINE_BYTES:
                raise too_long("the row", text.source.place(line))
            row_chars += len(part)
            yield part

    with closing(text.lines()) as lines:
        body = bounded(islice(lines, header_line, None))
        reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
        while True:
            try:
                for cells in reader:
                    if any(cells):
                        yield line, header, cells if len(cells) == width else _fitted(cells, width)
                    line, row_chars = header_line + reader.line_num + 1, 0
                return
            except csv.Error:
                if row_chars > limits.LINE_BYTES:
                    raise too_long("the row", text.source.place(line)) from None
                error = InputError("a quote is not closed where its cell ends", _QUOTING, place=text.source.place(line))
                # A quote left open has swallowed the rows below it: skipping it as one row would lose them all.
                if header_line + reader.line_num > line:
                    raise error from None
                yield line, header, error
                line, row_chars = line + 1, 0


def _fitted(cells: list[str], width: int) -> list[str] | InputError:
    extra = next((cell for cell in cells[width:] if cell.strip()), None)
    if extra is None or width == HEADER_WITHIN_COLUMNS:
        return cells[:width] + [""] * (width - len(cells))
    return InputError(
        f"the row has {len(cells)} cells and the header {width}, which leaves {shown(extra)} over",
        "Put quotes around any cell that holds the separator.",
    )
