"""How an agent is getting on, and when it can expect to be free."""

from collections.abc import Callable, Iterator
from datetime import datetime
from statistics import fmean

from fairmark.core.detection import cusum, measures
from fairmark.core.discipline import lifecycles, recovery
from fairmark.core.discipline.penalties import views as penalties
from fairmark.core.discipline.retraining import courses
from fairmark.core.routing import gates
from fairmark.core.routing.levels import RETRAINING, SUSPENDED, WARNING, served_below
from fairmark.core.scoring.scored_outcomes import decided
from fairmark.model.discipline import Course, Penalty
from fairmark.model.discipline_views import (
    Change,
    CourseView,
    Measure,
    Milestone,
    Progress,
    ProgressStatus,
    SupervisedTask,
    TrialView,
)
from fairmark.model.spelling import spoken
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, FOR
from fairmark.model.work import ScoredOutcome

# How to read each measure off an outcome, and whether more of it is better.
_MEASURES: dict[Measure, tuple[Callable[[ScoredOutcome], float | None], bool]] = {
    "errors": (lambda scored: scored.outcome in AGAINST, False),
    "success": (lambda scored: scored.outcome in FOR, True),
    "quality": (lambda scored: scored.quality, True),
    "response_time_s": (lambda scored: scored.duration_s, False),
}
_SUMMARIES: dict[ProgressStatus, str] = {
    "clear": "has no penalty",
    "waiting": "has done too little new work to judge",
    "failing": "is still failing",
    "improving": "is improving, but is not yet at its target",
    "on_target": "is at its target, and is lifted once that has held for long enough",
    "serving": "is serving a penalty that a person set",
    "retraining": "is on a course",
    "on_trial": "has graduated, and is on trial",
    "suspended": "is suspended until a reviewer reinstates it",
    "retired": "is retired",
}
_COMPARED_TASKS = 30


def progress(state: State, agent: Agent, now: datetime) -> Progress:
    penalty, trial = state.penalty_of(agent), agent.trial
    status = _status(state, agent, penalty)
    return Progress(
        agent=agent.name,
        status=status,
        summary=_summary(state, agent, status),
        penalty_id=agent.penalty_id,
        level=state.level_of(agent),
        enforced_level=gates.enforced_level(state, agent),
        scope=penalties.scope_of(state, agent),
        changes=tuple(_changes(agent, penalty)) if penalty else (),
        targets=penalties.targets(state, agent, penalty) if penalty else (),
        milestones=tuple(_milestones(state, agent, penalty, status)),
        estimated_recovery=_estimate(state, agent, penalty, status, now),
        course=course_view(state, agent, agent.course) if agent.course else None,
        trial=TrialView(trial.started_at, trial.ends_at, trial.extensions) if trial else None,
        record=recovery.measure(state, now, agent=agent.name).view,
    )


def course_view(state: State, agent: Agent, course: Course) -> CourseView:
    supervisor = agent.profile.supervisor
    return CourseView(
        course_id=course.id,
        agent=agent.name,
        kind=course.kind,
        cause=course.cause,
        attempt=course.attempt,
        stage=course.stage,
        stages=tuple(stage for stage in lifecycles.STAGES[course.kind] if supervisor or stage != "approval"),
        started_at=course.started_at,
        stage_ends_from=courses.earliest_end(state, course),
        tasks_done=len(courses.stage_work(agent, course)),
        tasks_needed=courses.tasks_needed(state, course),
        task_types=course.task_types,
        supervisor=supervisor,
        account=course.account,
        supervised=tuple(
            SupervisedTask(
                task_id=task_id, interventions=seen.interventions, rating=seen.rating, feedback=tuple(seen.feedback)
            )
            for task_id, seen in course.supervised.items()
        ),
    )


def _summary(state: State, agent: Agent, status: ProgressStatus) -> str:
    said, course = f"{agent.name} {_SUMMARIES[status]}", agent.course
    if course and status == "retraining":
        said += f", in the {spoken(course.stage)} stage"
        if course.stage == "approval":
            said += f", which waits for {agent.profile.supervisor}"
        elif courses.is_failing(state, agent, course):
            said += ", and is failing it"
    if caveat := penalties.of_enforcement(state.level_of(agent), gates.enforced_level(state, agent)):
        return f"{said}. {caveat}"
    return f"{said}."


def _status(state: State, agent: Agent, penalty: Penalty | None) -> ProgressStatus:
    if agent.retired:
        return "retired"
    if penalty and penalty.level == SUSPENDED:
        return "suspended"
    if agent.course:
        return "retraining"
    if penalty is None:
        return "on_trial" if agent.trial else "clear"
    return _against_plan(state, agent, penalty)


