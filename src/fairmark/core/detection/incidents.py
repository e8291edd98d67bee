"""Which work an incident covers. Work belongs to the provider that it ran on, whatever its agent uses now."""

from bisect import bisect_left
from datetime import datetime

from fairmark.model.evidence import Incident
from fairmark.model.state import Agent, State
from fairmark.model.terms import IncidentStatus


def covers(incident: Incident, provider: str | None, task_type: str | None, at: datetime) -> bool:
    return (
        incident.start <= at
        and (incident.end is None or at <= incident.end)
        and incident.provider in (None, provider)
        and incident.task_type in (None, task_type)
        and not incident.withdrawn
    )


def status(incident: Incident, now: datetime) -> IncidentStatus:
    if incident.withdrawn:
        return "withdrawn"
    return "planned" if now < incident.start else "over" if incident.end and incident.end <= now else "ongoing"


def covering(state: State, provider: str | None, task_type: str | None, at: datetime) -> list[Incident]:
    if not state.ongoing and (not state.ending or state.ending[-1][0] < at):
        return []
    return [incident for incident in lasting_until(state, at) if covers(incident, provider, task_type, at)]


def lasting_until(state: State, at: datetime) -> list[Incident]:
    """Those that stand and had not ended before `at`, planned ones included. The older ones cost nothing."""
    later = state.ending[bisect_left(state.ending, (at, "")) :]
    return [state.incidents[key] for key in (*(key for _, key in later), *state.ongoing)]


def provider_is_down(state: State, agent: Agent, task_type: str | None, now: datetime) -> bool:
    return any(incident.provider for incident in covering(state, agent.profile.provider, task_type, now))
