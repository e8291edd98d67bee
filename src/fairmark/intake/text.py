"""Find a file's encoding, and read it as lines of bounded length."""

import codecs
import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TextIO

from fairmark import limits
from fairmark.errors import InputError
from fairmark.intake.headers import HEADER_WITHIN_ROWS
from fairmark.intake.packing import CHUNK_BYTES
from fairmark.intake.sources import Source

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# The second byte of a Japanese or Chinese character may be any from @ up.
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,40}[\x80-\xff][@-\xff]{0,200}")
_SAMPLE_WORDS = 100_000
_CODE_PAGES = (*(f"cp{page}" for page in (850, 874, 932, 949, 950, *range(1250, 1257))), "gb18030", "mac-roman")
# The last may be cut off where the head ends.
_QUOTED_CELL = re.compile(
    r'(?:^|(?<=[,;\t|\r])) ?"(?:[^"]|"")*+"(?= *(?:[,;\t|\r\n]|$))|(?<=[,;\t])"(?:[^"]|"")*+\Z', re.M
)
_TABLE_MARKS = re.compile(r"[-=,;\t|\u2500-\u257f]")
_SURELY_SHORT_CHARS = limits.LINE_BYTES // 4


@dataclass(frozen=True)
class TextFile:
    source: Source
    encoding: str
    line_count: int

    def open(self) -> TextIO:
        # The whole file has been decoded once, but a log that is still being written may end in half a character.
        return self.source.path.open(encoding=self.encoding, errors="replace", newline="")

    def lines(self) -> Generator[str, None, None]:
        with self.open() as file:
            for number, line in enumerate(iter(partial(file.readline, limits.LINE_BYTES + 3), ""), 1):
                if len(line) > _SURELY_SHORT_CHARS:
                    check_length(line.rstrip("\r\n"), "the line", self.source.place(number))
                yield line

    def head(self) -> list[str]:
        """The lines among which a header is sought."""
        head: list[str] = []
        size = 0
        with closing(self.lines()) as lines:
            for line in islice(lines, HEADER_WITHIN_ROWS):
                head.append(line)
                if (size := size + len(line)) > limits.LINE_BYTES:
                    break
        return head

    def bare_head(self) -> list[str]:
        """The same lines, with nothing inside a quoted cell that could pass for a separator or a rule."""
        bare = _QUOTED_CELL.sub(lambda cell: _TABLE_MARKS.sub("_", cell[0]), "".join(self.head()))
        return io.StringIO(bare, newline="").readlines()


def check_length(text: str, what: str, place: str) -> None:
    if len(text.encode(errors="replace")) > limits.LINE_BYTES:
        raise too_long(what, place)


class TooLongError(InputError):
    pass


def too_long(what: str, place: str) -> InputError:
    return TooLongError(
        f"{what} is longer than the limit of {limits.LINE_BYTES / 1e6:g} MB",
        "Leave out long columns such as prompts, and check that every quote is closed.",
        place=place,
    )


def decoded(source: Source, encoding: str | None) -> TextFile:
    """The whole file is tried, since the first accent may be a million rows down."""
    if known := encoding or _evident_encoding(source.head):
        return _checked(source, known)
    try:
        return _checked(source, "utf-8")
    except InputError:
        if code_page := _code_page(source):
            return _checked(source, code_page)
        raise


def _evident_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    start = head[:200]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _chunks(source: Source) -> Iterator[bytes]:
    with source.path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk + file.readline(CHUNK_BYTES)


def _checked(source: Source, encoding: str) -> TextFile:
    decoder = codecs.getincrementaldecoder(encoding)()
    lines = 0
    try:
        for chunk in _chunks(source):
            lines += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        what = "the text"
        if isinstance(error, UnicodeDecodeError):
            lines += error.object[: error.start].count(b"\n")
            what = f"the byte 0x{error.object[error.start : error.start + 1].hex()}"
        raise InputError(
            f"{what} is not valid {encoding}",
            "Save the file as UTF-8, or name its encoding with --encoding.",
            place=source.place(lines + 1),
        ) from None
    return TextFile(source, encoding, lines)


def _code_page(source: Source) -> str | None:
    import chardet  # slow to import, and most files are UTF-8

    # Only the accented words are shown to it: among a log's English and numbers, a few names are lost.
    found = (word for chunk in _chunks(source) if not chunk.isascii() for word in _FOREIGN_WORD.findall(chunk))
    words = dict.fromkeys(islice(found, _SAMPLE_WORDS))
    if 2 * sum(word.decode(errors="ignore").encode() == word for word in words) >= len(words):
        return None  # damaged UTF-8: a code page would garble the names that are whole
    return chardet.detect(b" ".join(words), include_encodings=_CODE_PAGES, compat_names=False)["encoding"]
