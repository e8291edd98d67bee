"""Filing an appeal."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from fairmark.core.discipline.reviews import review_queue
from fairmark.errors import ConflictError, shown
from fairmark.model.discipline import Penalty
from fairmark.model.events import AppealFiled, Event
from fairmark.model.inputs import AppealInput
from fairmark.model.spelling import moment
from fairmark.model.state import State


def deadline(state: State, penalty: Penalty) -> datetime | None:
    """The last moment to appeal, as things stand. None while a penalty without a term is in force."""
    policy = state.policy.appeals
    least = penalty.raised_at + timedelta(minutes=policy.window_minutes)
    if not policy.while_in_force:
        return least
    end = penalty.closed_at or penalty.expires_at
    return max(least, end) if end else None


def objection(state: State, penalty: Penalty, now: datetime) -> ConflictError | None:
    """Why no appeal at all can be filed now."""
    last = deadline(state, penalty)
    if penalty.unfair:
        return ConflictError(f"{penalty.id} has already been {penalty.ending}", "There is nothing left to appeal.")
    if last and now > last:
        remedy = "A reviewer can still lift a penalty in force, and amend corrects a wrong outcome."
        return ConflictError(f"the time to appeal {penalty.id} ended at {moment(last)} UTC", remedy)
    # An automatic appeal gives way to the agent's own words.
    if (review := penalty.open_review) and review.appeal and not review.appeal.automatic:
        return ConflictError(
            f"{penalty.id} is already under appeal", f"The review is due at {moment(review.due_at)} UTC."
        )
    return None


def file(state: State, given: AppealInput, now: datetime) -> Iterator[Event]:
    penalty = state.penalty(given.penalty_id)
    earlier = [(review, review.appeal) for review in penalty.reviews if review.appeal and not review.appeal.automatic]
    grounds = given.grounds or "context_ignored"
    if repeated := next((appeal for _, appeal in earlier if appeal.id == given.id), None):
        if (repeated.grounds, repeated.reason, repeated.evidence) == (grounds, given.reason, given.evidence):
            return
        raise ConflictError(f"the id {shown(given.id)} already names an appeal with other content", "Give a new id.")
    if error := objection(state, penalty, now):
        raise error
    heard = [appeal for review, appeal in earlier if review.closed_seq > penalty.raised_seq]
    if heard and (not given.evidence or given.evidence in (appeal.evidence for appeal in heard)):
        raise ConflictError(f"an appeal of {penalty.id} has already been decided", "A second one needs new evidence.")
    yield AppealFiled(
        agent=penalty.agent,
        penalty_id=penalty.id,
        appeal_id=given.id or f"appeal-{state.seq + 1}",
        grounds=grounds,
        reason=given.reason,
        text=given.evidence,
        due_at=review_queue.due_at(state, "appeal", now),
        actor=given.actor,
    )
