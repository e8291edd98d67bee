"""Declaring and ending an outage, and excusing what failed in one.

Whether it is everyone is asked in two ways: by `company` before a conviction, and on every failure by a wave, of which
the fleet and each provider have one. Healthy agents pull a wave down. An outage is dated back to the start of the
trouble. Its failures are excused and its successes stop being evidence, and then every sum is added up again.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from difflib import get_close_matches

from fairmark.core.detection import incidents
from fairmark.core.discipline.penalties import corrections, reconsideration
from fairmark.errors import ConflictError, InputError, NotFoundError, shown
from fairmark.model.events import Event, IncidentEnded, IncidentOpened
from fairmark.model.evidence import Incident
from fairmark.model.inputs import Outage
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST
from fairmark.model.views import Excuse, IncidentPreview
from fairmark.model.work import ScoredOutcome

OutcomesSince = Callable[[Agent, datetime], Iterable[ScoredOutcome]]


def name_for(state: State, outage: Outage) -> str:
    return outage.id or f"incident-{state.seq + 1}"


def declare(state: State, outage: Outage, now: datetime, outcomes_since: OutcomesSince) -> Iterator[Event]:
    start = _start_of(outage, now)
    if outage.id and (known := state.incidents.get(outage.id)):
        given = outage.provider, outage.task_type, outage.start or known.start, outage.end
        if given == (known.provider, known.task_type, known.start, known.declared_end):
            return
        raise ConflictError(
            f"the id {shown(outage.id)} already names an incident with another scope, start or end",
            "Give a new id. To stop the one that is there, end it.",
        )
    incident_id = name_for(state, outage)
    yield IncidentOpened(
        incident_id=incident_id,
        provider=outage.provider,
        task_type=outage.task_type,
        start=start,
        end=outage.end,
        reason=outage.reason,
        actor=outage.actor,
    )
    yield from excuse(state, state.incidents[incident_id], now, outcomes_since)


def preview(state: State, outage: Outage, now: datetime, outcomes_since: OutcomesSince) -> IncidentPreview:
    start, end = _start_of(outage, now), outage.end
    incident = Incident(
        id="",
        detected=False,
        provider=outage.provider,
        task_type=outage.task_type,
        start=start,
        end=end,
        declared_end=end,
        reason=None,
    )
    excuses = []
    for agent, work in covered(state, incident, outcomes_since):
        if failures := [scored for scored in work if scored.counts and scored.outcome in AGAINST]:
            times = [scored.at for scored in failures]
            shaken = reconsideration.resting_on(state, agent, {scored.seq for scored in failures})
            excuses.append(
                Excuse(
                    agent=agent.name,
                    failures=len(failures),
                    tasks=sum(scored.counts for scored in work),
                    first_at=min(times),
                    last_at=max(times),
                    penalty_ids=tuple(penalty.id for penalty in shaken),
                )
            )
    return IncidentPreview(
        start=start,
        end=end,
        excused=sum(excuse.failures for excuse in excuses),
        agents=tuple(sorted(excuses, key=lambda excuse: -excuse.failures)),
        warning=warning_for(state, outage),
    )


def warning_for(state: State, outage: Outage) -> str | None:
    """An unknown name is no error, since an outage may be planned before any work has run there."""
    providers = {provider for agent in state.agents.values() for provider in agent.providers}
    task_types = {*state.work.by_type, *(t for a in state.agents.values() for t in a.profile.task_types or ())} - {""}
    for noun, name, known in (("provider", outage.provider, providers), ("task type", outage.task_type, task_types)):
        if name and name not in known:
            near = get_close_matches(name, sorted(known), 1)
            hint = f" Did you mean {shown(near[0])}?" if near else ""
            return f"No work has had the {noun} {shown(name)}, so there is nothing to excuse.{hint}"
    return None


def covered(
    state: State, incident: Incident, outcomes_since: OutcomesSince
) -> Iterator[tuple[Agent, list[ScoredOutcome]]]:
    for agent in state.agents.values():
        if incident.provider is None or incident.provider in agent.providers:
            work = outcomes_since(agent, incident.start)
            yield agent, [s for s in work if incidents.covers(incident, ran_on(agent, s), s.task_type, s.at)]


def ran_on(agent: Agent, scored: ScoredOutcome) -> str | None:
    """Work from before the agent had any provider is taken to have run on its first."""
    return scored.provider or next(iter(agent.providers), None)


def named(state: State, incident_id: str) -> Incident:
    if incident_id not in state.incidents:
        raise NotFoundError(f"there is no incident {shown(incident_id)}", "List the incidents to find its id.")
    return state.incidents[incident_id]


def end(state: State, incident_id: str, now: datetime, actor: str | None) -> Iterator[Event]:
    incident = named(state, incident_id)
    if incidents.status(incident, now) in ("over", "withdrawn"):
        raise ConflictError(f"incident {shown(incident_id)} has already ended", "Declare a new one if it is back.")
    yield IncidentEnded(incident_id=incident_id, end=max(now, incident.start), actor=actor)


def excuse(state: State, incident: Incident, now: datetime, outcomes_since: OutcomesSince) -> Iterator[Event]:
    for agent, work in covered(state, incident, outcomes_since):
        yield from corrections.excuse(state, agent, work, now, incident_id=incident.id)
        yield from corrections.excuse_notes(state, agent, incident, now)


def _start_of(outage: Outage, now: datetime) -> datetime:
    start = outage.start or now
    if outage.end and outage.end < start:
        raise InputError(
            f"the incident ends at {outage.end.isoformat()}, before it starts at {start.isoformat()}",
            "Give a start, and an end after it.",
        )
    return start
