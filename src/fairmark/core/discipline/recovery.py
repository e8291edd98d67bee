"""How penalties and courses have ended. Unfair penalties are out of the record, so none of this counts them."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from statistics import fmean
from typing import NamedTuple

from fairmark.core.routing.levels import REDUCED
from fairmark.core.scoring.odds import Share, share
from fairmark.model.discipline import Course, Penalty
from fairmark.model.discipline_views import Recovery
from fairmark.model.state import State
from fairmark.model.terms import NEVER


class Measured(NamedTuple):
    """The view, and the counts behind two of its shares."""

    view: Recovery
    effectiveness: Share
    improved: Share


def measure(state: State, now: datetime, *, since: datetime = NEVER, agent: str | None = None) -> Measured:
    policy = state.policy.fairness
    relapse, well = timedelta(days=policy.relapse_days), timedelta(days=policy.well_days)
    fair = [p for p in state.penalties.values() if not p.unfair and agent in (None, p.agent)]
    restricted_at = defaultdict(list)
    for penalty in fair:
        if penalty.peak >= REDUCED:
            restricted_at[penalty.agent].append((penalty.opened_at, penalty.opened_seq))

    def fell(one: Penalty | Course, ended_at: datetime, within: timedelta) -> bool:
        # A batch can open and end a penalty at one instant, which is no relapse from itself.
        since_seq = one.opened_seq if isinstance(one, Penalty) else one.stage_seq
        return any(seq > since_seq and ended_at <= at <= ended_at + within for at, seq in restricted_at[one.agent])

    # Only a penalty with a case has a target that work can meet.
    judged = [p for p in fair if p.case and (p.closed_at or now) >= since]
    ended = [(p, p.closed_at) for p in judged if p.closed_at]
    recovered = [(p, at) for p, at in ended if _has_improved(state, p) and p.ending != "lifted"]
    effectiveness = Share(sum(not fell(p, at, relapse) for p, at in recovered), len(ended))
    answered = [p for p in judged if p.closed_at or p.checkpoints]
    improved = Share(len({p.agent for p in answered if _has_improved(state, p)}), len({p.agent for p in answered}))
    courses = [(c, c.ended_at or now) for c in courses_since(state, since) if agent in (None, c.agent)]
    view = Recovery(
        lifted=sum(p.ending in ("recovered", "graduated", "lifted") for p in fair if (p.closed_at or NEVER) >= since),
        mean_time_to_recover_s=mean_seconds(at - p.opened_at for p, at in recovered),
        relapse_rate=share(fell(p, at, relapse) for p, at in recovered).value,
        still_well_rate=share(not fell(p, at, well) for p, at in _recovered_by(state, fair, now - well)).value,
        effectiveness=effectiveness.value,
        improved=improved.value,
        graduation_rate=graduation([course for course, _ in courses]).value,
        course_effectiveness=share(c.result == "graduated" and not fell(c, at, relapse) for c, at in courses).value,
        mean_course_s=mean_seconds(at - course.started_at for course, at in courses),
    )
    return Measured(view, effectiveness, improved)


def courses_since(state: State, start: datetime) -> list[Course]:
    """Retraining courses that ran to a result."""
    finished = (course for course in state.past_courses if course.kind == "retraining" and course.result != "ended")
    return [course for course in finished if course.ended_at and course.ended_at >= start]


def graduation(courses: list[Course]) -> Share:
    return share(course.result == "graduated" for course in courses)


def mean_seconds(spans: Iterable[timedelta]) -> float | None:
    seconds = [span.total_seconds() for span in spans]
    return fmean(seconds) if seconds else None


def _recovered_by(state: State, penalties: list[Penalty], moment: datetime) -> list[tuple[Penalty, datetime]]:
    return [(p, p.closed_at) for p in penalties if p.closed_at and p.closed_at <= moment and _has_improved(state, p)]


def _has_improved(state: State, penalty: Penalty) -> bool:
    better = bool(penalty.checkpoints) and penalty.checkpoints[-1].improvement >= state.policy.discipline.improvement
    return better or penalty.ending in ("recovered", "graduated")
