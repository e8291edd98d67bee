"""Appeals, votes and verdicts."""

from datetime import datetime

from fairmark.model.discipline import Appeal, Penalty, Review, ReviewCause, Vote
from fairmark.model.events import AppealFiled, Entry, ReviewClosed, ReviewOpened, VoteCast
from fairmark.model.state import State

_MOST_REVIEWS = 50


def appeal_filed(state: State, event: AppealFiled, entry: Entry) -> None:
    state.unsettled[event.penalty_id] = None
    _review(state.penalties[event.penalty_id], "appeal", event.due_at, entry).appeal = Appeal(
        id=event.appeal_id,
        filed_at=entry.at,
        due_at=event.due_at,
        grounds=event.grounds,
        reason=event.reason,
        evidence=event.text,
        automatic=event.automatic,
    )


def opened(state: State, event: ReviewOpened, entry: Entry) -> None:
    state.unsettled[event.penalty_id] = None
    if event.undoes:
        reviews = state.penalties[event.penalty_id].reviews
        last = reviews[-1]
        reviews[-1] = Review(causes=last.causes, opened_at=entry.at, due_at=event.due_at, appeal=last.appeal)
    _review(state.penalties[event.penalty_id], event.cause, event.due_at, entry)


def vote_cast(state: State, event: VoteCast, entry: Entry) -> None:
    state.penalties[event.penalty_id].reviews[-1].votes.append(Vote(event.actor or "", event.seat, event.verdict))


def closed(state: State, event: ReviewClosed, entry: Entry) -> None:
    penalty = state.penalties[event.penalty_id]
    review = penalty.reviews[-1]
    review.closed_at, review.closed_seq = entry.at, entry.seq
    review.verdict, review.actor, review.reason = event.verdict, event.actor, event.reason
    # What the reviewer has just answered must be earned again before it reopens a review.
    penalty.failed_courses = 0 if "suspension_recommended" in review.causes else penalty.failed_courses
    if "recovery" in review.causes:
        penalty.good_checks = penalty.good_evaluations = 0
        for gauge in state.agents[event.agent].gauges.values():
            gauge.recovery = 0


def _review(penalty: Penalty, cause: ReviewCause, due_at: datetime, entry: Entry) -> Review:
    review = penalty.open_review
    if review is None:
        review = Review(causes=[], opened_at=entry.at, due_at=due_at)
        penalty.reviews = [*penalty.reviews, review][-_MOST_REVIEWS:]
    review.due_at = min(review.due_at, due_at)
    if cause not in review.causes:
        review.causes.append(cause)
    return review
