"""Admission: whether an agent that the caller has chosen may take a task now."""

from datetime import datetime, timedelta

from fairmark.model.inputs import Task
from fairmark.model.state import Agent, State
from fairmark.model.terms import difficulty_of
from fairmark.rules import gates
from fairmark.rules.availability import Wait, wait_for
from fairmark.rules.levels import DOWNGRADED, SUSPENDED


def refusal(state: State, agent: Agent, task: Task, now: datetime) -> Wait | None:
    """Only what the caller states is checked. With no priority given, an agent on probation may work its way back."""
    penalty = state.penalty_of(agent)
    if why := gates.exclusion(state, agent):
        review = penalty.open_review if penalty and penalty.level == SUSPENDED and not agent.retired else None
        return Wait(why, review.due_at if review and review.due_at > now else None)
    if not gates.does(agent, task.task_type):
        return Wait(f"it does not do {task.task_type} tasks", None)
    if why := gates.barrier(state, agent, task.priority, None, now):
        return Wait(why, None)
    if why := gates.barrier(state, agent, None, difficulty_of(task.difficulty), now):
        return Wait(why, penalty.expires_at if penalty else None)
    return wait_for(state, agent, task.tokens, now)


def check_in_due(state: State, agent: Agent) -> datetime | None:
    """From level 3, the agent is to check in as often as it is evaluated."""
    penalty = state.penalty_of(agent)
    if penalty is None or not DOWNGRADED <= gates.enforced_level(state, agent) < SUSPENDED:
        return None
    last = max(penalty.raised_at, agent.checked_in_at or penalty.raised_at)
    return last + timedelta(minutes=state.policy.discipline.evaluate_minutes)
