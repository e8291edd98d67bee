"""The way back: a share of low-risk work goes to restricted agents, so that they can show they are well."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from fairmark.core.routing import gates
from fairmark.core.routing.levels import REDUCED
from fairmark.core.scoring import trust
from fairmark.model.state import Agent, State
from fairmark.model.terms import SIMPLE_UP_TO, Priority

MOST_BACKOFF = 4
OWED_FOR_NEW_VERSION = 10


def is_owed_a_way_back(state: State, agent: Agent) -> bool:
    ordered_low = agent.ordered_trust is not None and agent.ordered_trust < state.policy.trust.warning_from
    return ordered_low or gates.is_restricted(state, agent)


def due_for_probe(
    state: State,
    restricted: Iterable[Agent],
    priority: Priority,
    difficulty: float | None,
    now: datetime,
) -> Agent | None:
    """The restricted agent that should get this low-risk task, if it is time for a probe."""
    policy = state.policy.routing
    if state.turns + 1 - state.probed_turn < policy.probe_every_tasks:
        return None

    def is_due(agent: Agent) -> bool:
        if gates.enforced_level(state, agent) < REDUCED and gates.enforced_status(state, agent) not in trust.IN_TROUBLE:
            return False
        if policy.probes == "at_least":
            return gates.barrier(state, agent, priority, difficulty, now) is None
        # An agent that keeps failing waits twice as long each time, up to a limit: rarer, but never none.
        patience: int = 0 if agent.owed_probes else policy.probe_every_tasks * 2**agent.probe_backoff
        waited = state.turns + 1 - agent.last_turn
        # Simple work is the right probe, but a fleet that has none must not leave the agent without any.
        return waited >= (patience if difficulty is None or difficulty <= SIMPLE_UP_TO else 2 * patience)

    due = [agent for agent in restricted if is_due(agent)]
    return min(due, key=lambda agent: (not agent.owed_probes, agent.last_turn), default=None)


def due_at_p1(state: State, best_first: Iterable[Agent], difficulty: float | None, now: datetime) -> Agent | None:
    """The best agent that only its outcomes' trust keeps from P1, once the fleet has gone without low-risk work."""
    policy = state.policy.routing
    if policy.probes == "at_least" or state.assignments + 1 - state.low_risk_turn < policy.probe_every_tasks:
        return None

    def lacks_only_trust(agent: Agent) -> bool:
        if agent.ordered_trust is not None or gates.enforced_level(state, agent) >= REDUCED:
            return False
        return bool(gates.barrier(state, agent, "P1", None, now)) and not gates.barrier(
            state, agent, None, difficulty, now
        )

    return next(filter(lacks_only_trust, best_first), None)


def admitted_from(state: State, agent: Agent, priority: Priority | None) -> datetime | None:
    """When `admit` next lets the agent try a priority that its trust bars, which may be all that it is offered."""
    policy, idle_since = state.policy.routing, max(filter(None, [agent.graded_at, agent.probed_at]), default=None)
    if priority == "P0" or policy.probes == "at_least" or state.mode == "manual" or idle_since is None:
        return None
    return idle_since + timedelta(minutes=policy.admit_probe_minutes * 2**agent.probe_backoff)
