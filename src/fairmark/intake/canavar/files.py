"""Which files are Canavar's, and what an export adds to them."""

import gzip
import re
import zlib
from hashlib import blake2b
from pathlib import Path

import msgspec

from fairmark.errors import InputError
from fairmark.fleet import Fleet
from fairmark.intake.sources import HEAD_BYTES

MATRIX, LEDGER = "skill-matrix.json", "error-ledger.jsonl"
# The key of what only Fairmark reads. Canavar leaves it in place as it goes on writing to the files.
OURS = "fairmark"

_MATRIX_START = re.compile(rb'"agents"\s*:\s*\{\s*(\}|"(?:[^"\\]|\\.)*"\s*:\s*\{[^{]*"total_tasks"\s*:)')
_LEDGER_KEYS = (b'"ts"', b'"agent_type"', b'"error_pattern"', b'"lesson"')


def is_canavar(path: str | Path) -> bool:
    """Whether this is a folder that holds either file, or one of them, by its name or by how it starts."""
    try:
        return bool(files_at(path))
    except InputError:
        return False


def files_at(given: str | Path) -> dict[str, Path]:
    """By the usual name of each."""
    path = Path(given)
    try:
        if path.is_dir():
            found = {name: path / name for name in (MATRIX, LEDGER) if (path / name).exists()}
        else:
            found = {kind: path} if (kind := _kind_of(path)) else {}
    except (OSError, ValueError, EOFError, zlib.error):
        found = {}
    if not found:
        raise InputError(
            "is not Canavar's", f"Give {MATRIX}, {LEDGER}, or the folder that holds them.", place=repr(str(given))
        )
    return found


def origin_of(fleet: Fleet) -> str:
    """Tells one fleet from another by the instant that it was made, which its copies and backups share."""
    return fleet.log(limit=1)[0].at.isoformat()


def failure_id(*parts: object) -> str:
    # Stores hold these ids: a change to what is hashed would count every old line again.
    return f"canavar-{blake2b(msgspec.json.encode(parts), digest_size=16).hexdigest()}"


def _kind_of(path: Path) -> str | None:
    if (name := path.name.removesuffix(".gz")) in (MATRIX, LEDGER):
        return name
    if not path.is_file():
        return None  # a pipe can be read only once
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        head = file.read(HEAD_BYTES).replace(b"\0", b"")  # which makes the keys of UTF-16 plain
    first_line = head.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").partition(b"\n")[0]
    if not first_line.startswith(b"{"):
        return None
    if all(key in first_line for key in _LEDGER_KEYS) and b'"outcome"' not in first_line:
        return LEDGER
    return MATRIX if _MATRIX_START.search(head) else None
