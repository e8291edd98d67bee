"""An admission, with the limits for the caller to apply."""

from datetime import datetime

from msgspec.structs import replace

from fairmark.core.routing import admission, availability, gates, throttle
from fairmark.core.routing.capacity import Wait
from fairmark.core.routing.levels import DEPRIORITISED, DOWNGRADED, RETRAINING, RUNGS, SUSPENDED, named
from fairmark.core.scoring import trust
from fairmark.model.discipline_views import Admission, Limits, Restrictions
from fairmark.model.inputs import Task
from fairmark.model.spelling import seconds
from fairmark.model.state import Agent, State
from fairmark.model.terms import PRIORITIES, difficulty_of

_BARE = {priority: Task(priority=priority) for priority in PRIORITIES}


def admission_view(
    state: State,
    agent: Agent,
    task: Task,
    refusal: Wait | None,
    brief: str | None,
    now: datetime,
    *,
    probe: bool,
    version: str | None,
) -> Admission:
    level, allowed = gates.enforced_level(state, agent), limits(state, agent, now)
    if refusal:
        reason = f"{agent.name} may not take this task: {refusal.why}."
    elif probe:
        reason = f"{agent.name} may take this task as a probe, under supervision, although its trust is low."
    else:
        reason = f"{agent.name} may take this task" + (f", at {named(level)}." if level else ".")
    retry_at = availability.retry_at(state, agent, now)
    if retry_at and not refusal:
        reason += f" But {availability.why_down(state, agent)}: try it in {seconds((retry_at - now).total_seconds())}."
    until = refusal.until if refusal else retry_at
    return Admission(
        agent=agent.name,
        allowed=refusal is None,
        reason=reason,
        retry_after=(until - now).total_seconds() if until else None,
        limits=replace(allowed, supervised=True) if probe else allowed,
        level=level,
        would_refuse=None if refusal else _would_refuse(state, agent, task, now),
        brief=brief,
        available=retry_at is None,
        version=version or agent.profile.version,
    )


def restrictions(state: State, level: int) -> Restrictions:
    return Restrictions(
        compute=gates.compute_share(state, level),
        task_priority=RUNGS[level].task_priority,
        simple_tasks_only=level >= DOWNGRADED,
        may_lead=level < DOWNGRADED,
        collaborates_supervised=level >= DEPRIORITISED,
        supervised=level >= RETRAINING,
    )


def limits(state: State, agent: Agent, now: datetime) -> Limits:
    level, floors = gates.enforced_level(state, agent), state.policy.throttle
    of_level, (supervised, qa) = restrictions(state, level), gates.oversight(state, agent, now)
    working, compute = level < SUSPENDED, throttle.share(state, agent, now)
    trusted = working and gates.enforced_status(state, agent) not in trust.IN_TROUBLE
    return Limits(
        compute=compute,
        cpu=max(compute, floors.cpu_floor * working),
        memory=max(compute, floors.memory_floor * working),
        network=max(compute, floors.network_floor * working),
        rate_per_hour=throttle.rate(state, agent, now) if working else 0,
        tokens_left=throttle.tokens_left(state, agent, now) if working else 0,
        priorities=tuple(p for p in PRIORITIES if not admission.objection(state, agent, _BARE[p], now)),
        hardest_task=admission.hardest_task(state, agent, now),
        qa=qa,
        supervised=supervised,
        collaborates_supervised=supervised or of_level.collaborates_supervised,
        may_lead=trusted and of_level.may_lead,
        may_delegate=trusted,
        may_act_irreversibly=trusted,
        check_in_due=admission.check_in_due(state, agent),
    )


def _would_refuse(state: State, agent: Agent, task: Task, now: datetime) -> str | None:
    if state.mode != "shadow" or not admission.objection(state, agent, task, now, as_if=True):
        return None
    return gates.would_refuse(state, agent, task.priority, difficulty_of(task.difficulty), now)
