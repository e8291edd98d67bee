"""One line around any agent: ask admission, time the work, record how it ended. It needs only the standard library."""

import functools
import logging
import os
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from numbers import Real
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from fairmark.errors import FairmarkError, InputError, RefusedError, shown

if TYPE_CHECKING:
    from asyncio import Timeout

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Grade = bool | str | float | None
Grader = Callable[[Any], Grade | Awaitable[Grade]]

_ASKED = frozenset({"task_type", "priority", "difficulty", "task_id"})
_OUTCOMES = ("success", "failure", "timeout", "rejected", "system_error", "cancelled", "finished")
_END = object()

_log = logging.getLogger("fairmark")
# One Watch may be entered by many threads and tasks at once, so each context keeps its own runs.
_open_runs: ContextVar[tuple["Run", ...]] = ContextVar("open_runs", default=())


class Run:
    """One watched piece of work. Unless it raises or `report` says otherwise, it is recorded as `finished`."""

    def __init__(self, admission: Any, fields: dict[str, Any]) -> None:
        self.admission = admission
        self.task_id: str = fields.get("task_id") or f"run-{os.urandom(16).hex()}"
        self.outcome: str | None = None
        self.fields = {**fields, "task_id": self.task_id}
        if span := current_span():
            self.fields.setdefault("trace_id", f"{span.get_span_context().trace_id:032x}")
        self.started = time.monotonic()
        self.in_block = False
        self.timer: Timeout | None = None

    @property
    def version(self) -> str | None:
        """The version to run, if one is known. It is recorded only if you `report` that you ran it."""
        return getattr(self.admission, "version", None)

    def report(self, outcome: str | None = None, **fields: Any) -> None:
        """Give the outcome, or any other field that `record` takes."""
        self.outcome = outcome or self.outcome
        self.fields.update(fields)

    def stop(self) -> None:
        """Stop the clock, so that what follows, such as grading, is no part of the duration."""
        self.fields.setdefault("duration_s", time.monotonic() - self.started)


