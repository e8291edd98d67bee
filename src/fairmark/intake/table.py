"""What every format is reduced to: rows of text under a header."""

import re
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field

from fairmark.errors import InputError
from fairmark.model.terms import Timing

Header = tuple[str, ...]
# A row carries its own header because JSON objects differ in their keys. A row that its format could not split
# carries the error in place of cells, so that --skip-bad can go on to the next.
Row = tuple[int, Header, Sequence[str] | InputError]
Sample = Mapping[str, Sequence[str]]  # the first values of each column

_ROW_COUNT = re.compile(r"\(\d+ \w+(?: \w+)?\)")


class Number(str):
    """A cell that its format stores as a number, so that its point is surely a decimal point."""


class Structure(str):
    """Stands for a list or an object where a plain value might have been."""


@dataclass(frozen=True, kw_only=True)
class Table:
    format: str
    rows: Callable[[], Generator[Row, None, None]]  # each call starts again from the top
    header: Header = ()  # known ahead of the rows, where the format has one
    unit: str = "line"
    expected_rows: int | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    tool: str | None = None
    fields: Mapping[str, str] | None = None  # field -> header, where the format settles that
    hints: Mapping[str, str] = field(default_factory=dict)  # the same, where its shape only suggests it
    timing: Timing | None = None
    notes: Sequence[str] = ()  # for the user; complete once every row has been read


def is_row_count(text: str) -> bool:
    """What database shells print under a result, in any language: (24 rows)."""
    return _ROW_COUNT.fullmatch(text.strip()) is not None
