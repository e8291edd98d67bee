"""What Fairmark's own edges need of a fleet beyond its public calls. None of it is promised to anyone else."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from fairmark import limits
from fairmark.calls import UnauthenticatedError
from fairmark.core.oversight import overview
from fairmark.engine import codec, followers, history
from fairmark.engine.aside import Aside
from fairmark.engine.engine import Commits
from fairmark.engine.followers import POSITIONS, Follower
from fairmark.engine.side_records import SideRecords
from fairmark.errors import StoreError
from fairmark.fleet import Fleet
from fairmark.fleet.publishing import BrokerOutbox
from fairmark.fleet.recording import Sent, take_in
from fairmark.fleet.tokens import digest_of
from fairmark.fleet.tracing import TraceReceiver
from fairmark.fleet.webhooks import WEBHOOKS, Outbox
from fairmark.model.events import Entry
from fairmark.model.overview_views import RecentWork
from fairmark.model.tokens import Token
from fairmark.model.views import LogEntry, Receipt
from fairmark.store.base import Search

_RECENT_TASKS, _PAGE = 30, 500
_TRIAL, _TRIAL_BYTES = SideRecords("trial", str), 250_000


class Plumbing:
    """The one way to a fleet's engine from outside this package. Arguments are trusted: the edge has parsed them."""

    def __init__(self, fleet: Fleet) -> None:
        self._engine = fleet._engine

    def authenticate(self, secret: str) -> Token:
        """The token that a secret belongs to. One that is unknown, revoked or expired raises."""
        digest = digest_of(secret)
        token, now = self._engine.read(lambda state, now: (state.tokens.get(digest), now))
        remedy = "An operator makes a new one with `fairmark token create`."
        if token is None:
            raise UnauthenticatedError("the token is not known, or has been revoked", remedy)
        if token.has_expired(now):
            raise UnauthenticatedError(f"the token expired at {token.expires_at:%Y-%m-%d %H:%M} UTC", remedy)
        return token

    def record_together(self, batches: Sequence[Sent]) -> list[tuple[Receipt, ...] | Exception]:
        """Record several callers' reports in one commit.

        Each batch is stored whole or not at all, whatever becomes of the others, and gets its receipts or its error.
        """
        engine = self._engine
        try:
            receipts = iter(engine.write(partial(take_in, engine, batches)))
        except StoreError:
            raise
        except Exception:
            # Checking them all as one is much quicker, but does not tell whose fault it was.
            return engine.write_each(partial(take_in, engine, [batch]) for batch in batches)
        return [tuple(islice(receipts, len(reports))) for reports, _ in batches]

    def commits(self) -> Commits:
        """How many commits this process has made or failed to make, and the time that they took."""
        return self._engine.commits

    def try_writing(self) -> None:
        """Raise unless the store has room for a commit of some size. It leaves nothing behind."""
        engine = self._engine
        engine.write(lambda _: _TRIAL.put(engine.store, "write", secrets.token_hex(_TRIAL_BYTES // 2)))
        engine.write(lambda _: _TRIAL.delete(engine.store, "write"))

    def recent_work(self, agents: Iterable[str]) -> tuple[RecentWork, ...]:
        """The latest graded tasks and the affinities of several agents: what `log` and `details` give, in one read."""
        return self._engine.read(
            lambda state, _: tuple(overview.recent_work(state, state.agent(name), _RECENT_TASKS) for name in agents)
        )

    def latest_entries(self, agent: str, kinds: Sequence[str], most: int) -> list[Entry]:
        """The oldest first. Other calls go on between the pages."""
        search = Search(agent=agent, newest_first=True, limit=_PAGE)
        rows = (row for row in history.scan(Aside(self._engine), search) if row.kind in kinds)
        return [codec.to_entry(row) for row in islice(rows, most)][::-1]

    def follow(self, name: str, *, kinds: Sequence[str] = (), after: int | None = None) -> Follower:
        """Read the log in order and at least once, from a place that the store remembers under `name`.

        A new follower starts past entry `after`, or else at the log's end.
        """
        self._engine.write(lambda _: followers.start(self._engine.store, name, tuple(kinds), after))
        return Follower(self._engine, name)

    def unfollow(self, name: str) -> None:
        """Forget a follower and its place."""
        self._engine.write(lambda _: POSITIONS.delete(self._engine.store, name))

    def outboxes(self) -> dict[str, Outbox]:
        """A new hold on each webhook's queue, by its name."""
        return {name: Outbox(self._engine, name) for name in self._engine.look_up(WEBHOOKS.all)}

    def broker_outbox(self) -> BrokerOutbox:
        """A new hold on the entries that wait for the broker."""
        return BrokerOutbox(self._engine)

    def trace_receiver(self) -> TraceReceiver:
        """Where a receiver of OpenTelemetry traces hands them in."""
        return TraceReceiver(self._engine)


def whole_log(fleet: Fleet, **search: Any) -> Iterator[LogEntry]:
    """Every page of `fleet.log(**search)`. It makes only public calls, so the fleet may be behind a server."""
    after = 0
    while page := fleet.log(after=after, limit=limits.PAGE_ITEMS, **search):
        yield from page
        after = page[-1].seq
