"""Outages: declaring them, finding the undeclared ones, and excusing what failed in them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice

from fairmark.core.detection import incidents
from fairmark.core.discipline.penalties import corrections
from fairmark.errors import ConflictError, InputError, NotFoundError, shown
from fairmark.model.events import Event, IncidentEnded, IncidentOpened
from fairmark.model.evidence import Incident, Wave
from fairmark.model.inputs import Outage
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST
from fairmark.model.work import ScoredOutcome

# A wave scores each agent's outcomes for "its odds of failing are this many times its usual".
SURGE = 8.0
# No agent adds more than this, so that a few faulty agents cannot pass for an outage.
MOST_SCORE = 5.0
_FAILING = 1.0
# The whole fleet is tested on every failure, and chance lifts a wave to h about once in e^h tasks. So a wave must be
# this high to stand on its own...
_UNMISTAKABLE = 17.0
# ...but before a conviction, this much from the others earns the benefit of the doubt.
_DOUBT = 4.0
# Less than that puts the conviction off for a few tasks.
_SUSPECT, _SUSPECT_OTHERS = 2.0, 2
_CALM = 10.0

OutcomesSince = Callable[[Agent, datetime], Iterable[ScoredOutcome]]


def name_for(state: State, outage: Outage) -> str:
    return outage.id or f"incident-{state.seq + 1}"


def declare(state: State, outage: Outage, now: datetime, outcomes_since: OutcomesSince) -> Iterator[Event]:
    start = outage.start or now
    if outage.end and outage.end < start:
        raise InputError(
            f"the incident ends at {outage.end.isoformat()}, before it starts at {start.isoformat()}",
            "Give a start, and an end after it.",
        )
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
    yield from _excuse(state, state.incidents[incident_id], now, outcomes_since)


def end(state: State, incident_id: str, now: datetime, actor: str | None) -> Iterator[Event]:
    if incident_id not in state.incidents:
        raise NotFoundError(f"there is no incident {shown(incident_id)}", "List the incidents to find its id.")
    incident = state.incidents[incident_id]
    if incident.end and incident.end <= now:
        raise ConflictError(f"incident {shown(incident_id)} has already ended", "Declare a new one if it is back.")
    yield IncidentEnded(incident_id=incident_id, end=max(now, incident.start), actor=actor)


def is_rising(state: State, agent: Agent) -> bool:
    """A quick test that spares nearly every failure the full one."""
    fleet, provider = state.waves.get(""), state.waves.get(agent.profile.provider or "")
    return bool((fleet and fleet.total > _UNMISTAKABLE) or (provider and provider.total > _UNMISTAKABLE))


def may_be_starting(state: State, agent: Agent) -> bool:
    """Whether others have just begun to fail with the agent: too few for an outage, but enough to wait and see."""
    waves = (state.waves.get(key) for key in ("", agent.profile.provider or ""))
    least = min(_SUSPECT_OTHERS, state.policy.context.outage_others)
    return any(wave and _has_company(wave, agent, least, _SUSPECT) for wave in waves)


def detect(state: State, agent: Agent, now: datetime, *, accused: bool) -> Iterator[Event]:
    """Open an incident if the agent's fleet or provider is failing with it."""
    for provider in dict.fromkeys([None, agent.profile.provider]):
        wave = state.waves.get(provider or "")
        if wave is None or not _is_shared(state, wave, agent, accused):
            continue
        if provider is None and _is_one_providers(state, wave):
            continue
        absorbed = [i for key in state.ongoing if (i := state.incidents[key]).detected and provider is None]
        incident_id = f"outage-{state.seq + 1}"
        yield IncidentOpened(
            incident_id=incident_id,
            detected=True,
            provider=provider,
            start=min([_first_victim(state, wave), *(incident.start for incident in absorbed)]),
            absorbs=tuple(incident.id for incident in absorbed),
        )
        yield from _excuse(state, state.incidents[incident_id], now, lambda victim, _: victim.recent)
        return


def ending(state: State, incident: Incident) -> tuple[datetime, IncidentEnded]:
    """When a detected outage is to be closed, as things stand, and how."""
    policy = state.policy.context
    if incident.calm and incident.calm.total < -_CALM:
        return state.clock, IncidentEnded(incident_id=incident.id, end=max(incident.start, incident.calm.since))
    # It lasts only while several agents keep failing: one that goes on alone answers for itself.
    last_failures = sorted(islice(reversed(incident.agents.values()), policy.outage_others), reverse=True) or [
        incident.start
    ]
    quiet_at = last_failures[-1] + timedelta(minutes=policy.outage_quiet_minutes)
    too_long_at = incident.start + timedelta(hours=policy.outage_longest_hours)
    if too_long_at < quiet_at:
        return too_long_at, IncidentEnded(incident_id=incident.id, end=last_failures[0], new_normal=True)
    return quiet_at, IncidentEnded(incident_id=incident.id, end=last_failures[0])


def _is_shared(state: State, wave: Wave, agent: Agent, accused: bool) -> bool:
    # Chance raises small waves all the time. One that explains an accusation holds much of the evidence for it.
    explains = accused and wave.scores.get(agent.name, 0) >= MOST_SCORE
    others = state.policy.context.outage_others
    return (wave.total > _UNMISTAKABLE or explains) and _has_company(wave, agent, others, _DOUBT)


def _has_company(wave: Wave, agent: Agent, least_others: int, least_score: float) -> bool:
    own = min(MOST_SCORE, wave.scores.get(agent.name, 0))
    others = sum(score > _FAILING for name, score in wave.scores.items() if name != agent.name)
    return own > 0 and wave.total - own > least_score and others >= least_others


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


def _excuse(state: State, incident: Incident, now: datetime, outcomes_since: OutcomesSince) -> Iterator[Event]:
    for agent in state.agents.values():
        if incident.provider in (None, agent.profile.provider):
            work = outcomes_since(agent, incident.start)
            covered = [scored for scored in work if incidents.covers(incident, agent, scored.task_type, scored.at)]
            yield from corrections.excuse(state, agent, covered, now, incident_id=incident.id)
            yield from corrections.excuse_notes(state, agent, incident, now)
