"""Detection by fixed thresholds: resource use always, and the other triggers when the policy asks for windows."""

from datetime import datetime, timedelta
from statistics import fmean

from fairmark.core.detection import conditions
from fairmark.model.evidence import Finding, Reading
from fairmark.model.state import Agent, State
from fairmark.model.terms import Trigger

# Severity 2, 3 and 4 start at these multiples of a trigger's threshold.
_MULTIPLES = (1.5, 2.5, 4)
_RESOURCE_SEVERITY = 3
# The other triggers name no least count, but a rate over fewer readings than this is noise.
_LEAST_READINGS = 5


def over_window(state: State, agent: Agent, trigger: Trigger, now: datetime) -> Finding | None:
    if trigger == "timeout_frequency" and conditions.is_slow(state, now):
        return None
    gauge = agent.gauges[trigger]
    start = now - timedelta(minutes=_threshold_and_minutes(state, trigger)[1])
    return _judged(state, trigger, [r for r in gauge.readings if r.at > start and r.seq > gauge.since_seq])


def rechecked(state: State, agent: Agent, finding: Finding) -> Finding | None:
    """The finding as it would be, had its window held the outcomes as they stand now."""
    readings = agent.gauges[finding.trigger].readings
    return _judged(state, finding.trigger, [r for r in readings if finding.first_seq <= r.seq <= finding.last_seq])


def over_allocation(state: State, agent: Agent, now: datetime) -> Finding | None:
    policy, samples = state.policy.detection, agent.resources
    if len(samples) < policy.resource_samples or now - samples[0].at > timedelta(minutes=policy.resource_minutes):
        return None
    if not all(
        s.cpu > policy.cpu_over or s.memory > policy.memory_over or s.network > policy.network_over for s in samples
    ):
        return None
    return Finding(
        trigger="resource_abuse",
        basis="threshold",
        conclusive=True,
        severity=_RESOURCE_SEVERITY,
        tasks=len(samples),
        observed=1,
        expected=0,
        first_seq=samples[0].seq,
        last_seq=samples[-1].seq,
        since=samples[0].at,
    )


def _threshold_and_minutes(state: State, trigger: Trigger) -> tuple[float, float]:
    policy = state.policy.detection
    return {
        "error_rate": (policy.error_rate, policy.error_minutes),
        "timeout_frequency": (policy.timeout_rate, policy.timeout_minutes),
        "quality_drop": (policy.quality_drop, policy.quality_minutes),
        "collaboration_failure": (policy.collaboration_rate, policy.collaboration_minutes),
    }[trigger]


def _judged(state: State, trigger: Trigger, window: list[Reading]) -> Finding | None:
    if len(window) < (state.policy.detection.least_tasks if trigger == "error_rate" else _LEAST_READINGS):
        return None
    threshold = _threshold_and_minutes(state, trigger)[0]
    measured = observed = fmean(reading.bad for reading in window)
    expected, usual = threshold, window[0].own
    if trigger == "quality_drop":
        measured, expected = (observed - usual) / (1 - usual), usual
    elif trigger == "timeout_frequency" and observed <= usual:
        return None
    multiple = round(measured / threshold, 9)
    if multiple <= 1:
        return None
    return Finding(
        trigger=trigger,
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
