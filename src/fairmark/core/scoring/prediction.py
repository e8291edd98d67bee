"""How likely an agent is to succeed at a type of task: its chance of running to the end, times that of being right."""

from math import log1p, sqrt

from fairmark.core.scoring import pooling
from fairmark.core.scoring.odds import shifted
from fairmark.model.evidence import Gauge
from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR, RUN, SUCCESS_TRIGGER
from fairmark.model.work import Skill

# Learning about an agent is worth little unless the tasks ahead outnumber those behind it by about this much.
_PAYBACK = 5.0
_LATELY_LEANS_ON_RECORD = 4

# Crashes and complaints lean on the fleet's rate, and at one type on the agent's own, by this many tasks.
_LEANS_ON_FLEET, _LEANS_ON_AGENT = 10, 30
_LATELY_TASKS, _ENOUGH_OF_A_TYPE = 20, 5

_UNTRIED = Skill()


def predict(state: State, agent: Agent, task_type: str | None) -> tuple[float, float]:
    """The probability of success, and its standard error."""
    rate, about_agent, about_knack = _estimate(state, agent, task_type)
    error = sqrt(rate * (1.0 - rate) * (about_agent + about_knack))
    chance = _with_known_failures(state, agent, task_type, rate, about_agent + about_knack, 0)
    return chance, error * chance / rate if rate else error


def in_words(state: State, agent: Agent, task_type: str | None) -> str:
    chance, error = predict(state, agent, task_type)
    return f"{round(100.0 * chance)}% ± {round(100.0 * error)}"


def promise(state: State, agent: Agent, task_type: str | None) -> float:
    """The probability of success, plus what trying the agent would teach: an approximate Gittins index.

    Doubt about the agent is worth settling for all the work ahead, and doubt about its knack only for this type's.
    """
    rate, about_agent, about_knack = _estimate(state, agent, task_type)
    useful_doubt = about_agent + about_knack * state.priors.mix.get(task_type or "", 0.0)
    worth = (about_agent + about_knack) * log1p(useful_doubt * state.priors.horizon / _PAYBACK)
    # The bound is Wilson's: near certain success there is little left to hope for, and near certain failure much.
    optimism = state.policy.routing.optimism
    reach = optimism * optimism * worth
    hope = (rate + reach / 2.0 + sqrt(reach * (rate * (1.0 - rate) + reach / 4.0))) / (1.0 + reach)
    return _with_known_failures(state, agent, task_type, hope, about_agent + about_knack, optimism)


def affinity(state: State, agent: Agent, task_type: str | None) -> float:
    """From 0 to 1: the prediction, or with the weighted method the plain rate at that type."""
    if state.policy.routing.prediction == "weighted":
        return _plain_rate(agent, task_type)
    return predict(state, agent, task_type)[0]


def _estimate(state: State, agent: Agent, task_type: str | None) -> tuple[float, float, float]:
    """The rate, and its variance over `rate * (1 - rate)` in two parts: from the agent, and from its knack."""
    priors, work = state.priors, agent.work
    if task_type:
        skills, pool = work.by_type, work.pool
        if pool is None or agent.seeds:
            skills = _with_seeds(agent)
            pool = pooling.pool_of(priors, skills)
        skill, lean = skills.get(task_type, _UNTRIED), priors.knack_lean
        expected = shifted(priors.typical.get(task_type, priors.success), pooling.standing(priors, pool))
        known = skill.faded_tasks + lean
        rate = (skill.faded_successes + lean * expected) / known
        about_agent, about_knack = (lean / known) ** 2 / (pool.tasks + priors.agent_lean + 1.0), 1.0 / (known + 1.0)
    else:
        parts = (work.overall, *agent.seeds.values())
        lean = 1 / (1 / priors.agent_lean + 1 / priors.knack_lean)
        known = sum(part.faded_tasks for part in parts) + lean
        rate = (sum(part.faded_successes for part in parts) + lean * priors.success) / known
        about_agent, about_knack = 1 / (known + 1), 0.0

    if state.policy.routing.prediction == "weighted":
        rate = _weighted(agent, task_type)
    elif agent.penalty_id:
        rate = _while_failing(state, agent, task_type, rate)
    return rate, about_agent, about_knack


