"""A course's stages. Times are minimums, and a stage that needs tasks waits for them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from statistics import fmean
from typing import NamedTuple

from fairmark.core.detection import measures, windows
from fairmark.core.detection.findings import since_it_began
from fairmark.core.detection.windows import Stretch
from fairmark.core.discipline import lifecycles
from fairmark.core.discipline.penalties import ladder
from fairmark.core.discipline.retraining import enrolment, trials
from fairmark.core.discipline.reviews import committees, review_queue
from fairmark.core.roster import membership
from fairmark.core.routing.levels import RETRAINING, SUSPENDED
from fairmark.core.scoring import reputation
from fairmark.core.scoring.scored_outcomes import at_hand, decided
from fairmark.errors import ConflictError, shown
from fairmark.model.discipline import Course, Stage
from fairmark.model.events import AccountGiven, CourseEnded, Event, StageStarted, TaskSupervised
from fairmark.model.evidence import Finding
from fairmark.model.inputs import Feedback, ManualAction
from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR
from fairmark.model.work import ScoredOutcome

# An agent that is neither clearly well nor clearly failing gets this many times a stage's tasks to show which.
_PATIENCE = 3
_BEST_RATING = 5
# Nothing steers work of its weak types to an agent, so cross-training is given up after this many other tasks.
_MOST_OTHER_TASKS = 100
# However badly the fleet does on a type, passing cross-training takes more successes than failures.
_MOST_ERRORS_TO_PASS = 0.4


class Result(NamedTuple):
    passed: bool
    score: float | None
    why: str


def stage_due(state: State, agent: Agent, course: Course) -> datetime | None:
    if course.stage == "approval" and agent.profile.supervisor:
        return None
    return earliest_end(state, course) if _result(state, agent, course) or _is_starved(agent, course) else None


def earliest_end(state: State, course: Course) -> datetime:
    return course.stage_at + _least_time(state, course.stage)


def time_left(state: State, course: Course) -> timedelta:
    """The least time that the stages after this one take."""
    stages = lifecycles.STAGES[course.kind]
    return sum((_least_time(state, stage) for stage in stages[stages.index(course.stage) + 1 :]), timedelta())


def tasks_needed(state: State, course: Course) -> int:
    policy = state.policy.retraining
    return {"practice": policy.practice_tasks, "graduated_tasks": policy.graduated_tasks}.get(course.stage, 0)


def stage_work(agent: Agent, course: Course) -> list[ScoredOutcome]:
    """Only work of the kind that convicted the agent, with a verdict if verdicts did, can show what it has learnt."""
    accused = [
        gauge.accused for gauge in agent.gauges.values() if gauge.accused and measures.of(gauge.accused).of_grade
    ]
    if accused and course.kind == "retraining":
        read = {reading.seq for finding in accused for reading in since_it_began(agent, finding)}
        work = [scored for scored in at_hand(agent) if scored.seq in read]
    else:
        work = [s for s in decided(agent) if s.evidence and (not course.task_types or s.task_type in course.task_types)]
    return [scored for scored in work if scored.seq > course.stage_seq]


def is_failing(state: State, agent: Agent, course: Course) -> bool:
    """Whether the stage would be failed if it closed on the work so far."""
    result = _result(state, agent, course)
    return result is not None and not result.passed


def close_stage(state: State, agent: Agent, course: Course, now: datetime) -> Iterator[Event]:
    result = _result(state, agent, course)
    if result is None:
        yield from enrolment.drop(course, "too little work of its weak types came")
        return
    stage = lifecycles.next_stage(course.kind, course.stage)
    if not result.passed:
        yield from _fail(state, agent, course, result.why, now)
    elif stage not in (None, "approval"):
        yield StageStarted(agent=agent.name, course_id=course.id, stage=stage, score=result.score)
    elif (score := _overall(course, result.score)) < state.policy.retraining.overall_score:
        yield from _fail(state, agent, course, f"its overall score was {score:.2f}", now)
    elif stage and agent.profile.supervisor:
        yield StageStarted(agent=agent.name, course_id=course.id, stage=stage, score=result.score)
    else:
        yield from _graduate(state, agent, course, score, now)


def give_account(state: State, name: str, text: str, actor: str | None) -> Iterator[Event]:
    course = _course_for(state.agent(name), "give an account")
    yield AccountGiven(agent=name, course_id=course.id, text=text, actor=actor)


def supervise(state: State, given: Feedback) -> Iterator[Event]:
    course = _course_for(state.agent(given.agent), "be supervised")
    membership.check_not_own_case(given.agent, given.actor, "supervise itself")
    yield TaskSupervised(
        agent=given.agent,
        course_id=course.id,
        task_id=given.task_id,
        interventions=given.interventions,
        rating=given.rating,
        text=given.feedback,
        actor=given.actor,
    )


def sign_off(state: State, order: ManualAction, approve: bool, now: datetime) -> Iterator[Event]:
    agent = state.agent(order.agent)
    course = _course_for(agent, "be approved")
    membership.check_not_own_case(agent.name, order.actor, "approve its own graduation")
    if order.actor != agent.profile.supervisor:
        committees.check_reviewer(state, agent.name, order.actor)
    if approve:
        yield from _graduate(state, agent, course, _overall(course, None), now, order)
    else:
        yield from _fail(state, agent, course, "its supervisor did not approve", now, order)


def _least_time(state: State, stage: Stage) -> timedelta:
    policy = state.policy.retraining
    minutes = {
        "diagnosis": policy.diagnosis_minutes,
        "skill_review": policy.skill_review_minutes,
        "practice": policy.practice_minutes,
        "graduated_tasks": policy.graduated_minutes,
    }
    return timedelta(minutes=minutes.get(stage, 0))


def _is_starved(agent: Agent, course: Course) -> bool:
    latest = agent.recent[-_MOST_OTHER_TASKS:] if course.task_types else []
    return len(latest) == _MOST_OTHER_TASKS and latest[0].seq > course.stage_seq


def _course_for(agent: Agent, deed: lifecycles.Deed) -> Course:
    if agent.course is None:
        raise ConflictError(f"{shown(agent.name)} is not on a course", "Start one with retrain.")
    if agent.course.stage not in lifecycles.STAGES_FOR[deed]:
        raise ConflictError(
            f"{shown(agent.name)} cannot {deed} in the {agent.course.stage} stage",
            f"That belongs in: {', '.join(lifecycles.STAGES_FOR[deed])}.",
        )
    return agent.course


def _result(state: State, agent: Agent, course: Course) -> Result | None:
    """None while the stage needs more tasks."""
    needed = tasks_needed(state, course)
    if not needed:
        return Result(True, None, "")
    work = stage_work(agent, course)
    if len(work) < needed:
        return None

    penalty = state.penalty_of(agent)
    findings = penalty.case.findings if penalty and penalty.case and course.kind == "retraining" else ()
    convicted = next((finding for finding in findings if measures.of(finding).is_success), None)
    errors = _errors(state, agent, course, work, convicted)
    others = windows.of_findings(state, agent, [f for f in findings if f is not convicted], after_seq=course.stage_seq)
    if errors.is_failing:
        return Result(
            False, None, f"it failed {errors.rate:.0%} of {len(work)} tasks, against a target of {errors.target:.0%}"
        )
    if failing := next((stretch for _, stretch in others if stretch.is_failing), None):
        return Result(False, None, f"it missed its target for {failing.channel[0]}")

    wanted = state.policy.discipline.improvement
    measured = [*others, (convicted, errors)] if convicted else others
    if any(stretch.improvement_on(finding.observed) < wanted for finding, stretch in measured):
        return Result(False, None, f"it was not {wanted:.0%} better") if len(work) >= _PATIENCE * needed else None
    shortfall = errors.rate if errors.absolute else max(0.0, errors.rate - errors.target - errors.margin)
    return Result(True, round(1 - shortfall, 3), "")


def _errors(
    state: State, agent: Agent, course: Course, work: list[ScoredOutcome], convicted: Finding | None
) -> Stretch:
    policy = state.policy.retraining
    overhelped = {task for task, seen in course.supervised.items() if seen.interventions > policy.most_interventions}
    rate = sum(scored.outcome not in FOR or scored.task_id in overhelped for scored in work) / len(work)
    channel = windows.of_success(agent, convicted)
    stretch = windows.measure(state, agent, channel, after_seq=course.stage_seq, finding=convicted)
    # Cross-training is for an agent whose own normal is the problem, so that cannot be its target.
    if stretch and not stretch.absolute and course.kind == "retraining":
        return stretch._replace(tasks=len(work), rate=rate)
    target = policy.practice_errors if course.stage == "practice" else 1 - policy.graduated_success
    if stretch and not stretch.absolute:
        usual = fmean(reading.usual for reading in agent.gauges[channel].readings[-stretch.tasks :])
        return Stretch(channel, len(work), rate, max(target, min(usual, _MOST_ERRORS_TO_PASS)), absolute=False)
    return Stretch(channel, len(work), rate, target, absolute=True)


def _overall(course: Course, last_score: float | None) -> float:
    """The mean of the stages' scores and the supervisor's mean rating."""
    ratings = [seen.rating / _BEST_RATING for seen in course.supervised.values() if seen.rating is not None]
    parts = [*course.scores, *([] if last_score is None else [last_score]), *([fmean(ratings)] if ratings else [])]
    return round(fmean(parts), 3)


def _graduate(
    state: State, agent: Agent, course: Course, score: float, now: datetime, order: ManualAction | None = None
) -> Iterator[Event]:
    policy, earned = state.policy.reputation, 0.0
    if course.kind == "cross_training" and state.mode != "manual":
        earned = reputation.balance_moved(agent.balance, policy.cross_training, policy) - agent.balance
    yield CourseEnded(
        agent=agent.name,
        course_id=course.id,
        result="graduated",
        why="it passed every stage",
        score=score,
        balance=earned,
        reason=order.reason if order else None,
        actor=order.actor if order else None,
    )
    if course.kind == "cross_training":
        return
    penalty = state.penalty_of(agent)
    if penalty is None or penalty.ordered_level in (0, RETRAINING):
        if penalty:
            yield from ladder.end(state, penalty, "graduated", now)
        yield from trials.start(state, agent, penalty, now)
    elif penalty.level > penalty.ordered_level:
        # An agent cannot cut short a person's order by asking for a course.
        yield from ladder.lower(state, penalty, penalty.ordered_level, "improving", now)


def _fail(
    state: State, agent: Agent, course: Course, why: str, now: datetime, order: ManualAction | None = None
) -> Iterator[Event]:
    yield CourseEnded(
        agent=agent.name,
        course_id=course.id,
        result="failed",
        why=why,
        reason=order.reason if order else None,
        actor=order.actor if order else None,
    )
    penalty = state.penalty_of(agent)
    if course.kind == "cross_training":
        return
    if penalty is None:
        # With no penalty to hold it, failing must still not leave it freer than passing would.
        if course.attempt < state.policy.retraining.failed_courses:
            yield from enrolment.start(state, agent, "retraining", "repeat", after=course)
        else:
            yield from trials.start(state, agent, None, now)
        return
    if penalty.failed_courses >= state.policy.retraining.failed_courses:
        rules_suspend = state.policy.discipline.highest_automatic_level == SUSPENDED and state.mode != "manual"
        if rules_suspend and not review_queue.stays_rises(penalty, now):
            yield from ladder.rise(state, agent, SUSPENDED, "failed_courses", now)
        if penalty.level < SUSPENDED:
            yield from review_queue.open_review(state, penalty, "suspension_recommended", now)
    if penalty.level < SUSPENDED and agent.course is None:
        yield from enrolment.start(state, agent, "retraining", "repeat", after=course)
