"""Refuse a workbook that would fill memory, before the library that reads it gets to try."""

import zipfile
from contextlib import suppress
from typing import IO
from xml.parsers import expat

from fairmark.errors import InputError, shown
from fairmark.intake.packing import CHUNK_BYTES, check_unpacking
from fairmark.intake.sources import Source

# Sheets are streamed a row at a time. Other parts, such as shared strings and styles, are held whole.
_HELD_PART_BYTES = 100_000_000
_HELD_ELEMENTS = 200_000
_HARMLESS_PART_BYTES = 1_000_000


def check_archive(source: Source) -> None:
    """The declared sizes can be believed, since zipfile stops unpacking a part at its declared size."""
    with zipfile.ZipFile(source.path) as archive:
        parts = archive.infolist()
        check_unpacking(source.path.stat().st_size, sum(part.file_size for part in parts), source.name)
        for part in parts:
            check_unpacking(part.compress_size, part.file_size, source.name)
            if part.file_size > _HELD_PART_BYTES and not part.filename.startswith("xl/worksheets/"):
                raise _too_large(part.filename, f"{_HELD_PART_BYTES // 10**6} MB", source)
            if part.file_size > _HARMLESS_PART_BYTES:
                with archive.open(part) as xml:
                    _check_elements(xml, part.filename, source)


def _check_elements(xml: IO[bytes], part: str, source: Source) -> None:
    """Bound what is built in one piece: a row, or any other child of the root."""
    depth = held = 0

    def opened(_name: str, _attributes: object) -> None:
        nonlocal depth, held
        depth += 1
        held += 1
        if held > _HELD_ELEMENTS:
            raise _too_large(part, f"{_HELD_ELEMENTS:,} elements in one row or list", source)

    def closed(name: str) -> None:
        nonlocal depth, held
        depth -= 1
        if depth == 1 or (depth == 2 and name.endswith("row")):
            held = 0

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = opened, closed
    with suppress(expat.ExpatError):  # a picture, or damage that reading will report
        while chunk := xml.read(CHUNK_BYTES):
            parser.Parse(chunk)


def _too_large(part: str, limit: str, source: Source) -> InputError:
    cause = f"the workbook's part {shown(part)} is over the limit of {limit}"
    return InputError(cause, "Save the sheet as CSV.", place=source.name)
