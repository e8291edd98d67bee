"""Everyone's fault: what other agents have done since the trouble began."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from heapq import merge
from itertools import islice
from typing import NamedTuple

from fairmark.core.detection import cusum, measures
from fairmark.core.scoring.odds import shifted, support
from fairmark.model.evidence import Finding, Reading
from fairmark.model.state import Agent, State

# In nats, for "the others are failing too": since the trouble began, or in any latest stretch of that time.
_SHARED, _SHARED_LATELY = 2.5, 7.0
_TIMES_THE_ODDS = 5.0
# An agent that routing has barely tried may just be weak, so it is expected to fail at least this often.
_OF_A_NEWCOMER = 0.25
_SUSPECT, _FAILING = 1.5, 0.8
_ENOUGH_READINGS, _MOST_READINGS = 8, 400
# A busy agent's trouble can begin after the others last reported it.
_JUST_BEFORE, _LATELY = timedelta(seconds=1), timedelta(minutes=5)


class Company(NamedTuple):
    """With `since`, others have been failing from then on: the agents of `provider`, or without one the fleet's."""

    is_unclear: bool
    since: datetime | None = None
    provider: str | None = None


def of(state: State, agent: Agent, finding: Finding, now: datetime) -> Company:
    channel, lately = measures.channel_of(finding), now - timedelta(minutes=state.policy.context.wait_minutes)
    latest = agent.gauges[channel].readings[-1]
    others = [other for other in state.working() if other is not agent]
    is_unclear = False
    for provider in dict.fromkeys([None, latest.provider]):
        circle = [other for other in others if provider is None or provider in other.providers]
        readings = _latest(state, circle, finding, provider)
        total = sum(_weight(reading) for _, reading in readings)
        if total > _SHARED * finding.caution and _is_widespread(readings, finding.since - _LATELY):
            return Company(False, finding.since, provider)
        run = cusum.run_of((reading for _, reading in readings), _weight)
        trailing, since = run.weight, run.readings[0].at if run.readings else finding.since
        if trailing > _SHARED_LATELY * finding.caution and _is_widespread(readings, since):
            return Company(False, since, provider)
        may_report = any(state.has_assigned or (other.graded_at or lately) > lately for other in circle)
        is_suspect = trailing > _SUSPECT and (len(circle) == 1 or _is_widespread(readings, since))
        is_unclear |= may_report and (len(readings) < _ENOUGH_READINGS or is_suspect)
    return Company(is_unclear)


def _latest(state: State, circle: list[Agent], finding: Finding, provider: str | None) -> list[tuple[str, Reading]]:
    """The oldest first, each with its agent. However large the fleet, few more than are wanted get read."""
    news = [_since(other, finding, provider) for other in circle]
    news += [_unavailable(other, finding) for other in circle if state.troubled]
    return [*islice(merge(*news, key=lambda pair: pair[1].at, reverse=True), _MOST_READINGS)][::-1]


def _since(other: Agent, finding: Finding, provider: str | None) -> Iterator[tuple[str, Reading]]:
    gauge, start = other.gauges.get(measures.channel_of(finding)), finding.since - _JUST_BEFORE
    if gauge is None or (gauge.accused and gauge.accused.conclusive):
        return  # an agent that already stands convicted would be failing in any case
    task_types = finding.part.task_types if finding.part else ()
    for reading in reversed(gauge.readings):
        if reading.at < start:
            break
        is_alike = provider in (None, reading.provider) and (not task_types or reading.task_type in task_types)
        if is_alike and (reading.has_past or finding.basis == "own_past"):
            yield other.name, reading


def _unavailable(other: Agent, finding: Finding) -> Iterator[tuple[str, Reading]]:
    """System errors are nobody's fault, but an agent that they have just brought down is company in trouble."""
    start = finding.since - _LATELY
    if other.circuit and other.circuit.down_since and other.circuit.down_since >= start:
        yield from ((other.name, Reading(0, at, "", 1.0)) for at in reversed(other.outside_faults) if at >= start)


def _weight(reading: Reading) -> float:
    expected = reading.own if reading.has_past else max(reading.own, _OF_A_NEWCOMER)
    return support(reading.bad, shifted(expected, _TIMES_THE_ODDS), expected)


def _is_widespread(readings: list[tuple[str, Reading]], since: datetime) -> bool:
    """One other agent's fault must not pass for everyone's."""
    weights: dict[str, float] = defaultdict(float)
    for name, reading in readings:
        weights[name] += _weight(reading) if reading.at >= since else 0
    return sum(weight > _FAILING for weight in weights.values()) > sum(weight < 0 for weight in weights.values())
