"""Verdicts that come apart from their task: late, early, or from a second source."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from fairmark import limits
from fairmark.core.discipline.penalties import corrections, judging
from fairmark.core.discipline.retraining import enrolment
from fairmark.core.rollouts import steps
from fairmark.core.roster import membership
from fairmark.core.scoring import scored_outcomes
from fairmark.errors import ConflictError, FairmarkError, InputError, shown
from fairmark.model.events import Corrected, Event, VerdictHeld, VerdictsReleased
from fairmark.model.inputs import Profile, Revision
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, GRADE, RECORD, RUN
from fairmark.model.work import Grade, ScoredOutcome


def grade(state: State, agent: Agent, was: ScoredOutcome, given: Revision, now: datetime) -> Iterator[Event]:
    """Add one source's verdict. The same verdict again changes nothing."""
    given = _checked(state, given, GRADE, now)
    new = _grade_in(given)
    if was.outcome != "finished":
        own = next((grade for grade in was.grades if grade.source == new.source), None)
        if own or not was.grades or not corrections.as_revised(was, given).grades:
            stands = own or Grade(new.source, was.outcome, was.quality)
            other_qa = given.qa and was.source == new.source and given.qa != was.qa
            if new.outcome == stands.outcome and new.quality in (None, stands.quality) and not other_qa:
                yield from _only_the_lesson(agent, was, given)
                return
            by = f", by the verdict of {shown(new.source)}" if own and own.source != GRADE else ""
            raise ConflictError(f"{shown(given.id)} already stands as {stands.outcome}{by}", "Use amend to correct it.")
    membership.check_not_own_case(agent.name, given.actor, "grade its own work")
    if was.grades and state.policy.verdicts.rank(was.source) < state.policy.verdicts.rank(new.source):
        yield from _apply(state, agent, was, replace(was, overruled=(*was.overruled, new)), given, now, "grade")
    else:
        yield from _apply(state, agent, was, corrections.as_revised(was, given), given, now, "grade")


def amend(state: State, agent: Agent, was: ScoredOutcome, given: Revision, now: datetime) -> Iterator[Event]:
    """Correct the outcome itself, whoever settled it."""
    given = _checked(state, given, was.source, now, may_be_finished=True)
    membership.check_not_own_case(agent.name, given.actor, "amend its own work")
    yield from _apply(state, agent, was, corrections.as_revised(was, given), given, now, "amend")


def hold(state: State, name: str, given: Revision, now: datetime) -> Iterator[Event]:
    """Keep a verdict until its task is recorded."""
    given = _checked(state, given, GRADE, now)
    membership.check_not_own_case(name, given.actor, "grade its own work")
    early = state.agents[name].early if name in state.agents else {}
    for held in early[given.id].verdicts if given.id in early else ():
        if _grade_in(held) == _grade_in(given):
            return
        if held.source == given.source:
            raise ConflictError(
                f"{shown(given.id)} already has another verdict waiting", "Amend it once it is recorded."
            )
    if len(early) >= limits.EARLY_VERDICTS and given.id not in early:
        cause = f"verdicts already wait for {limits.EARLY_VERDICTS:,} tasks of {shown(name)}, which is the limit"
        raise ConflictError(cause, "Check that they name the ids that are recorded, or record the tasks first.")
    if name not in state.agents:
        yield from membership.register(state, Profile(agent=name), given.actor)
    until = now + timedelta(hours=state.policy.verdicts.early_hours)
    yield VerdictHeld(agent=name, verdict=given, until=until, actor=given.actor)


def release(
    state: State, agent: Agent, names: Iterable[str | None], scored: ScoredOutcome, now: datetime
) -> Iterator[Event]:
    """Apply the verdicts that were waiting for an outcome."""
    for name in filter(None, names):
        if early := agent.early.get(name):
            yield VerdictsReleased(agent=agent.name, id=name)
            for verdict in early.verdicts:
                # One that no longer fits, as on a task that crashed, must not cost the outcome its place.
                with suppress(FairmarkError):
                    for event in grade(state, agent, _latest(agent, scored), verdict, now):
                        if isinstance(event, Corrected) and event.cause == "grade":
                            _, scored = event.changes[0]
                        yield event


