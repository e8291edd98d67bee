"""Counts of penalties, appeals and courses over a period."""

from collections import Counter
from datetime import datetime, timedelta

from fairmark.core.discipline import recovery
from fairmark.core.discipline.penalties.views import triggers
from fairmark.core.discipline.reviews import review_queue
from fairmark.core.oversight import fairness
from fairmark.model.discipline import Penalty
from fairmark.model.discipline_views import Refusals, Statistics
from fairmark.model.state import State


def statistics(state: State, period: timedelta, now: datetime) -> Statistics:
    since = now - period
    in_force = sorted(state.penalties_in_force(), key=lambda p: (-p.level, p.agent))
    opened, courses = fairness.penalties_since(state, since), recovery.courses_since(state, since)
    triggers = Counter(reason for penalty in opened for reason in _reasons(penalty))
    reviews = [review for penalty in state.penalties.values() for review in penalty.appeals_heard]
    heard = [review.verdict for review in reviews if review.closed_at and review.closed_at >= since]
    waiting = review_queue.queue(state)
    refusals = (Refusals(a.name, why, tasks) for a in state.agents.values() for why, tasks in a.would_refuse.items())
    return Statistics(
        mode=state.mode,
        since=since,
        until=now,
        agents=len(state.queue),
        in_force=len(in_force),
        by_level=tuple(sorted(Counter(penalty.level for penalty in in_force).items())),
        by_agent=tuple((penalty.agent, penalty.level) for penalty in in_force),
        by_reason=tuple(Counter(reason for penalty in in_force for reason in _reasons(penalty)).most_common()),
        total=len(opened),
        per_hour=len(opened) / (period / timedelta(hours=1)),
        mean_length_s=recovery.mean_seconds(p.closed_at - p.opened_at for p in opened if p.closed_at),
        commonest_trigger=triggers.most_common(1)[0][0] if triggers else None,
        appeals_pending=sum(review.appeal is not None for _, review in waiting),
        appeals_won=len(heard) - heard.count("uphold"),
        appeals_lost=heard.count("uphold"),
        reviews_open=len(waiting),
        courses_under_way=len(state.courses_under_way()),
        courses_graduated=sum(course.result == "graduated" for course in courses),
        courses_failed=sum(course.result == "failed" for course in courses),
        recovery=recovery.measure(state, now, since=since).view,
        would_refuse=tuple(sorted(refusals, key=lambda refused: -refused.tasks)),
    )


def _reasons(penalty: Penalty) -> list[str]:
    return [*triggers(penalty)] or ["manual"]
