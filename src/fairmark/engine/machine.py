"""A fleet in memory, with no store: it runs rules, applies their events and fires timers."""

from collections.abc import Callable, Iterable
from datetime import datetime

from fairmark.core.recording import outcomes, timers
from fairmark.core.recording.apply import evolve
from fairmark.core.recording.timers import Timer
from fairmark.core.routing.ranking import Rankings
from fairmark.model.events import ClockSetBack, Entry, Event
from fairmark.model.inputs import Report
from fairmark.model.state import State

# No agent has either name. The second sorts last, so that alerts are raised once all else due with them is done.
_FLEET, _ALERTS = "", "\U0010ffff\0"


class Machine:
    """`listener` hears each new entry just after it has been applied."""

    def __init__(self, state: State, seed: int, listener: Callable[[Entry], object]) -> None:
        self.state = state
        self.rankings = Rankings(seed)
        self._listener = listener
        self._timers: dict[str, Timer] = {}
        self._next: Timer | None = None
        self._stale: set[str] = {_FLEET, _ALERTS, *state.agents}

    def run(self, events: Iterable[Event], now: datetime) -> None:
        for event in events:
            entry = Entry(self.state.seq + 1, now, event)
            self.apply(entry)
            self._listener(entry)

    def apply(self, entry: Entry) -> None:
        state, event = self.state, entry.event
        evolve(state, entry)
        if (name := event.agent) is not None:
            self.rankings.touch(name, entry.seq)
            if name in self._timers or timers.has_timers(state.agents[name]):
                self._stale.add(name)
        elif event.setup or type(event) is ClockSetBack:
            self._stale.update(name for name, agent in state.agents.items() if timers.has_timers(agent))
        if state.ongoing or not event.routine:
            self._stale.add(_FLEET)
        if state.stirred_seq == entry.seq or (event.setup and (state.alerts or state.restricted)):
            self._stale.add(_ALERTS)

    def next_due(self) -> datetime | None:
        if self._stale:
            self._reschedule()
        return self._next.at if self._next else None

    def advance(self, now: datetime) -> None:
        """Fire every timer that is due by `now`, each as of the time that it fell due."""
        while (due := self.next_due()) and due <= now and self._next:
            at = max(due, self.state.clock)
            self.run(self._next.fire(at), at)

    def replay(
        self, report: Report, *, until: datetime, fingerprint: str | None = None, actor: str | None = None
    ) -> None:
        """Take in one row of a history. The clock follows the rows, but never goes back and never passes `until`."""
        now = max(self.state.clock, min(report.at or until, until))
        self.advance(now)
        self.run(outcomes.record(self.state, report, now, fingerprint, actor), now)

    def _reschedule(self) -> None:
        for name in self._stale:
            if timer := self._timer_of(name):
                self._timers[name] = timer
            else:
                self._timers.pop(name, None)
        self._stale.clear()
        # Names settle ties, so that every process fires the same timer first.
        first = min(((timer.at, name) for name, timer in self._timers.items()), default=None)
        self._next = self._timers[first[1]] if first else None

    def _timer_of(self, name: str) -> Timer | None:
        if name == _FLEET:
            return timers.next_for_fleet(self.state)
        if name == _ALERTS:
            return timers.next_for_alerts(self.state)
        return timers.next_for_agent(self.state, self.state.agents[name])
