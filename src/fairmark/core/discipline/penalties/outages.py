"""Outages: declaring them, finding the undeclared ones, and excusing what failed in them.

Whether it is everyone is asked in two ways: by `company` before a conviction, and on every failure by a wave, of which
the fleet and each provider have one. Healthy agents pull a wave down. An outage is dated back to the start of the
trouble. Its failures are excused and its successes stop being evidence, and then every sum is added up again.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from difflib import get_close_matches
from itertools import islice

from fairmark.core.detection import incidents
from fairmark.core.detection.company import Company
from fairmark.core.discipline.penalties import corrections, reconsideration
from fairmark.core.scoring.scored_outcomes import at_hand
from fairmark.errors import ConflictError, InputError, NotFoundError, shown
from fairmark.model.events import Event, IncidentEnded, IncidentOpened
from fairmark.model.evidence import Finding, Incident, Wave
from fairmark.model.inputs import Outage
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST
from fairmark.model.views import Excuse, IncidentPreview
from fairmark.model.work import ScoredOutcome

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
    yield from _excuse(state, state.incidents[incident_id], now, outcomes_since)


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


def _start_of(outage: Outage, now: datetime) -> datetime:
    start = outage.start or now
    if outage.end and outage.end < start:
        raise InputError(
            f"the incident ends at {outage.end.isoformat()}, before it starts at {start.isoformat()}",
            "Give a start, and an end after it.",
        )
    return start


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
    yield from _excuse(state, state.incidents[incident_id], now, lambda victim, _: at_hand(victim))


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


def _excuse(state: State, incident: Incident, now: datetime, outcomes_since: OutcomesSince) -> Iterator[Event]:
    for agent, work in covered(state, incident, outcomes_since):
        yield from corrections.excuse(state, agent, work, now, incident_id=incident.id)
        yield from corrections.excuse_notes(state, agent, incident, now)
