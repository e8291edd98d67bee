"""The few tasks that go to someone other than the best, so that evidence keeps coming."""

from collections.abc import Sequence
from datetime import timedelta
from operator import attrgetter

from msgspec import Struct

from fairmark.core.routing import availability, probes
from fairmark.core.routing.candidates import Search
from fairmark.model.state import Agent
from fairmark.model.terms import LOW_RISK, Way


class Choice(Struct, frozen=True):
    agent: Agent
    way: Way
    why: str


def side_turn(search: Search, free: Sequence[Agent], ahead: Sequence[Agent]) -> Choice | None:
    """`free` are the best agents to whom there is no objection, and `ahead` those who rank above them all."""
    state = search.state
    if (state.troubled or state.circuits) and (choice := _trial(search)):
        return choice
    if search.wishes and search.priority != "P0" and (choice := _newcomer(search)):
        return choice
    if search.priority not in LOW_RISK:
        return _probe_at_p1(search, ahead) if ahead and free and search.priority == "P1" else None
    return (
        (_second_opinion(search, free) if state.waiting else None)
        or (_probe(search) if state.restricted else None)
        or _longest_waiting(search)
        or _runner_up(search, free)
    )


def _trial(search: Search) -> Choice | None:
    """A P0 is tried only once a trial is long overdue, as it is in a fleet that has no other work."""
    state, now = search.state, search.now
    if search.priority == "P0":
        now -= timedelta(minutes=state.policy.availability.longest_rest_minutes)
    has_provider_down = any(circuit.down_since for circuit in state.circuits.values())
    agents = search.these(state.queue if has_provider_down else state.troubled)
    due = (a for a in agents if availability.is_due_for_trial(state, a, now) and not search.objection(a, trying=True))
    if agent := min(due, key=lambda agent: agent.circuit.streak if agent.circuit else 0, default=None):
        return Choice(agent, "trial", f"{agent.name} has been unavailable, and gets this to see whether it is back.")
    return None


def _second_opinion(search: Search, free: Sequence[Agent]) -> Choice | None:
    """While a conviction waits to learn whether others are failing too, the next best take turns to show it."""
    for name in search.state.waiting:
        wait = search.state.agents[name].waiting
        is_wanted = wait and wait.opinions and (not wait.task_types or search.task.task_type in wait.task_types)
        if is_wanted and (agent := _idlest([agent for agent in free if not agent.waiting])):
            why = f"{agent.name} gets this as a second opinion: {name} is failing, and others may be too."
            return Choice(agent, "second_opinion", why)
    return None


def _probe(search: Search) -> Choice | None:
    restricted = (agent for agent in search.these(search.state.restricted) if not search.objection(agent, probing=True))
    if agent := probes.due_for_probe(search.state, restricted, search.priority, search.difficulty, search.now):
        return Choice(agent, "probe", f"{agent.name} is restricted, and gets this as a probe ahead of better agents.")
    return None


def _probe_at_p1(search: Search, ahead: Sequence[Agent]) -> Choice | None:
    """With no lesser work in the fleet, one early failure would bar even the best agent for good."""
    able = (agent for agent in ahead if not search.objection(agent, probing=True))
    if agent := probes.due_at_p1(search.state, able, search.difficulty, search.now):
        why = f"{agent.name} lacks the trust for P1, and gets this as a probe: there is no lesser work to earn it by."
        return Choice(agent, "probe", why)
    return None


def _longest_waiting(search: Search) -> Choice | None:
    state, every = search.state, search.state.policy.routing.longest_waiting_every_tasks
    if every and search.strategy == "optimism" and state.turns + 1 - state.waited_turn >= every:
        for agent in search.these(state.queue):
            if not search.objection(agent):
                why = f"{agent.name} has waited longest, and 1 task in {every} goes to that agent ahead of better ones."
                return Choice(agent, "longest_waiting", why)
    return None


def _newcomer(search: Search) -> Choice | None:
    """Only a trial tells a price."""
    state = search.state
    by_price = search.task.min_chance is not None or search.task.value_usd is not None
    if by_price and state.assignments + 1 - state.welcomed_turn >= state.policy.routing.newcomer_every_tasks:
        for agent in search.these(state.queue):
            if not (agent.totals.tasks or agent.busy or search.objection(agent)):
                return Choice(agent, "newcomer", f"{agent.name} has never worked, and gets this to show its price.")
    return None


def _runner_up(search: Search, free: Sequence[Agent]) -> Choice | None:
    state, policy = search.state, search.state.policy.routing
    every = policy.runner_up_every_tasks
    if not 0 < every <= state.turns + 1 - state.spared_turn:
        return None
    idlest = _idlest([agent for agent in free[1:3] if not agent.penalty_id])
    if idlest and state.turns - idlest.last_turn >= every:
        return Choice(idlest, "runner_up", f"{idlest.name} is a runner-up, and gets 1 task in {every} to stay known.")
    return None


def _idlest(agents: Sequence[Agent]) -> Agent | None:
    return min(agents, key=attrgetter("last_turn"), default=None)