def _against_plan(state: State, agent: Agent, penalty: Penalty) -> ProgressStatus:
    if penalty.case is None or penalty.ordered_level == penalty.level:
        return "serving"
    for finding in penalty.case.findings:
        monitor = measures.of(finding).monitor
        if monitor and (is_well := monitor.is_well(agent, finding)) is not None:
            if not is_well:
                return "failing"
            if len(penalty.case.findings) == 1:
                return "on_target"
    measured = [(f, stretch) for f in penalty.case.findings if (stretch := penalties.latest_stretch(state, agent, f))]
    if not measured or max(stretch.tasks for _, stretch in measured) < state.policy.detection.least_tasks / 2:
        return "waiting"
    if all(stretch.rate <= stretch.target + stretch.margin for _, stretch in measured):
        return "on_target"
    least = min(stretch.improvement_on(finding.observed) for finding, stretch in measured)
    return "improving" if least >= state.policy.discipline.rise_under_improvement else "failing"


def _changes(agent: Agent, penalty: Penalty) -> Iterator[Change]:
    case = penalty.first_case or penalty.case
    first_seq = min(finding.first_seq for finding in case.findings) if case else 0
    turn_seq = max(finding.last_seq for finding in case.findings) if case else penalty.opened_seq
    work = [scored for scored in decided(agent) if penalty.restricts(scored.task_type, scored.version)]
    before = [scored for scored in work if first_seq <= scored.seq <= turn_seq][-_COMPARED_TASKS:]
    since = [scored for scored in work if scored.seq > turn_seq][-_COMPARED_TASKS:]
    for measure, (read, more_is_better) in _MEASURES.items():
        then, now = ([value for value in map(read, side) if value is not None] for side in (before, since))
        if then and now:
            gain = (fmean(now) - fmean(then)) * (1 if more_is_better else -1)
            improvement = gain / fmean(then) if any(then) else None
            yield Change(measure=measure, before=fmean(then), now=fmean(now), improvement=improvement)


def _milestones(state: State, agent: Agent, penalty: Penalty | None, status: ProgressStatus) -> Iterator[Milestone]:
    if course := agent.course:
        stages = course_view(state, agent, course).stages
        passed = lifecycles.STAGES[course.kind].index(course.stage)
        yield from (Milestone(spoken(stage), index < passed) for index, stage in enumerate(stages))
    elif penalty and penalty.case:
        wanted = state.policy.discipline.improvement
        yield Milestone("new work reported", status != "waiting")
        # On the figures that stand beside it, which an earlier good evaluation may no longer match.
        now = [(finding, penalties.latest_stretch(state, agent, finding)) for finding in penalty.case.findings]
        gains = [stretch.improvement_on(finding.observed) for finding, stretch in now if stretch]
        was_better = any(point.improvement >= wanted for point in penalty.checkpoints)
        yield Milestone(f"{wanted:.0%} better", was_better and min(gains, default=wanted) >= wanted)
        yield Milestone("a level down", penalty.level < penalty.peak)
        yield Milestone("at its target", status == "on_target")


def _estimate(
    state: State, agent: Agent, penalty: Penalty | None, status: ProgressStatus, now: datetime
) -> datetime | None:
    """When it will be free if it goes on as it is. None if it is failing, or if that is up to a person."""
    if status in ("retired", "suspended") or (agent.course and courses.is_failing(state, agent, agent.course)):
        return None
    if agent.course and (penalty is None or penalty.level == RETRAINING):
        hopeful = penalty is None or _is_mending(state, agent, agent.course, penalty)
        return _graduation(state, agent, agent.course, now) if hopeful else None
    if penalty is None:
        return agent.trial.ends_at if agent.trial else None
    status = _against_plan(state, agent, penalty)
    if penalty.expires_at is None or status == "failing":
        return None
    served = served_below(WARNING, penalty.level, penalty.expires_at, state.policy.discipline)
    evidence = min((gauge.recovery for gauge in agent.gauges.values() if gauge.accused), default=0)
    if status == "serving" or evidence < cusum.RECOVERED / 10:
        return served
    # Evidence of recovery is taken to keep gathering at the pace that it has so far.
    return min(served, now + (now - penalty.raised_at) * max(0, cusum.RECOVERED / evidence - 1))


def _is_mending(state: State, agent: Agent, course: Course, penalty: Penalty) -> bool:
    """A course's first stages pass by themselves, so until practice has a result, the plan is all there is to go on."""
    if course.scores or len(courses.stage_work(agent, course)) >= courses.tasks_needed(state, course) > 0:
        return True
    return not penalty.failed_courses and _against_plan(state, agent, penalty) != "failing"


def _graduation(state: State, agent: Agent, course: Course, now: datetime) -> datetime | None:
    """None if the stage waits for a supervisor, or for tasks that are not coming."""
    stage_ends = courses.earliest_end(state, course)
    done, needed = len(courses.stage_work(agent, course)), courses.tasks_needed(state, course)
    if course.stage == "approval" or (needed and not done and now >= stage_ends):
        return None
    if 0 < done < needed:
        stage_ends = max(stage_ends, course.stage_at + (now - course.stage_at) * needed / done)
    return max(now, stage_ends) + courses.time_left(state, course)
