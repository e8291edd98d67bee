"""An agent's running totals along its history, in memory that does not grow with the history."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from operator import attrgetter

from msgspec import Struct

from fairmark.audit.results import Place, Rate
from fairmark.model.work import ScoredOutcome

Counts = list[float]
Count = Callable[[Counts, ScoredOutcome, int], None]  # adds an outcome, or with -1 takes it out

_MOST_POINTS = 256


class Point(Struct, gc=False):
    """Totals over an agent's rows up to and including log entry `seq`."""

    seq: int
    at: datetime
    tasks: int
    counts: Counts

    @property
    def place(self) -> Place:
        return Place(self.tasks, self.at)

    def copy(self) -> "Point":
        return Point(self.seq, self.at, self.tasks, self.counts[:])

    def counts_since(self, start: "Point") -> Counts:
        return [now - then for now, then in zip(self.counts, start.counts, strict=True)]

    def since(self, start: "Point") -> Rate:
        """Where the counts are of readings, and of how bad they were."""
        readings, bad = self.counts_since(start)
        return Rate.of(readings - bad, round(readings))


class Series:
    """Evenly spaced points, of which every other one is dropped when there are too many, and pinned points."""

    def __init__(self, count: Count, *points: Point) -> None:
        self.latest = points[-1].copy()
        self._count = count
        self._spaced = list(points)
        self._pinned: list[Point] = []
        self._spacing = 1

    @property
    def points(self) -> list[Point]:
        return self._spaced if self._spaced[-1].tasks == self.latest.tasks else [*self._spaced, self.latest]

    def add(self, work: Sequence[ScoredOutcome]) -> None:
        count, counts, spaced = self._count, self.latest.counts, self._spaced
        for tasks, scored in enumerate(work, self.latest.tasks + 1):
            count(counts, scored, 1)
            if tasks % self._spacing == 0:
                spaced.append(Point(scored.seq, scored.at, tasks, counts[:]))
                if len(spaced) > _MOST_POINTS:
                    del spaced[1::2]
                    self._spacing *= 2
        self.latest = Point(work[-1].seq, work[-1].at, self.latest.tasks + len(work), counts)

    def pin(self) -> Point:
        """The present totals, which later corrections keep true."""
        self._pinned.append(self.latest.copy())
        return self._pinned[-1]

    def pin_before(self, work: Iterable[ScoredOutcome], seq: int, at: datetime, tasks: int) -> Point:
        """The totals as they stood before `work`, which runs from entry `seq` to the present."""
        point = self.pin()
        point.seq, point.at, point.tasks = seq - 1, at, tasks
        for scored in work:
            self._count(point.counts, scored, -1)
        self._pinned.sort(key=attrgetter("seq"))
        return point

    def correct(self, was: ScoredOutcome, scored: ScoredOutcome) -> None:
        for points in (self._spaced, self._pinned, [self.latest]):
            for point in points[bisect_right(points, was.seq - 1, key=attrgetter("seq")) :]:
                self._count(point.counts, was, -1)
                self._count(point.counts, scored, 1)
