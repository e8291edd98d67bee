"""The policy, and who is in the fleet."""

from datetime import timedelta

from fairmark import limits
from fairmark.core.detection.apply import baselines
from fairmark.core.routing import probes
from fairmark.core.routing.apply import allowances
from fairmark.core.scoring import apply as figures
from fairmark.model import events
from fairmark.model.events import Entry
from fairmark.model.inputs import Profile
from fairmark.model.state import Agent, State
from fairmark.model.work import Skill

_MOST_VERSIONS = _MOST_PROVIDERS = 50
# For prediction, all the work of earlier versions weighs no more than this many tasks.
_EARLIER_VERSIONS_WEIGH = 20


def policy_set(state: State, event: events.PolicySet, entry: Entry) -> None:
    state.policy, state.mode = event.policy, event.mode
    state.policy_version += 1
    state.priors.step += 1
    state.priors.next_fade_at = state.priors.faded_at  # the half-life may have changed
    for agent in state.agents.values():
        figures.add_up_form(state, agent)
        allowances.follow_level(state, agent, entry.at)
        allowances.track_restriction(state, agent)


def registered(state: State, event: events.Registered, entry: Entry) -> None:
    agent, profile = state.agents.get(event.agent), event.profile
    if agent is None:
        agent = Agent(name=event.agent, profile=Profile(agent=event.agent), trust=state.policy.trust.start)
        state.agents[agent.name] = agent
    if profile.version and profile.version != agent.profile.version:
        _take_new_version(state, agent, profile.version, entry)
    for channel, gauge in agent.gauges.items():
        baselines.move(gauge.baseline, baselines.of_group(state, agent, channel), -1)
    agent.profile, agent.retired = profile, False
    if agent.faded_at:
        figures.fade(agent.work, figures.left_after(state, max(state.priors.faded_at - agent.faded_at, timedelta())))
        agent.faded_at = None
    for channel, gauge in agent.gauges.items():
        baselines.move(gauge.baseline, baselines.of_group(state, agent, channel), 1)
    if profile.provider and profile.provider not in agent.providers:
        agent.providers = [*agent.providers, profile.provider][-_MOST_PROVIDERS:]
    state.queue.setdefault(agent.name)
    state.retired.pop(agent.name, None)
    if len(state.queue) >= limits.NEARLY * limits.FLEET_AGENTS and "many_agents:" not in state.alerts:
        state.stir()
    allowances.track_restriction(state, agent)


def seeded(state: State, event: events.Seeded, entry: Entry) -> None:
    seed = event.seed
    figures.skill_at(state.work, seed.task_type)
    state.agents[event.agent].seeds[seed.task_type or ""] = Skill(0, 0, seed.tasks, seed.tasks * seed.affinity / 100)


def work_inherited(state: State, event: events.WorkInherited, entry: Entry) -> None:
    state.agents[event.agent].inherited = event.work


def failure_inherited(state: State, event: events.FailureInherited, entry: Entry) -> None:
    failure = event.failure
    fault = figures.fault_at(state.agents[event.agent], failure.task_type, failure.error_class)
    fault.count += 1
    fault.last_at = max(fault.last_at, min(failure.at, entry.at))
    if failure.lesson:
        figures.add_lesson(fault, failure.lesson)


def retired(state: State, event: events.Retired, entry: Entry) -> None:
    agent = state.agents[event.agent]
    agent.retired, agent.faded_at, agent.work.pool = True, state.priors.faded_at, None
    state.retired[event.agent] = entry.at
    state.queue.pop(event.agent, None)
    # A dict keeps the slots of the keys that it has lost, and every pass steps through them. So it is made anew
    # each time that it has halved.
    if len(state.queue).bit_count() == 1:
        state.queue = dict.fromkeys(list(state.queue))
    state.restricted.pop(event.agent, None)
    state.troubled.pop(event.agent, None)
    agent.circuit = None


def trust_set(state: State, event: events.TrustSet, entry: Entry) -> None:
    agent = state.agents[event.agent]
    agent.trust = agent.ordered_trust = event.trust
    agent.trust_set_seq, agent.probed_at = entry.seq, entry.at
    state.stir()
    allowances.track_restriction(state, agent)


def _take_new_version(state: State, agent: Agent, version: str, entry: Entry) -> None:
    agent.versions[version] = agent.versions.pop(version, Skill())
    if len(agent.versions) > _MOST_VERSIONS:
        agent.tried.pop(oldest := next(iter(agent.versions)), None)
        del agent.versions[oldest]
    if agent.totals.tasks:
        agent.version_since, overall = entry.at, agent.work.overall
        figures.fade(
            agent.work,
            _EARLIER_VERSIONS_WEIGH / max(_EARLIER_VERSIONS_WEIGH, overall.faded_tasks or overall.faded_others),
        )
    if agent.name in state.restricted:
        agent.probe_backoff, agent.owed_probes = 0, probes.OWED_FOR_NEW_VERSION
