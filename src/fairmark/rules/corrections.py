"""Later words on recorded outcomes: grades, amendments and excuses. Each puts the points right."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from fairmark.errors import ConflictError, InputError, shown
from fairmark.model.events import Corrected, Event
from fairmark.model.inputs import Revision
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST
from fairmark.model.work import Mark
from fairmark.rules import incidents, marks, reconsideration, reputation, roster, trust


def revise(
    state: State, agent: Agent, was: Mark, revision: Revision, now: datetime, *, cause: Literal["grade", "amend"]
) -> Iterator[Event]:
    outcome = revision.outcome
    if cause == "grade" and not _is_gradable(was, revision):
        return
    roster.check_not_own_case(agent.name, revision.actor, f"{cause} its own work")

    excused = outcome in AGAINST and (was.excused or bool(incidents.covering(state, agent, was.task_type, was.at)))
    mark = replace(
        was,
        outcome=outcome,
        excused=excused,
        quality=was.quality if revision.quality is None else marks.quality_of(revision.quality),
        qa_failed=marks.qa_failed(outcome, revision.qa)
        or (was.qa_failed and outcome == was.outcome and not revision.qa),
        error_class=revision.error_class or was.error_class,
    )
    trust_before = score = agent.trust
    if state.mode != "manual" and (mark.outcome, mark.excused) != (was.outcome, was.excused):
        undone = score = trust.moved(score, -was.points)
        if mark.counts:
            score = trust.after_outcome(state, score, outcome, was.priority, was.task_type, late=was.missed_deadline)
        if outcome != "rejected":
            score = max(score, min(trust_before, state.policy.trust.failure_floor))
        mark = replace(mark, points=round(score - undone, 2))
    if state.mode != "manual" and (mark.outcome != was.outcome or revision.qa):
        policy = state.policy.reputation
        points = reputation.balance_points(outcome, revision.qa, revision.severity, was.retries, was.difficulty, policy)
        undone = agent.balance - was.balance
        mark = replace(mark, balance=reputation.balance_moved(undone, points, policy) - undone if mark.counts else 0)

    yield Corrected(
        agent=agent.name,
        cause=cause,
        changes=((was, mark),),
        trust=score,
        lesson=revision.lesson,
        reason=revision.reason,
        actor=revision.actor,
    )
    yield from trust.announce(state, agent, was=trust_before)
    yield from reconsideration.reconsider(state, agent, {was.seq}, now)


def excuse(
    state: State, agent: Agent, covered: Sequence[Mark], now: datetime, *, incident_id: str | None = None
) -> Iterator[Event]:
    """Take the failures among `covered` off the agent's record, for an incident or else for an overturned penalty.

    The successes keep their points but stop being evidence: with the failures gone they would flatter the baseline.
    """
    changes = tuple((mark, after) for mark in covered if mark.counts and (after := _excused(mark)) != mark)
    if not changes:
        return
    was = agent.trust
    returned = sum(after.points - before.points for before, after in changes)
    yield Corrected(
        agent=agent.name,
        cause="incident" if incident_id else "overturned",
        changes=changes,
        trust=trust.moved(was, returned),
        incident_id=incident_id,
    )
    yield from trust.announce(state, agent, was=was)
    yield from reconsideration.reconsider(state, agent, {before.seq for before, _ in changes}, now)


def _excused(mark: Mark) -> Mark:
    if mark.outcome in AGAINST:
        return replace(mark, excused=True, evidence=False, points=0, balance=0)
    return replace(mark, evidence=False)


def _is_gradable(was: Mark, revision: Revision) -> bool:
    """False for a repeat of the grade that the task already has."""
    if revision.outcome == "finished":
        raise InputError("'finished' is no grade", "Give success, failure or rejected.")
    if was.outcome not in ("finished", revision.outcome):
        raise ConflictError(f"{shown(revision.id)} already stands as {was.outcome}", "Use amend to correct it.")
    return was.outcome == "finished"
