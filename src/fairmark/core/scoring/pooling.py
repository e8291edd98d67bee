"""What the fleet's work says about an agent that has done little: a hierarchical model, fitted to the fleet itself.

An agent's odds at a task type are those of a typical agent there, times its own standing, times a knack for that type.
How far standings and knacks vary is learned too (empirical Bayes), and sets how soon an agent's own record takes over.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fairmark.core.scoring.odds import odds_ratio, shifted
from fairmark.model.state import State
from fairmark.model.work import Pool, Priors, Skill

_TYPE_LEANS_ON_FLEET = 10
# A spread starts from its default, which weighs as much as this many well-known agents or knacks.
_DEFAULT_SPREAD_WEIGHS = 3
# However alike the fleet has been so far, the next agent or task type may be the exception.
_MOST_AGENT_LEAN, _MOST_KNACK_LEAN = 30, 400
_LEAST_RATE, _MOST_RATE = 0.002, 0.998
# A fleet is expected to do as many tasks again as it remembers, and at least this many.
_LEAST_HORIZON = 1000

_DEFAULTS = Priors()

Skills = Mapping[str, Skill]


def add(pool: Pool, priors: Priors, task_type: str, skill: Skill, sign: float = 1.0) -> None:
    """Work at one type weighs at most `knack_lean` tasks: beyond that it shows the knack, and not the agent."""
    weight = sign * priors.knack_lean / (priors.knack_lean + skill.faded_tasks)
    tasks = weight * skill.faded_tasks
    pool.tasks += tasks
    pool.successes += weight * skill.faded_successes
    pool.typical += tasks * priors.typical.get(task_type, priors.success)


def pool_of(priors: Priors, skills: Skills) -> Pool:
    pool = Pool()
    for task_type, skill in skills.items():
        add(pool, priors, task_type, skill)
    return pool


def standing(priors: Priors, pool: Pool) -> float:
    """The agent's odds of success over a typical agent's on the same mix of work."""
    if pool.tasks < 1e-6:
        return 1.0
    typical = pool.typical / pool.tasks
    return odds_ratio((pool.successes + priors.agent_lean * typical) / (pool.tasks + priors.agent_lean), typical)


def refit(state: State) -> None:
    """Take the priors one round nearer to their best fit. Rounds come often while the fleet is young."""
    priors = state.priors
    fleet = [agent.work.lately() for agent in state.working() if agent.work.in_use]
    _fit_types_and_spreads(priors, fleet)
    _centre(priors, (pool_of(priors, skills) for skills in fleet))
    remembered = state.work.overall.faded_tasks
    priors.horizon = max(_LEAST_HORIZON, remembered)
    priors.mix = {name: (skill.faded_tasks + 1) / (remembered + 1) for name, skill in state.work.lately().items()}


@dataclass(slots=True)
class _Spread:
    """MacKay's estimate of a variance: squared shrunken effects, over how well the data determined each."""

    squares: float
    determined: float = _DEFAULT_SPREAD_WEIGHS

    def add(self, rate: float, expected: float, determined: float) -> None:
        self.squares += (rate - expected) ** 2 / (expected * (1 - expected))
        self.determined += determined

    def lean(self, most: float) -> float:
        """The weight in tasks of a Beta prior with this variance."""
        return max(1.0, min(most, self.determined / self.squares - 1))


def _fit_types_and_spreads(priors: Priors, fleet: Iterable[Skills]) -> None:
    agents = _Spread(_DEFAULT_SPREAD_WEIGHS / (_DEFAULTS.agent_lean + 1))
    knacks = _Spread(_DEFAULT_SPREAD_WEIGHS / (_DEFAULTS.knack_lean + 1))
    by_type: dict[str, Pool] = {}
    for skills in fleet:
        pool = pool_of(priors, skills)
        if pool.tasks < 1e-6:
            continue
        odds, typical, known = standing(priors, pool), pool.typical / pool.tasks, pool.tasks + priors.agent_lean
        agents.add(shifted(typical, odds), typical, pool.tasks / known)
        for task_type, skill in skills.items():
            expected = _bounded(shifted(priors.typical.get(task_type, priors.success), odds))
            weight = priors.knack_lean / (priors.knack_lean + skill.faded_tasks)
            tasks, successes = weight * skill.faded_tasks, weight * skill.faded_successes
            knacks.add(successes / priors.knack_lean + weight * expected, expected, (1 - weight) * (1 - tasks / known))
            of_type = by_type.get(task_type) or by_type.setdefault(task_type, Pool())
            of_type.tasks += tasks
            of_type.successes += successes
            of_type.typical += tasks * expected

    priors.agent_lean, priors.knack_lean = agents.lean(_MOST_AGENT_LEAN), knacks.lean(_MOST_KNACK_LEAN)
    priors.typical = {name: _typical_at(priors, name, pool) for name, pool in by_type.items() if pool.tasks > 1e-6}


def _typical_at(priors: Priors, task_type: str, pool: Pool) -> float:
    """Routing gives a type to the best agents, so their standing is taken out of its rate."""
    takers = odds_ratio(pool.typical / pool.tasks, priors.typical.get(task_type, priors.success))
    leaning = _TYPE_LEANS_ON_FLEET * shifted(priors.success, takers)
    return _bounded(shifted((pool.successes + leaning) / (pool.tasks + _TYPE_LEANS_ON_FLEET), 1 / takers))


def _centre(priors: Priors, pools: Iterable[Pool]) -> None:
    """Make the typical agent the average one. Each known agent weighs alike, however much work it was given."""
    tasks, successes, typical = 2.0, 1.0, 2 * priors.success
    for pool in pools:
        weight = priors.agent_lean / (priors.agent_lean + pool.tasks)
        tasks += weight * pool.tasks
        successes += weight * pool.successes
        typical += weight * pool.typical
    odds = odds_ratio(successes / tasks, typical / tasks)
    priors.typical = {name: _bounded(shifted(rate, odds)) for name, rate in priors.typical.items()}
    priors.success = _bounded(
        (sum(priors.typical.values()) + shifted(priors.success, odds)) / (len(priors.typical) + 1)
    )


def _bounded(rate: float) -> float:
    return _LEAST_RATE if rate < _LEAST_RATE else _MOST_RATE if rate > _MOST_RATE else rate
