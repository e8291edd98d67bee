"""A fleet's own calls, made only on a condition, only tried, or only rehearsed. These are for Fairmark's edges."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from datetime import datetime
from typing import Any, NamedTuple, TypeVar, cast

import msgspec

from fairmark.core.oversight.standings import standing
from fairmark.engine import history
from fairmark.engine.engine import Engine
from fairmark.engine.machine import Machine
from fairmark.errors import ConflictError
from fairmark.fleet import Fleet
from fairmark.model.events import Entry, Event
from fairmark.model.state import State
from fairmark.model.views import Standing
from fairmark.store.base import Search

T = TypeVar("T")


def unless_since(
    fleet: Fleet, seen: int, kinds: Sequence[str], agent: str | None, check: Callable[[Entry], None]
) -> Fleet:
    """The fleet, for one who last looked at entry `seen`.

    Before each write, and under its lock, `check` sees the later entries of these kinds, the newest first, and may
    raise. A write that would change nothing is refused too.
    """
    news = Search(seen, agent=agent, kinds=kinds, notable_only=True, newest_first=True)
    return _with(fleet, _Checking(fleet._engine, news, check))


def on_trial(fleet: Fleet) -> Fleet:
    """The fleet, whose decisions raise what they would, but write nothing and return nothing."""
    return _with(fleet, _Trying(fleet._engine))


class Rehearsal(NamedTuple):
    events: list[Event]
    standings: list[tuple[Standing, Standing]]  # of each agent that they name, before and after


def rehearse(fleet: Fleet, call: Callable[[Fleet], object]) -> Rehearsal:
    """What a call would do now. It runs the real rules on a copy of the state, and writes nothing."""
    engine = _Rehearsing(fleet._engine)
    call(_with(fleet, engine))
    return engine.rehearsal


class _StandIn:
    def __init__(self, engine: Engine) -> None:
        self._real = engine

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


class _Checking(_StandIn):
    decide = Engine.decide

    def __init__(self, engine: Engine, news: Search, check: Callable[[Entry], None]) -> None:
        super().__init__(engine)
        self._news, self._check = news, check

    def write(self, command: Callable[[datetime], T]) -> T:
        def checked(now: datetime) -> T:
            for entry in history.entries(self._real.store, self._news):
                self._check(entry)
            seq, result = self._real.state.seq, command(now)
            if self._real.state.seq == seq:
                raise ConflictError("it already stands that way", "There is nothing to do.")
            return result

        return self._real.write(checked)


class _Trying(_StandIn):
    def decide(self, rule: Callable[[State, datetime], Iterable[Event]], then: object) -> None:
        """A rule makes its objections before its first event."""
        self._real.read(lambda state, now: next(iter(rule(state, now)), None))

    def write(self, command: object) -> None:
        raise TypeError("only a call that is one decision can be tried")


class _Rehearsing(_StandIn):
    decide = Engine.decide
    rehearsal: Rehearsal

    def write(self, command: Callable[[datetime], T]) -> T:
        def on_a_copy(real: State, now: datetime) -> T:
            events: list[Event] = []
            self.state = state = msgspec.msgpack.decode(msgspec.msgpack.encode(real), type=State)
            self.machine = Machine(state, 0, lambda entry: events.append(entry.event))
            result = command(now)
            names = dict.fromkeys(event.agent for event in events if event.agent)
            pairs = [(standing(real, real.agents[n], now), standing(state, state.agents[n], now)) for n in names]
            self.rehearsal = Rehearsal(events, pairs)
            return result

        return self._real.read(on_a_copy)


def _with(fleet: Fleet, engine: _StandIn) -> Fleet:
    twin = copy(fleet)
    twin._engine = cast(Engine, engine)
    return twin
