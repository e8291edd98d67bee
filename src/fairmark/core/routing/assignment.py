"""Routing: who gets a task, why, why not the runner-up, and whom to try next."""

from datetime import datetime, timedelta

from msgspec import Struct

from fairmark.core.routing import availability, gates, versions
from fairmark.core.routing.candidates import Objection, Search, Weight
from fairmark.core.routing.ranking import Rankings
from fairmark.core.routing.side_turns import Choice, side_turn
from fairmark.core.scoring import prediction
from fairmark.core.scoring.odds import lot
from fairmark.errors import InputError
from fairmark.model.events import Assigned
from fairmark.model.inputs import Task
from fairmark.model.state import Agent, State

_MEASURES = {
    "lower_bound": "the highest lower bound on its chance of success",
    "prediction": "the highest chance of success",
    "optimism": "the highest chance of success, allowing for what is untried",
    "trust": "the highest trust",
    "affinity": "the highest affinity",
    "round_robin": "the next turn",
}
_ENOUGH_FREE = 4
# The search goes this far down for a fallback at another provider.
_MOST_FREE = 12

Objected = list[tuple[Agent, Objection]]


class Nobody(Struct, frozen=True):
    why: str
    retry_at: datetime | None


class Placed(Struct, frozen=True):
    event: Assigned
    fallbacks: tuple[str, ...]


def assign(state: State, task: Task, now: datetime, rankings: Rankings) -> Placed | Nobody:
    if task.deadline and task.deadline <= now:
        raise InputError(f"the deadline {task.deadline.isoformat()} has passed", "Give a later deadline, or none.")
    search = Search(state, task, now, rankings)
    free, objected, ahead = _sorted_out(search)
    choice = side_turn(search, free, ahead) or _best(search, free, objected) or _last_resort(search, objected)
    if choice is None:
        return _nobody(search, objected)

    agent, draw = choice.agent, lot(rankings.seed, state.seq)
    sampled = choice.way == "second_opinion" or draw % 1000 < 1000 * state.policy.reputation.tier_s_sampled
    supervised, qa = gates.oversight(state, agent, now, sampled=sampled)
    event = Assigned(
        agent=agent.name,
        task_id=task.task_id or f"task-{state.seq + 1}-{draw >> 24:06x}",
        task_type=task.task_type,
        priority=search.priority,
        difficulty=search.difficulty,
        deadline=task.deadline,
        until=task.deadline or now + timedelta(0, 60 * state.policy.routing.lease_minutes),
        way=choice.way,
        supervised=supervised or choice.way in ("probe", "last_resort"),
        qa=qa,
        why=choice.why,
        # A penalty's throttle does not hold for work outside its scope.
        tokens=task.tokens if agent is state.agents[agent.name] or agent.profile.rate else 0,
        version=versions.new_version_for(state, agent, task) if agent.rollouts else None,
        actor=task.actor,
    )
    return Placed(event, _fallbacks(search, agent, free, objected))


def _sorted_out(search: Search) -> tuple[list[Agent], Objected, list[Agent]]:
    """The best agents to whom there is no objection, those passed over on the way, and which of these rank first."""
    free: list[Agent] = []
    ahead: list[Agent] = []
    objected: Objected = []
    enough = max(_ENOUGH_FREE, search.state.policy.routing.fallbacks + 1)
    wants_excellent, has_other_provider = search.priority == "P0" and search.strategy == "lower_bound", False
    for agent in search.in_order():
        if objection := search.objection(agent):
            objected.append((agent, objection))
            if not free:
                ahead.append(agent)
            continue
        free.append(agent)
        provider = agent.profile.provider
        has_other_provider = has_other_provider or provider is None or provider != free[0].profile.provider
        wants_excellent = wants_excellent and gates.enforced_status(search.state, agent) != "excellent"
        if len(free) >= (enough if has_other_provider else max(enough, _MOST_FREE)) and not wants_excellent:
            break
    return free, objected, ahead


def _best(search: Search, free: list[Agent], objected: Objected) -> Choice | None:
    if not free:
        return None
    best, wished = free[0], search.wishes and search.wishes.why(free[0])
    if search.priority == "P0" and search.strategy == "lower_bound" and not wished:
        best = next((agent for agent in free if gates.enforced_status(search.state, agent) == "excellent"), best)
    said = [f"{best.name} {wished or f'has {_MEASURES[search.strategy]} ({_figure(search, best)})'}."]
    if best is not free[0]:
        said.append(f"Not {free[0].name}: excellent agents come first for P0.")
    elif len(free) > 1:
        said.append(f"Next was {free[1].name} ({_figure(search, free[1])}).")
    elif not objected:
        said.append("No other agent does this work.")
    if objected and best is free[0]:
        said.append(_passed_over(objected))
    return Choice(best, "best", " ".join(said))


def _last_resort(search: Search, objected: Objected) -> Choice | None:
    """Work is not stranded. Of agents that are all unavailable, the likeliest is the one that was due back first."""
    if not (yielding := _yielding(search, objected)):
        return None
    agent, (weight, why, _) = yielding[0]
    if weight == Weight.WISH:
        return Choice(agent, "best", f"No agent meets every wish. {agent.name} is the nearest, although {why}.")
    if weight == Weight.UNAVAILABLE:
        return Choice(agent, "best", f"Every agent is unavailable, and {agent.name} is the likeliest to get this done.")
    said = f"No agent is free of objection, so {agent.name} gets it under supervision, although {why}."
    return Choice(agent, "last_resort", said)


def _yielding(search: Search, objected: Objected) -> Objected:
    def order(pair: tuple[Agent, Objection]) -> tuple[Weight, datetime]:
        return pair[1].weight, availability.retry_at(search.state, pair[0], search.now) or search.now

    return sorted((pair for pair in objected if pair[1].weight < Weight.CANNOT), key=order)


def _fallbacks(search: Search, chosen: Agent, free: list[Agent], objected: Objected) -> tuple[str, ...]:
    others = [agent for agent in free if agent.name != chosen.name]
    if provider := chosen.profile.provider:
        others.sort(key=lambda agent: agent.profile.provider == provider)
    if objected:
        others += [agent for agent, why in objected if why.weight == Weight.WISH and agent.name != chosen.name]
    return tuple([agent.name for agent in others[: search.state.policy.routing.fallbacks]])


def _figure(search: Search, agent: Agent) -> str:
    state, task_type = search.state, search.task.task_type
    if search.strategy in ("trust", "round_robin"):
        return f"trust {agent.trust:g}"
    if search.strategy == "affinity":
        return f"affinity {100 * prediction.affinity(state, agent, task_type):.0f}"
    return prediction.in_words(state, agent, task_type)


def _passed_over(objected: Objected) -> str:
    agent, objection = objected[0]
    return f"Not {agent.name}: {objection.why}."


def _nobody(search: Search, objected: Objected) -> Nobody:
    task = search.task
    if search.among == {}:
        return Nobody("among is empty. Name some agents, or leave it out.", None)
    if not objected:
        work = f"{task.task_type} tasks" if task.task_type else "this work"
        return Nobody(
            f"Every agent that does {work} is excluded." if task.exclude else f"No agent does {work}. Register one.",
            None,
        )
    retry_at = min((objection.until for _, objection in objected if objection.until), default=None)
    return Nobody(f"Nobody may take this task now. {_passed_over(objected)}", retry_at)
