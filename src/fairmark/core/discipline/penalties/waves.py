"""Finding the outages that nobody declared, from waves of shared failure, and when they are over."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

from fairmark.core.detection.company import Company
from fairmark.core.discipline.penalties import outages
from fairmark.core.scoring.scored_outcomes import at_hand
from fairmark.model.events import Event, IncidentEnded, IncidentOpened
from fairmark.model.evidence import Finding, Incident, Wave
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST

# A wave scores each agent's outcomes for "its odds of failing are this many times its usual".
SURGE = 8.0
# No agent adds more than this, so that a few faulty agents cannot pass for an outage.
MOST_SCORE = 5.0
_FAILING = 1.0
# The whole fleet is tested on every failure, and chance lifts a wave to h about once in e^h tasks. So a wave must be
# this high to stand on its own...
_UNMISTAKABLE = 17.0
# ...and this much of it must come from other agents.
_DOUBT = 4.0
_CALM = 10.0


def is_rising(state: State) -> bool:
    """A quick test that spares nearly every failure the full one."""
    return bool(state.waves) and any(wave.total > _UNMISTAKABLE for wave in state.waves.values())


def detect(state: State, agent: Agent, now: datetime) -> Iterator[Event]:
    """Open an incident if the agent's fleet or provider is unmistakably failing with it."""
    for provider in dict.fromkeys([None, *agent.providers]):
        wave = state.waves.get(provider or "")
        if wave and _is_shared(state, wave, agent) and (provider or not _is_one_providers(state, wave)):
            yield from _open(state, provider, None, _first_victim(state, wave), now)
            return


def open_shared(state: State, finding: Finding, others: Company, now: datetime) -> Iterator[Event]:
    """An agent was about to be convicted, and others have been failing with it."""
    provider, wave = others.provider, state.waves.get(others.provider or "")
    task_types = finding.part.task_types if finding.part else ()
    start = others.since or finding.since
    if wave and wave.since < start <= wave.last_at:
        start = wave.since
    yield from _open(state, provider, task_types[0] if len(task_types) == 1 else None, start, now)


def ending(state: State, incident: Incident) -> tuple[datetime, IncidentEnded]:
    """When a detected outage is to be closed, as things stand, and how."""
    policy = state.policy.context
    if incident.calm and incident.calm.total < -_CALM:
        return state.clock, IncidentEnded(incident_id=incident.id, end=max(incident.start, incident.calm.since))
    # It lasts only while several agents keep failing: one that goes on alone answers for itself.
    last_failures = sorted(islice(reversed(incident.agents.values()), policy.outage_others), reverse=True) or [
        incident.start
    ]
    quiet_at = last_failures[-1] + timedelta(minutes=policy.outage_quiet_minutes, seconds=incident.lag_s)
    too_long_at = incident.start + timedelta(hours=policy.outage_longest_hours, seconds=incident.lag_s)
    if too_long_at < quiet_at:
        return too_long_at, IncidentEnded(incident_id=incident.id, end=last_failures[0], new_normal=True)
    return quiet_at, IncidentEnded(incident_id=incident.id, end=last_failures[0])


def _open(state: State, provider: str | None, task_type: str | None, start: datetime, now: datetime) -> Iterator[Event]:
    ongoing = (incident for key in state.ongoing if (incident := state.incidents[key]).detected)
    absorbed = [i for i in ongoing if provider in (None, i.provider) and task_type in (None, i.task_type)]
    incident_id = f"outage-{state.seq + 1}"
    yield IncidentOpened(
        incident_id=incident_id,
        detected=True,
        provider=provider,
        task_type=task_type,
        start=min([start, *(incident.start for incident in absorbed)]),
        absorbs=tuple(incident.id for incident in absorbed),
    )
    yield from outages.excuse(state, state.incidents[incident_id], now, lambda victim, _: at_hand(victim))


def _is_shared(state: State, wave: Wave, agent: Agent) -> bool:
    own = min(MOST_SCORE, wave.scores.get(agent.name, 0))
    others = sum(score > _FAILING for name, score in wave.scores.items() if name != agent.name)
    is_widespread = others >= state.policy.context.outage_others and wave.total - own > _DOUBT
    return own > 0 and wave.total > _UNMISTAKABLE and is_widespread


def _is_one_providers(state: State, wave: Wave) -> bool:
    """Whether a fleet-wide wave is explained by one provider's agents alone."""
    by_provider: Counter[str | None] = Counter()
    failing: Counter[str | None] = Counter()
    for name, score in wave.scores.items():
        provider = state.agents[name].profile.provider
        by_provider[provider] += round(100 * min(MOST_SCORE, score))
        failing[provider] += score > _FAILING
    worst, its_score = by_provider.most_common(1)[0]
    rest_are_well = (by_provider.total() - its_score) / 100 <= _DOUBT
    return worst is not None and failing[worst] > state.policy.context.outage_others and rest_are_well


def _first_victim(state: State, wave: Wave) -> datetime:
    """The wave's start, or that of a busy agent's unbroken failures which ran into it."""
    since = wave.since
    earliest = since - timedelta(minutes=state.policy.context.outage_quiet_minutes)
    start = since
    for name, score in wave.scores.items():
        if score > _FAILING:
            for scored in reversed(state.agents[name].recent):
                if scored.at < earliest or (scored.at < since and scored.outcome not in AGAINST):
                    break
                start = min(start, scored.at)
    return start
