"""How likely an agent is to succeed at a type of task."""

from math import sqrt

from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR
from fairmark.model.work import Skill
from fairmark.rules.odds import odds_ratio, shifted

# How many tasks' worth of weight each layer gives to the layer above it.
AGENT_LEANS_ON_FLEET = 4
TYPE_LEANS_ON_AGENT = 10
TYPE_LEANS_ON_FLEET = 10

_UNTRIED = Skill()


def predict(state: State, agent: Agent, task_type: str | None) -> tuple[float, float]:
    """The probability of success, and its standard error."""
    tasks, successes = agent.work.overall.faded_tasks, agent.work.overall.faded_successes
    of_type = agent.work.by_type.get(task_type, _UNTRIED) if task_type else _UNTRIED
    type_tasks, type_successes = of_type.faded_tasks, of_type.faded_successes
    if agent.seeds:
        tasks += sum(seed.faded_tasks for seed in agent.seeds.values())
        successes += sum(seed.faded_successes for seed in agent.seeds.values())
        if task_type and (seed := agent.seeds.get(task_type)):
            type_tasks += seed.faded_tasks
            type_successes += seed.faded_successes

    rate = (successes + AGENT_LEANS_ON_FLEET * state.priors.success) / (tasks + AGENT_LEANS_ON_FLEET)
    doubt = 1 / (tasks + AGENT_LEANS_ON_FLEET + 1)
    if task_type:
        rate = shifted(rate, state.priors.ease.get(task_type, 1))
        rate = (type_successes + TYPE_LEANS_ON_AGENT * rate) / (type_tasks + TYPE_LEANS_ON_AGENT)
        doubt += 1 / (type_tasks + TYPE_LEANS_ON_AGENT)

    if state.policy.routing.prediction == "weighted":
        rate = _weighted(agent, task_type)
    elif agent.penalty_id:
        rate = _while_failing(agent, rate)
    return rate, sqrt(rate * (1 - rate) * doubt)


def affinity(state: State, agent: Agent, task_type: str | None) -> float:
    """From 0 to 1: the prediction, or with the weighted method the plain rate at that type."""
    if state.policy.routing.prediction == "weighted":
        return _plain_rate(agent, task_type)
    return predict(state, agent, task_type)[0]


def fleet_priors(state: State) -> tuple[float, dict[str, float]]:
    """What to expect of an unknown agent, and how much easier than average each task type is."""
    fleet = state.work.overall
    pooled = (fleet.faded_successes + 1) / (fleet.faded_tasks + 2)
    ease = {
        task_type: odds_ratio(
            (skill.faded_successes + TYPE_LEANS_ON_FLEET * pooled) / (skill.faded_tasks + TYPE_LEANS_ON_FLEET), pooled
        )
        for task_type, skill in state.work.by_type.items()
    }
    # Each agent weighs alike: routing sends most tasks to the best, and a newcomer is seldom as good as that.
    successes, tasks = 1.0, 2.0
    for agent in state.agents.values():
        if (skill := agent.work.overall).faded_tasks > 0:
            weight = AGENT_LEANS_ON_FLEET / (skill.faded_tasks + AGENT_LEANS_ON_FLEET)
            successes += weight * skill.faded_successes
            tasks += weight * skill.faded_tasks
    return successes / tasks, ease


def _while_failing(agent: Agent, rate: float) -> float:
    """A long good record says little about an agent that has conclusively got worse, until it recovers."""
    gauge = agent.gauges.get("error_rate")
    finding = gauge.accused if gauge else None
    if finding is None or not finding.conclusive or finding.basis != "own_past":
        return rate
    lately = [mark.outcome in FOR for mark in agent.marks[-20:] if mark.seq >= finding.first_seq]
    return min(rate, (sum(lately) + AGENT_LEANS_ON_FLEET * rate) / (len(lately) + AGENT_LEANS_ON_FLEET))


def _weighted(agent: Agent, task_type: str | None) -> float:
    last_five = [mark.outcome in FOR for mark in agent.marks[-5:]]
    trend = sum(last_five) / len(last_five) if last_five else 0.5
    return 0.4 * _plain_rate(agent, None) + 0.35 * _plain_rate(agent, task_type) + 0.25 * trend


def _plain_rate(agent: Agent, task_type: str | None) -> float:
    skill = agent.work.by_type.get(task_type, _UNTRIED) if task_type else agent.work.overall
    seed = agent.seeds.get(task_type or "", _UNTRIED)
    tasks = skill.tasks + seed.faded_tasks
    return (skill.successes + seed.faded_successes) / tasks if tasks else 0.5
