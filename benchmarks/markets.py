"""Fleets for routing to work on: each agent's true success rate by task type, and the mix of types."""

from collections import Counter
from datetime import UTC, datetime
from math import exp
from pathlib import Path
from random import Random
from typing import NamedTuple

from fairmark.intake import Options, read_history


class Market(NamedTuple):
    success: dict[str, dict[str, float]]  # by agent, then task type
    mix: dict[str, float]  # each type's share of the tasks

    def overall(self, agent: str) -> float:
        return sum(share * self.success[agent][task_type] for task_type, share in self.mix.items())


class Recipe(NamedTuple):
    """A generated market. All but the counts are in log-odds of success; the spreads are standard deviations."""

    agents: int
    task_types: int
    level: float
    agent_spread: float
    specialism: float


RECIPES = {
    "pair": Recipe(agents=2, task_types=3, level=1, agent_spread=0.7, specialism=0.3),
    "easy work": Recipe(agents=10, task_types=5, level=2.5, agent_spread=0.7, specialism=0.3),
    "hard work": Recipe(agents=20, task_types=5, level=-1.5, agent_spread=0.8, specialism=0.3),
    "specialists": Recipe(agents=8, task_types=6, level=0.5, agent_spread=0.4, specialism=1.2),
    "rare types": Recipe(agents=15, task_types=60, level=0.3, agent_spread=0.7, specialism=0.4),
    "crowd": Recipe(agents=1000, task_types=8, level=0, agent_spread=0.8, specialism=0.3),
}
_TYPE_SPREAD = 0.7


def generated(recipe: Recipe, seed: int) -> Market:
    """The n-th commonest task type comes 1/n as often as the first."""
    luck = Random(f"market:{seed}")
    ease = {f"type-{n}": luck.gauss(recipe.level, _TYPE_SPREAD) for n in range(recipe.task_types)}
    skill = {f"agent-{n}": luck.gauss(0, recipe.agent_spread) for n in range(recipe.agents)}
    whole = sum(1 / rank for rank in range(1, len(ease) + 1))
    return Market(
        {
            agent: {name: 1 / (1 + exp(-luck.gauss(own + easy, recipe.specialism))) for name, easy in ease.items()}
            for agent, own in skill.items()
        },
        {name: 1 / rank / whole for rank, name in enumerate(ease, 1)},
    )


def measured(path: Path) -> Market:
    """Every row that is not a success counts as a failure. On a type that it never tried, an agent has its mean."""
    tasks: Counter[tuple[str, str]] = Counter()
    successes: Counter[tuple[str, str]] = Counter()
    of_type: Counter[str] = Counter()
    with read_history([path], Options(), now=datetime.now(UTC)) as history:
        for report in history:
            task_type = report.task_type or "work"
            tasks[report.agent, task_type] += 1
            successes[report.agent, task_type] += report.outcome == "success"
            of_type[task_type] += 1

    def rate(agent: str, task_type: str) -> float:
        names = [task_type] if tasks[agent, task_type] else list(of_type)
        return sum(successes[agent, name] for name in names) / sum(tasks[agent, name] for name in names)

    return Market(
        {agent: {name: rate(agent, name) for name in of_type} for agent in sorted({agent for agent, _ in tasks})},
        {name: count / of_type.total() for name, count in sorted(of_type.items())},
    )
