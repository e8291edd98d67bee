"""Who holds which task, who is owed a way back, and the token buckets with their ramps."""

from datetime import datetime
from itertools import islice

from fairmark.core.routing import gates, probes, throttle, versions
from fairmark.core.routing.apply import circuits
from fairmark.core.scoring.trust import CLEAR_OF_PROBATION
from fairmark.model.discipline import Bucket, Ramp
from fairmark.model.events import Admitted, Assigned, Entry
from fairmark.model.state import Agent, State
from fairmark.model.terms import LOW_RISK
from fairmark.model.work import Lease

# Lapsed leases are kept up to this many, so that a very late outcome still finds its task's type and priority.
_LEASES_KEPT = 10_000


def assigned(state: State, event: Assigned, entry: Entry) -> None:
    agent = state.agents[event.agent]
    if event.task_id in state.leases:
        drop_lease(state, event.task_id)
    if len(state.leases) >= _LEASES_KEPT:
        _drop_lapsed_leases(state, entry.at)
    state.leases[event.task_id] = Lease(
        agent.name, event.until, event.task_type, event.priority, event.difficulty, event.deadline
    )
    if agent.profile.capacity is not None:
        agent.busy = {task: until for task, until in agent.busy.items() if until > entry.at}
    agent.busy[event.task_id] = event.until

    spend(state, agent, event.tokens, entry.at)

    if agent.rollouts:
        _remember_version(agent, event.task_id, event.version)
    state.has_assigned = True
    state.assignments += 1
    for name in [*state.troubled]:
        circuits.forget_if_well(state, state.agents[name], entry.at)
    state.turns += event.priority in LOW_RISK
    if event.priority in LOW_RISK or event.way == "probe":
        state.low_risk_turn = state.assignments
    if gates.for_task(state, agent, event.task_type) is agent:  # other work must not put off its probes
        agent.last_turn = state.turns
    state.queue[agent.name] = state.queue.pop(agent.name)
    if event.way == "probe":
        state.probed_turn = state.turns
        agent.owed_probes = max(0, agent.owed_probes - 1)
    elif event.way == "longest_waiting":
        state.waited_turn = state.turns
    elif event.way == "runner_up":
        state.spared_turn = state.turns
    elif event.way == "newcomer":
        state.welcomed_turn = state.assignments
    elif event.way == "trial":
        circuits.tried(state, agent, entry.at)
    elif event.way == "second_opinion":
        for wait in filter(None, (state.agents[name].waiting for name in state.waiting)):
            wait.opinions = max(0, wait.opinions - 1)


def drop_lease(state: State, task_id: str) -> None:
    state.agents[state.leases.pop(task_id).agent].busy.pop(task_id, None)


def _drop_lapsed_leases(state: State, now: datetime) -> None:
    for _ in range(min(2, len(state.leases) + 1 - _LEASES_KEPT)):  # two, so that a backlog shrinks
        if state.leases[oldest := next(iter(state.leases))].until <= now:
            drop_lease(state, oldest)
        else:  # it goes to the back, where it shields no lapsed ones
            state.leases[oldest] = state.leases.pop(oldest)


def give_trust(state: State, agent: Agent, trust: float) -> None:
    was, agent.trust = agent.trust, trust
    # Trust that is earned back counts in every mode. Otherwise shadow mode would be stricter than enforcing.
    if agent.ordered_trust is not None and trust > agent.ordered_trust:
        was, agent.ordered_trust = min(was, agent.ordered_trust), trust
    warning_from = state.policy.trust.warning_from
    if (was if was < trust else trust) < warning_from:
        track_restriction(state, agent)
    if was < warning_from + CLEAR_OF_PROBATION <= trust and state.alerts:
        state.stir()


def track_restriction(state: State, agent: Agent) -> None:
    if probes.is_owed_a_way_back(state, agent) and not agent.retired:
        state.restricted.setdefault(agent.name)
    elif agent.name in state.restricted:
        del state.restricted[agent.name]
        agent.probe_backoff = agent.owed_probes = 0


def admitted(state: State, event: Admitted, entry: Entry) -> None:
    agent = state.agents[event.agent]
    spend(state, agent, event.tokens, entry.at)
    _remember_version(agent, event.task_id, event.version)
    if event.probe:
        agent.probed_at = entry.at


def spend(state: State, agent: Agent, tokens: float, now: datetime) -> None:
    if agent.profile.rate or agent.ramp:
        left = throttle.tokens_left(state, agent, now)
        agent.bucket = None if left is None else Bucket(max(0.0, left - tokens), now)


def follow_level(state: State, agent: Agent, now: datetime, *, at_once: bool = False) -> None:
    """Start the compute share towards what the agent's level now gives it. Suspension and reversal do not ramp."""
    wanted = gates.compute_share(state, gates.enforced_level(state, agent))
    if wanted == (agent.ramp.end if agent.ramp else 1) and not at_once:
        return
    spend(state, agent, 0, now)  # what it has earned so far was earned at the old rate
    if not throttle.is_ramped_down(state, agent, now):
        agent.pace_before = throttle.usual_pace(state, agent, now)
    agent.ramp = Ramp(wanted if wanted == 0 else throttle.share(state, agent, now), wanted, now)
    if at_once:
        agent.ramp = agent.bucket = None


def _remember_version(agent: Agent, task_id: str | None, version: str | None) -> None:
    """So that a task keeps its version when the share grows."""
    if task_id and (rollout := versions.running(agent)):
        rollout.given.setdefault(task_id, version is not None)
        if len(rollout.given) > 2 * _LEASES_KEPT:
            rollout.given = dict(islice(rollout.given.items(), _LEASES_KEPT, None))
