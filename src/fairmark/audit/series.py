"""An agent's running totals along its history, in memory that does not grow with the history."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from fairmark.audit.results import Rate
from fairmark.core.detection.expectation import badness, failed
from fairmark.model.policy import Detection
from fairmark.model.terms import Trigger
from fairmark.model.work import ScoredOutcome

MEASURES: tuple[Trigger, ...] = ("error_rate", "timeout_frequency", "quality_drop")

_MOST_POINTS = 256
# Evidence reaches back a few hundred graded tasks, and rows that count for nothing may lie between them.
_RECENT_ROWS = 1000


class Point(Struct, gc=False):
    """Totals over an agent's rows up to and including log entry `seq`."""

    seq: int
    at: datetime
    tasks: int = 0
    excused: int = 0
    graded: int = 0
    failures: float = 0
    clocked: int = 0  # tasks on which a timeout would count
    timeouts: float = 0
    rated: int = 0
    flaws: float = 0

    def count(self, scored: ScoredOutcome, policy: Detection, sign: int = 1) -> None:
        if scored.excused:
            self.excused += sign
        elif scored.counts:
            self.graded += sign
            self.failures += sign * failed(scored)
            if (late := badness(scored, "timeout_frequency", policy)) is not None:
                self.clocked += sign
                self.timeouts += sign * late
            if scored.quality is not None:
                self.rated += sign
                self.flaws += sign * (1 - scored.quality)

    def since(self, start: "Point", measure: Trigger = "error_rate") -> Rate:
        if measure == "quality_drop":
            tasks, bad = self.rated - start.rated, self.flaws - start.flaws
        elif measure == "timeout_frequency":
            tasks, bad = self.clocked - start.clocked, self.timeouts - start.timeouts
        else:
            tasks, bad = self.graded - start.graded, self.failures - start.failures
        return Rate.of(tasks - bad, tasks)


class Series:
    """Evenly spaced points, of which every other one is dropped when there are too many, and pinned points."""

    def __init__(self, at: datetime, policy: Detection) -> None:
        self.latest = Point(0, at)
        self._policy = policy
        self._spaced = [replace(self.latest)]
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
            self._spaced.append(replace(latest))
            if len(self._spaced) > _MOST_POINTS:
                del self._spaced[1::2]
                self._spacing *= 2

    def pin(self) -> Point:
        """The present totals, which later corrections keep true."""
        self._pinned.append(replace(self.latest))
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
