"""Unpacking within limits, so that a small file cannot fill the disk or take hours."""

import sys
from collections.abc import Callable, Iterable
from io import BytesIO
from pathlib import Path
from typing import Protocol

from fairmark.errors import InputError

if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile

__all__ = ["CHUNK_BYTES", "Unpacker", "check_unpacking", "zipfile", "zstd"]

CHUNK_BYTES = 1 << 20

# Real logs pack to between a fifth and a fiftieth of their size; a bomb packs to a thousandth.
_UNPACK_RATIO = 200
_UNPACK_FREE_BYTES = 20_000_000
# Time goes by lines and JSON values, not bytes, and a few kilobytes can hold many millions of empty ones.
_UNPACK_ITEMS_PER_BYTE = 50
_UNPACK_FREE_ITEMS = 2_000_000


class _Packed(Protocol):
    def read(self, size: int, /) -> bytes: ...
    def close(self) -> None: ...


class Unpacker:
    """Counts all that comes out of one file of `packed` bytes."""

    def __init__(self, packed: int, name: str) -> None:
        self._packed, self._name = packed, name
        self._bytes = self._items = 0

    def write(self, path: Path, parts: Iterable[_Packed | bytes], position: Callable[[], int] | None = None) -> None:
        """`position` says how far into the packed file reading has come, which refuses a bomb sooner."""
        is_json = False
        with path.open("wb") as copy:
            for part in parts:
                plain = BytesIO(part) if isinstance(part, bytes) else part
                while chunk := plain.read(CHUNK_BYTES):
                    is_json = is_json or chunk.lstrip().startswith((b"[", b"{"))
                    self._count(chunk, b"\n\r," if is_json else b"\n\r", position() if position else self._packed)
                    copy.write(chunk)
                plain.close()

    def _count(self, chunk: bytes, separators: bytes, packed: int) -> None:
        self._bytes += len(chunk)
        check_unpacking(packed, self._bytes, self._name)
        self._items += max(map(chunk.count, separators))
        if self._items > _UNPACK_FREE_ITEMS + _UNPACK_ITEMS_PER_BYTE * packed:
            raise _bomb(f"{_UNPACK_ITEMS_PER_BYTE} lines or values for each of its bytes", self._name)


def check_unpacking(packed: int, unpacked: int, name: str) -> None:
    if unpacked > _UNPACK_FREE_BYTES + _UNPACK_RATIO * packed:
        raise _bomb(f"{_UNPACK_RATIO} times its size", name)


def _bomb(limit: str, name: str) -> InputError:
    return InputError(f"unpacks to more than the limit of {limit}", "If you trust it, unpack it first.", place=name)
