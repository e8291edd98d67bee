"""Trust: how important a task an agent may take."""

from collections.abc import Iterator, Mapping

from fairmark.model.events import Event, StatusChanged
from fairmark.model.inputs import Conduct
from fairmark.model.policy import Trust
from fairmark.model.state import Agent, State
from fairmark.model.terms import PRIORITIES, Outcome, Priority, Status
from fairmark.model.work import Skill

MAY_TAKE: Mapping[Status, tuple[Priority, ...]] = {
    "excellent": PRIORITIES,
    "very_good": PRIORITIES,
    "neutral": ("P1", "P2", "P3"),
    "warning": ("P2", "P3"),
    "probation": ("P3",),
    "critical": (),
}
IN_TROUBLE: frozenset[Status] = frozenset({"probation", "critical"})
# The alert of a probation lasts until trust is this far above it, so that trust which hovers there raises one.
CLEAR_OF_PROBATION = 10


def status_of(trust: float, policy: Trust) -> Status:
    if trust >= policy.excellent_from:
        return "excellent"
    if trust >= policy.very_good_from:
        return "very_good"
    if trust >= policy.neutral_from:
        return "neutral"
    if trust >= policy.warning_from:
        return "warning"
    return "probation" if trust > 0 else "critical"


def moved(trust: float, points: float) -> float:
    """Trust after a gain or loss. Whole hundredths keep float error from tipping it over a threshold."""
    trust += points
    return 100.0 if trust >= 100.0 else 0.0 if trust <= 0.0 else in_hundredths(trust)


def in_hundredths(points: float) -> float:
    """Several times as fast as `round`, which goes by way of decimal text."""
    return (points * 100.0 + 0.5) // 1.0 / 100.0


def after_outcome(
    state: State, trust: float, outcome: Outcome, priority: Priority, like: Skill | None, *, late: bool
) -> float:
    """Trust after an outcome that counts. `like` is the fleet's record on such work."""
    policy = state.policy.trust
    lateness = policy.deadline_missed if late and priority == "P0" else 0
    if outcome == "success":
        trust = moved(trust, _gain(priority, policy))
    elif outcome == "finished":
        trust = max(trust, min(moved(trust, _gain(priority, policy)), policy.ungraded_most))
    elif outcome == "rejected":
        trust = moved(trust, -policy.rejected)
    else:
        # Running out of time is nobody's verdict either, so the floor holds for the missed deadline too.
        return max(moved(trust, -_failure_cost(state, priority, like) - lateness), min(trust, policy.failure_floor))
    return moved(trust, -lateness) if lateness else trust


def record_on(state: State, task_type: str | None, *, escalated: bool) -> Skill | None:
    return state.escalations if escalated else state.work.by_type.get(task_type) if task_type else None


def conduct_points(kind: Conduct, policy: Trust) -> float:
    points: Mapping[Conduct, float] = {
        "positive_review": policy.positive_review,
        "improvement_adopted": policy.improvement_adopted,
        "deadline_missed": -policy.deadline_missed,
        "production_bug": -policy.production_bug,
        "message_ignored": -policy.message_ignored,
        "negative_feedback": -policy.negative_feedback,
    }
    return points.get(kind, 0)


def announce(state: State, agent: Agent, *, was: float) -> Iterator[Event]:
    """Put it on the record when an agent enters or leaves probation or critical trust."""
    before, now = status_of(was, state.policy.trust), status_of(agent.trust, state.policy.trust)
    if before != now and (before in IN_TROUBLE or now in IN_TROUBLE):
        yield StatusChanged(agent=agent.name, was=before, status=now)


def _gain(priority: Priority, policy: Trust) -> float:
    if priority == "P2":
        return policy.success_p2
    return policy.success_p0 if priority == "P0" else policy.success_p1 if priority == "P1" else policy.success_p3


def _failure_cost(state: State, priority: Priority, like: Skill | None) -> float:
    """Less on work that the whole fleet often fails, so that an ordinary agent's trust rises however hard the work."""
    policy = state.policy.trust
    if not policy.failure_scaled:
        return policy.failure_most
    success = policy.prior_success
    for skill in (state.work.overall, like or Skill()):
        if tasks := skill.graded or skill.tasks:
            rate = skill.success_rate if skill.graded else skill.unfailed / skill.tasks
            success = (tasks * (rate or 0) + policy.prior_tasks * success) / (tasks + policy.prior_tasks)
    return min(policy.failure_most, policy.failure_weight * _gain(priority, policy) * success / (1 - success))
