"""Turn a path, a pipe or a packed file into plain bytes on disk, which a reader may go through more than once."""

import gzip
import shutil
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from fairmark.errors import InputError
from fairmark.intake import names
from fairmark.intake.packing import CHUNK_BYTES, Unpacker, zstd

HEAD_BYTES = 1 << 16

_PACKINGS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "Zstandard"}


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    head: bytes
    origin: Path | None = None  # where its user keeps it, unless that is a pipe
    within: Path | None = None  # the folder or archive that it was found in
    packing: str | None = None

    def place(self, number: int, unit: str = "line") -> str:
        return f"{self.name}, {unit} {number}"

    def agent(self, *, alone: bool = False) -> str:
        """For a file that names none. One of many that each hold an outcome `alone` is named for its task."""
        if self.origin is None:
            raise InputError("no column names the agent", "Give --agent NAME.", place=self.name)
        return names.agent_at(self.within if alone and self.within else self.origin)


def stage(given: str | Path, scratch: Path, *, name: str = "", unpacker: Unpacker | None = None) -> Source:
    """Copies are made in the folder `scratch`, and only of what cannot be read again where it is."""
    path, origin, packing = Path(given), None, None
    name = "standard input" if str(given) == "-" else _printable(name or str(given))
    try:
        if str(given) == "-":
            path = _copied(sys.stdin.buffer, scratch)
        elif path.is_file():
            origin = path.absolute()
        else:
            with path.open("rb") as pipe:
                path = _copied(pipe, scratch)
        head = _head(path)
        if packing := next((packing for start, packing in _PACKINGS.items() if head.startswith(start)), None):
            with path.open("rb") as packed:
                plain = gzip.open(packed) if packing == "gzip" else zstd.open(packed)  # noqa: SIM115
                own = Unpacker(path.stat().st_size, name)
                (unpacker or own).write(path := scratch / "unpacked", [plain], None if unpacker else packed.tell)
            head = _head(path)
        return Source(name, path, head, origin)
    except (gzip.BadGzipFile, zlib.error, zstd.ZstdError, EOFError) as error:
        cause = f"the {packing} data is damaged ({error})"
        raise InputError(cause, "Copy or pack the file again.", place=name) from None
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read ({reason})", "Give the path of a file of outcomes.", place=name) from None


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
