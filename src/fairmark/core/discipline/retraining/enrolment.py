"""When a course starts, when one is only suggested, and when it is dropped."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from fairmark.core.detection import measures
from fairmark.core.discipline import lifecycles
from fairmark.core.discipline.reviews import review_queue
from fairmark.core.routing import gates
from fairmark.core.routing.levels import DOWNGRADED, REDUCED, RETRAINING, SUSPENDED
from fairmark.core.scoring import reputation
from fairmark.errors import ConflictError, shown
from fairmark.model.discipline import Course, CourseCause, CourseKind, Penalty
from fairmark.model.events import CourseEnded, CourseStarted, Event
from fairmark.model.inputs import ManualAction
from fairmark.model.state import Agent, State
from fairmark.model.terms import Priority

_DAY = timedelta(days=1)
_MOST_WEAK_TYPES = 3
_GRAVEST = 4


def request(state: State, order: ManualAction, kind: CourseKind) -> Iterator[Event]:
    agent = state.agent(order.agent)
    if agent.retired or state.level_of(agent) == SUSPENDED:
        raise ConflictError(f"{shown(agent.name)} can take no work, and a course is real work", "Reinstate it first.")
    if agent.course and (agent.course.kind == "retraining" or kind == "cross_training"):
        raise ConflictError(f"{shown(agent.name)} is already on {agent.course.id}", "Its progress shows the stage.")
    yield from start(state, agent, kind, "requested", order=order)


def start(
    state: State,
    agent: Agent,
    kind: CourseKind,
    cause: CourseCause,
    *,
    order: ManualAction | None = None,
    after: Course | None = None,
) -> Iterator[Event]:
    if agent.course:
        yield from drop(agent.course, "another course took its place")
    penalty = state.penalty_of(agent)
    yield CourseStarted(
        agent=agent.name,
        course_id=f"course-{state.seq + 1}",
        course=kind,
        cause=cause,
        ordered=bool(order or (after and after.ordered) or (penalty and penalty.ordered_level == RETRAINING)),
        attempt=after.attempt + 1 if after else 1,
        task_types=_weak_types(agent) if kind == "cross_training" else (),
        stage=lifecycles.STAGES[kind][0],
        reason=order.reason if order else None,
        actor=order.actor if order else None,
    )


def drop(course: Course, why: str) -> Iterator[Event]:
    yield CourseEnded(agent=course.agent, course_id=course.id, result="ended", why=why)


def after_move(state: State, agent: Agent, penalty: Penalty, now: datetime, *, rose: bool) -> Iterator[Event]:
    if penalty.level == SUSPENDED:
        if agent.course:
            yield from drop(agent.course, "it was suspended")
    elif not _is_retraining(agent) or (
        penalty.ordered_level == RETRAINING and agent.course and not agent.course.ordered
    ):
        if penalty.level == RETRAINING:
            yield from start(state, agent, "retraining", "level_5")
        elif rose and penalty.level >= REDUCED and state.mode != "manual":
            if is_required(penalty):
                yield from start(state, agent, "retraining", "severity_4")
            elif len(restrictions_since(state, agent, now - _DAY)) >= state.policy.retraining.after_penalties_in_a_day:
                yield from start(state, agent, "retraining", "repeated_penalties")


def after_failure(
    state: State, agent: Agent, priority: Priority, task_type: str | None, now: datetime
) -> Iterator[Event]:
    if priority == "P0" and state.level_of(gates.for_task(state, agent, task_type)) >= REDUCED:
        yield from after_critical_failure(state, agent, now)
    rested = agent.cross_trained_at is None or now - agent.cross_trained_at >= _DAY
    free = not (agent.course or agent.penalty_id or agent.trial or agent.retired)
    if free and rested and state.mode != "manual" and reputation.tier(agent, state.policy.reputation, now) == "D":
        yield from start(state, agent, "cross_training", "tier_d")


def after_critical_failure(state: State, agent: Agent, now: datetime) -> Iterator[Event]:
    if state.mode == "manual" or agent.retired:
        return
    if penalty := state.penalty_of(agent):
        yield from review_queue.open_review(state, penalty, "critical_failure", now)
    if not _is_retraining(agent) and state.level_of(agent) < SUSPENDED:
        yield from start(state, agent, "retraining", "critical_failure")


def is_required(penalty: Penalty) -> bool:
    grave = penalty.case is not None and any(finding.severity >= _GRAVEST for finding in penalty.case.findings)
    return grave or penalty.level == RETRAINING


def suggestion(state: State, agent: Agent) -> str | None:
    """Why a course would be a good idea, for an agent that is not on one."""
    policy, penalty = state.policy.retraining, state.penalty_of(agent)
    if agent.course or state.level_of(agent) == SUSPENDED:
        return None
    if penalty and penalty.level >= DOWNGRADED:
        return f"it is at level {penalty.level}"
    for finding in penalty.case.findings if penalty and penalty.case else ():
        if measures.of(finding).is_score:
            drop_in_quality = (finding.observed - finding.expected) / (1 - finding.expected)
            if drop_in_quality >= policy.suggest_on_quality_drop:
                return f"its quality has dropped by {drop_in_quality:.0%}"
    running = policy.suggest_after_timeouts
    if [scored.outcome for scored in agent.recent[-running:]] == ["timeout"] * running:
        return f"it has timed out {running} times running"
    return None


def restrictions_since(state: State, agent: Agent, start: datetime) -> list[Penalty]:
    penalties = filter(None, (state.penalties.get(key or "") for key in [*agent.past_penalties, agent.penalty_id]))
    return [
        penalty
        for penalty in penalties
        if penalty.opened_at >= start and penalty.peak >= REDUCED and not penalty.unfair
    ]


def _is_retraining(agent: Agent) -> bool:
    return agent.course is not None and agent.course.kind == "retraining"


def _weak_types(agent: Agent) -> tuple[str, ...]:
    overall, skills = agent.work.overall.success_rate or 0, agent.work.by_type.items()
    rates = {name: rate for name, skill in skills if name and (rate := skill.success_rate) is not None}
    weak = [name for name, rate in rates.items() if rate <= overall]
    return tuple(sorted(weak, key=rates.__getitem__)[:_MOST_WEAK_TYPES])
