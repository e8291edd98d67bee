"""Snapshots of the state. One that is damaged, or from another build, is ignored: the log can rebuild it."""

from functools import cache
from hashlib import sha256

import msgspec

from fairmark.model.state import State
from fairmark.store.base import Snapshot

# Raise this when `evolve` changes what it builds from the same log. A change in the state's shape is noticed by itself.
_MEANING = 1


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
    return f"{_MEANING}:{_shape()}:{sha256(body).hexdigest()}"


@cache
def _shape() -> str:
    return sha256(repr(msgspec.inspect.type_info(State)).encode()).hexdigest()[:16]
