"""Walk a JSON document of any size, holding one value at a time and knowing its line.

Streaming libraries such as ijson are faster, but give no line numbers and stop at NaN, comments and trailing commas.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from fairmark import limits
from fairmark.errors import InputError, shown
from fairmark.intake.sources import Source
from fairmark.intake.table import Number
from fairmark.intake.text import check_length, too_long
from fairmark.model.parsing import too_deep

# Numbers stay as they were written: an id of 20 digits or a version 1.10 would not survive as a float.
DECODER = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=Number, strict=False)

# White space, and what hand-edited or pasted JSON has between values: comments and code fences.
_GAP = re.compile(r"(?:[\s\ufeff]+|(?://|```|#)[^\r\n]*)*")
_TEXT = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
_CHUNK_CHARS = 2 * limits.LINE_BYTES


def malformed(problem: str, found: str, place: str = "") -> InputError:
    where = shown(found[:40]) if found.strip() else "its end"
    return InputError(
        f"the JSON is broken at {where} ({problem.removesuffix(' at').lower()})",
        "Mend it, or export the file again.",
        place=place,
    )


class JsonStream:
    def __init__(self, file: TextIO, source: Source, chunk_starts: list[int] | None = None) -> None:
        """`chunk_starts` is what streams of one file have learnt of where its chunks are, which `seek` needs."""
        self._chunk_starts = chunk_starts or [0]
        self._before = 0  # the characters that came before those in hand
        self._file = file
        self._source = source
        self._text = ""
        self._at = 0
        self._ended = False
        self.line = 1

    @property
    def place(self) -> str:
        return self._source.place(self.line)

    @property
    def position(self) -> int:
        return self._before + self._at

    def seek(self, position: int, line: int) -> None:
        """To a position that this stream or an earlier one has been at."""
        if not self._before <= position <= self._before + len(self._text):
            chunk = position // _CHUNK_CHARS
            self._file.seek(self._chunk_starts[chunk])
            self._before, self._text, self._at, self._ended = chunk * _CHUNK_CHARS, "", 0, False
            self._fill()
        self._at, self.line = position - self._before, line

    def skip_line(self) -> None:
        while (end := self._text.find("\n", self._at)) < 0 and not self._ended:
            self._at = len(self._text)
            self._fill()
        self._advance(len(self._text) if end < 0 else end)

    def skip_text(self) -> str:
        """Pass over a string of any length, and give its start as it was written."""
        if self.peek() != '"':
            raise too_long("one JSON value", self.place)
        self._at += 1
        start = self._text[self._at : self._at + limits.TEXT_CHARS]
        while run := _TEXT.match(self._text, self._at):
            self._advance(run.end())
            if self._text[self._at : self._at + 1] == '"':
                break
            if self._ended:
                raise self._malformed("unterminated string")
            self._fill()
        self._at += 1
        return start

    def peek(self) -> str:
        """The next character that means anything, or nothing at the end."""
        while True:
            self._fill()
            gap = _GAP.match(self._text, self._at)
            if not gap or not gap[0]:
                return self._text[self._at : self._at + 1]
            self._advance(gap.end())

    def value(self, *, limited: bool = True) -> Any:
        """Without the limit, it is too long only if it is longer than the text in hand."""
        self.peek()
        try:
            value, end = DECODER.raw_decode(self._text, self._at)
        except RecursionError:
            raise too_deep(self.place) from None
        except json.JSONDecodeError as error:
            cut_short = error.pos - self._at >= limits.LINE_BYTES or error.msg.startswith("Unterminated")
            if cut_short and not self._ended:
                raise too_long("one JSON value", self.place) from None
            self._advance(error.pos)
            raise self._malformed(error.msg) from None
        if limited and end - self._at > limits.LINE_BYTES // 4:
            check_length(self._text[self._at : end], "one JSON value", self.place)
        self._advance(end)
        return value

    def items(self) -> Iterator[None]:
        """Stop before each item of the list or object that starts here. The caller reads the item."""
        closer = "]" if self.peek() == "[" else "}"
        self._at += 1
        while self.peek() != closer:
            yield
            if self.peek() == ",":
                self._at += 1
            elif self.peek() != closer:
                raise self._malformed(f"expecting ',' or '{closer}'")
        self._at += 1

    def key(self) -> str:
        if self.peek() != '"':
            raise self._malformed("expecting a key in double quotes")
        key: str = self.value()
        if self.peek() != ":":
            raise self._malformed("expecting ':'")
        self._at += 1
        return key

    def _malformed(self, problem: str) -> InputError:
        return malformed(problem, self._text[self._at : self._at + 40], self.place)

    def _advance(self, end: int) -> None:
        self.line += self._text.count("\n", self._at, end)
        self._at = end

    def _fill(self) -> None:
        """Keep more than the longest value allowed in hand, so that a value cut short is a value too long."""
        if not self._ended and len(self._text) - self._at < limits.LINE_BYTES + 100:
            more = self._file.read(_CHUNK_CHARS)
            self._ended = len(more) < _CHUNK_CHARS
            if self._before + len(self._text) + len(more) == len(self._chunk_starts) * _CHUNK_CHARS:
                self._chunk_starts.append(self._file.tell())
            self._before += self._at
            self._text, self._at = self._text[self._at :] + more, 0
