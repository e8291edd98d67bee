"""Taking back an incident that was declared by mistake."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from fairmark.core.detection import incidents
from fairmark.core.discipline.penalties import corrections, judging, outages
from fairmark.core.discipline.penalties.outages import OutcomesSince
from fairmark.errors import ConflictError, shown
from fairmark.model.events import Corrected, Event, IncidentWithdrawn
from fairmark.model.state import Agent, State
from fairmark.model.terms import COUNTED
from fairmark.model.work import ScoredOutcome

_EXCUSING = ("incident", "overturned")

CorrectionsAfter = Callable[[str, int], Iterable[Corrected]]  # of an agent, past an entry


def withdraw(
    state: State, given: IncidentWithdrawn, now: datetime, work: OutcomesSince, corrected: CorrectionsAfter
) -> Iterator[Event]:
    """What it alone covered counts again, and each agent is judged anew."""
    incident = outages.named(state, given.incident_id)
    if incident.detected:
        raise ConflictError(f"{shown(incident.id)} was detected, and rests on the agents' own work", "End it instead.")
    if incident.withdrawn:
        return
    covered = list(outages.covered(state, incident, work))
    yield given
    for agent, its_work in covered:
        exposed = {s.seq: s for s in its_work if is_exposed(state, agent, s)}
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
                reopens_seq=_acquitted_from(state, agent, again),
            )
            excuses = list({id(e): e for e in latest.values() if e.cause == "incident" and not e.undoes}.values())
            yield from corrections.count_again(state, agent, again, excuses, undoing)
    for agent, its_work in covered:
        if its_work:
            yield from judging.judge(state, agent, now)


def is_exposed(state: State, agent: Agent, scored: ScoredOutcome) -> bool:
    is_sheltered = scored.outcome in COUNTED and not (scored.evidence or scored.rollout_id)
    return is_sheltered and not incidents.covering(state, outages.ran_on(agent, scored), scored.task_type, scored.at)


def _acquitted_from(state: State, agent: Agent, work: list[ScoredOutcome]) -> int:
    """The first entry behind a penalty that fell with this work, if nothing has taken its place."""
    last = state.penalties.get(agent.past_penalties[-1]) if agent.past_penalties and not agent.penalty_id else None
    if not (last and last.ending == "withdrawn" and last.case and work[0].seq < (last.closed_seq or 0)):
        return 0
    return min(finding.first_seq for finding in (last.first_case or last.case).findings)
