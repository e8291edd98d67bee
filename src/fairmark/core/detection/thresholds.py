"""Detection by fixed limits on a rate, for a policy that asks for windows."""

from datetime import datetime, timedelta
from statistics import fmean

from fairmark.core.detection import conditions, findings, measures
from fairmark.core.detection.measures import MEASURES
from fairmark.model.evidence import Channel, Finding, Reading
from fairmark.model.state import Agent, State

# Severity 2, 3 and 4 start at these multiples of a trigger's threshold.
_MULTIPLES = (1.5, 2.5, 4)


def over_window(state: State, agent: Agent, channel: Channel, now: datetime) -> Finding | None:
    gauge, window = agent.gauges[channel], MEASURES[channel[0]].window(state.policy.detection)
    if window.waived_on_slow_network and conditions.is_slow(state, now):
        return None
    start = now - timedelta(minutes=window.minutes)
    return _judged(state, channel, [r for r in gauge.readings if r.at > start and r.seq > gauge.since_seq])


def rechecked(state: State, agent: Agent, finding: Finding) -> Finding | None:
    """The finding as it would be, had its window held the outcomes as they stand now."""
    window = [reading for reading in findings.since_it_began(agent, finding) if reading.seq <= finding.last_seq]
    return _judged(state, measures.channel_of(finding), window)


def _judged(state: State, channel: Channel, window: list[Reading]) -> Finding | None:
    trigger, source = channel
    limits = MEASURES[trigger].window(state.policy.detection)
    if len(window) < limits.least_readings:
        return None
    measured = observed = fmean(reading.bad for reading in window)
    expected, usual = limits.limit, window[0].own
    if MEASURES[trigger].is_score:
        measured, expected = (observed - usual) / (1 - usual), usual
    elif limits.only_above_usual and observed <= usual:
        return None
    multiple = round(measured / limits.limit, 9)
    if multiple <= 1:
        return None
    return Finding(
        trigger=trigger,
        source=source,
        basis="threshold",
        conclusive=True,
        severity=1 + sum(multiple >= step for step in _MULTIPLES),
        tasks=len(window),
        observed=observed,
        expected=expected,
        first_seq=window[0].seq,
        last_seq=window[-1].seq,
        since=window[0].at,
    )
