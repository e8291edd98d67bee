"""Excel workbooks (.xlsx)."""

import warnings
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, time, timedelta
from functools import partial
from itertools import islice
from typing import Any

from fairmark import limits
from fairmark.errors import InputError, shown
from fairmark.intake.formats.workbook_bounds import check_archive
from fairmark.intake.headers import HEADER_WITHIN_COLUMNS, HEADER_WITHIN_ROWS, no_header
from fairmark.intake.names import could_be_header
from fairmark.intake.options import Options
from fairmark.intake.sources import Source
from fairmark.intake.table import Header, Number, Row, Table
from fairmark.intake.text import check_length

_SHEET_ROWS = 1_048_576
_BATCH_ROWS = 100


def open_workbook(source: Source, options: Options, resources: ExitStack) -> Table:
    import openpyxl  # slow to import, and most files are not workbooks

    file = resources.enter_context(source.path.open("rb"))
    with _library(source):
        check_archive(source)
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if options.sheet is not None:
        if options.sheet not in sheets:
            remedy = f"Give --sheet one of {', '.join(map(shown, islice(sheets, 20)))}."
            raise InputError(f"there is no sheet {shown(options.sheet)}", remedy, place=source.name)
        sheets = {options.sheet: sheets[options.sheet]}

    tables: list[Table] = []
    seen: list[list[str]] = []
    for title, sheet in sheets.items():
        for number, cells in islice(_cells(source, sheet, HEADER_WITHIN_COLUMNS), HEADER_WITHIN_ROWS):
            while cells and not cells[-1]:
                cells.pop()
            if could_be_header(cells, options):
                header = tuple(cell.strip() for cell in cells)
                rows = partial(_rows, source, sheet, header, number)
                tables.append(Table(format="xlsx", rows=rows, header=header, unit="row", sheet=title))
                break
            if cells and len(seen) < HEADER_WITHIN_ROWS:
                seen.append(cells)
    if not tables:
        raise no_header(seen, options, source.name)
    if len(tables) > 1:
        cause = f"both {shown(tables[0].sheet)} and {shown(tables[1].sheet)} hold outcomes"
        raise InputError(cause, "Choose one with --sheet NAME.", place=source.name)
    return tables[0]


@contextmanager
def _library(source: Source) -> Iterator[None]:
    """openpyxl warns about styles that do not matter here, and meets a damaged file with errors of every type."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"the file is not a readable .xlsx workbook ({shown(str(error))})",
            "Save it again as .xlsx or CSV.",
            place=source.name,
        ) from None


def _rows(source: Source, sheet: Any, header: Header, header_row: int) -> Generator[Row, None, None]:
    for number, cells in islice(_cells(source, sheet, len(header)), header_row, None):
        if any(cells):
            if max(map(len, cells)) > limits.LINE_BYTES // 4:
                for cell in cells:
                    check_length(cell, "a cell", source.place(number, "row"))
            yield number, header, cells


def _cells(source: Source, sheet: Any, width: int) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some writers declare a size that leaves rows out
    rows = enumerate(sheet.iter_rows(max_col=width, values_only=True), 1)
    while True:
        with _library(source):
            batch = list(islice(rows, _BATCH_ROWS))
        if not batch:
            return
        if batch[-1][0] > _SHEET_ROWS:
            raise InputError(
                f"a sheet has more than the limit of {_SHEET_ROWS:,} rows", "Save it as CSV.", place=source.name
            )
        for number, values in batch:
            yield number, ["" if value is None else _text(value) for value in values]


def _text(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case int() | float():
            return Number(repr(value).removesuffix(".0"))
        case date() | time():
            return value.isoformat()
        case timedelta():
            return f"{value.total_seconds():f} s"
    return str(value)
