"""Whether an agent has room for a task now."""

from datetime import datetime
from typing import NamedTuple

from fairmark.core.routing import throttle
from fairmark.model.state import Agent, State


class Wait(NamedTuple):
    why: str
    until: datetime | None


def wait_for(state: State, agent: Agent, tokens: float, now: datetime) -> Wait | None:
    """With neither capacity nor tokens, the longer of the two waits."""
    full = None if agent.profile.capacity is None else _for_capacity(agent, agent.profile.capacity, now)
    throttled = _for_tokens(state, agent, tokens, now) if agent.profile.rate or agent.ramp else None
    if full and full.until and throttled and (throttled.until is None or throttled.until > full.until):
        return throttled
    return full or throttled


def _for_capacity(agent: Agent, capacity: int, now: datetime) -> Wait | None:
    ends = sorted(until for until in agent.busy.values() if until > now)
    if len(ends) < capacity:
        return None
    return Wait(f"it is at its capacity of {capacity}", ends[-capacity] if capacity else None)


def _for_tokens(state: State, agent: Agent, tokens: float, now: datetime) -> Wait | None:
    left = throttle.tokens_left(state, agent, now)
    if left is None or left >= tokens - 1e-9:
        return None
    if tokens > (burst := throttle.burst(state, agent)):
        return Wait(f"the task costs {tokens:g} tokens, and its burst is only {burst:g}", None)
    return Wait("it is throttled, and out of tokens", throttle.refilled_at(state, agent, tokens, now))
