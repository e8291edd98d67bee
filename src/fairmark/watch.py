"""One line around any agent: ask admission, time the work, record how it ended. It needs only the standard library."""

import asyncio
import functools
import inspect
import logging
import time
import uuid
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import aclosing
from contextvars import ContextVar
from types import TracebackType
from typing import Any, TypeVar, cast

from fairmark.blame import blame
from fairmark.errors import FairmarkError, InputError, RefusedError

F = TypeVar("F", bound=Callable[..., Any])
Grader = Callable[[Any], bool | str | None]

_log = logging.getLogger("fairmark")
# One Watch may be entered by many threads and tasks at once, so each context keeps its own runs.
_open_runs: ContextVar[tuple["Run", ...]] = ContextVar("open_runs", default=())


class Run:
    """One watched piece of work. Unless it raises or `report` says otherwise, it is recorded as `finished`."""

    def __init__(self, admission: Any, fields: dict[str, Any]) -> None:
        self.admission = admission
        self.task_id: str = fields.get("task_id") or f"run-{uuid.uuid4().hex}"
        self.outcome: str | None = None
        self.fields = {**fields, "task_id": self.task_id}
        self.started = time.monotonic()

    def report(self, outcome: str | None = None, **fields: Any) -> None:
        """Give the outcome, or any other field that `record` takes."""
        self.outcome = outcome or self.outcome
        self.fields.update(fields)


class Watch:
    """A decorator and a context manager, for sync and async code alike."""

    def __init__(self, fleet: Any, agent: str, grader: Grader | None, fields: dict[str, Any]) -> None:
        self._fleet, self._agent, self._grader, self._fields = fleet, agent, grader, fields

    def __enter__(self) -> Run:
        return _opened(self._begin())

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._end(_closed(), error)

    async def __aenter__(self) -> Run:
        return _opened(await asyncio.to_thread(self._begin))

    async def __aexit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        await self._end_off_the_loop(_closed(), error)

    def __call__(self, function: F) -> F:
        def plain(*args: Any, **kwargs: Any) -> Any:
            with self as run:
                return self._graded(run, function(*args, **kwargs))

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            async with self as run:
                return self._graded(run, await function(*args, **kwargs))

        # A generator can be resumed in another context than it began in, so these two hold on to their run themselves.
        def streamed(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            run = self._begin()
            try:
                result = yield from function(*args, **kwargs)
            except BaseException as error:
                self._end(run, error)
                raise
            self._end(run, None)
            return result

        async def streamed_async(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
            run = await asyncio.to_thread(self._begin)
            try:
                async with aclosing(function(*args, **kwargs)) as items:
                    async for item in items:
                        yield item
            except BaseException as error:
                await self._end_off_the_loop(run, error)
                raise
            await self._end_off_the_loop(run, None)

        kinds: list[tuple[Callable[[Any], bool], Callable[..., Any]]] = [
            (inspect.iscoroutinefunction, awaited),
            (inspect.isasyncgenfunction, streamed_async),
            (inspect.isgeneratorfunction, streamed),
        ]
        return cast("F", functools.wraps(function)(next((wrapper for fits, wrapper in kinds if fits(function)), plain)))

    def _begin(self) -> Run:
        asked = {name: self._fields.get(name) for name in ("task_type", "priority", "difficulty")}
        admission = self._fleet.admit(self._agent, **asked)
        if not admission.allowed:
            wait = admission.retry_after
            remedy = "Use another agent; its standing says why." if wait is None else f"Retry in {wait:,.1f} seconds."
            raise RefusedError(admission.reason, remedy, retry_after=wait)
        return Run(admission, self._fields)

    def _graded(self, run: Run, result: Any) -> Any:
        try:
            grade = self._grader(result) if self._grader else None
        except Exception:
            _log.exception("The grader of %r raised, so its work stays ungraded.", self._agent)
        else:
            run.report(grade if grade is None or isinstance(grade, str) else "success" if grade else "failure")
        return result

    async def _end_off_the_loop(self, run: Run, error: BaseException | None) -> None:
        await asyncio.shield(asyncio.to_thread(self._end, run, error))

    def _end(self, run: Run, error: BaseException | None) -> None:
        fields = {"duration_s": time.monotonic() - run.started, **run.fields}
        if error:
            fields.setdefault("error_class", type(error).__name__[:200])
        try:
            self._fleet.record(self._agent, blame(error) if error else run.outcome or "finished", **fields)
        except FairmarkError as failure:
            # The work is done, and its result or its own exception matters more to the caller than this.
            if isinstance(failure, InputError) and error is None:
                raise
            _log.error("The outcome of %r was not recorded: %s", self._agent, failure)


class Watching:
    """Gives `watch` to anything that has `admit` and `record`."""

    def watch(self, agent: str, *, grader: Grader | None = None, **fields: Any) -> Watch:
        """Wrap an agent's work, as a decorator or in a `with` or `async with` block.

        A refused admission raises `RefusedError`. An exception is recorded as the agent's or its provider's, and then
        let through. `grader` turns a decorated function's result into True, False or an outcome. `fields` are those
        of `record`.
        """
        return Watch(self, agent, grader, fields)


def _opened(run: Run) -> Run:
    _open_runs.set((*_open_runs.get(), run))
    return run


def _closed() -> Run:
    *others, run = _open_runs.get()
    _open_runs.set(tuple(others))
    return run
