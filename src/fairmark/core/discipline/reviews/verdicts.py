"""Deciding a review, and undoing what an unfair penalty did."""

from collections.abc import Iterator
from datetime import datetime

from fairmark.core.detection import measures
from fairmark.core.discipline.penalties import corrections, ladder
from fairmark.core.discipline.penalties.outages import OutcomesSince
from fairmark.core.discipline.reviews import committees, review_queue
from fairmark.core.routing.levels import RETRAINING
from fairmark.errors import ConflictError, InputError
from fairmark.model.discipline import Penalty
from fairmark.model.events import Event, ReviewClosed, VoteCast
from fairmark.model.inputs import ReviewInput
from fairmark.model.state import State


def review(state: State, given: ReviewInput, now: datetime, outcomes_since: OutcomesSince) -> Iterator[Event]:
    penalty, policy = state.penalty(given.penalty_id), state.policy.appeals
    _check(penalty, given)
    seat = None
    if policy.seats:
        if given.level not in (None, penalty.level - 1):
            raise InputError(f"level cannot be {given.level} here", "A committee reduces by one level; leave it out.")
        seat = committees.seat_for(
            state, penalty, given.actor, penalty.open_review.votes if penalty.open_review else ()
        )
    else:
        committees.check_reviewer(state, penalty.agent, given.actor)
    if penalty.open_review is None:
        yield from review_queue.open_review(state, penalty, "requested", now, given.actor)

    verdict, reason, actor = given.verdict, given.reason, given.actor
    if seat is not None:
        yield VoteCast(
            agent=penalty.agent, penalty_id=penalty.id, seat=seat, verdict=verdict, reason=reason, actor=actor
        )
        if (decided := committees.decision(policy, penalty.reviews[-1].votes)) is None:
            return
        verdict, reason, actor = decided, None, "the committee"
    yield ReviewClosed(agent=penalty.agent, penalty_id=penalty.id, verdict=verdict, reason=reason, actor=actor)

    if verdict == "overturn":
        yield from ladder.end(state, penalty, "overturned", now, actor=actor)
        yield from _return_points(state, penalty, now, outcomes_since)
    elif verdict == "reduce" and penalty.closed_at is None:
        if level := given.level or penalty.level - 1:
            yield from ladder.lower(state, penalty, level, "reduced", now, actor=actor)
        else:
            yield from ladder.end(state, penalty, "lifted", now, actor=actor)


def lift(state: State, penalty: Penalty, now: datetime, reason: str | None, actor: str | None) -> Iterator[Event]:
    """End a fair penalty early. Unless the agent has recovered, its present rate becomes its normal."""
    committees.check_reviewer(state, penalty.agent, actor)
    _check_in_force(penalty)
    approving = (
        penalty.open_review is not None and "recovery" in penalty.open_review.causes and penalty.level < RETRAINING
    )
    yield from review_queue.settle(penalty, "reduce", actor)
    yield from ladder.end(state, penalty, "recovered" if approving else "lifted", now, reason=reason, actor=actor)


def _check(penalty: Penalty, given: ReviewInput) -> None:
    if penalty.open_review is None:
        decided = next((r for r in reversed(penalty.reviews) if r.verdict and r.closed_seq > penalty.raised_seq), None)
        if decided:
            remedy = "An appeal with new evidence opens another review, and a penalty in force can be lifted."
            raise ConflictError(f"{penalty.id} already has a verdict: {decided.verdict}", remedy)
        _check_in_force(penalty)
    if given.verdict == "reduce" and penalty.closed_at:
        raise ConflictError(f"{penalty.id} has ended, so there is nothing to reduce", "Uphold or overturn it.")
    if given.level is not None and (given.verdict != "reduce" or given.level >= penalty.level):
        raise InputError(f"level cannot be {given.level} here", f"Give it only with reduce, and below {penalty.level}.")


def _check_in_force(penalty: Penalty) -> None:
    if penalty.closed_at:
        raise ConflictError(f"{penalty.id} has already ended ({penalty.ending})", "There is nothing left to decide.")


def _return_points(state: State, penalty: Penalty, now: datetime, outcomes_since: OutcomesSince) -> Iterator[Event]:
    """Excuse the failures that the penalty rested on, from the first in its case to its end."""
    findings = [f for f in penalty.findings if measures.of(f).counts_failures or measures.of(f).of_grade]
    if findings:
        agent, first_seq = state.agents[penalty.agent], min(finding.first_seq for finding in findings)
        work = outcomes_since(agent, min(finding.since for finding in findings))
        during = [scored for scored in work if first_seq <= scored.seq <= (penalty.closed_seq or state.seq)]
        rested_on = [s for s in during if any(finding.holds(s.task_type, s.version) for finding in findings)]
        yield from corrections.excuse(state, agent, rested_on, now)
