"""Token buckets, and the ramps that set how fast they refill."""

from datetime import datetime

from fairmark.model.discipline import Bucket, Ramp
from fairmark.model.events import Admitted, Entry
from fairmark.model.state import Agent, State
from fairmark.rules import gates, throttle


def admitted(state: State, event: Admitted, entry: Entry) -> None:
    spend(state, state.agents[event.agent], event.tokens, entry.at)


def spend(state: State, agent: Agent, tokens: float, now: datetime) -> None:
    if agent.profile.rate or agent.ramp:
        left = throttle.tokens_left(state, agent, now)
        agent.bucket = None if left is None else Bucket(max(0.0, left - tokens), now)


def follow_level(state: State, agent: Agent, now: datetime, *, at_once: bool = False) -> None:
    """Start the compute share towards what the agent's level now gives it. Suspension and reversal do not ramp."""
    wanted = gates.compute_share(state, gates.enforced_level(state, agent))
    if wanted == (agent.ramp.end if agent.ramp else 1) and not at_once:
        return
    spend(state, agent, 0, now)  # what it has earned so far was earned at the old rate
    if not throttle.is_ramped_down(state, agent, now):
        agent.pace_before = throttle.usual_pace(state, agent, now)
    agent.ramp = Ramp(wanted if wanted == 0 else throttle.share(state, agent, now), wanted, now)
    if at_once:
        agent.ramp = agent.bucket = None
