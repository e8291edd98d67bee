"""When a review opens, when it is due, and in what order reviewers should take them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import get_args

from fairmark.core.discipline.reviews import anomaly
from fairmark.core.routing.levels import DEPRIORITISED, SUSPENDED
from fairmark.model.discipline import Penalty, Review, ReviewCause
from fairmark.model.events import AppealFiled, Event, ReviewClosed, ReviewOpened
from fairmark.model.state import State
from fairmark.model.terms import Verdict

_BY_URGENCY: tuple[ReviewCause, ...] = get_args(ReviewCause)
_WITHIN_THE_HOUR: frozenset[ReviewCause] = frozenset({"appeal", "critical_failure"})


def due_at(state: State, cause: ReviewCause, now: datetime) -> datetime:
    policy = state.policy.appeals
    if cause in _WITHIN_THE_HOUR:
        return now + timedelta(minutes=policy.review_minutes)
    return now + timedelta(hours=policy.suspension_review_hours)


def open_review(
    state: State, penalty: Penalty, cause: ReviewCause, now: datetime, actor: str | None = None
) -> Iterator[Event]:
    if penalty.open_review is None or cause not in penalty.open_review.causes:
        due = due_at(state, cause, now)
        yield ReviewOpened(agent=penalty.agent, penalty_id=penalty.id, cause=cause, due_at=due, actor=actor)


def after_rise(
    state: State, penalty: Penalty, was: int, now: datetime, *, ordered: bool, new_case: bool
) -> Iterator[Event]:
    if penalty.level == SUSPENDED > was:
        yield from open_review(state, penalty, "suspension", now)
    elif penalty.level >= DEPRIORITISED > was:
        yield from open_review(state, penalty, "level_4", now)
    if not ordered and penalty.level > was and _has_risen_rapidly(state, penalty, now):
        yield from open_review(state, penalty, "rapid_rise", now)

    appealed = any(review.appeal for review in penalty.reviews)
    if new_case and not appealed and penalty.anomaly and penalty.anomaly.score > state.policy.appeals.automatic_over:
        yield AppealFiled(
            agent=penalty.agent,
            penalty_id=penalty.id,
            appeal_id=f"appeal-{state.seq + 1}",
            grounds=anomaly.GROUNDS[penalty.anomaly.signs[0]],
            automatic=True,
            due_at=due_at(state, "appeal", now),
        )


def settle(penalty: Penalty, verdict: Verdict, actor: str | None) -> Iterator[Event]:
    """A person's order answers the open review, unless an appeal is waiting for its own verdict."""
    if penalty.open_review and not penalty.open_review.appeal:
        yield ReviewClosed(agent=penalty.agent, penalty_id=penalty.id, verdict=verdict, actor=actor)


def drop_if_moot(penalty: Penalty) -> Iterator[Event]:
    """An appeal is still heard after its penalty has run out, since the record and the points are at stake."""
    review = penalty.open_review
    if review is None:
        return
    if review.appeal and penalty.unfair:
        yield ReviewClosed(agent=penalty.agent, penalty_id=penalty.id, verdict="overturn")
    elif not review.appeal and (penalty.closed_at or (review.causes == ["level_4"] and penalty.level < DEPRIORITISED)):
        yield ReviewClosed(agent=penalty.agent, penalty_id=penalty.id, verdict=None)


def stays_rises(penalty: Penalty, now: datetime) -> bool:
    """Until an appeal's review falls due, only new conclusive evidence may raise the penalty."""
    review = penalty.open_review
    return review is not None and review.appeal is not None and now < review.appeal.due_at


def queue(state: State) -> list[tuple[Penalty, Review]]:
    """Suspensions and critical failures first, then by when they are due.

    Retiring an agent answers all but an appeal. Its other reviews wait until it is brought back.
    """
    waiting = [
        (penalty, review)
        for penalty in (state.penalties[key] for key in state.unsettled)
        if (review := penalty.open_review) and (review.appeal or not state.agents[penalty.agent].retired)
    ]
    last_urgent = _BY_URGENCY.index("suspension_recommended") + 1
    return sorted(waiting, key=lambda pair: (min(last_urgent, *map(_BY_URGENCY.index, pair[1].causes)), pair[1].due_at))


def _has_risen_rapidly(state: State, penalty: Penalty, now: datetime) -> bool:
    policy = state.policy.appeals
    start = now - timedelta(hours=policy.rapid_rise_hours)
    before = [step.level for step in penalty.steps if step.at < start]
    lowest = min([before[-1] if before else 0, *(step.level for step in penalty.steps if step.at >= start)])
    reviewed = any(review.closed_at and review.closed_at >= start for review in penalty.reviews)
    return penalty.level - lowest >= policy.rapid_rise_levels and not reviewed
