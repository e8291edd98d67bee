"""Courses and trials."""

from fairmark.model import events
from fairmark.model.discipline import Course, Supervision, Trial
from fairmark.model.events import Entry
from fairmark.model.state import State

_MOST_PAST = 2000
_MOST_SUPERVISED = 200
_MOST_FEEDBACK = 5


def started(state: State, event: events.CourseStarted, entry: Entry) -> None:
    state.agents[event.agent].course = Course(
        id=event.course_id,
        agent=event.agent,
        kind=event.course,
        cause=event.cause,
        ordered=event.ordered,
        attempt=event.attempt,
        task_types=event.task_types,
        started_at=entry.at,
        stage=event.stage,
        stage_at=entry.at,
        stage_seq=entry.seq,
    )


def stage_started(state: State, event: events.StageStarted, entry: Entry) -> None:
    course = _course(state, event)
    course.stage, course.stage_at, course.stage_seq = event.stage, entry.at, entry.seq
    if event.score is not None:
        course.scores.append(event.score)


def account_given(state: State, event: events.AccountGiven, entry: Entry) -> None:
    _course(state, event).account = event.text


def task_supervised(state: State, event: events.TaskSupervised, entry: Entry) -> None:
    supervised = _course(state, event).supervised
    task = supervised.setdefault(event.task_id, Supervision())
    task.interventions += event.interventions
    task.rating = task.rating if event.rating is None else event.rating
    if event.text:
        task.feedback = [*task.feedback, event.text][-_MOST_FEEDBACK:]
    if len(supervised) > _MOST_SUPERVISED:
        del supervised[next(iter(supervised))]


def ended(state: State, event: events.CourseEnded, entry: Entry) -> None:
    agent, course = state.agents[event.agent], _course(state, event)
    course.ended_at, course.result, course.supervised, course.account = entry.at, event.result, {}, None
    state.past_courses.append(course)
    del state.past_courses[:-_MOST_PAST]
    agent.course = None
    agent.balance += event.balance
    if course.kind == "cross_training":
        agent.cross_trained_at = entry.at
    elif event.result == "failed" and (penalty := state.penalty_of(agent)):
        penalty.failed_courses += 1


def trial_started(state: State, event: events.TrialStarted, entry: Entry) -> None:
    state.agents[event.agent].trial = Trial(
        started_at=entry.at, ends_at=event.ends_at, first_seq=entry.seq, term_seq=entry.seq, finding=event.finding
    )


def trial_extended(state: State, event: events.TrialExtended, entry: Entry) -> None:
    if trial := state.agents[event.agent].trial:
        trial.ends_at, trial.term_seq = event.ends_at, entry.seq
        trial.extensions += 1


def trial_ended(state: State, event: events.TrialEnded, entry: Entry) -> None:
    state.agents[event.agent].trial = None


def _course(state: State, event: events.CourseFact) -> Course:
    course = state.agents[event.agent].course
    if course is None:
        raise LookupError(event.course_id)
    return course
