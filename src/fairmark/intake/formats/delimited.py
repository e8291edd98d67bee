"""CSV, TSV and their kin."""

import csv
import re
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice

from fairmark import limits
from fairmark.errors import InputError, shown
from fairmark.intake.headers import HEADER_WITHIN_COLUMNS, is_header, no_header
from fairmark.intake.options import Options
from fairmark.intake.table import Header, Row, Table
from fairmark.intake.text import TextFile, too_long

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=([\t!#-/:-@^|~])"?')  # Excel's way to name the separator
_QUOTING = 'Put the whole cell in quotes, and write a quote inside it as "".'


def open_delimited(text: TextFile, options: Options) -> Table:
    """The separator is whichever one makes a header of one of the first rows."""
    # The csv module has this setting for the whole process only, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    head = text.head()
    seen = []
    declared = _DECLARED.fullmatch(head[0].rstrip("\r\n")) if head else None
    for separator in (declared[1] if declared else "") + _SEPARATORS:
        for line, cells in _first_rows(head, separator):
            del cells[HEADER_WITHIN_COLUMNS:]
            if is_header(cells, options):
                header = tuple(cell.strip().lstrip("\ufeff") for cell in cells)
                return Table(
                    format="tsv" if separator == "\t" else "csv",
                    rows=partial(_rows, text, separator, header, line),
                    header=header,
                    expected_rows=max(text.line_count - line, 0) or None,
                    encoding=text.encoding,
                    separator=separator,
                )
            seen.append(cells)
    raise no_header(seen, options, text.source.name)


def _first_rows(head: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with its last line: first as CSV has it, then line by line in case a title left a quote open."""
    split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        reader = split(head)
        yield from ((reader.line_num, cells) for cells in reader)
        yield from ((number, next(split([line]))) for number, line in enumerate(head, 1))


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
