"""Run the rules over a past that they did not steer, and keep what they decided."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise, takewhile
from math import inf

from fairmark.audit.ledger import Ledger
from fairmark.audit.results import Stretch
from fairmark.audit.tracks import Move, Signal, Track
from fairmark.core.detection import measures
from fairmark.core.detection.measures import MEASURES
from fairmark.core.roster import membership
from fairmark.core.routing.levels import WARNING
from fairmark.core.scoring.scored_outcomes import scored_outcome
from fairmark.engine.machine import Machine
from fairmark.model import events
from fairmark.model.discipline import UNFAIR
from fairmark.model.evidence import Finding, Incident
from fairmark.model.inputs import Report
from fairmark.model.policy import Policy
from fairmark.model.state import State
from fairmark.model.terms import NEVER
from fairmark.model.work import ScoredOutcome

# Luck decides only who is assigned a task, and a replay assigns none.
_SEED = 0
# An agent's outcomes are counted this many at a time, which is far quicker than one by one between the rules.
_BATCH = 128


@dataclass(slots=True)
class FoundOutage:
    incident: Incident
    withdrawn: int = 0
    new_normal: bool = False


class Replay:
    """A fleet under one policy, with no log and no store."""

    # How a finding says what Fairmark did, and that it was sure.
    did, was = "would have ", "would have been"

    def __init__(self, policy: Policy) -> None:
        self.state = State()
        self.machine = Machine(self.state, _SEED, self.hear)
        self.tracks: dict[str, Track] = {}
        self.ledger = Ledger(self.state)
        self.outages: dict[str, FoundOutage] = {}
        self.raised: list[tuple[str, Move]] = []
        self.withdrawn: set[str] = set()
        self._excusing: FoundOutage | None = None
        self._uncounted: defaultdict[str, list[ScoredOutcome]] = defaultdict(list)
        self.machine.run(membership.set_policy(self.state, policy, "enforce"), NEVER)

    def run(self, reports: Iterable[Report], now: datetime) -> None:
        for report in reports:
            self.machine.replay(report, until=now)
        self.finish()

    def finish(self) -> None:
        """Until then, the tracks and the ledger lack each agent's latest outcomes."""
        self.machine.advance(self.state.clock)
        self._count(*self._uncounted)

    def levels(self, agent: str) -> Iterator[Stretch]:
        """The stretches that the agent spent at each level, under penalties that were not withdrawn."""
        track = self.tracks[agent]
        last = Move(track.series.latest.tasks, self.state.clock, 0, "", "")
        for move, following in pairwise([*track.moves, last]):
            if move.level and move.penalty_id not in self.withdrawn:
                yield Stretch(move.after_tasks, following.after_tasks, move.level)

    def peak_level(self, agent: str, first: int = 0, last: float = inf) -> int:
        """Over the agent's tasks from `first` to `last`."""
        return int(max((s.value for s in self.levels(agent) if s.end >= first and s.start <= last), default=0))

    def hear(self, entry: events.Entry) -> None:
        if isinstance(event := entry.event, events.Recorded):
            self._recorded(entry, event)
            return
        if event.agent and event.agent in self._uncounted:
            self._count(event.agent)
        match event:
            case events.Registered() if event.agent not in self.tracks:
                self.tracks[event.agent] = Track(self.state, self.state.agents[event.agent], entry.at)
            case events.Corrected():
                self._excusing = self.outages.get(event.incident_id or "")
                for was, scored in event.changes:
                    self.tracks[event.agent].correct(was, scored)
                    self.ledger.count(event.agent, [was], -1)
                    self.ledger.count(event.agent, [scored])
            case events.Improved():
                self._signal(event.agent, event.finding)
            case events.Doubted():
                track = self.tracks[event.agent]
                track.doubts[event.doubt.why] = track.here, event.doubt
            case events.ConcernRaised() if self.tracks[event.agent].in_order:
                self.tracks[event.agent].raise_concern(event.finding)
                self.ledger.mark_change(event.agent)
            case events.ConcernEnded():
                self.tracks[event.agent].end_concern(event.trigger, new_normal=event.new_normal)
            case events.PenaltyApplied():
                self._applied(entry, event)
            case events.PenaltyLowered():
                self._move(entry, event, event.level, event.cause)
                if event.cause == "reconsidered" and event.level == WARNING:
                    self._acquit(event)
            case events.PenaltyEnded():
                self._ended(entry, event)
            case events.IncidentOpened():
                absorbed = sum(self.outages.pop(key).withdrawn for key in event.absorbs)
                self.outages[event.incident_id] = FoundOutage(self.state.incidents[event.incident_id], absorbed)
            case events.IncidentEnded():
                self.outages[event.incident_id].new_normal = event.new_normal

    def _recorded(self, entry: events.Entry, event: events.Recorded) -> None:
        state, track, uncounted = self.state, self.tracks[event.agent], self._uncounted[event.agent]
        work = state.agents[event.agent].recent
        scored = work[-1] if work and work[-1].seq == entry.seq else scored_outcome(entry.seq, entry.at, event)
        uncounted.append(scored)
        track.in_order = event.report.timing != "unordered"
        if not scored.evidence and scored.counts and not state.ongoing:
            track.repeated += 1
        # What is a complaint now may be a verdict after the next row.
        if len(uncounted) == _BATCH or state.complainers:
            self._count(event.agent)

    def _count(self, *names: str) -> None:
        for name in names:
            work = self._uncounted.pop(name)
            self.tracks[name].add(work)
            self.ledger.count(name, work)

    def _applied(self, entry: events.Entry, event: events.PenaltyApplied) -> None:
        track = self.tracks[event.agent]
        present = track.moves[-1].level if track.moves else 0
        self._move(entry, event, event.level, event.cause)
        if event.level > present:
            self.raised.append((event.agent, track.moves[-1]))
        found = [
            f
            for f in (event.case.findings if event.case and self.state.policy.detection.method != "windows" else ())
            if f.conclusive and (measures.of(f).of_outcome or measures.of(f).of_grade)
        ]
        # Of the measures that tell the same trouble, the first in the table speaks for the rest.
        found.sort(key=lambda finding: list(MEASURES).index(finding.trigger), reverse=True)
        for finding in {(finding.basis, finding.source): finding for finding in found}.values():
            signal = self._signal(event.agent, finding)
            signal.penalty_id, signal.level = event.penalty_id, event.level
            track.doubts = {why: d for why, d in track.doubts.items() if d[1].finding.last_seq < finding.first_seq}

    def _ended(self, entry: events.Entry, event: events.PenaltyEnded) -> None:
        track = self.tracks[event.agent]
        if track.moves[-1].penalty_id == event.penalty_id:
            self._move(entry, event, 0, event.ending)
        if event.ending in UNFAIR:
            self.withdrawn.add(event.penalty_id)
            self._acquit(event)
            if self._excusing:
                self._excusing.withdrawn += 1
        elif event.ending in ("recovered", "graduated"):
            for signal in takewhile(lambda signal: signal.penalty_id == event.penalty_id, reversed(track.signals)):
                signal.lifted = True

    def _move(self, entry: events.Entry, event: events.PenaltyFact, level: int, cause: str) -> None:
        track = self.tracks[event.agent]
        track.moves.append(Move(track.series.latest.tasks, entry.at, level, event.penalty_id, cause))

    def _acquit(self, event: events.PenaltyFact) -> None:
        track = self.tracks[event.agent]
        track.signals = [signal for signal in track.signals if signal.penalty_id != event.penalty_id]

    def _signal(self, name: str, finding: Finding) -> Signal:
        if finding.basis == "own_past":
            self.ledger.mark_change(name)
        return self.tracks[name].signal(finding)
