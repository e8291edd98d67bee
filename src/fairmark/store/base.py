"""What the engine asks of a database. A store holds one fleet's rows and knows nothing of what they mean."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from fairmark.errors import StoreError

T = TypeVar("T")

# An entry as it is written: seq, kind, agent, key, task, notable, body, chain. A plain tuple, as there are millions.
NewRow = tuple[int, str, str | None, str | None, str | None, bool, str, bytes]


class Row(NamedTuple):
    seq: int
    kind: str
    agent: str | None
    key: str | None  # the caller's id, unique in the fleet
    task: str | None
    notable: bool  # not routine
    body: str
    chain: bytes


class Head(NamedTuple):
    """The last entry. It is kept apart from the log, so that cutting off the log's end shows."""

    seq: int
    chain: bytes


class Snapshot(NamedTuple):
    seq: int
    stamp: str
    body: bytes


class Search(NamedTuple):
    """Entries with `after < seq < before` that match every other field given."""

    after: int = 0
    before: int | None = None
    agent: str | None = None
    task: str | None = None
    kinds: Sequence[str] = ()
    notable_only: bool = False
    text: str | None = None
    newest_first: bool = False
    limit: int = 1000

    @classmethod
    def at(cls, seq: int) -> "Search":
        return cls(after=seq - 1, before=seq + 1)


class RolledBackError(StoreError):
    """The connection was lost during a write, and it is known that nothing of it was stored."""


class Log(Protocol):
    """The part of a store that a long read needs."""

    def head(self) -> Head: ...

    def search(self, search: Search) -> list[Row]: ...

    def snapshot(self) -> Snapshot | None: ...

    def record(self, kind: str, key: str) -> str | None:
        """Records are JSON kept beside the log, for secrets and bookkeeping. Change them only while `writing`."""


class Store(Log, Protocol):
    """One connection, used by one thread at a time. Every failure is a `StoreError`."""

    name: str  # safe to show
    durable: bool

    def fleets(self) -> list[str]: ...

    def use(self, fleet: str, *, create: bool) -> None:
        """Choose the fleet that every call below is about."""

    def writing(self, work: Callable[[], T]) -> T:
        """Do `work` under the fleet's write lock, and commit it to disk. An exception undoes everything.

        It is no context manager, because Ctrl-C can come between one's steps and leave the lock held.
        """

    def reading(self, work: Callable[[], T]) -> T:
        """Do `work` with the store as of one moment, while writers carry on."""

    def now(self) -> datetime:
        """The clock that every user of this store shares."""

    def by_keys(self, keys: Sequence[str]) -> list[Row]: ...

    def append(self, rows: Sequence[NewRow]) -> None:
        """Add entries after the head, and move it."""

    def rewrite(self, rows: Sequence[Row]) -> None:
        """Replace the body, agent, key and task of these entries."""

    def drop(self, seqs: range) -> None:
        """Remove these entries, which are the log's first and never its last."""

    def save_snapshot(self, snapshot: Snapshot) -> None: ...

    def records(self, kind: str) -> dict[str, str]:
        """Every record of a kind, by key."""

    def record_kinds(self) -> list[str]: ...

    def put_record(self, kind: str, key: str, value: str) -> None: ...

    def delete_record(self, kind: str, key: str) -> None: ...

    # A durable store does these three on a connection of their own, so another thread may use it meanwhile.

    def backup(self, destination: Path) -> None: ...

    def wipe(self, traces: Sequence[str]) -> None:
        """Clear unused space of these texts, or with none given of everything, as far as the database allows."""

    def shrink(self) -> None:
        """Give back the space of dropped entries."""

    def close(self) -> None: ...