class Watch:
    """A decorator and a context manager, for sync and async code alike."""

    def __init__(self, fleet: Any, agent: str, grader: Grader | None, fields: dict[str, Any]) -> None:
        self._fleet, self._agent, self._grader, self._fields = fleet, agent, grader, dict(fields)
        self._time_limit_s: float | None = self._fields.pop("time_limit_s", None)
        self._open: list[Run] = []

    def __enter__(self) -> Run:
        return self._opened(self._begin())

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._end(self._closed(), error)

    async def __aenter__(self) -> Run:
        run = self._opened(await off_the_loop(self._begin))
        run.timer = await self._timer(run).__aenter__()
        return run

    async def __aexit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        run = self._closed()
        try:
            if run.timer:
                await run.timer.__aexit__(None if error is None else type(error), error, trace)
        except TimeoutError as late:
            error = late
            raise
        finally:
            await off_the_loop(self._end, run, error)

    def __call__(self, function: F) -> F:
        import inspect  # slow to load, and a process that only records never needs it

        def plain(*args: Any, **kwargs: Any) -> Any:
            run = self._begin()
            try:
                result = function(*args, **kwargs)
            except BaseException as error:
                self._end(run, error)
                raise
            # A lambda or another decorator can hide an async function, whose work has then not yet begun.
            if inspect.iscoroutine(result):
                return self._awaited(run, lambda: result)
            self._finish(run, result)
            return result

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await self._awaited(await off_the_loop(self._begin), lambda: function(*args, **kwargs))

        def streamed(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            run, items = self._begin(), list[Any]()
            try:
                stream = function(*args, **kwargs)
                result = yield from _copied_to(items, stream) if self._grader else stream
            except BaseException as error:
                self._end(run, error)
                raise
            self._finish(run, items if result is None else result)
            return result

        async def streamed_async(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
            run, items = await off_the_loop(self._begin), []
            try:
                async with aclosing(function(*args, **kwargs)) as stream:
                    while (item := await self._in_time(run, anext(stream, _END))) is not _END:
                        if self._grader:
                            items.append(item)
                        yield item
            except BaseException as error:
                await off_the_loop(self._end, run, error)
                raise
            await self._finish_async(run, items)

        kinds: list[tuple[Callable[[Any], bool], Callable[..., Any]]] = [
            (inspect.iscoroutinefunction, awaited),
            (inspect.isasyncgenfunction, streamed_async),
            (inspect.isgeneratorfunction, streamed),
        ]
        fitting = (wrapper for fits, wrapper in kinds if fits(function) or fits(type(function).__call__))
        return cast("F", functools.wraps(function)(next(fitting, plain)))

    async def _awaited(self, run: Run, work: Callable[[], Awaitable[Any]]) -> Any:
        try:
            result = await self._in_time(run, work())
        except BaseException as error:
            await off_the_loop(self._end, run, error)
            raise
        await self._finish_async(run, result)
        return result

    async def _in_time(self, run: Run, work: Awaitable[T]) -> T:
        async with self._timer(run):
            return await work

    def _timer(self, run: Run) -> AbstractAsyncContextManager["Timeout | None"]:
        if self._time_limit_s is None:
            return nullcontext()
        import asyncio

        return asyncio.timeout(run.started + self._time_limit_s - time.monotonic())

    def _is_late(self, run: Run) -> bool:
        return self._time_limit_s is not None and (run.fields["duration_s"] or 0) >= self._time_limit_s

    def _opened(self, run: Run) -> Run:
        self._open.append(run)
        _open_runs.set((*(other for other in _open_runs.get() if other.in_block), run))
        run.in_block = True
        return run

    def _closed(self) -> Run:
        # Blocks in generators can end out of order, and in another context than they began in.
        here = [run for run in _open_runs.get() if run in self._open]
        run = (here or self._open)[-1]
        self._open.remove(run)
        run.in_block = False
        return run

    def _begin(self) -> Run:
        asked = {name: value for name, value in self._fields.items() if name in _ASKED}
        admission = self._fleet.admit(self._agent, **asked)
        if not admission.allowed:
            wait = admission.retry_after
            remedy = "Use another agent; its standing says why."
            if wait is not None:
                remedy = f"Retry in {max(1, wait):,.0f} s, or use another agent."
            raise RefusedError(admission.reason, remedy, retry_after=wait)
        return Run(admission, self._fields)

    def _finish(self, run: Run, result: Any) -> None:
        run.stop()
        try:
            with self._grading():
                grade = self._grader(result) if self._grader else None
                self._grade(run, _waited_for(grade) if isinstance(grade, Awaitable) else grade)
        finally:
            self._end(run, None)

    async def _finish_async(self, run: Run, result: Any) -> None:
        run.stop()
        try:
            with self._grading():
                # A plain grader may be slow. An async one only makes its coroutine in the thread, and runs here.
                grade = await off_the_loop(self._grader, result) if self._grader else None
                self._grade(run, await grade if isinstance(grade, Awaitable) else grade)
        finally:
            await off_the_loop(self._end, run, None)

    @contextmanager
    def _grading(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            _log.exception("The grader of %r raised, so its work stays ungraded.", self._agent)

    def _grade(self, run: Run, grade: Any) -> None:
        if getattr(grade, "shape", None) == ():  # NumPy's booleans and numbers are not Python's
            grade = grade.item()
        if isinstance(grade, bool):
            run.report("success" if grade else "failure")
        elif isinstance(grade, str) and grade in _OUTCOMES:
            run.report(grade)
        elif isinstance(grade, Real) and 0 <= float(grade) <= 1:
            run.report(quality=float(grade))
        elif grade is not None:
            # Only the type is named, because a grader that returns the answer by mistake would put that in the log.
            _log.error(
                "The grader of %r gave a %s that is no grade, so its work stays ungraded. "
                "Return True, False, None, a score from 0 to 1, or one of: %s.",
                self._agent,
                type(grade).__name__,
                ", ".join(_OUTCOMES),
            )

    def _blame(self, run: Run, error: BaseException) -> dict[str, Any]:
        from fairmark.blame import report_of  # slow to load, and most processes never need it

        return report_of(error)

    def _end(self, run: Run, error: BaseException | None) -> None:
        run.stop()
        fields = dict(run.fields)
        outcome = run.outcome or "finished"
        if error is not None:
            found = self._blame(run, error)
            outcome, fields["crashed"] = found.pop("outcome"), found.pop("crashed")
            fields = found | fields
        elif self._is_late(run) and outcome in ("finished", "success"):  # work that could not be interrupted
            outcome, fields["quality"] = "timeout", None
        try:
            self._fleet.record(self._agent, outcome, **fields)
        except FairmarkError as failure:
            # The work is done, and its result or its own exception matters more to the caller than this.
            if isinstance(failure, InputError) and error is None:
                raise
            _log.error("The outcome of %r was not recorded: %s", self._agent, failure)


def check_fleet(fleet: object) -> None:
    if not isinstance(fleet, Watching):
        raise InputError(f"fleet cannot be {shown(fleet)}", "Give a Fleet or a fairmark.client.Client.")


def current_span() -> Any:
    """The current OpenTelemetry span, if one is being recorded. A program that traces has loaded the module."""
    trace = sys.modules.get("opentelemetry.trace")
    span = trace and trace.get_current_span()
    return span if span and span.is_recording() else None


def _copied_to(items: list[Any], stream: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
    """The stream itself, which still gets whatever its reader sends or throws in."""
    step: Callable[[Any], Any] = stream.send
    given: Any = None
    while True:
        try:
            items.append(step(given))
        except StopIteration as end:
            return cast("T", end.value)
        try:
            step, given = stream.send, (yield items[-1])
        except BaseException as error:
            step, given = stream.throw, error


async def off_the_loop(work: Callable[..., T], *arguments: object) -> T:
    """Shielded, so that an outcome that still waits for a thread is recorded even if its task is cancelled."""
    import asyncio  # slow to load, and whoever gets here has loaded it already

    # Not `to_thread`, whose task a closing loop would cancel before it had handed the work over.
    call = functools.partial(copy_context().run, work, *arguments)
    return await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, call))


def _waited_for(pending: Awaitable[T]) -> T:
    """In a thread of its own, because this one may be running a loop already."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(lambda: asyncio.run(asyncio.wait_for(pending, None))).result()


class Watching:
    """Gives `watch` to anything that has `admit` and `record`."""

    def watch(
        self, agent: str, *, grader: Grader | None = None, time_limit_s: float | None = None, **fields: Any
    ) -> Watch:
        """Wrap an agent's work, as a decorator or in a `with` or `async with` block.

        A refused admission raises `RefusedError`. An exception is recorded as the agent's or its provider's, and then
        let through. `grader`, sync or async, turns a decorated function's result into True, False, an outcome, a score
        from 0 to 1, or None. A generator's result is what it returns, or else the list of what it yielded. `fields`
        are those of `record`, where `source` names the grader.

        Work that outlasts `time_limit_s` is a `timeout`. Async work is stopped then, with `TimeoutError`. Sync work
        runs to its end, and its result is still returned.
        """
        if grader is not None and not callable(grader):
            raise InputError(f"grader cannot be {shown(grader)}", "Give a function of the result.")
        is_seconds = isinstance(time_limit_s, int | float) and not isinstance(time_limit_s, bool) and time_limit_s > 0
        if time_limit_s is not None and not is_seconds:
            raise InputError(f"time_limit_s cannot be {shown(time_limit_s)}", "Give a number of seconds above 0.")
        self._check_watch(agent, fields)
        return Watch(self, agent, grader, fields | {"time_limit_s": time_limit_s})

    def _check_watch(self, agent: str, fields: Mapping[str, Any]) -> None:
        """A host that can check the fields itself does so here, so that a mistake shows before the work is done."""
