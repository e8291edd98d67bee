"""Moves up and down the ladder. Every change of a penalty's level goes through here."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from fairmark.core.detection import parts
from fairmark.core.discipline import lifecycles
from fairmark.core.discipline.retraining import enrolment
from fairmark.core.discipline.reviews import anomaly, committees, review_queue
from fairmark.core.roster import membership
from fairmark.core.routing import gates, levels
from fairmark.core.routing.levels import DEPRIORITISED, DOWNGRADED, REDUCED, SUSPENDED
from fairmark.model.discipline import Ending, Fall, Penalty, Rise
from fairmark.model.events import Event, PenaltyApplied, PenaltyEnded, PenaltyHeld, PenaltyLowered, TrialEnded
from fairmark.model.evidence import Case, Finding
from fairmark.model.inputs import ManualAction
from fairmark.model.state import Agent, State


def rise(
    state: State, agent: Agent, wanted: int, cause: Rise, now: datetime, case: Case | None = None
) -> Iterator[Event]:
    """Take the agent up to `wanted`, or as near to it as the rules may go."""
    penalty, present = state.penalty_of(agent), state.level_of(agent)
    level = min(wanted, state.policy.discipline.highest_automatic_level)
    held = _why_hold(state, agent) if present < DEPRIORITISED <= level else None
    level = max(present, DOWNGRADED if held else level)
    firmer = case is not None and case.conclusive and not (penalty and penalty.case and penalty.case.conclusive)
    if level > present or firmer or (penalty and case and widens(penalty, case.findings)):
        yield from _apply(state, agent, level, cause, now, case, ManualAction(agent=agent.name))
    penalty = state.penalty_of(agent)
    if held and penalty and penalty.held != held:
        yield PenaltyHeld(agent=agent.name, penalty_id=penalty.id, wanted_level=wanted, why=held)


def widens(penalty: Penalty, findings: Sequence[Finding]) -> bool:
    """Whether there is conclusive evidence about work that the penalty leaves free."""
    return bool(penalty.parts) and any(f.conclusive and f.part not in penalty.parts for f in findings)


def order(state: State, given: ManualAction, level: int, now: datetime) -> Iterator[Event]:
    """A person sets the level, up or down. The fleet cap binds only the rules."""
    agent = state.agent(given.agent)
    membership.check_not_own_case(agent.name, given.actor, "set its own penalty")
    penalty = state.penalty_of(agent)
    if level == SUSPENDED or level < state.level_of(agent):
        committees.check_reviewer(state, agent.name, given.actor)
    if penalty and level < penalty.level:
        yield from lower(state, penalty, level, "ordered", now, reason=given.reason, actor=given.actor)
        return
    if penalty and level == SUSPENDED > penalty.level:
        yield from review_queue.settle(penalty, "uphold", given.actor)
    yield from _apply(state, agent, level, "ordered", now, None, given)


def lower(
    state: State,
    penalty: Penalty,
    level: int,
    cause: Fall,
    now: datetime,
    *,
    reason: str | None = None,
    actor: str | None = None,
) -> Iterator[Event]:
    lifecycles.check_move(cause, penalty.level, level)
    reinstated = penalty.level == SUSPENDED
    yield PenaltyLowered(
        agent=penalty.agent,
        penalty_id=penalty.id,
        level=level,
        cause=cause,
        expires_at=levels.expiry(level, state.policy.discipline, now),
        reason=reason,
        enforced_level=_enforced(state, penalty, level, cause),
        scope=_scope(penalty, cause),
        actor=actor,
    )
    if reinstated and cause == "ordered":
        yield from review_queue.settle(penalty, "reduce", actor)
    yield from review_queue.drop_if_moot(penalty)
    yield from enrolment.after_move(state, state.agents[penalty.agent], penalty, now, rose=False)


def end(
    state: State,
    penalty: Penalty,
    ending: Ending,
    now: datetime,
    *,
    reason: str | None = None,
    actor: str | None = None,
) -> Iterator[Event]:
    """End a penalty in force, or find a past one unfair."""
    in_force, graduated = penalty.closed_at is None, penalty.ending == "graduated"
    lifecycles.check_move(ending, penalty.level if in_force else 0, 0)
    amends = timedelta(hours=state.policy.appeals.priority_hours)
    yield PenaltyEnded(
        agent=penalty.agent,
        penalty_id=penalty.id,
        ending=ending,
        favoured_until=now + amends if ending == "overturned" else None,
        reason=reason,
        actor=actor,
    )
    yield from review_queue.drop_if_moot(penalty)
    agent = state.agents[penalty.agent]
    course = agent.course
    if in_force and course and (course.kind == "retraining" or (penalty.unfair and course.cause == "tier_d")):
        yield from enrolment.drop(course, "its penalty ended")
    if graduated and agent.trial and agent.trial.started_at == penalty.closed_at:
        yield TrialEnded(agent=agent.name, result="ended")


def restore(state: State, penalty: Penalty, now: datetime, given: ManualAction) -> Iterator[Event]:
    """Put an overturned penalty back in force, for what is left of its level's term."""
    agent = state.agents[penalty.agent]
    began = max((step.at for step in penalty.steps if step.cause != "restored"), default=now)
    expires_at = levels.expiry(penalty.level, state.policy.discipline, began)
    yield PenaltyApplied(
        agent=agent.name,
        penalty_id=penalty.id,
        level=penalty.level,
        cause="restored",
        case=penalty.case,
        anomaly=penalty.anomaly,
        expires_at=expires_at and max(expires_at, now),
        after_tasks=agent.totals.tasks,
        policy_version=penalty.policy_version,
        reason=given.reason,
        enforced_level=_enforced(state, penalty, penalty.level, "restored"),
        scope=_scope(penalty, "restored"),
        actor=given.actor,
    )
    yield from enrolment.after_move(state, agent, penalty, now, rose=True)


