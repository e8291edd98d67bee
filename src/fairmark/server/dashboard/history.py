"""An agent's latest entries, laid out for the chart that the audit report draws."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime
from itertools import zip_longest
from statistics import fmean
from typing import NamedTuple

from fairmark.audit.results import Course, Stretch
from fairmark.model.discipline_views import PenaltyView
from fairmark.model.terms import COUNTED, FOR
from fairmark.model.views import IncidentView, TrustChange

_MOST_POINTS = 30
_LEAST_TASKS_A_POINT = 8


class History(NamedTuple):
    agent: str
    tasks: int
    course: Course
    trust: tuple[Stretch, ...]
    evidence: Stretch | None  # the tasks that the latest penalty rests on
    ungraded: bool  # the line of success counts tasks that had only run to their end


def history(
    agent: str, changes: Sequence[TrustChange], penalties: Sequence[PenaltyView], incidents: Sequence[IncidentView]
) -> History | None:
    """`penalties` come newest first. There is no history until there are two tasks to join."""
    tasks = [change for change in changes if change.cause in COUNTED]
    if len(tasks) < 2:
        return None
    times = [task.at for task in tasks]

    def between(start: datetime, end: datetime | None, value: float) -> list[Stretch]:
        first, last = bisect_left(times, start), bisect_left(times, end) if end else len(times)
        return [Stretch(first, last, value)] if last > first else []

    levels = [
        stretch
        for penalty in reversed(penalties)
        for step, following in zip_longest(penalty.steps, penalty.steps[1:])
        for stretch in between(step.at, following.at if following else penalty.closed_at, step.level)
        if step.level
    ]
    outages = sorted((incident for incident in incidents if agent in incident.agents), key=lambda i: i.start)
    points = max(1, min(_MOST_POINTS, len(tasks) // _LEAST_TASKS_A_POINT))
    spans = [(len(tasks) * point // points, len(tasks) * (point + 1) // points) for point in range(points)]
    course = Course(
        first_at=times[0],
        last_at=times[-1],
        ordered=True,
        success=tuple(Stretch(a, b, fmean(task.cause in FOR for task in tasks[a:b])) for a, b in spans),
        excused=tuple(stretch for outage in outages for stretch in between(outage.start, outage.end, 1)),
        levels=tuple(levels),
    )
    # The line ends at today's trust, which a verdict or a manual score may have moved since the last task.
    trust = tuple(Stretch(index, index + 1, step.trust / 100) for index, step in enumerate([*tasks[:-1], changes[-1]]))
    evidence = _evidence(tasks, penalties[0]) if penalties else None
    return History(agent, len(tasks), course, trust, evidence, any(task.cause == "finished" for task in tasks))


def _evidence(tasks: Sequence[TrustChange], penalty: PenaltyView) -> Stretch | None:
    if penalty.case is None:
        return None
    finding = penalty.case.findings[0]
    inside = [index for index, task in enumerate(tasks) if finding.first_seq <= task.seq <= finding.last_seq]
    return Stretch(inside[0], inside[-1] + 1, 1) if inside else None
