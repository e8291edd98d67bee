"""Commands and queries on one fleet, from any number of threads: locks, shared commits and retries."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar, cast

from fairmark import limits
from fairmark.engine.replica import Replica
from fairmark.errors import ConflictError, InputError, StoreError, shown
from fairmark.model.events import Event
from fairmark.model.state import State
from fairmark.store.base import RolledBackError, Store

T = TypeVar("T")
Clock = Callable[[], datetime]

# Closing saves a snapshot if the next opening would otherwise have more entries than this to apply.
_WORTH_A_SNAPSHOT = 500
# How often a command is run if the store keeps losing its connection.
_TRIES = 3


class Commits(NamedTuple):
    done: int = 0
    failed: int = 0
    seconds: float = 0


class _Job:
    __slots__ = ("command", "done", "error", "result", "timers_first", "tries_left")

    def __init__(self, command: Callable[[datetime], Any], *, timers_first: bool = True) -> None:
        self.command = command
        self.timers_first = timers_first
        self.tries_left = _TRIES if timers_first else 1
        self.done = False
        self.error: Exception | None = None
        self.result: Any = None


class _HalfDoneError(Exception):
    """A command failed after it had changed the state, so its whole commit must be abandoned."""


class Engine(Replica):
    """Commands and queries are functions of the time. While one runs, it may use `machine`, `state` and `store`."""

    def __init__(self, store: Store, clock: Clock | None, seed: int) -> None:
        super().__init__(store, seed)
        self.commits = Commits()
        self._clock = clock or store.now
        self._lock = threading.Lock()
        self._importer: int | None = None  # the thread whose `write_alone` is running
        self._queue: deque[_Job] = deque()
        self._closed = False

    def write(self, command: Callable[[datetime], T]) -> T:
        """Run a command, and return once its events are on disk. Commands that are waiting share the commit."""
        job = _Job(command)
        self._see_through([job])
        if job.error:
            raise job.error
        return cast("T", job.result)

    def write_each(self, commands: Iterable[Callable[[datetime], T]]) -> list[T | Exception]:
        """Like `write`, for several commands that succeed or fail one by one. Gives each one's result or error."""
        jobs = [_Job(command) for command in commands]
        self._see_through(jobs)
        return [job.error or job.result for job in jobs]

    def write_alone(self, command: Callable[[datetime], T]) -> T:
        """Like `write`, for a command that can run only once and brings its own times: no timer fires before it."""
        job = _Job(command, timers_first=False)
        self._check_not_nested()
        with self._lock:
            self._importer = threading.get_ident()
            try:
                self._commit([job])
            finally:
                self._importer = None
        if job.error:
            raise job.error
        return cast("T", job.result)

    def decide(self, rule: Callable[[State, datetime], Iterable[Event]], then: Callable[[State, datetime], T]) -> T:
        """Write what a rule decides, and answer from the state that it leaves."""

        def command(now: datetime) -> T:
            self.machine.run(rule(self.state, now), now)
            self.machine.advance(now)
            return then(self.state, now)

        return self.write(command)

    def read(self, query: Callable[[State, datetime], T]) -> T:
        self._check_not_nested()
        with self._lock:
            self._check_open()
            self._catch_up()
            now = self._now()
            if (due := self.machine.next_due()) and due <= now:
                self._commit([job := _Job(lambda now: None)])
                if job.error:
                    # The store takes no writes. Due timers still hold, in this process alone, until it does.
                    self._catch_up()
                    self.machine.advance(now)
                    self._unwritten.clear()
                now = max(now, self.state.clock)
            return query(self.state, now)

    def look_up(self, query: Callable[[Store], T]) -> T:
        """Use the store without the state, which works even when the log is too damaged to apply."""
        self._check_not_nested()
        with self._lock:
            self._check_open()
            return query(self.store)

    def close(self) -> None:
        self._check_not_nested()
        with self._lock:
            if self._closed:
                return
            if self._snapshot_is_older_than(_WORTH_A_SNAPSHOT):
                # A snapshot only saves time, so a store that refuses it has lost nothing.
                with suppress(StoreError), self.store.writing():
                    self._catch_up(writing=True)
                    self._save_snapshot()
            self._closed = True
            self.store.close()

    def _see_through(self, jobs: list[_Job]) -> None:
        self._check_not_nested()
        self._queue.extend(jobs)
        with self._lock:
            for job in jobs:
                while not job.done:
                    self._commit([self._queue.popleft() for _ in range(len(self._queue))])

    def _commit(self, jobs: list[_Job]) -> None:
        began, started = False, time.perf_counter()
        try:
            self._check_open()
            with self.store.writing():
                began = True
                self._catch_up(writing=True)
                for job in jobs:
                    self._run(job)
                self._save_snapshot_if_due()
        except BaseException as error:
            if began:
                self._distrust()  # memory is ahead of the store
            if isinstance(error, _HalfDoneError):
                self._queue.extendleft(reversed([job for job in jobs if not job.done]))
                return
            self._count_commit(started, ok=False)
            failure = error if isinstance(error, Exception) else StoreError("the write was interrupted", "Try again.")
            for job in reversed(jobs):
                job.tries_left = job.tries_left - 1 if isinstance(error, RolledBackError) else 0
                job.error, job.done = failure, not job.tries_left
                if job.tries_left:
                    self._queue.appendleft(job)
            if failure is not error:
                raise
        else:
            self._count_commit(started, ok=True)
            for job in jobs:
                job.done = True

    def _count_commit(self, started: float, *, ok: bool) -> None:
        done, failed, seconds = self.commits
        self.commits = Commits(done + ok, failed + (not ok), seconds + time.perf_counter() - started)

    def _run(self, job: _Job) -> None:
        now = self._now()
        if job.timers_first:
            self.machine.advance(now)
            self.flush()
        seq, job.error = self.state.seq, None
        try:
            job.result = job.command(now)
            self.machine.advance(now if job.timers_first else self.state.clock)
        except StoreError:
            raise
        except Exception as error:
            job.error = error
            if self.state.seq != seq:
                job.done = True
                raise _HalfDoneError from error
        self.flush()

    def _now(self) -> datetime:
        now = self._clock()
        if not isinstance(now, datetime) or now.tzinfo is None or not limits.FIRST_YEAR <= now.year <= limits.LAST_YEAR:
            years = f"between the years {limits.FIRST_YEAR} and {limits.LAST_YEAR}"
            raise InputError(f"the clock gave {shown(now)}", f"Have it return a datetime with a time zone, {years}.")
        return max(now if now.tzinfo is UTC else now.astimezone(UTC), self.state.clock)

    def _check_not_nested(self) -> None:
        """An import runs the caller's iterator under the lock, so a call from there would wait for itself."""
        if self._importer is not None and self._importer == threading.get_ident():
            raise ConflictError("the history being imported calls the same Fleet", "Read it into a list first.")

    def _check_open(self) -> None:
        if self._closed:
            raise ConflictError("this Fleet is closed", "Open a new one.")
