"""Everything that commands print. Data goes to standard output; notices and errors go to standard error.

Users' text stays text: nothing here reads markup, and `visible` spells out whatever a terminal would act on.
On a terminal, prose is wrapped. In a pipe, each sentence or row is one line, and nothing is ever cut short.
"""

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Literal, TextIO

import msgspec
from rich.cells import cell_len

from fairmark.addresses import without_passwords
from fairmark.model import spelling

if TYPE_CHECKING:
    from rich.console import Console

Style = Literal["bold", "dim", "red", "green", "yellow"]
Cells = Sequence[str | None]

ABSENT = spelling.ABSENT
_PROSE_COLUMNS = 100
_STYLES: Mapping[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
# Control characters, line separators, lone surrogates, and the marks that hide text or turn it around.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff]")
_NOT_ASCII = re.compile("[^\x00-\x7e]+")

percent = partial(spelling.percent, places=0)
dollars = spelling.dollars
moment = spelling.moment


def visible(text: str) -> str:
    """The text with each character that a terminal would act on, or hide, written as an escape such as `\\x1b`."""
    return _UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str = "", style: Style | None = None, *, indent: int = 0) -> None:
    """A paragraph on standard output."""
    _write(sys.stdout, text, style, " " * indent)


def notice(text: str, *, indent: int = 0) -> None:
    """A paragraph on standard error, which is not part of the command's answer."""
    _write(sys.stderr, text, "dim", " " * indent)


def error(text: str) -> None:
    _write(sys.stderr, f"Error: {without_passwords(text)}", "red", "")


def heading(text: str) -> None:
    say()
    say(text, "bold")


def document(text: str) -> None:
    """Lines that another program will read back, such as TOML or a shell script."""
    sys.stdout.write(text if text.endswith("\n") else f"{text}\n")


def json(value: object) -> None:
    """Results, or plain data that holds them, as indented JSON. It is ASCII, so it is safe on any terminal."""
    from json import dumps

    text = msgspec.json.format(msgspec.json.encode(value)).decode()
    document(_NOT_ASCII.sub(lambda found: dumps(found[0])[1:-1].replace("\x7f", "\\u007f"), text))


def answer(result: object, sentence: str, *, as_json: bool) -> None:
    """A result that one sentence tells."""
    if as_json:
        json(result)
    else:
        say(sentence)


def fields(result: object) -> dict[str, object]:
    """A result's fields, for a JSON object that holds more than that result."""
    return dict(msgspec.to_builtins(result))


def table(headers: Sequence[str], rows: Iterable[Cells]) -> None:
    """Aligned columns. A header that starts with `>` aligns its column to the right, and None is shown as absent."""
    to_right = [header.startswith(">") for header in headers]
    cells = ([ABSENT if cell is None else visible(cell) for cell in row] for row in rows)
    lines = [[header.removeprefix(">") for header in headers], *cells]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        text = "  ".join(map(_padded, line, widths, to_right)).rstrip()
        print(text if number else _styled(sys.stdout, text, "bold"))


def listing(result: object, headers: Sequence[str], rows: Iterable[Cells], *, empty: str, as_json: bool) -> None:
    """A result that one table tells, or the sentence `empty` if it has no rows."""
    if not as_json and (rows := list(rows)):
        table(headers, rows)
    else:
        answer(result, empty, as_json=as_json)


def facts(values: Mapping[str, str | None]) -> None:
    """Labelled values, one a line. A value of None is left out."""
    known = {visible(label): value for label, value in values.items() if value is not None}
    width = max(map(len, known), default=0)
    for label, value in known.items():
        _write(sys.stdout, value, None, f"  {label:{width}}  ")


def console(*, stderr: bool = False) -> "Console":
    """For what needs rich's own layout. It reads no markup, but text must still go through `visible`."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def number(value: float | None) -> str:
    """To one decimal place, and without it where it is 0."""
    return ABSENT if value is None else f"{value:,.1f}".removesuffix(".0")


def utc(at: datetime) -> str:
    """A time for a sentence, where no column's header names the zone."""
    return f"{moment(at)} UTC"


def _padded(cell: str, width: int, to_right: bool) -> str:
    gap = " " * (width - cell_len(cell))
    return gap + cell if to_right else cell + gap


def _write(stream: TextIO, text: str, style: Style | None, lead: str) -> None:
    lines = [lead + visible(text)]
    if text and stream.isatty():
        lines = textwrap.wrap(
            visible(text),
            min(shutil.get_terminal_size().columns, _PROSE_COLUMNS),
            initial_indent=lead,
            subsequent_indent=" " * len(lead),
            break_long_words=False,
            break_on_hyphens=False,
        )
    print(_styled(stream, "\n".join(lines), style), file=stream)


def _styled(stream: TextIO, text: str, style: Style | None) -> str:
    if style and stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb":
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"
    return text
