"""Admission: whether an agent that the caller has chosen may take a task now."""

from datetime import datetime, timedelta
from math import nextafter

from msgspec.structs import replace

from fairmark.core.routing import availability, gates, levels, probes
from fairmark.core.routing.capacity import Wait, wait_for
from fairmark.core.routing.levels import DEPRIORITISED, DOWNGRADED, SUSPENDED
from fairmark.model.inputs import Task
from fairmark.model.state import Agent, State
from fairmark.model.terms import HARD_FROM, LOW_RISK, SIMPLE_UP_TO, difficulty_of


def refusal(state: State, agent: Agent, task: Task, now: datetime) -> Wait | None:
    """Only what the caller states is checked. With no priority given, an agent on probation may work its way back."""
    if is_assigned(state, agent, task, now) and not gates.exclusion(state, agent):
        return None
    if state.policy.availability.refuse and (due := availability.retry_at(state, agent, now)) and due > now:
        return objection(state, agent, task, now) or Wait(availability.why_down(state, agent), due)
    if is_probe(state, agent, task, now):
        task = replace(task, priority=None)
    return objection(state, agent, task, now) or wait_for(state, agent, task.tokens, now)


def is_probe(state: State, agent: Agent, task: Task, now: datetime) -> bool:
    due = probes.admitted_from(state, agent, task.priority)
    return due is not None and due <= now and gates.barrier(state, agent, task.priority, None, now) is not None


def is_assigned(state: State, agent: Agent, task: Task, now: datetime) -> bool:
    """Routing has already weighed the marks for such a task, and charged its capacity and tokens."""
    lease = state.leases.get(task.task_id or "")
    return lease is not None and lease.agent == agent.name and lease.until > now


def objection(state: State, agent: Agent, task: Task, now: datetime, *, as_if: bool = False) -> Wait | None:
    """What the agent's marks and profile say. `as_if` asks what they would say in `enforce` mode."""
    penalty, difficulty = state.penalty_of(agent), difficulty_of(task.difficulty)
    if why := gates.exclusion(state, agent, as_if=as_if):
        review = penalty.open_review if penalty and penalty.level == SUSPENDED and not agent.retired else None
        return Wait(why, review.due_at if review and review.due_at > now else None)
    if not gates.does(agent, task.task_type):
        return Wait(f"it does not do {task.task_type} tasks", None)
    if why := gates.barrier(state, agent, task.priority, None, now, as_if=as_if):
        if state.mode == "manual":
            return Wait(why, None)
        return Wait(f"{why}; success at a lower priority raises it", probes.admitted_from(state, agent, task.priority))
    if difficulty is not None and (why := gates.barrier(state, agent, None, difficulty, now, as_if=as_if)):
        lasting = gates.tier_barrier(state, agent, difficulty, now, as_if=as_if)
        return Wait(why, None if lasting else _served_below(state, agent, DOWNGRADED))
    level = gates.enforced_level(state, agent, as_if=as_if)
    if level >= DEPRIORITISED and task.priority not in (None, *LOW_RISK) and _another_can(state, task, now, as_if):
        why = f"at level {level} it takes {task.priority} tasks only when no other agent can"
        return Wait(why, _served_below(state, agent, DEPRIORITISED))
    return None


def hardest_task(state: State, agent: Agent, now: datetime) -> float:
    """The highest difficulty that both its level and its tier allow."""
    bounds = (1.0, nextafter(HARD_FROM, 0))
    by_tier = next((bound for bound in bounds if not gates.tier_barrier(state, agent, bound, now)), SIMPLE_UP_TO)
    return min(by_tier, gates.hardest_task(state, agent))


def check_in_due(state: State, agent: Agent) -> datetime | None:
    """From level 3, the agent is to check in as often as it is evaluated."""
    penalty = state.penalty_of(agent)
    if penalty is None or not DOWNGRADED <= gates.enforced_level(state, agent) < SUSPENDED:
        return None
    last = max(penalty.raised_at, agent.checked_in_at or penalty.raised_at)
    return last + timedelta(minutes=state.policy.discipline.evaluate_minutes)


def _another_can(state: State, task: Task, now: datetime, as_if: bool) -> bool:
    return any(
        gates.enforced_level(state, other, as_if=as_if) < DEPRIORITISED
        and not objection(state, other, task, now, as_if=as_if)
        and not wait_for(state, other, task.tokens, now)
        for other in (gates.for_task(state, agent, task.task_type) for agent in state.working())
    )


def _served_below(state: State, agent: Agent, floor: int) -> datetime | None:
    penalty = state.penalty_of(agent)
    term_ends = (penalty.expires_at if state.mode == "enforce" else penalty.ordered_until) if penalty else None
    level = gates.enforced_level(state, agent)
    return levels.served_below(floor, level, term_ends, state.policy.discipline) if term_ends else None
