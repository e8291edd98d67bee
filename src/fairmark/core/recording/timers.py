"""What the passing of time will decide. Timers are read off the state, so none is stored and none can be lost.

Firing a timer always yields an event that moves or removes it.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial

from msgspec import Struct

from fairmark.core.discipline.penalties import concerns, judging, penalty_timers, waves
from fairmark.core.discipline.retraining import courses, trials
from fairmark.core.oversight import alerts
from fairmark.core.recording import conduct, grading
from fairmark.core.rollouts import steps
from fairmark.core.routing import versions
from fairmark.model.events import Event, FavourEnded
from fairmark.model.state import Agent, State

Fire = Callable[[datetime], Iterable[Event]]


class Timer(Struct, frozen=True):
    at: datetime
    fire: Fire


def has_timers(agent: Agent) -> bool:
    if agent.penalty_id or agent.course or agent.trial or agent.favoured_until or agent.waiting or agent.concerns:
        return True
    return bool(agent.blocked or agent.early or (agent.rollouts and versions.running(agent)))


def next_for_agent(state: State, agent: Agent) -> Timer | None:
    return _earliest(_of_agent(state, agent))


def next_for_fleet(state: State) -> Timer | None:
    return _earliest(_of_fleet(state))


def next_for_alerts(state: State) -> Timer | None:
    change = alerts.next_change(state)
    return Timer(change[0], partial(_just, change[1])) if change else None


def _of_agent(state: State, agent: Agent) -> Iterator[tuple[datetime | None, Fire]]:
    if agent.blocked:
        yield conduct.block_due(state, agent), partial(conduct.charge_for_block, state, agent)
    if penalty := state.penalty_of(agent):
        yield penalty_timers.check_due(state, agent, penalty), partial(penalty_timers.check, state, agent, penalty)
        yield (
            penalty_timers.evaluation_due(state, agent, penalty),
            partial(penalty_timers.evaluate, state, agent, penalty),
        )
        yield penalty.expires_at, partial(penalty_timers.expire, state, agent, penalty)
        yield penalty.ordered_until, partial(penalty_timers.serve_order, state, penalty)
    if agent.course:
        yield courses.stage_due(state, agent, agent.course), partial(courses.close_stage, state, agent, agent.course)
    if agent.trial:
        yield trials.due(state, agent, agent.trial), partial(trials.conclude, state, agent, agent.trial)
    if agent.rollouts:
        yield steps.stall_due(state, agent), partial(steps.stall, state, agent)
    if agent.waiting:
        yield agent.waiting.until, partial(judging.judge, state, agent, may_wait=False)
    for at, event in (*concerns.new_normal(state, agent), *grading.expiry(agent)):
        yield at, partial(_just, [event])
    if agent.favoured_until:
        yield agent.favoured_until, partial(_just, [FavourEnded(agent=agent.name)])


def _of_fleet(state: State) -> Iterator[tuple[datetime | None, Fire]]:
    for key in state.ongoing:
        if state.incidents[key].detected:
            at, event = waves.ending(state, state.incidents[key])
            yield at, partial(_just, [event])


def _just(events: list[Event], now: datetime) -> list[Event]:
    return events


def _earliest(timers: Iterable[tuple[datetime | None, Fire]]) -> Timer | None:
    return min((Timer(at, fire) for at, fire in timers if at), key=lambda timer: timer.at, default=None)