def _apply(
    state: State, agent: Agent, level: int, cause: Rise, now: datetime, case: Case | None, given: ManualAction
) -> Iterator[Event]:
    present, penalty_id = state.level_of(agent), agent.penalty_id or f"penalty-{state.seq + 1}"
    lifecycles.check_move(cause, present, level)
    yield PenaltyApplied(
        agent=agent.name,
        penalty_id=penalty_id,
        level=level,
        cause=cause,
        case=case,
        anomaly=anomaly.score(state, agent, case, level, now) if case else None,
        expires_at=levels.expiry(level, state.policy.discipline, now),
        after_tasks=agent.totals.tasks,
        policy_version=state.policy_version,
        reason=given.reason,
        enforced_level=_enforced(state, state.penalty_of(agent), level, cause),
        scope=_scope(state.penalty_of(agent), cause, case),
        actor=given.actor,
    )
    penalty = state.penalties[penalty_id]
    if agent.trial and level >= REDUCED:
        yield TrialEnded(agent=agent.name, result="ended" if cause == "ordered" else "failed")
    yield from review_queue.after_rise(
        state, penalty, present, now, ordered=cause == "ordered", new_case=case is not None
    )
    yield from enrolment.after_move(state, agent, penalty, now, rose=level > present or case is not None)


def _enforced(state: State, penalty: Penalty | None, level: int, cause: Rise | Fall) -> int | None:
    """How much of a new level will hold, unless all of it will."""
    ordered = penalty.ordered_level if penalty else 0
    return None if state.mode == "enforce" or cause == "ordered" or ordered >= level else ordered


def _scope(penalty: Penalty | None, cause: Rise | Fall, case: Case | None = None) -> tuple[str, ...]:
    if case:
        return parts.scope(parts.restricted(penalty, case))
    return parts.scope(penalty.parts) if penalty and cause != "ordered" else ()


def _why_hold(state: State, agent: Agent) -> str | None:
    """Why the rules may not take this agent to level 4 or above."""
    policy = state.policy.discipline
    others = [other for other in state.working() if other is not agent]
    able = [other for other in others if state.level_of(other) < DEPRIORITISED]
    cap = max(1, int(policy.fleet_cap * (len(others) + 1) + 1e-9))
    if len(others) - len(able) >= cap:
        return f"the fleet already has its limit of {cap} at level 4 or above"
    if policy.spare_last_agent:
        able = [other for other in able if other.trust > 0]
        if not able:
            return "it is the last agent able to work"
        for task_type in agent.profile.task_types or filter(None, state.work.in_use):
            if not any(gates.does(other, task_type) for other in able):
                return f"it is the last agent able to do {task_type} tasks"
    return None
