"""The policy, who is in the fleet, and who holds which task."""

from fairmark.evolve import baselines, figures, throttle
from fairmark.model.events import (
    Assigned,
    Entry,
    FailureInherited,
    PolicySet,
    Registered,
    Retired,
    Seeded,
    TrustSet,
    WorkInherited,
)
from fairmark.model.inputs import Profile
from fairmark.model.state import Agent, State
from fairmark.model.terms import LOW_RISK
from fairmark.model.work import Lease, Skill
from fairmark.rules import probes

# Lapsed leases are kept up to this many, so that a very late outcome still finds its task's type and priority.
_LEASES_KEPT = 10_000
_MOST_VERSIONS = 50
# For prediction, all the work of earlier versions weighs no more than this many tasks.
_EARLIER_VERSIONS_WEIGH = 20


def policy_set(state: State, event: PolicySet, entry: Entry) -> None:
    state.policy, state.mode = event.policy, event.mode
    state.policy_version += 1
    state.priors.step += 1
    state.priors.next_fade_at = state.priors.faded_at  # the half-life may have changed
    for agent in state.agents.values():
        figures.add_up_form(agent, state.policy.reputation)
        throttle.follow_level(state, agent, entry.at)
        track_restriction(state, agent)


def registered(state: State, event: Registered, entry: Entry) -> None:
    agent, profile = state.agents.get(event.agent), event.profile
    if agent is None:
        agent = Agent(name=event.agent, profile=Profile(agent=event.agent), trust=state.policy.trust.start)
        state.agents[agent.name] = agent
    if profile.version and profile.version != agent.profile.version:
        _take_new_version(state, agent, profile.version, entry)
    for trigger, gauge in agent.gauges.items():
        baselines.move(gauge.baseline, baselines.of_group(state, agent, trigger), -1)
    agent.profile, agent.retired = profile, False
    for trigger, gauge in agent.gauges.items():
        baselines.move(gauge.baseline, baselines.of_group(state, agent, trigger), 1)
    state.queue.setdefault(agent.name)
    track_restriction(state, agent)


def seeded(state: State, event: Seeded, entry: Entry) -> None:
    seed = event.seed
    figures.skill_at(state.work, seed.task_type)
    state.agents[event.agent].seeds[seed.task_type or ""] = Skill(0, 0, seed.tasks, seed.tasks * seed.affinity / 100)


def work_inherited(state: State, event: WorkInherited, entry: Entry) -> None:
    state.agents[event.agent].inherited = event.work


def failure_inherited(state: State, event: FailureInherited, entry: Entry) -> None:
    failure = event.failure
    fault = figures.fault_at(state.agents[event.agent], failure.task_type, failure.error_class)
    fault.count += 1
    fault.last_at = max(fault.last_at, min(failure.at, entry.at))
    if failure.lesson:
        figures.add_lesson(fault, failure.lesson)


def retired(state: State, event: Retired, entry: Entry) -> None:
    state.agents[event.agent].retired = True
    state.queue.pop(event.agent, None)
    state.restricted.pop(event.agent, None)


def trust_set(state: State, event: TrustSet, entry: Entry) -> None:
    agent = state.agents[event.agent]
    agent.trust = agent.ordered_trust = event.trust
    agent.trust_set_seq = entry.seq
    track_restriction(state, agent)


def assigned(state: State, event: Assigned, entry: Entry) -> None:
    agent = state.agents[event.agent]
    if event.task_id in state.leases:
        drop_lease(state, event.task_id)
    if len(state.leases) >= _LEASES_KEPT and state.leases[oldest := next(iter(state.leases))].until <= entry.at:
        drop_lease(state, oldest)
    state.leases[event.task_id] = Lease(
        agent.name, event.until, event.task_type, event.priority, event.difficulty, event.deadline
    )
    if agent.profile.capacity is not None:
        agent.busy = {task: until for task, until in agent.busy.items() if until > entry.at}
    agent.busy[event.task_id] = event.until

    throttle.spend(state, agent, event.tokens, entry.at)

    state.has_assigned = True
    state.turns += event.priority in LOW_RISK
    agent.last_turn = state.turns
    state.queue[agent.name] = state.queue.pop(agent.name)
    if event.way == "probe":
        state.probed_turn = state.turns
        agent.owed_probes = max(0, agent.owed_probes - 1)
    elif event.way == "longest_waiting":
        state.waited_turn = state.turns


def drop_lease(state: State, task_id: str) -> None:
    state.agents[state.leases.pop(task_id).agent].busy.pop(task_id, None)


def give_trust(state: State, agent: Agent, trust: float) -> None:
    was, agent.trust = agent.trust, trust
    # Trust that is earned back counts in every mode. Otherwise shadow mode would be stricter than enforcing.
    if agent.ordered_trust is not None and trust > agent.ordered_trust:
        was, agent.ordered_trust = min(was, agent.ordered_trust), trust
    if (was if was < trust else trust) < state.policy.trust.warning_from:
        track_restriction(state, agent)


def track_restriction(state: State, agent: Agent) -> None:
    if probes.is_owed_a_way_back(state, agent) and not agent.retired:
        state.restricted.setdefault(agent.name)
    elif agent.name in state.restricted:
        del state.restricted[agent.name]
        agent.probe_backoff = agent.owed_probes = 0


def _take_new_version(state: State, agent: Agent, version: str, entry: Entry) -> None:
    agent.versions[version] = agent.versions.pop(version, Skill())
    if len(agent.versions) > _MOST_VERSIONS:
        del agent.versions[next(iter(agent.versions))]
    if agent.totals.tasks:
        agent.version_since = entry.at
        figures.fade(agent.work, _EARLIER_VERSIONS_WEIGH / max(_EARLIER_VERSIONS_WEIGH, agent.work.overall.faded_tasks))
    if agent.name in state.restricted:
        agent.probe_backoff, agent.owed_probes = 0, probes.OWED_FOR_NEW_VERSION
