"""What every route shares: the fleet, called off the event loop, and the work that goes on between requests."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar

from prometheus_client import Metric

from fairmark.calls import CALLS, UnauthenticatedError
from fairmark.errors import FairmarkError, StoreError
from fairmark.fleet import Fleet
from fairmark.fleet.plumbing import Plumbing
from fairmark.model.inputs import Report
from fairmark.model.tokens import Token
from fairmark.model.views import Receipt
from fairmark.server import access, dispatch
from fairmark.server.batching import Batcher, overloaded
from fairmark.server.logs import Occasional
from fairmark.server.monitoring.traffic import Traffic
from fairmark.server.rates import Rates

P = ParamSpec("P")
T = TypeVar("T")

# The fleet does one thing at a time, so more threads would only let more writes share a commit.
_THREADS = 16
CALLS_WAITING = 1_000
OUTCOMES_WAITING = 50_000
# A call that cannot be answered in this time gets a 503, though a write that had begun may still commit.
PATIENCE_S = 30.0
_POLL_S = 0.1
_RESTART_S = 1.0
_WIND_UP_S = 6.0
_RECORDERS = CALLS["record"].roles

logger = logging.getLogger("fairmark.server")


class Service:
    """Parts of the server add to `tasks`, `checks` and the `collectors` of metrics before it starts.

    A task runs for as long as the server does: it is started again if it fails, and cancelled at the end. A check
    raises a `FairmarkError` to say why the server is not ready.
    """

    def __init__(self, fleet: Fleet, rates: Rates) -> None:
        self.fleet, self.rates = fleet, rates
        self.plumbing = Plumbing(fleet)
        self.tasks: list[Callable[[], Awaitable[None]]] = [self._follow_log]
        self.checks: dict[str, Callable[[], Awaitable[object]]] = {"store": partial(self.run, self._check_store)}
        self.collectors: list[Callable[[], Iterable[Metric]]] = []
        self.head = 0  # the last entry of the log, as of a moment ago
        self.stopping = False
        self.traffic = Traffic()
        self._changed = asyncio.Event()
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="fairmark")
        self._calls = self._failed_commits = 0
        self._failures = Occasional(logger.error, "The store failed: %s", quiet_s=10)
        self._recorders: dict[str, Token] = {}  # by secret
        self._secrets = Batcher[str, Token](
            lambda secrets: self.run(self._authenticate_each, secrets), room=10 * CALLS_WAITING
        )
        self._outcomes = Batcher[tuple[str, Sequence[Report]], tuple[Receipt, ...]](
            lambda sent: self.run(self._record_each, sent), room=OUTCOMES_WAITING
        )

    async def run(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Do blocking work, such as any call of `fleet`, in a thread. Nothing is authorised here."""
        if self._calls >= CALLS_WAITING:
            raise overloaded()
        self._calls += 1
        try:
            async with asyncio.timeout(PATIENCE_S):
                return await asyncio.get_running_loop().run_in_executor(self._threads, partial(work, *args, **kwargs))
        except TimeoutError:
            remedy = "Send it again. A write may yet be stored, and its id makes it count once."
            late = StoreError(f"the store did not answer in {PATIENCE_S:g} seconds", remedy)
            self._failures.report(late)
            raise late from None
        except StoreError as error:
            self._failures.report(error)
            raise
        finally:
            self._calls -= 1

    async def authenticate(self, secret: str) -> Token:
        """The store is asked each time, so a revocation anywhere holds at once. Concurrent requests share that."""
        return await self._secrets.submit(secret)

    async def call(self, token: Token, name: str, /, **arguments: Any) -> Any:
        """Make one of the served calls, if the token allows it, with its holder as the actor."""
        return await self.run(dispatch.perform, self.fleet, token, name, arguments)

    async def record(self, secret: str, reports: Sequence[Report]) -> tuple[Receipt, ...]:
        """Record parsed outcomes, all or none, in a commit that concurrent requests share.

        The token is checked against the store just before that commit, so the route may have the opt `records`.
        """
        return await self._outcomes.submit((secret, reports), len(reports) or 1)

    def last_seen(self, secret: str) -> Token | None:
        """The token as it was when it last recorded. It may have been revoked since."""
        return self._recorders.get(secret)

    async def look_at_log(self) -> int:
        """Bring `head` up to date. Like any call, this fires the timers that are due, so they need no traffic."""
        [last] = await self.run(self.fleet.log, newest_first=True, limit=1)
        if last.seq != self.head:
            self.head = last.seq
            self._wake()
        return last.seq

    async def wait_past(self, seq: int, timeout: float | None = None) -> None:
        """Wait until the log goes past `seq`, whoever writes, or the time runs out, or the server is stopping."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while self.head <= seq and not self.stopping:
                    await self._changed.wait()
        if self.stopping:
            await asyncio.sleep(0)  # so that a task which loops on this can be cancelled

    def stop(self) -> None:
        """Begin to drain: streams end, and the server is no longer ready. Requests under way are still answered."""
        self.stopping = True
        self._wake()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.look_at_log()
        tasks = {asyncio.create_task(_kept_running(task)) for task in self.tasks}
        try:
            yield
        finally:
            self.stop()
            # A library can swallow a cancellation that comes just as its own wait ends, so it is repeated.
            while tasks:
                for task in tasks:
                    task.cancel()
                _, tasks = await asyncio.wait(tasks, timeout=_WIND_UP_S)
            self._threads.shutdown(cancel_futures=True)

    def _check_store(self) -> None:
        """A full disk can still be read. Writing is tried only after a failure, since it waits for other writers."""
        self.fleet.tick()
        if (failed := self.plumbing.commits().failed) != self._failed_commits:
            self.plumbing.try_writing()
            self._failed_commits = failed

    def _authenticate_each(self, secrets: list[str]) -> list[Token | Exception]:
        found: dict[str, Token | Exception] = {}
        for secret in set(secrets):
            try:
                found[secret] = self.plumbing.authenticate(secret)
            except UnauthenticatedError as error:
                found[secret] = error
                self._recorders.pop(secret, None)
        return [found[secret] for secret in secrets]

    def _record_each(self, sent: list[tuple[str, Sequence[Report]]]) -> list[tuple[Receipt, ...] | Exception]:
        batches, refusals = [], dict[int, Exception]()
        tokens = self._authenticate_each([secret for secret, _ in sent])
        for index, ((secret, reports), token) in enumerate(zip(sent, tokens, strict=True)):
            if isinstance(token, Exception):
                refusals[index] = token
            elif token.role not in _RECORDERS:
                refusals[index] = access.forbidden(token, _RECORDERS)
            else:
                self._recorders[secret] = token
                batches.append((reports, token.holder))
        results = iter(self.plumbing.record_together(batches) if batches else ())
        return [refusals.get(index) or next(results) for index in range(len(sent))]

    async def _follow_log(self) -> None:
        while True:
            await asyncio.sleep(_POLL_S)
            await self.look_at_log()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


async def _kept_running(task: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            return await task()
        except FairmarkError as error:
            logger.warning("Background work is held up: %s", error)
        except Exception:
            logger.exception("Background work failed, and will start again")
        await asyncio.sleep(_RESTART_S)
