"""What a replay keeps of each agent: its totals along the way, and what the rules said of it."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from fairmark.audit import tallies
from fairmark.audit.results import Place
from fairmark.audit.series import Counts, Point, Series
from fairmark.core.detection import measures
from fairmark.core.detection.measures import MEASURES, Measure
from fairmark.core.scoring.scored_outcomes import at_hand
from fairmark.model.evidence import Channel, Doubt, Finding, Part
from fairmark.model.state import Agent, State
from fairmark.model.terms import COUNTED, RUN, Trigger
from fairmark.model.work import ScoredOutcome

EXCUSED = tallies.RESULTS  # its place in the counts of a track's series
# Within this many rows, the start of a finding is placed exactly.
_RECENT_ROWS = 1000
# Outcomes that agree in these have the same readings, so one is read for all.
READ_FROM = "task_type", "outcome", "crashed", "difficulty", "quality", "source", "overruled"
_SAID, _WITH_DURATION = attrgetter(*READ_FROM), attrgetter(*READ_FROM, "duration_s")


class Move(NamedTuple):
    """A penalty took an agent to `level`, or with 0 let it go."""

    after_tasks: int
    at: datetime
    level: int
    penalty_id: str
    cause: str


class Subject(NamedTuple):
    """What a finding is about. A source that `only_complains` speaks well of every task that it is silent on."""

    channel: Channel
    part: Part | None
    only_complains: bool

    @property
    def measure(self) -> Measure:
        return MEASURES[self.channel[0]]

    @property
    def source(self) -> str:
        return self.channel[1]

    @property
    def task_types(self) -> tuple[str, ...]:
        return self.part.task_types if self.part else ()


@dataclass(slots=True)
class Signal:
    """Conclusive evidence about an agent: of an improvement if it has no penalty."""

    finding: Finding
    subject: Subject
    onset: Point
    noticed: Point
    earlier_work: dict[str, Counts]  # its results before the onset, by task type
    penalty_id: str | None = None
    level: int = 0
    lifted: bool = False  # the rules ended its penalty for good work


@dataclass(slots=True)
class Concern:
    finding: Finding
    began: Place
    noticed: Place
    ended: Place | None = None
    new_normal: bool = False
    earlier: int = 0  # times that it had been raised before


class Track:
    """A subject gets a series of its own only once there is a finding about it, so a sound agent costs little."""

    def __init__(self, state: State, agent: Agent, at: datetime) -> None:
        self._state, self._agent = state, agent
        self.series = Series(self._count_result, Point(0, at, agent.totals.tasks, [0] * (EXCUSED + 1)))
        self.subjects: dict[Subject, Series] = {}
        self.moves: list[Move] = []
        self.signals: list[Signal] = []
        self.concerns: list[Concern] = []
        self.doubts: dict[str, tuple[Place, Doubt]] = {}  # the latest for each reason
        self.durations, self.costs = tallies.Histogram(), tallies.Histogram()
        self.independent = self.repeated = 0
        self.in_order = True
        self.versions: set[str] = set()
        self._readings: dict[str | None, dict[Channel, Counts]] = {}  # by task type
        self._recent: deque[int] = deque(maxlen=_RECENT_ROWS)

    @property
    def here(self) -> Place:
        return self.series.latest.place

    @property
    def independent_share(self) -> float:
        return self.independent / (self.independent + self.repeated) if self.independent else 1.0

    def add(self, work: Sequence[ScoredOutcome]) -> None:
        for series in (self.series, *self.subjects.values()):
            series.add(work)
        self._recent += [scored.seq for scored in work]
        self.versions.update([scored.version for scored in work if scored.version])
        counted = [scored for scored in work if scored.counts]
        self.durations.add([scored.duration_s for scored in counted if scored.duration_s is not None])
        self.costs.add([scored.cost_usd for scored in counted if scored.cost_usd is not None])
        self.independent += sum([scored.evidence for scored in counted])
        said = [*map(_WITH_DURATION if self._state.policy.detection.time_limit_s else _SAID, counted)]
        examples = dict(zip(said, counted, strict=True))
        for alike, times in Counter(said).items():
            self._read(examples[alike], times)

    def correct(self, was: ScoredOutcome, scored: ScoredOutcome) -> None:
        for series in (self.series, *self.subjects.values()):
            series.correct(was, scored)
        for outcome, sign in ((was, -1), (scored, 1)):
            if outcome.counts:
                self._read(outcome, sign)

    def scores(self) -> Counts:
        """How many scores it was given, and what they lack of 1 in all."""
        given = (
            counts
            for of_type in self._readings.values()
            for (trigger, _), counts in of_type.items()
            if MEASURES[trigger].is_score
        )
        return tallies.summed([(0, 0), *given])

    def signal(self, finding: Finding) -> Signal:
        channel = measures.channel_of(finding)
        only_complains = measures.of(finding).is_success and channel[1] in self._state.complainers
        subject = Subject(channel, finding.part, only_complains)
        series = self.subjects.get(subject) or self.subjects.setdefault(subject, self._series_of(subject))
        run = [scored for scored in at_hand(self._agent) if scored.seq >= finding.first_seq]
        earlier = {name: tallies.counts_of(work) for name, work in self._agent.work.by_type.items()}
        for scored in run:
            earlier[scored.task_type or ""][tallies.result_of(self._state, scored)] -= 1
        onset = series.pin_before(run, finding.first_seq, finding.since, self._tasks_before(finding.first_seq))
        self.signals.append(Signal(finding, subject, onset, series.pin(), earlier))
        return self.signals[-1]

    def raise_concern(self, finding: Finding) -> None:
        """It takes the place of one of its kind that had passed, so a concern that comes and goes is told once."""
        concern = Concern(finding, Place(self._tasks_before(finding.first_seq) + 1, finding.since), self.here)
        if last := self._passing(finding.trigger):
            self.concerns.remove(last)
            concern.earlier = last.earlier + 1
        self.concerns.append(concern)

    def end_concern(self, trigger: Trigger, *, new_normal: bool) -> None:
        if concern := self._passing(trigger):
            concern.ended, concern.new_normal = self.here, new_normal

    def _passing(self, trigger: Trigger) -> Concern | None:
        return next((c for c in self.concerns if c.finding.trigger == trigger and not c.new_normal), None)

    def _count_result(self, counts: Counts, scored: ScoredOutcome, sign: int) -> None:
        """Excused failures are among the results, so that an outage shows."""
        if scored.outcome in COUNTED:
            counts[tallies.result_of(self._state, scored)] += sign
            if scored.excused:
                counts[EXCUSED] += sign

    def _read(self, scored: ScoredOutcome, times: int) -> None:
        of_type = self._readings.get(scored.task_type) or self._readings.setdefault(scored.task_type, {})
        for channel, bad in measures.readings_of(scored, self._state.policy.detection).items():
            counts = of_type.get(channel) or of_type.setdefault(channel, [0, 0])
            counts[0] += times
            counts[1] += times * bad

    def _series_of(self, subject: Subject) -> Series:
        """It starts from the work of every version, since a new one is to be set against the old."""
        totals: list[Counts] = [[0, 0]]
        for task_type, of_type in self._readings.items():
            if subject.part is None or subject.part.holds(task_type, None):
                readings, bad = of_type.get(subject.channel, (0, 0))
                if subject.only_complains:
                    runs, crashes = of_type.get((subject.channel[0], RUN), (0, 0))
                    readings = runs - crashes
                totals.append([readings, bad])
        origin, latest = self.series.points[0], self.series.latest
        start = Point(latest.seq, latest.at, latest.tasks, tallies.summed(totals))
        return Series(partial(self._count_reading, subject), Point(0, origin.at, 0, [0, 0]), start)

    def _count_reading(self, subject: Subject, counts: Counts, scored: ScoredOutcome, sign: int) -> None:
        if scored.counts and (subject.part is None or subject.part.holds(scored.task_type, scored.version)):
            silence = 0.0 if subject.only_complains and scored.ran else None
            bad = measures.readings_of(scored, self._state.policy.detection).get(subject.channel, silence)
            if bad is not None:
                counts[0] += sign
                counts[1] += sign * bad

    def _tasks_before(self, seq: int) -> int:
        if seq >= self._recent[0]:
            return self.series.latest.tasks - sum(recent >= seq for recent in self._recent)
        points = self.series.points
        index = bisect_left(points, seq, key=attrgetter("seq"))
        before, after = points[index - 1], points[index]
        return before.tasks + (after.tasks - before.tasks) * (seq - 1 - before.seq) // (after.seq - before.seq)
