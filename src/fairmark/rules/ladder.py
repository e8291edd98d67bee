"""Moves up and down the ladder. Every change of a penalty's level goes through here."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from fairmark.model.discipline import Ending, Penalty
from fairmark.model.events import Event, PenaltyApplied, PenaltyEnded, PenaltyHeld, PenaltyLowered
from fairmark.model.evidence import Case
from fairmark.model.state import Agent, State
from fairmark.rules import gates, levels
from fairmark.rules.levels import DEPRIORITISED, DOWNGRADED

Rise = Literal["evidence", "no_improvement", "failed_trial", "failed_courses"]
Fall = Literal["improving", "expired", "reconsidered", "reduced", "ordered"]


def rise(
    state: State, agent: Agent, wanted: int, cause: Rise, now: datetime, case: Case | None = None
) -> Iterator[Event]:
    """Take the agent up to `wanted`, or as near to it as the rules may go."""
    penalty, present = state.penalty_of(agent), state.level_of(agent)
    level = min(wanted, state.policy.discipline.highest_automatic_level)
    held = _why_hold(state, agent) if present < DEPRIORITISED <= level else None
    level = max(present, DOWNGRADED if held else level)
    firmer = case is not None and case.conclusive and not (penalty and penalty.case and penalty.case.conclusive)
    penalty_id = agent.penalty_id or f"penalty-{state.seq + 1}"
    if level > present or firmer:
        yield PenaltyApplied(
            agent=agent.name,
            penalty_id=penalty_id,
            level=level,
            cause=cause,
            case=case,
            expires_at=levels.expiry(level, state.policy.discipline, now),
            after_tasks=agent.totals.tasks,
            policy_version=state.policy_version,
        )
    if held and state.penalties[penalty_id].held != held:
        yield PenaltyHeld(agent=agent.name, penalty_id=penalty_id, wanted_level=wanted, why=held)


def lower(state: State, penalty: Penalty, level: int, cause: Fall, now: datetime) -> Iterator[Event]:
    yield PenaltyLowered(
        agent=penalty.agent,
        penalty_id=penalty.id,
        level=level,
        cause=cause,
        expires_at=levels.expiry(level, state.policy.discipline, now),
    )


def end(state: State, penalty: Penalty, ending: Ending, now: datetime) -> Iterator[Event]:
    yield PenaltyEnded(agent=penalty.agent, penalty_id=penalty.id, ending=ending)


def _why_hold(state: State, agent: Agent) -> str | None:
    """Why the rules may not take this agent to level 4 or above."""
    policy = state.policy.discipline
    others = [other for other in state.agents.values() if other is not agent and not other.retired]
    able = [other for other in others if state.level_of(other) < DEPRIORITISED]
    cap = max(1, int(policy.fleet_cap * (len(others) + 1) + 1e-9))
    if len(others) - len(able) >= cap:
        return f"the fleet already has its limit of {cap} at level 4 or above"
    if policy.spare_last_agent:
        able = [other for other in able if other.trust > 0]
        if not able:
            return "it is the last agent able to work"
        for task_type in agent.profile.task_types or filter(None, state.work.by_type):
            if not any(gates.does(other, task_type) for other in able):
                return f"it is the last agent able to do {task_type} tasks"
    return None
