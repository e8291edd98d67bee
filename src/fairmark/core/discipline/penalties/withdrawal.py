"""Taking back an incident that was declared by mistake."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from fairmark.core.detection import allocation, incidents, measures
from fairmark.core.discipline.penalties import corrections, judging, outages, reconsideration
from fairmark.core.discipline.penalties.outages import OutcomesSince
from fairmark.errors import ConflictError, shown
from fairmark.model.events import Corrected, Event, IncidentWithdrawn, NotesExcused
from fairmark.model.evidence import Incident
from fairmark.model.inputs import Note
from fairmark.model.state import Agent, State
from fairmark.model.terms import COUNTED, RUN
from fairmark.model.work import ScoredOutcome

_EXCUSING = ("incident", "overturned")

CorrectionsAfter = Callable[[str, int], Iterable[Corrected]]  # of an agent, past an entry
LoggedNote = tuple[int, datetime, Note]


def withdraw(
    state: State,
    given: IncidentWithdrawn,
    now: datetime,
    work: OutcomesSince,
    notes: Mapping[str, Sequence[LoggedNote]],
    corrected: CorrectionsAfter,
) -> Iterator[Event]:
    """What it alone covered counts again, and each agent is judged anew. `notes` are those of its time, by agent."""
    incident = outages.named(state, given.incident_id)
    if incident.detected:
        raise ConflictError(f"{shown(incident.id)} was detected, and rests on the agents' own work", "End it instead.")
    if incident.withdrawn:
        return
    covered = list(outages.covered(state, incident, work))
    yield given
    for agent, its_work in covered:
        yield from _restore_work(state, agent, incident, its_work, corrected)
        if incident.task_type is None:
            yield from _restore_notes(state, agent, incident, notes.get(agent.name, ()))
    for agent, its_work in covered:
        if its_work or agent.name in notes:
            yield from judging.judge(state, agent, now)


def _restore_work(
    state: State, agent: Agent, incident: Incident, work: list[ScoredOutcome], corrected: CorrectionsAfter
) -> Iterator[Event]:
    exposed = {s.seq: s for s in work if is_exposed(state, agent, s)}
    later = corrected(agent.name, min(exposed)) if exposed else ()
    latest = {after.seq: e for e in later if e.cause in _EXCUSING for _, after in e.changes if after.seq in exposed}
    pardoned = {seq for seq, excuse in latest.items() if excuse.cause == "overturned" and not excuse.undoes}
    if again := [scored for seq, scored in exposed.items() if seq not in pardoned]:
        undoing = Corrected(
            agent=agent.name,
            cause="incident",
            changes=(),
            trust=agent.trust,
            incident_id=incident.id,
            indexed=True,
            undoes=True,
            reopens_seq=reconsideration.acquitted_from(state, agent, again[0].seq),
        )
        excuses = list({id(e): e for e in latest.values() if e.cause == "incident" and not e.undoes}.values())
        yield from corrections.count_again(state, agent, again, excuses, undoing)


def _restore_notes(state: State, agent: Agent, incident: Incident, notes: Sequence[LoggedNote]) -> Iterator[Event]:
    """A penalty that ended on its merits has answered for the notes before its end, so those stay out."""
    past = (state.penalties.get(key) for key in agent.past_penalties)
    settled_seq = max((p.closed_seq or 0 for p in past if p and p.ending != "withdrawn"), default=0)
    exposed = [
        (seq, at, note)
        for seq, at, note in notes
        if seq > settled_seq and not incidents.covering(state, agent.profile.provider, None, at)
    ]
    at_hand = {sample.seq for sample in agent.resources}
    samples = [
        allocation.sample_of(seq, at, note)
        for seq, at, note in exposed
        if note.kind == "resources" and seq not in at_hand
    ][-state.policy.detection.resource_samples :]
    readings = []
    for measure, read in measures.OF_NOTES:
        gauge = agent.gauges.get((measure.trigger, RUN))
        at_hand, dropped_seq = ({r.seq for r in gauge.readings}, gauge.dropped_seq) if gauge else (set(), 0)
        readings += [
            (measure.trigger, seq, at, bad)
            for seq, at, note in exposed
            if seq > dropped_seq and seq not in at_hand and (bad := read(note)) is not None
        ]
    if seqs := sorted({sample.seq for sample in samples} | {seq for _, seq, _, _ in readings}):
        yield NotesExcused(
            agent=agent.name,
            incident_id=incident.id,
            seqs=tuple(seqs),
            undoes=True,
            samples=tuple(samples),
            readings=tuple(readings),
            reopens_seq=reconsideration.acquitted_from(state, agent, seqs[0]),
        )


def is_exposed(state: State, agent: Agent, scored: ScoredOutcome) -> bool:
    is_sheltered = scored.outcome in COUNTED and not (scored.evidence or scored.rollout_id)
    return is_sheltered and not incidents.covering(state, outages.ran_on(agent, scored), scored.task_type, scored.at)
