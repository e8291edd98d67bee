"""Incidents, system conditions, and the waves of shared failure from which outages are found."""

from datetime import datetime

from fairmark.core.detection import cusum, expectation, incidents
from fairmark.core.detection.apply import baselines, gauges
from fairmark.core.detection.measures import SUCCESS
from fairmark.core.discipline.penalties.outages import MOST_SCORE, SURGE
from fairmark.model.events import ConditionsReported, Entry, IncidentEnded, IncidentOpened
from fairmark.model.evidence import Incident, Reading, Wave
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST
from fairmark.model.work import ScoredOutcome

_MOST_INCIDENTS = 200


def conditions_reported(state: State, event: ConditionsReported, entry: Entry) -> None:
    state.conditions, state.conditions_at = event.conditions, entry.at


def opened(state: State, event: IncidentOpened, entry: Entry) -> None:
    incident = Incident(
        id=event.incident_id,
        detected=event.detected,
        provider=event.provider,
        task_type=event.task_type,
        start=event.start,
        end=event.end,
        declared_end=event.end,
        reason=event.reason,
    )
    for key in event.absorbs:
        state.ongoing.remove(key)
        part = state.incidents.pop(key)
        incident.excused += part.excused
        incident.agents |= part.agents
    state.incidents[incident.id] = incident
    if event.end:
        state.incidents_end_by = max(state.incidents_end_by, event.end)
    else:
        state.ongoing.append(incident.id)
    state.waves = {key: wave for key, wave in state.waves.items() if event.provider and key not in ("", event.provider)}

    over = [key for key, known in state.incidents.items() if known.end and known.end < entry.at]
    for key in over[:-_MOST_INCIDENTS]:
        del state.incidents[key]


def ended(state: State, event: IncidentEnded, entry: Entry) -> None:
    incident = state.incidents[event.incident_id]
    incident.end, incident.calm = event.end, None
    state.ongoing = [key for key in state.ongoing if key != incident.id]
    state.incidents_end_by = max(state.incidents_end_by, event.end)
    if event.new_normal:
        for agent in state.agents.values():
            if SUCCESS.trigger in agent.gauges and incident.provider in (None, agent.profile.provider):
                gauges.take_as_normal(state, agent, SUCCESS.trigger, entry.seq)


def swell(state: State, agent: Agent, reading: Reading) -> None:
    """Add a reading to the fleet's wave and its provider's. A wave ends at 0, or after a long silence."""
    if not state.policy.context.detect_outages:
        return
    weight = cusum.against_past(reading, SURGE, 0.0)
    quiet_s = 60.0 * state.policy.context.outage_quiet_minutes
    for key in ("", agent.profile.provider) if agent.profile.provider else ("",):
        wave = state.waves.get(key)
        if wave and reading.at < wave.since and (wave.since - reading.at).total_seconds() > quiet_s:
            continue  # a late report says nothing about what is happening now
        if wave is None or (reading.at - wave.last_at).total_seconds() > quiet_s:
            wave = state.waves[key] = Wave(reading.at, reading.at)
        _score(wave, agent, weight, reading.at)
        if wave.total <= 0.0:
            del state.waves[key]


def shelter(state: State, agent: Agent, scored: ScoredOutcome) -> None:
    """Note an outcome that fell within an incident, and whether it suggests that a detected one is over."""
    for incident in incidents.covering(state, agent, scored.task_type, scored.at):
        if scored.excused:
            count_excused(incident, agent, scored.at)
        gauge = agent.gauges.get(SUCCESS.trigger)
        if incident.detected and incident.end is None and gauge and not gauges.is_frozen(gauge):
            group, kind = baselines.of_group(state, agent, SUCCESS.trigger), expectation.kind_of_work(scored)
            bad = float(scored.outcome in AGAINST)
            reading = expectation.read(
                gauge.baseline, group, SUCCESS.trigger, scored.seq, scored.at, kind, bad, state.policy
            )
            calm = incident.calm or Wave(scored.at, scored.at)
            _score(calm, agent, cusum.against_past(reading, SURGE, 0.0), scored.at)
            incident.calm = calm if calm.total < 0 else None


def count_excused(incident: Incident, agent: Agent, at: datetime) -> None:
    incident.excused += 1
    incident.agents[agent.name] = max(at, incident.agents.pop(agent.name, at))


def _score(wave: Wave, agent: Agent, weight: float, at: datetime) -> None:
    before = wave.scores.get(agent.name, 0.0)
    # Some room above the cap keeps one lucky success from clearing an agent that is still failing.
    after = wave.scores[agent.name] = min(before + weight, 2.0 * MOST_SCORE)
    wave.total += (after if after < MOST_SCORE else MOST_SCORE) - (before if before < MOST_SCORE else MOST_SCORE)
    if at > wave.last_at:
        wave.last_at = at
