"""Turn a path, a pipe or a gzipped file into plain bytes on disk, which a reader may go through more than once."""

import gzip
import shutil
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from fairmark.errors import InputError

CHUNK_BYTES = 1 << 20
HEAD_BYTES = 1 << 16

# Real logs pack to between a fifth and a fiftieth of their size; a bomb packs to a thousandth.
_UNPACK_RATIO = 200
_UNPACK_FREE_BYTES = 20_000_000
# Time goes by lines and JSON values, not bytes, and a few kilobytes can hold many millions of empty ones.
_UNPACK_ITEMS_PER_BYTE = 50
_UNPACK_FREE_ITEMS = 2_000_000


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    head: bytes

    def place(self, number: int, unit: str = "line") -> str:
        return f"{self.name}, {unit} {number}"


def stage(given: str | Path, scratch: Path) -> Source:
    """Copies are made in the folder `scratch`, and only of what cannot be read again where it is."""
    path = Path(given)
    name = "standard input" if str(given) == "-" else _printable(str(given))
    try:
        if str(given) == "-":
            path = _copied(sys.stdin.buffer, scratch)
        elif not path.is_file():
            with path.open("rb") as pipe:
                path = _copied(pipe, scratch)
        if _head(path).startswith(b"\x1f\x8b"):
            path = _unpacked(path, scratch, name)
        return Source(name, path, _head(path))
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"the gzip data is damaged ({error})", "Copy or pack the file again.", place=name) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read ({reason})", "Give the path of a file of outcomes.", place=name) from None


def check_unpacking(packed: int, unpacked: int, name: str) -> None:
    if unpacked > _UNPACK_FREE_BYTES + _UNPACK_RATIO * packed:
        raise _bomb(f"{_UNPACK_RATIO} times its size", name)


def _bomb(limit: str, name: str) -> InputError:
    remedy = "If you trust the file, give its rows as plain CSV or JSON."
    return InputError(f"unpacks to more than the limit of {limit}", remedy, place=name)


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def _copied(stream: IO[bytes], scratch: Path) -> Path:
    path = scratch / "copy"
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy, CHUNK_BYTES)
    return path


def _unpacked(packed_path: Path, scratch: Path, name: str) -> Path:
    path, items, is_json = scratch / "unpacked", 0, False
    with packed_path.open("rb") as packed, gzip.open(packed) as plain, path.open("wb") as copy:
        while chunk := plain.read(CHUNK_BYTES):
            is_json = is_json or chunk.lstrip().startswith((b"[", b"{"))
            copy.write(chunk)
            check_unpacking(packed.tell(), copy.tell(), name)
            items += max(map(chunk.count, b"\n\r," if is_json else b"\n\r"))
            if items > _UNPACK_FREE_ITEMS + _UNPACK_ITEMS_PER_BYTE * packed.tell():
                raise _bomb(f"{_UNPACK_ITEMS_PER_BYTE} lines or values for each of its bytes", name)
    return path
