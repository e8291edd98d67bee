"""One agent's story as its fleet's log has it, told by the code that tells an audit's."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from fairmark.audit import findings, standings, versions
from fairmark.audit.episodes import episodes_of
from fairmark.audit.replay import Replay
from fairmark.audit.results import Finding
from fairmark.audit.tracks import Track
from fairmark.core.scoring.scored_outcomes import as_corrected, scored_outcome
from fairmark.fleet import Fleet
from fairmark.fleet.plumbing import Plumbing
from fairmark.model import events
from fairmark.model.events import KINDS, Entry
from fairmark.model.inputs import Report
from fairmark.model.policy import Policy
from fairmark.model.state import State
from fairmark.model.views import Details
from fairmark.model.work import ScoredOutcome

_MOST_ENTRIES = 5000
_DECISIONS = (
    events.Improved,
    events.ConcernRaised,
    events.ConcernEnded,
    events.PenaltyApplied,
    events.PenaltyLowered,
    events.PenaltyEnded,
)
_KINDS = [kind for kind, fact in KINDS.items() if fact in (events.Recorded, events.Corrected, *_DECISIONS)]


class Spell(NamedTuple):
    start: datetime
    end: datetime
    level: int


class Story(NamedTuple):
    """Every time here is that of the work, however late it was reported."""

    findings: list[Finding]
    work: list[ScoredOutcome]  # its latest tasks, as they stand now
    penalised: list[Spell]
    state: State


def story_of(fleet: Fleet, details: Details) -> Story | None:
    name = details.standing.agent
    entries = Plumbing(fleet).latest_entries(name, _KINDS, _MOST_ENTRIES)
    recorded = sum(isinstance(entry.event, events.Recorded) for entry in entries)
    if not recorded:
        return None
    # So that a task has the number that an audit of the whole history gives it.
    earlier = max(0, sum(count for _, count in details.figures.outcomes) - recorded)
    told = _Retelling(fleet.settings().policy, details, entries, earlier)
    episodes, work = episodes_of(told.tracks[name]), told.work

    def time_of(task: int) -> datetime:
        return work[min(max(task - earlier, 1), len(work)) - 1].at

    found = findings.of_agent(told, standings.row_of(told, name, episodes), episodes, timed=True)
    return Story(
        versions.with_versions(found, told, told.reports),
        work,
        [Spell(time_of(level.start), time_of(level.end), int(level.value)) for level in told.levels(name)],
        told.state,
    )


def _without_undone(entries: Sequence[Entry]) -> Iterable[Entry]:
    """A penalty that was ended and then restored is told as if it had run on."""
    kept = {entry.seq: entry for entry in entries}
    endings: dict[str, int] = {}
    for entry in entries:
        if isinstance(event := entry.event, events.PenaltyEnded):
            endings[event.penalty_id] = entry.seq
        elif isinstance(event, events.PenaltyApplied) and event.cause == "restored" and event.penalty_id in endings:
            del kept[endings.pop(event.penalty_id)], kept[entry.seq]
    return kept.values()


class _Retelling(Replay):
    """Nothing is judged again. Outcomes are applied as they stand now, and what was decided is only listened to."""

    def __init__(self, policy: Policy, details: Details, entries: Sequence[Entry], earlier_tasks: int) -> None:
        super().__init__(policy)
        name, first = details.standing.agent, next(e for e in entries if isinstance(e.event, events.Recorded))
        if not any(isinstance(e.event, events.PenaltyApplied) and e.event.enforced_level is not None for e in entries):
            self.did, self.was = "", "was"  # a penalty that was only shown is still one that it "would have" given
        self.work: list[ScoredOutcome] = []
        self.reports: list[Report] = []  # but for those that were excused
        self.machine.apply(Entry(first.seq - 1, first.at, events.Registered(agent=name, profile=details.profile)))
        self.state.agents[name].totals.tasks = earlier_tasks
        self.tracks[name] = Track(self.state, self.state.agents[name], first.at)
        corrections = (entry.event for entry in entries if isinstance(entry.event, events.Corrected))
        corrected = {scored.seq: scored for correction in corrections for _, scored in correction.changes}
        for entry in _without_undone(entries):
            if isinstance(entry.event, events.Recorded):
                self._take(entry, entry.event, corrected.get(entry.seq))
            elif isinstance(entry.event, _DECISIONS) and self._can_be_placed(entry.event, first.seq):
                self.hear(entry)
        self._count(*self._uncounted)

    def _take(self, entry: Entry, event: events.Recorded, scored: ScoredOutcome | None) -> None:
        if scored:
            event = replace(event, report=as_corrected(event.report, scored, None), excused=scored.excused)
        self.work.append(scored or scored_outcome(entry.seq, entry.at, event))
        if not event.excused:
            self.reports.append(event.report)
        # As no evidence, it is counted and not weighed, which would take most of the time.
        entry = replace(entry, event=replace(event, evidence=False))
        self.machine.apply(entry)
        self.hear(entry)

    def _can_be_placed(self, event: events.Event, first_seq: int) -> bool:
        """Not if it rests on work from before the first entry, or follows something that does."""
        match event:
            case events.Improved() | events.ConcernRaised():
                return event.finding.first_seq >= first_seq
            case events.PenaltyApplied() if event.case:
                return all(finding.first_seq >= first_seq for finding in event.case.findings)
            case events.PenaltyEnded():
                return bool(self.tracks[event.agent].moves)
        return True
