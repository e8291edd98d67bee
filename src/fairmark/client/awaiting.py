"""The calls of a fleet or a client, awaited. Each runs in a thread, so the event loop goes on."""

from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from fairmark.calls import CALLS
from fairmark.client.client import Client
from fairmark.watch import check_fleet, off_the_loop

if TYPE_CHECKING:
    from fairmark.fleet import Fleet

P = ParamSpec("P")
T = TypeVar("T")


def _typed(
    call: Callable[Concatenate["Fleet", P], T],
) -> Callable[Concatenate["AsyncFleet", P], Coroutine[Any, Any, T]]:
    """The awaited form of a method, for type checkers."""
    return _awaited(call.__name__)


def _awaited(name: str) -> Callable[..., Coroutine[Any, Any, Any]]:
    async def call(self: "AsyncFleet", /, *values: Any, **named: Any) -> Any:
        def work() -> Any:
            result = getattr(self.sync, name)(*values, **named)
            return list(result) if isinstance(result, Iterator) else result  # or reading it would block

        return await off_the_loop(work)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"`Fleet.{name}`, awaited. A call whose task is cancelled still runs to its end."
    return call


class AsyncFleet:
    """A `Fleet` or a `Client` whose calls are awaited. `sync` is the one that was given, for adapters."""

    def __init__(self, fleet: "Fleet") -> None:
        check_fleet(fleet)
        self.sync = fleet
        self.watch = fleet.watch

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    if TYPE_CHECKING:
        # An orchestrator's calls keep the library's own signatures.
        admit = _typed(Fleet.admit)
        assign = _typed(Fleet.assign)
        close = _typed(Fleet.close)
        grade = _typed(Fleet.grade)
        leaderboard = _typed(Fleet.leaderboard)
        predict = _typed(Fleet.predict)
        record = _typed(Fleet.record)
        record_many = _typed(Fleet.record_many)
        register = _typed(Fleet.register)
        standing = _typed(Fleet.standing)

        def __getattr__(self, name: str) -> Callable[..., Coroutine[Any, Any, Any]]: ...


class AsyncClient(AsyncFleet):
    """A `Client` whose calls are awaited. It takes the same options."""

    def __init__(self, url: str, **options: Any) -> None:
        super().__init__(Client(url, **options))


for _name in (*CALLS, "backup", "close"):
    setattr(AsyncFleet, _name, _awaited(_name))
for _name in ("discard", "flush", "set_aside", "spooled"):
    setattr(AsyncClient, _name, _awaited(_name))
