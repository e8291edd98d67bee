"""Tables drawn in text, with a rule under the header: Markdown, and what psql, mysql and sqlite3 print."""

import re
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from itertools import islice, pairwise

from fairmark.errors import InputError
from fairmark.intake.headers import HEADER_WITHIN_COLUMNS
from fairmark.intake.names import could_be_header
from fairmark.intake.options import Options
from fairmark.intake.table import Header, Row, Table, is_row_count
from fairmark.intake.text import TextFile

# Gives no cells for a line that is not part of the table.
_Split = Callable[[str], list[str] | InputError]

_RULE = re.compile(r"(?=.*[-=─━═])[-=+:|\s\u2500-\u257f]+")
_BAR = re.compile(r"(?<!\\)\||[│┃║]")


def open_drawn(text: TextFile, options: Options) -> Table | None:
    for line, (names, rule) in enumerate(zip(text.head(), text.bare_head()[1:], strict=False), 1):
        if not _RULE.fullmatch(rule):
            continue
        split: _Split = _at_bars
        if not _BAR.search(names):
            starts = [dashes.start() for dashes in islice(re.finditer(r"\S+", rule), HEADER_WITHIN_COLUMNS)]
            split = partial(_at_positions, starts)
        header = split(names)
        if isinstance(header, list) and len(header) <= HEADER_WITHIN_COLUMNS and could_be_header(header, options):
            rows = partial(_rows, text, split, tuple(header), line)
            return Table(
                format="table", rows=rows, header=tuple(header), expected_rows=text.line_count, encoding=text.encoding
            )
    return None


def _rows(text: TextFile, split: _Split, header: Header, header_line: int) -> Generator[Row, None, None]:
    with closing(text.lines()) as lines:
        for number, line in islice(enumerate(lines, 1), header_line, None):
            if line.isspace() or _RULE.fullmatch(line) or is_row_count(line) or not (cells := split(line)):
                continue
            if isinstance(cells, list) and len(cells) != len(header):
                cause = f"the row has {len(cells)} cells and the header {len(header)}"
                cells = InputError(cause, "Write a bar inside a cell as \\|, or save the table as CSV.")
            yield number, header, cells


def _at_bars(line: str) -> list[str]:
    cells = [cell.strip().replace("\\|", "|") for cell in _BAR.split(line)]
    return cells if len(cells) > 1 else []


def _at_positions(starts: list[int], line: str) -> list[str] | InputError:
    if any(line[start - 1 : start].strip() for start in starts[1:]):
        return InputError("the row's cells do not line up with the header's", "Save the table as CSV.")
    return [line[start:end].strip() for start, end in pairwise([*starts, len(line)])]
