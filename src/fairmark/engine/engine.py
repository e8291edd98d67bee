"""Commands and queries on one fleet, from any number of threads: locks, shared commits and retries."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import Struct

from fairmark import limits
from fairmark.engine.clock import FAR, is_to_be_believed
from fairmark.engine.replica import Replica
from fairmark.errors import ConflictError, InputError, StoreError, shown
from fairmark.model.events import ClockSetBack, Event
from fairmark.model.state import State
from fairmark.model.terms import NEVER
from fairmark.store import forks
from fairmark.store.base import RolledBackError, Store

T = TypeVar("T")
Clock = Callable[[], datetime]

# Closing saves a snapshot if the next opening would otherwise have more entries than this to apply.
_WORTH_A_SNAPSHOT = 500
# How often a command is run if the store keeps losing its connection.
_TRIES = 3


class Commits(Struct, frozen=True):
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


def _interrupted() -> StoreError:
    return StoreError(
        "the write was interrupted, and may have been stored", "Send it again: its id makes it count once."
    )


class _HalfDoneError(Exception):
    """A command failed after it had changed the state, so its whole commit must be abandoned."""


class Engine(Replica, forks.ForkSafe):
    """Commands and queries are functions of the time. While one runs, it may use `machine`, `state` and `store`."""

    def __init__(self, store: Store, clock: Clock | None, seed: int) -> None:
        Replica.__init__(self, store, seed)
        self.commits = Commits()
        self._clock = clock or store.now
        self._queue: deque[_Job] = deque()
        self._closed = self._torn = False
        self._doubted_at = NEVER  # when a read last asked whether to set the fleet's time back
        forks.ForkSafe.__init__(self)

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
            self._commit([job])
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
            try:
                return self._answer(query)
            except Exception:
                raise
            except BaseException:
                self._distrust()  # Ctrl-C may have come while a memo was half made
                raise

    def look_up(self, query: Callable[[Store], T]) -> T:
        """Use the store without the state, which works even when the log is too damaged to apply."""
        self._check_not_nested()
        with self._lock:
            self._check_open()
            return query(self.store)

    def back_up(self, destination: Path) -> None:
        if self.look_up(lambda store: store.durable):
            self.store.backup(destination)
        else:
            self.look_up(lambda store: store.backup(destination))

    def close(self) -> None:
        self._check_not_nested()
        with self._lock:
            if self._closed:
                return
            if self._snapshot_is_older_than(_WORTH_A_SNAPSHOT) and not self._torn:
                # A snapshot only saves time, so a store that refuses it has lost nothing.
                with suppress(StoreError):
                    self.store.writing(self._save_last_snapshot)
            self._closed = True
            self.store.close()

    def _save_last_snapshot(self) -> None:
        self._catch_up(writing=True)
        self.save_snapshot()

    def _answer(self, query: Callable[[State, datetime], T]) -> T:
        self._catch_up()
        told = self._read_clock()
        now = max(told, self.state.clock)
        if is_in_doubt := (now is not told and now - told > FAR and abs(told - self._doubted_at) > FAR / 60):
            self._doubted_at = told
        if is_in_doubt or ((due := self.machine.next_due()) and due <= now):
            self._commit([job := _Job(lambda now: None)])
            if job.error:
                # The store takes no writes. Due timers still hold, in this process alone, until it does.
                self._catch_up()
                self.machine.advance(now)
                self._unwritten.clear()
            now = max(told, self.state.clock)
        return query(self.state, now)

    def _see_through(self, jobs: list[_Job]) -> None:
        self._check_not_nested()
        try:
            self._queue.extend(jobs)
            with self._lock:
                for job in jobs:
                    while self._queue and not job.done:
                        self._commit(self._take_waiting())
                    if not job.done:  # the thread that took it was interrupted
                        job.error = _interrupted()
        finally:
            for job in jobs:
                job.done = True  # so that no other thread runs what this one has stopped waiting for

    def _take_waiting(self) -> list[_Job]:
        taken = []
        for _ in range(len(self._queue)):  # not until it is empty, since other threads go on adding
            if not (job := self._queue.popleft()).done:
                taken.append(job)
        return taken

    def _commit(self, jobs: list[_Job]) -> None:
        began, started = False, time.perf_counter()

        def run_all() -> None:
            nonlocal began
            began = True
            self._catch_up(writing=True)
            for job in jobs:
                self._run(job)
            self._save_snapshot_if_due()

        try:
            self._check_open()
            self.store.writing(run_all)
        except BaseException as error:
            if began:
                self._distrust()  # memory is ahead of the store
            if isinstance(error, _HalfDoneError):
                self._queue.extendleft(reversed([job for job in jobs if not job.done]))
                return
            self._count_commit(started, ok=False)
            if not isinstance(error, Exception):
                raise
            for job in reversed(jobs):
                job.tries_left = job.tries_left - 1 if isinstance(error, RolledBackError) else 0
                job.error, job.done = error, not job.tries_left
                if job.tries_left:
                    self._queue.appendleft(job)
        else:
            for job in jobs:
                job.done = True
            self._count_commit(started, ok=True)

    def _count_commit(self, started: float, *, ok: bool) -> None:
        made = self.commits
        self.commits = Commits(made.done + ok, made.failed + (not ok), made.seconds + time.perf_counter() - started)

    def _run(self, job: _Job) -> None:
        now = self._read_clock()
        if now < (was := self.state.clock):
            if was - now > FAR and is_to_be_believed(self.store, now, was):
                self.machine.run([ClockSetBack(was=was)], now)
                self.flush()
            now = self.state.clock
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

    def _read_clock(self) -> datetime:
        now = self._clock()
        if not isinstance(now, datetime) or now.tzinfo is None or not limits.FIRST_YEAR <= now.year <= limits.LAST_YEAR:
            years = f"between the years {limits.FIRST_YEAR} and {limits.LAST_YEAR}"
            raise InputError(f"the clock gave {shown(now)}", f"Have it return a datetime with a time zone, {years}.")
        return now if now.tzinfo is UTC else now.astimezone(UTC)

    def _in_child(self, *, torn: bool) -> None:
        self._queue.clear()  # the parent runs them
        self._torn |= torn

    def _check_not_nested(self) -> None:
        if self._is_held_by_this_thread():
            raise ConflictError(
                "this Fleet is called in the middle of one of its own calls",
                "Read a history into a list before importing it. In a signal's handler, only set a flag or raise.",
            )

    def _check_open(self) -> None:
        if self._closed:
            raise ConflictError("this Fleet is closed", "Open a new one.")
        if self._torn:
            raise forks.torn_error(self.store.name)
