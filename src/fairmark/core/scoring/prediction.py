"""How likely an agent is to succeed at a type of task."""

from math import log1p, sqrt

from fairmark.core.scoring import pooling
from fairmark.core.scoring.odds import shifted
from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR, SUCCESS_TRIGGER
from fairmark.model.work import Skill

# Learning about an agent is worth little unless the tasks ahead outnumber those behind it by about this much.
_PAYBACK = 5
_LATELY_LEANS_ON_RECORD = 4

_UNTRIED = Skill()


def predict(state: State, agent: Agent, task_type: str | None) -> tuple[float, float]:
    """The probability of success, and its standard error."""
    rate, about_agent, about_knack = _estimate(state, agent, task_type)
    return rate, sqrt(rate * (1 - rate) * (about_agent + about_knack))


def promise(state: State, agent: Agent, task_type: str | None) -> float:
    """The probability of success, plus what trying the agent would teach: an approximate Gittins index.

    Doubt about the agent is worth settling for all the work ahead, and doubt about its knack only for this type's.
    """
    rate, about_agent, about_knack = _estimate(state, agent, task_type)
    useful_doubt = about_agent + about_knack * state.priors.mix.get(task_type or "", 0)
    worth = (about_agent + about_knack) * log1p(useful_doubt * state.priors.horizon / _PAYBACK)
    # The bound is Wilson's: near certain success there is little left to hope for, and near certain failure much.
    reach = state.policy.routing.optimism**2 * worth
    return (rate + reach / 2 + sqrt(reach * (rate * (1 - rate) + reach / 4))) / (1 + reach)


def affinity(state: State, agent: Agent, task_type: str | None) -> float:
    """From 0 to 1: the prediction, or with the weighted method the plain rate at that type."""
    if state.policy.routing.prediction == "weighted":
        return _plain_rate(agent, task_type)
    return predict(state, agent, task_type)[0]


def _estimate(state: State, agent: Agent, task_type: str | None) -> tuple[float, float, float]:
    """The rate, and its variance over `rate * (1 - rate)` in two parts: from the agent, and from its knack."""
    priors, work = state.priors, agent.work
    skills = _with_seeds(agent) if agent.seeds else work.by_type
    if task_type:
        pool = work.pool if work.pool and not agent.seeds else pooling.pool_of(priors, skills)
        skill, lean = skills.get(task_type, _UNTRIED), priors.knack_lean
        expected = shifted(priors.typical.get(task_type, priors.success), pooling.standing(priors, pool))
        known = skill.faded_tasks + lean
        rate = (skill.faded_successes + lean * expected) / known
        about_agent, about_knack = (lean / known) ** 2 / (pool.tasks + priors.agent_lean + 1), 1 / (known + 1)
    else:
        parts = (work.overall, *agent.seeds.values())
        lean = 1 / (1 / priors.agent_lean + 1 / priors.knack_lean)
        known = sum(part.faded_tasks for part in parts) + lean
        rate = (sum(part.faded_successes for part in parts) + lean * priors.success) / known
        about_agent, about_knack = 1 / (known + 1), 0.0

    if state.policy.routing.prediction == "weighted":
        rate = _weighted(agent, task_type)
    elif agent.penalty_id:
        rate = _while_failing(agent, rate)
    return rate, about_agent, about_knack


def _with_seeds(agent: Agent) -> dict[str, Skill]:
    skills = dict(agent.work.by_type)
    for task_type, seed in agent.seeds.items():
        own = skills.get(task_type, _UNTRIED)
        skills[task_type] = Skill(0, 0, own.faded_tasks + seed.faded_tasks, own.faded_successes + seed.faded_successes)
    return skills


def _while_failing(agent: Agent, rate: float) -> float:
    """A long good record says little about an agent that has conclusively got worse, until it recovers."""
    gauge = agent.gauges.get(SUCCESS_TRIGGER)
    finding = gauge.accused if gauge else None
    if finding is None or not finding.conclusive or finding.basis != "own_past":
        return rate
    lately = [scored.outcome in FOR for scored in agent.recent[-20:] if scored.seq >= finding.first_seq]
    return min(rate, (sum(lately) + _LATELY_LEANS_ON_RECORD * rate) / (len(lately) + _LATELY_LEANS_ON_RECORD))


def _weighted(agent: Agent, task_type: str | None) -> float:
    last_five = [scored.outcome in FOR for scored in agent.recent[-5:]]
    trend = sum(last_five) / len(last_five) if last_five else 0.5
    return 0.4 * _plain_rate(agent, None) + 0.35 * _plain_rate(agent, task_type) + 0.25 * trend


def _plain_rate(agent: Agent, task_type: str | None) -> float:
    skill = agent.work.by_type.get(task_type, _UNTRIED) if task_type else agent.work.overall
    seed = agent.seeds.get(task_type or "", _UNTRIED)
    tasks = skill.tasks + seed.faded_tasks
    return (skill.successes + seed.faded_successes) / tasks if tasks else 0.5
