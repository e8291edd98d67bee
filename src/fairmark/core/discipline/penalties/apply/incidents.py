"""Incidents, system conditions, and the waves of shared failure from which outages are found."""

from bisect import insort
from datetime import datetime

from fairmark.core.detection import cusum, incidents
from fairmark.core.detection.apply import baselines, channels, expectation, gauges
from fairmark.core.detection.measures import SUCCESS
from fairmark.core.discipline.penalties.waves import MOST_SCORE, SURGE
from fairmark.model.events import ConditionsReported, Entry, IncidentEnded, IncidentOpened, IncidentWithdrawn
from fairmark.model.evidence import Incident, Reading, Wave
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, RUN
from fairmark.model.work import ScoredOutcome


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
        _unlist(state, part := state.incidents.pop(key))
        incident.excused += part.excused
        incident.agents |= part.agents
    if namesake := state.incidents.pop(incident.id, None):  # an earlier release forgot old ids
        _unlist(state, namesake)
    state.incidents[incident.id] = incident
    _list(state, incident)
    state.waves = {key: wave for key, wave in state.waves.items() if event.provider and key not in ("", event.provider)}


def ended(state: State, event: IncidentEnded, entry: Entry) -> None:
    _unlist(state, incident := state.incidents[event.incident_id])
    incident.end, incident.calm = event.end, None
    incident.withdrawn = entry.at < incident.start  # a planned one was called off
    _list(state, incident)
    if event.new_normal:
        for agent in state.agents.values():
            if incident.provider in (None, agent.profile.provider):
                for channel in agent.gauges:
                    gauges.take_as_normal(state, agent, channel, entry.seq)


def withdrawn(state: State, event: IncidentWithdrawn, entry: Entry) -> None:
    _unlist(state, incident := state.incidents[event.incident_id])
    incident.withdrawn, incident.excused, incident.agents = True, 0, {}
    incident.end = incident.end or max(incident.start, entry.at)


def swell(state: State, agent: Agent, reading: Reading) -> None:
    """Add a reading to the fleet's wave and its provider's. A wave ends at 0, or after a long silence."""
    if not state.policy.context.detect_outages:
        return
    weight = cusum.against_past(reading, SURGE, 0.0)
    quiet_s = 60.0 * state.policy.context.outage_quiet_minutes
    for key in ("", reading.provider) if reading.provider else ("",):
        wave = state.waves.get(key)
        if wave and reading.at < wave.since and (wave.since - reading.at).total_seconds() > quiet_s:
            continue  # a late report says nothing about what is happening now
        if wave is None or (reading.at - wave.last_at).total_seconds() > quiet_s:
            wave = state.waves[key] = Wave(reading.at, reading.at)
        _score(wave, agent, weight, reading.at)
        if wave.total <= 0.0:
            del state.waves[key]


def shelter(state: State, agent: Agent, scored: ScoredOutcome, now: datetime) -> None:
    """Note a result that fell within an incident, and whether it suggests that a detected one is over."""
    for incident in incidents.covering(state, scored.provider, scored.task_type, scored.at):
        if scored.excused:
            count_excused(incident, agent, scored.at, now)
        if incident.detected and incident.end is None and (weight := _surge(state, agent, scored)) is not None:
            calm = incident.calm or Wave(scored.at, scored.at)
            _score(calm, agent, weight, scored.at)
            incident.calm = calm if calm.total < 0 else None


def count_excused(incident: Incident, agent: Agent, at: datetime, now: datetime) -> None:
    incident.excused += 1
    incident.agents[agent.name] = latest = max(at, incident.agents.pop(agent.name, at))
    if latest >= max(incident.agents.values()):
        incident.lag_s = max(0.0, (now - latest).total_seconds())


def _list(state: State, incident: Incident) -> None:
    if incident.end is None:
        state.ongoing.append(incident.id)
    elif not incident.withdrawn:
        insort(state.ending, (incident.end, incident.id))


def _unlist(state: State, incident: Incident) -> None:
    if incident.end is None:
        state.ongoing.remove(incident.id)
    elif not incident.withdrawn:
        state.ending.remove((incident.end, incident.id))


def _surge(state: State, agent: Agent, scored: ScoredOutcome) -> float | None:
    """On its verdict if it has one. A task that merely ran speaks only where nothing is graded."""
    if scored.grades:
        channel = SUCCESS.trigger, scored.source
    elif scored.ran and agent.work.overall.verdicts:
        return None
    else:
        watched = (channel for channel in state.watches if channel[0] == SUCCESS.trigger)
        channel = next(watched, (SUCCESS.trigger, RUN))
    gauge = agent.gauges.get(channel)
    if gauge is None or gauges.is_frozen(gauge):
        return None
    reading = channels.reading_of(scored, float(scored.outcome in AGAINST))
    expectation.expect(state, gauge.baseline, baselines.of_group(state, agent, channel), SUCCESS.trigger, reading)
    return cusum.against_past(reading, SURGE, 0.0)


def _score(wave: Wave, agent: Agent, weight: float, at: datetime) -> None:
    before = wave.scores.get(agent.name, 0.0)
    # Some room above the cap keeps one lucky success from clearing an agent that is still failing.
    after = wave.scores[agent.name] = min(before + weight, 2.0 * MOST_SCORE)
    wave.total += (after if after < MOST_SCORE else MOST_SCORE) - (before if before < MOST_SCORE else MOST_SCORE)
    if at > wave.last_at:
        wave.last_at = at
