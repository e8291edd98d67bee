"""Named readers of the log, each with a stored cursor and a lease.

Any number of nodes may run the same follower. The one with the lease handles its entries in order, and when that node
dies another repeats whatever was not marked done. So each entry is handled at least once.
"""

import secrets
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from fairmark.engine import codec
from fairmark.engine.clock import FAR
from fairmark.engine.engine import Engine
from fairmark.engine.side_records import SideRecords
from fairmark.model.events import KINDS, Entry
from fairmark.model.terms import NEVER
from fairmark.store.base import Search, Store

LEASE = timedelta(seconds=30)
# Passing over unwanted entries is worth a write only once reading them again would cost more.
_WORTH_SKIPPING = 10_000


class Position(Struct, frozen=True, kw_only=True, omit_defaults=True):
    after: int
    kinds: tuple[str, ...] = ()  # none means all
    holder: str | None = None
    until: datetime = NEVER  # the end of the holder's lease, or with no holder of the pause after a failure
    failures: int = 0  # in a row
    problem: str | None = None


class Lag(Struct, frozen=True, kw_only=True):
    """How far behind the log's end the oldest entry that waits for a follower is. Both are 0 if none waits."""

    follower: str
    entries: int
    seconds: float
    failures: int
    problem: str | None


POSITIONS = SideRecords("follower", Position)


class Follower:
    """One node's hold on a follower: `take` some entries, handle them, then call `done` or `failed`.

    Handling must end, or call `renew`, within half of `LEASE`. Use it from one thread at a time.
    """

    def __init__(self, engine: Engine, name: str) -> None:
        self.name = name
        self.failures = 0  # in a row on any node, as of the last `take`
        self._engine = engine
        self._me = secrets.token_hex(8)

    def take(self, limit: int = 100) -> list[Entry]:
        """The next entries, if any wait and no other node has the lease. With none, nothing is written."""
        if not self._engine.read(lambda _, now: self._has_work(now)):
            return []
        return self._engine.write(lambda now: self._claim(now, limit))

    def done(self, seq: int) -> bool:
        """Everything up to `seq` is handled. False means that the lease was lost: drop the rest of what was taken."""
        return self._change(
            lambda at, now: replace(at, after=max(at.after, seq), until=now + LEASE, failures=0, problem=None)
        )

    def renew(self) -> bool:
        """Keep the lease while handling goes on. False means that it was lost."""
        return self._change(lambda at, now: replace(at, until=now + LEASE))

    def failed(self, problem: str, pause: timedelta) -> None:
        """The next entry could not be handled. No node is given it again until `pause` has passed."""
        self._change(
            lambda at, now: replace(
                at, holder=None, until=now + min(pause, FAR), failures=at.failures + 1, problem=problem
            )
        )

    def end(self) -> None:
        """Forget the follower for every node, if this one has its lease."""
        self._change(lambda *_: None)

    def release(self) -> None:
        """Give up the lease, so that another node need not wait for it to run out."""
        position = self._engine.look_up(lambda store: POSITIONS.get(store, self.name))
        if position and position.holder == self._me:
            self._change(lambda at, _: replace(at, holder=None, until=NEVER))

    def _if_free(self, now: datetime) -> Position | None:
        """A lease or a pause that ends far from now was timed by a clock that had leapt ahead."""
        position = POSITIONS.get(self._engine.store, self.name)
        return position if position and (position.holder == self._me or not now < position.until <= now + FAR) else None

    def _has_work(self, now: datetime) -> bool:
        store = self._engine.store
        if not (position := self._if_free(now)):
            return False
        return bool(waiting(store, position, 1)) or store.head().seq - position.after >= _WORTH_SKIPPING

    def _claim(self, now: datetime, limit: int) -> list[Entry]:
        store = self._engine.store
        if not (position := self._if_free(now)):
            return []
        self.failures = position.failures
        if not (entries := waiting(store, position, limit)):
            POSITIONS.put(store, self.name, replace(position, after=store.head().seq))
        elif position.holder != self._me or position.until - now < LEASE / 2:
            POSITIONS.put(store, self.name, replace(position, holder=self._me, until=now + LEASE))
        return entries

    def _change(self, change: Callable[[Position, datetime], Position | None]) -> bool:
        def command(now: datetime) -> bool:
            position = POSITIONS.get(self._engine.store, self.name)
            if position is None or position.holder != self._me:
                return False
            if changed := change(position, now):
                POSITIONS.put(self._engine.store, self.name, changed)
            else:
                POSITIONS.delete(self._engine.store, self.name)
            return True

        return self._engine.write(command)


def start(store: Store, name: str, kinds: tuple[str, ...], after: int | None) -> None:
    """Within a command: make a follower past entry `after`, or at the log's end. One that exists keeps its place."""
    head = store.head().seq
    position = POSITIONS.get(store, name) or Position(after=head if after is None else min(after, head))
    POSITIONS.put(store, name, replace(position, kinds=kinds))


def lag(store: Store, name: str, position: Position, now: datetime) -> Lag:
    oldest = waiting(store, position, 1)
    return Lag(
        follower=name,
        entries=store.head().seq - oldest[0].seq + 1 if oldest else 0,
        seconds=max(0.0, (now - oldest[0].at).total_seconds()) if oldest else 0.0,
        failures=position.failures,
        problem=position.problem,
    )


def waiting(store: Store, position: Position, limit: int) -> list[Entry]:
    notable_only = bool(position.kinds) and not any(KINDS[kind].routine for kind in position.kinds)
    search = Search(after=position.after, kinds=position.kinds, notable_only=notable_only, limit=limit)
    return [codec.to_entry(row) for row in store.search(search)]
