"""Turn many concurrent requests into one piece of blocking work."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from fairmark.calls import OverloadedError

Item = TypeVar("Item")
Result = TypeVar("Result")

# A request takes a few turns of the event loop to get from its socket to here. Waiting for those that have already
# arrived doubles a round's size under load, and costs an idle server microseconds.
_TURNS_TO_JOIN = 5


def overloaded() -> OverloadedError:
    return OverloadedError("the server has too much work waiting", "Nothing was stored. Send it again shortly.")


class Batcher(Generic[Item, Result]):
    """Whatever arrives during one round waits for the next, so no item is answered by work that began before it came.

    `work` gives a result or an error for each item. `room` bounds the weight of the items that wait.
    """

    def __init__(self, work: Callable[[list[Item]], Awaitable[Sequence[Result | Exception]]], *, room: int) -> None:
        self._work = work
        self._room = room
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._weight = 0
        self._rounds: asyncio.Task[None] | None = None

    def submit(self, item: Item, weight: int = 1) -> Awaitable[Result]:
        if self._weight + weight > self._room:
            raise overloaded()
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((item, answer))
        self._weight += weight
        self._rounds = self._rounds or loop.create_task(self._run_rounds())
        return answer

    async def _run_rounds(self) -> None:
        try:
            while self._waiting:
                for _ in range(_TURNS_TO_JOIN):
                    await asyncio.sleep(0)
                taken, self._waiting, self._weight = self._waiting, [], 0
                try:
                    results = await self._work([item for item, _ in taken])
                except Exception as error:
                    results = [error] * len(taken)
                for (_, answer), result in zip(taken, results, strict=True):
                    if answer.cancelled():
                        continue
                    if isinstance(result, Exception):
                        answer.set_exception(result)
                    else:
                        answer.set_result(result)
        finally:
            self._rounds = None
