"""Whether an agent has room for a task now."""

from datetime import datetime
from typing import NamedTuple

from fairmark.model.state import Agent, State


class Wait(NamedTuple):
    why: str
    until: datetime | None


def wait_for(state: State, agent: Agent, tokens: float, now: datetime) -> Wait | None:
    capacity = agent.profile.capacity
    if capacity is not None:
        ends = sorted(until for until in agent.busy.values() if until > now)
        if len(ends) >= capacity:
            return Wait(f"it is at its capacity of {capacity}", ends[-capacity] if capacity else None)
    return None
