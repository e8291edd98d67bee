"""An agent's running totals along its history, in memory that does not grow with the history."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter

from msgspec import Struct, field
from msgspec.structs import replace

from fairmark.audit.results import Rate
from fairmark.core.detection import measures
from fairmark.core.detection.measures import MEASURES, SUCCESS
from fairmark.model.policy import Detection
from fairmark.model.terms import RUN, Trigger
from fairmark.model.work import ScoredOutcome

_COLUMNS = {
    row.trigger: column for column, row in enumerate(r for r in MEASURES.values() if r.of_outcome or r.of_grade)
}
_MOST_POINTS = 256
# Evidence reaches back a few hundred graded tasks, and rows that count for nothing may lie between them.
_RECENT_ROWS = 1000


class Point(Struct, gc=False):
    """Totals over an agent's rows up to and including log entry `seq`."""

    seq: int
    at: datetime
    tasks: int = 0
    excused: int = 0
    readings: list[int] = field(default_factory=lambda: [0] * len(_COLUMNS))  # this and the next: for each measure
    bad: list[float] = field(default_factory=lambda: [0] * len(_COLUMNS))

    def copy(self) -> "Point":
        return replace(self, readings=self.readings[:], bad=self.bad[:])

    def count(self, scored: ScoredOutcome, policy: Detection, sign: int = 1) -> None:
        if scored.excused:
            self.excused += sign
        elif scored.counts:
            said = measures.readings_of(scored, policy).items()
            for trigger, bad in {
                trigger: bad for (trigger, source), bad in said if source in (RUN, scored.source)
            }.items():
                self.readings[_COLUMNS[trigger]] += sign
                self.bad[_COLUMNS[trigger]] += sign * bad

    def since(self, start: "Point", measure: Trigger = SUCCESS.trigger) -> Rate:
        column = _COLUMNS[measure]
        tasks = self.readings[column] - start.readings[column]
        return Rate.of(tasks - (self.bad[column] - start.bad[column]), tasks)


class Series:
    """Evenly spaced points, of which every other one is dropped when there are too many, and pinned points."""

    def __init__(self, at: datetime, policy: Detection) -> None:
        self.latest = Point(0, at)
        self._policy = policy
        self._spaced = [self.latest.copy()]
        self._pinned: list[Point] = []
        self._spacing = 1
        self._recent: deque[int] = deque(maxlen=_RECENT_ROWS)

    @property
    def points(self) -> list[Point]:
        return self._spaced if self._spaced[-1].tasks == self.latest.tasks else [*self._spaced, self.latest]

    def add(self, scored: ScoredOutcome) -> None:
        latest = self.latest
        latest.seq, latest.at = scored.seq, scored.at
        latest.tasks += 1
        latest.count(scored, self._policy)
        self._recent.append(scored.seq)
        if latest.tasks % self._spacing == 0:
            self._spaced.append(latest.copy())
            if len(self._spaced) > _MOST_POINTS:
                del self._spaced[1::2]
                self._spacing *= 2

    def pin(self) -> Point:
        """The present totals, which later corrections keep true."""
        self._pinned.append(self.latest.copy())
        return self._pinned[-1]

    def pin_before(self, work: Iterable[ScoredOutcome]) -> Point:
        """The totals as they stood before `work`, which are the latest outcomes that count. Dated by the first."""
        point = self.pin()
        for scored in work:
            point.count(scored, self._policy, -1)
            if scored.seq <= point.seq:
                point.seq, point.at = scored.seq - 1, scored.at
        point.tasks -= sum(seq > point.seq for seq in self._recent)
        self._pinned.sort(key=attrgetter("seq"))
        return point

    def correct(self, was: ScoredOutcome, scored: ScoredOutcome) -> None:
        for points in (self._spaced, self._pinned, [self.latest]):
            for point in points[bisect_right(points, was.seq - 1, key=attrgetter("seq")) :]:
                point.count(was, self._policy, -1)
                point.count(scored, self._policy)
