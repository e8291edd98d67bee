"""Passing the log on to other systems."""

from collections.abc import Sequence

from fairmark.engine import followers
from fairmark.engine.followers import POSITIONS, Follower, Lag
from fairmark.fleet.base import Base
from fairmark.fleet.records import checked_kinds
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Name, Seq


class Following(Base):
    def follow(self, name: str, *, kinds: Sequence[str] = (), after: int | None = None) -> Follower:
        """Read the log in order and at least once, from a place that the store remembers under `name`.

        A new follower starts past entry `after`, or else at the log's end. Of several processes that follow under one
        name, one at a time is given entries.
        """
        name, wanted = parse_value(Name, "name", name), checked_kinds(kinds)
        after = parse_value(Seq | None, "after", after)
        self._engine.write(lambda _: followers.start(self._engine.store, name, wanted, after))
        return Follower(self._engine, name)

    def unfollow(self, name: str) -> None:
        """Forget a follower and its place."""
        name = parse_value(Name, "name", name)
        self._engine.write(lambda _: POSITIONS.delete(self._engine.store, name))

    def followers(self) -> tuple[Lag, ...]:
        """How far behind each follower is, and why."""
        store = self._engine.store
        return self._engine.read(
            lambda _, now: tuple(followers.lag(store, name, at, now) for name, at in POSITIONS.all(store).items())
        )
