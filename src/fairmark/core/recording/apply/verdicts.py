"""Who gives verdicts, how they agree, what they say of each task, and the verdicts that wait for theirs."""

from datetime import timedelta
from itertools import combinations, islice

from fairmark import limits
from fairmark.core.detection.apply import channels
from fairmark.core.scoring import apply as figures
from fairmark.core.scoring import tasks
from fairmark.model.events import Entry, VerdictHeld, VerdictsReleased
from fairmark.model.state import Agent, Early, State
from fairmark.model.terms import AGAINST, GRADE, NEVER, RECORD
from fairmark.model.work import Attempts, ScoredOutcome, Source

_TASKS_KEPT, _TASKS_CUT_AT = 10_000, 12_000
_MOST_NAMES = 32
_IDLE, _DAY = timedelta(days=limits.SOURCE_IDLE_DAYS), timedelta(days=1)
_FAILED = AGAINST | {"system_error"}


def held(state: State, event: VerdictHeld, entry: Entry) -> None:
    early = state.agents[event.agent].early
    early.setdefault(event.verdict.id, Early(event.until, [])).verdicts.append(event.verdict)
    _keep_place(state, event.verdict.source or GRADE)  # or there might be no room for it when its task comes
    if len(early) >= limits.NEARLY * limits.EARLY_VERDICTS and event.agent not in state.crowded:
        state.crowded[event.agent] = None
        state.stir()


def released(state: State, event: VerdictsReleased, entry: Entry) -> None:
    early = state.agents[event.agent].early
    state.expired_verdicts += len(early.pop(event.id).verdicts) * event.expired
    # Well below where the alert was raised, so that it does not come and go with every task.
    if event.agent in state.crowded and len(early) <= limits.EARLY_VERDICTS / 2:
        del state.crowded[event.agent]
        state.stir()


def count_sources(state: State, scored: ScoredOutcome, sign: int) -> None:
    """Add an outcome's verdicts to their sources' records, or with `sign` -1 take them out."""
    grades = scored.grades
    for grade in grades:
        if grade.source != RECORD:
            _keep_place(state, grade.source)
        source = state.sources.get(grade.source)
        if source is None:
            source = state.sources[grade.source] = Source()
            state.complainers.append(grade.source)
        if grade.outcome != "success":
            source.fails += sign
            continue
        source.passes += sign
        if state.complainers and grade.source in state.complainers:
            state.complainers.remove(grade.source)
            for agent in state.agents.values():
                figures.take_complaints_as_verdicts(state, agent, grade.source)
            channels.stop_watching(state, grade.source)
    if scored.overruled:
        for one, other in combinations(sorted(grades, key=lambda grade: grade.source), 2):
            both, agreed = state.agreement.get((one.source, other.source), (0, 0))
            agree = (one.outcome in AGAINST) == (other.outcome in AGAINST)
            state.agreement[one.source, other.source] = both + sign, agreed + sign * agree


def follow(state: State, agent: Agent, scored: ScoredOutcome) -> None:
    """Note how a task had gone before this agent took it."""
    followed, all_failed = agent.followed, tasks.failed_by_others(state, agent, scored.task_id)
    if all_failed:
        followed.failures_running += 1
    elif all_failed is not None:
        followed.successes += 1
        followed.failures += followed.failures_running
        followed.failures_running = 0


def count_attempt(state: State, agent: Agent, scored: ScoredOutcome, sign: int) -> None:
    """An attempt that says nothing of the task, such as a system error, still shows who should not get it again."""
    has_result, has_failed = scored.counts and scored.outcome != "finished", scored.outcome in _FAILED
    if not (scored.task_id and (has_result or has_failed)):
        return
    attempts = state.tasks.pop(scored.task_id, None) or Attempts()
    state.tasks[scored.task_id] = attempts
    if has_result:
        usual = (
            tasks.usual_failure(state, agent, scored.task_type)
            if sign > 0
            else attempts.expected / (attempts.tries or 1)
        )
        attempts.tries, attempts.expected = max(0, attempts.tries + sign), attempts.expected + sign * usual
        attempts.failures = max(0, min(attempts.tries, attempts.failures + sign * has_failed))
    if has_failed:
        others = attempts.failed_by
        if agent.name in others:
            others = tuple(name for name in others if name != agent.name)
        attempts.failed_by = (*others, agent.name)[-_MOST_NAMES:] if sign > 0 else others
    if len(state.tasks) > _TASKS_CUT_AT:
        state.tasks = dict(islice(state.tasks.items(), len(state.tasks) - _TASKS_KEPT, None))


def _keep_place(state: State, source: str) -> None:
    """A place is renewed once a day at most, since near the limit each renewal has the alerts looked over."""
    if state.source_places.get(source, NEVER) - state.clock < _IDLE:
        state.source_places[source] = state.clock + _IDLE + _DAY
        if len(state.source_places) >= limits.NEARLY * limits.FLEET_SOURCES:
            state.stir()