def _with_seeds(agent: Agent) -> dict[str, Skill]:
    skills = agent.work.lately()
    for task_type, seed in agent.seeds.items():
        own = skills.get(task_type, _UNTRIED)
        skills[task_type] = Skill(0, 0, own.faded_tasks + seed.faded_tasks, own.faded_successes + seed.faded_successes)
    return skills


def _with_known_failures(
    state: State, agent: Agent, task_type: str | None, right: float, doubt: float, optimism: float
) -> float:
    """Crashes take their share. Complaints cap the chance, and lower it further the less the verdicts can say."""
    fleet = state.work.overall
    if not (fleet.crashes or fleet.complaints) or state.policy.routing.prediction == "weighted":
        return right
    of_type = agent.work.by_type.get(task_type, _UNTRIED) if task_type else _UNTRIED
    crashes = complaints = tasks = 0.0
    for skill, lean in ((fleet, 1), (agent.work.overall, _LEANS_ON_FLEET), (of_type, _LEANS_ON_AGENT)):
        weight = skill.faded_tasks + skill.faded_others + lean
        crashes = (skill.faded_crashes + lean * crashes) / weight
        complaints = (skill.faded_complaints + lean * complaints) / weight
        tasks = weight if skill is agent.work.overall else tasks
    crashes, complaints = (max(0.0, rate - optimism * sqrt(rate / tasks)) for rate in (crashes, complaints))
    for (trigger, source), gauge in agent.gauges.items() if agent.penalty_id else ():
        if trigger == SUCCESS_TRIGGER and source == RUN:
            crashes = _lately(agent, gauge, task_type, crashes)
        elif trigger == SUCCESS_TRIGGER and source in state.complainers:
            complaints = _lately(agent, gauge, task_type, complaints)
    unproven = min(1.0, _LEANS_ON_FLEET * doubt)
    return max(0.0, min((1 - crashes) * right * (1 - unproven * complaints), 1 - crashes - complaints))


def _while_failing(state: State, agent: Agent, task_type: str | None, right: float) -> float:
    for (trigger, source), gauge in agent.gauges.items():
        if trigger == SUCCESS_TRIGGER and source != RUN and source not in state.complainers:
            right = 1 - _lately(agent, gauge, task_type, 1 - right)
    return right


def _lately(agent: Agent, gauge: Gauge, task_type: str | None, bad: float) -> float:
    """A long good record says little about work at which an agent has conclusively got worse, until it recovers."""
    finding = gauge.accused
    if finding is None or not finding.conclusive or finding.basis != "own_past":
        return bad
    if not finding.holds(task_type, agent.profile.version) or (
        finding.part and finding.part.task_types and not task_type
    ):
        return bad
    since = [r for r in gauge.readings if r.seq >= finding.first_seq and finding.holds(r.task_type, r.version)]
    alike = [reading for reading in since if reading.task_type == task_type]
    lately = [reading.bad for reading in (alike if len(alike) >= _ENOUGH_OF_A_TYPE else since)[-_LATELY_TASKS:]]
    return max(bad, (sum(lately) + _LATELY_LEANS_ON_RECORD * bad) / (len(lately) + _LATELY_LEANS_ON_RECORD))


def _weighted(agent: Agent, task_type: str | None) -> float:
    last_five = [scored.outcome in FOR for scored in agent.recent[-5:]]
    trend = sum(last_five) / len(last_five) if last_five else 0.5
    return 0.4 * _plain_rate(agent, None) + 0.35 * _plain_rate(agent, task_type) + 0.25 * trend


def _plain_rate(agent: Agent, task_type: str | None) -> float:
    skill = agent.work.by_type.get(task_type, _UNTRIED) if task_type else agent.work.overall
    seed = agent.seeds.get(task_type or "", _UNTRIED)
    tasks = skill.tasks + seed.faded_tasks
    return (skill.unfailed + seed.faded_successes) / tasks if tasks else 0.5