def expiry(agent: Agent) -> Iterator[tuple[datetime, Event]]:
    if name := next(iter(agent.early), None):
        yield agent.early[name].until, VerdictsReleased(agent=agent.name, id=name, expired=True)


def check_age(state: State, name: str, recorded_at: datetime, now: datetime) -> None:
    if now - recorded_at > timedelta(days=(days := state.policy.verdicts.too_old_days)):
        cause = f"{shown(name)} was recorded over {days:,} days ago, and is too old to judge"
        raise InputError(cause, "Use amend to correct the record, or raise verdicts.too_old_days.")


def check_sources(state: State, sources: set[str | None], now: datetime) -> None:
    if RUN in sources:
        raise InputError(f"source cannot be {RUN!r}, which stands for crashes", "Name whoever gave the verdict.")
    new = {source for source in sources if source and state.source_places.get(source, now) <= now} - {RECORD, GRADE}
    if new and len(state.sources_in_use(now)) + len(new) > limits.FLEET_SOURCES:
        raise InputError(
            f"a fleet holds at most {limits.FLEET_SOURCES} sources of verdicts, and {shown(min(new))} is a new one",
            "Name the kind of grader, such as judge or user, and give the person as actor. "
            f"A source that is silent for {limits.SOURCE_IDLE_DAYS} days frees its place.",
        )


def _only_the_lesson(agent: Agent, was: ScoredOutcome, given: Revision) -> Iterator[Event]:
    """A second reviewer who agrees may still have something new to teach."""
    if given.lesson and not any(given.lesson in fault.lessons for fault in agent.faults.values()):
        membership.check_not_own_case(agent.name, given.actor, "grade its own work")
        yield Corrected(
            agent=agent.name,
            cause="grade",
            changes=((was, was),),
            trust=agent.trust,
            lesson=given.lesson,
            actor=given.actor,
            indexed=True,
        )


def _latest(agent: Agent, scored: ScoredOutcome) -> ScoredOutcome:
    """An outage that was found meanwhile may have changed it."""
    return agent.recent[-1] if agent.recent and agent.recent[-1].seq == scored.seq else scored


def _checked(state: State, given: Revision, source: str, now: datetime, *, may_be_finished: bool = False) -> Revision:
    if given.outcome == "finished" and not may_be_finished:
        raise InputError("'finished' is no grade", "Give success, failure or rejected, or only a quality.")
    check_sources(state, {given.source}, now)
    outcome = given.outcome or scored_outcomes.outcome_for(given.quality, state.policy.verdicts)
    return replace(given, outcome=outcome, source=given.source or source)


def _grade_in(given: Revision) -> Grade:
    return Grade(given.source or GRADE, given.outcome or "finished", scored_outcomes.quality_of(given.quality))


def _apply(
    state: State,
    agent: Agent,
    was: ScoredOutcome,
    scored: ScoredOutcome,
    given: Revision,
    now: datetime,
    cause: Literal["grade", "amend"],
) -> Iterator[Event]:
    seq = state.seq + 1
    yield from corrections.revise(state, agent, was, scored, given, now, cause=cause)
    if was.evidence and scored.outcome in AGAINST and was.outcome not in AGAINST:
        # A P0 that was done before the penalty began is no critical failure, however late its grade.
        penalty = state.penalty_of(agent)
        priority = was.priority if penalty and was.seq > penalty.opened_seq else "P2"
        yield from enrolment.after_failure(state, agent, priority, was.task_type, now)
    if was.evidence:
        yield from judging.after_evidence(state, agent, seq, now)
    if agent.rollouts:
        yield from steps.review(state, agent, now)
