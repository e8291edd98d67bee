"""Snapshots of the state. One that is damaged, or from another build, is ignored: the log can rebuild it."""

import platform
import sys
from hashlib import sha256
from pathlib import Path

import msgspec

from fairmark.model.state import State
from fairmark.store.base import Snapshot


def _build() -> str:
    """Differs wherever the same log might give another state: with any edit of the rules, or other arithmetic."""
    package = Path(__file__).parents[1]
    sources = [package / "limits.py", *sorted([*package.glob("core/**/*.py"), *package.glob("model/**/*.py")])]
    code = sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    return f"{code}:{sys.implementation.cache_tag}:{sys.platform}:{platform.machine()}"


# Read as the code is imported, since an upgrade may replace the files under a running process.
_BUILD = _build()


def take(state: State) -> Snapshot:
    body = msgspec.msgpack.encode(state)
    return Snapshot(state.seq, _stamp(body), body)


def restore(snapshot: Snapshot | None) -> State | None:
    if snapshot is None or not isinstance(snapshot.body, bytes) or snapshot.stamp != _stamp(snapshot.body):
        return None
    try:
        return msgspec.msgpack.decode(snapshot.body, type=State)
    except msgspec.DecodeError:
        return None


def entries_between(size_bytes: int) -> int:
    """A large state is saved less often, which keeps the cost of saving it a small share of each write."""
    return max(5000, size_bytes // 100)


def _stamp(body: bytes) -> str:
    return f"{_BUILD}:{sha256(body).hexdigest()}"
