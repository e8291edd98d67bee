"""The throttle: a token bucket for each agent, refilled at its rate times its compute share."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from fairmark.model.discipline import Ramp
from fairmark.model.state import Agent, State
from fairmark.model.work import Pace


def share(state: State, agent: Agent, now: datetime) -> float:
    """The compute share, which moves to a new level's in equal steps: quickly down, slowly up."""
    ramp, steps = agent.ramp, state.policy.throttle.steps
    if ramp is None:
        return 1.0
    taken = max(0, (now - ramp.since) // _step(state, ramp))
    return ramp.end if taken >= steps else round(ramp.start + (ramp.end - ramp.start) * taken / steps, 6)


def is_ramped_down(state: State, agent: Agent, now: datetime) -> bool:
    return agent.ramp is not None and (agent.ramp.end < 1 or share(state, agent, now) < 1)


def rate(state: State, agent: Agent, now: datetime) -> float | None:
    """Tokens an hour, or None if the agent is unlimited."""
    full = agent.profile.rate or (agent.pace_before if is_ramped_down(state, agent, now) else None)
    return None if full is None else full * max(share(state, agent, now), state.policy.throttle.rate_floor)


def burst(state: State, agent: Agent) -> float:
    return agent.profile.burst or state.policy.throttle.burst


def tokens_left(state: State, agent: Agent, now: datetime) -> float | None:
    if rate(state, agent, now) is None:
        return None
    if agent.bucket is None:
        return burst(state, agent)
    tokens = agent.bucket.tokens
    for start, end, per_hour in _spells(state, agent, agent.bucket.at):
        if start < now:
            tokens += (per_hour or 0) * (min(end or now, now) - start).total_seconds() / 3600
    return min(tokens, burst(state, agent))


def refilled_at(state: State, agent: Agent, tokens: float, now: datetime) -> datetime:
    missing = tokens - (tokens_left(state, agent, now) or 0)
    for start, end, per_hour in _spells(state, agent, now):
        if per_hour is None:
            return start
        # Rounded up to the millisecond, so that a caller who waits exactly this long finds the tokens there.
        ready = start + timedelta(milliseconds=min(missing / per_hour, 1e6) * 3_600_000 // 1 + 1)
        if end is None or ready <= end:
            return ready
        missing -= per_hour * (end - start).total_seconds() / 3600
    raise AssertionError("the last spell has no end")


def usual_pace(state: State, agent: Agent, now: datetime) -> float:
    """What an agent with no set rate is held to a share of: the most of its own pace, the fleet's mean and a floor."""
    paces = [_per_hour(other.pace, now) for other in state.working()] or [0]
    return max(_per_hour(agent.pace, now), sum(paces) / len(paces), state.policy.throttle.least_rate_per_hour)


def _spells(state: State, agent: Agent, start: datetime) -> Iterator[tuple[datetime, datetime | None, float | None]]:
    """From `start` on, each spell in which the rate is constant, and that rate. The last never ends."""
    if ramp := agent.ramp:
        for step in range(1, state.policy.throttle.steps + 1):
            if (end := ramp.since + step * _step(state, ramp)) > start:
                yield start, end, rate(state, agent, start)
                start = end
    yield start, None, rate(state, agent, start)


def _step(state: State, ramp: Ramp) -> timedelta:
    policy = state.policy.throttle
    return timedelta(minutes=policy.down_minutes if ramp.end < ramp.start else policy.up_minutes) / policy.steps


def _per_hour(pace: Pace, now: datetime) -> float:
    """Outcomes in the last 60 minutes, taking those of the hour before as evenly spread."""
    hours_left = (pace.until - now).total_seconds() / 3600
    if hours_left > 0:
        return pace.this_hour + pace.last_hour * hours_left
    return pace.this_hour * max(0, 1 + hours_left)
