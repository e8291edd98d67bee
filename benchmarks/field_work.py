"""Work as real fleets have it: runs of hard tasks, and verdicts that are sampled, late or only complaints."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple

from fairmark.simulation import VirtualClock

START = VirtualClock().now
GAP = timedelta(seconds=30)  # between one agent's tasks


class Runs(NamedTuple):
    """Up to `longest` tasks running share a failure rate drawn from Beta(`alpha`, `beta`)."""

    alpha: float = 0.4
    beta: float = 3.6
    longest: int = 15


class Recipe(NamedTuple):
    """A fleet whose first agent goes bad after `fault_after` tasks, if that is given.

    It then fails `faulty_wrong` of its tasks, or with runs loses that share of its successes.
    """

    agents: int
    tasks: int
    wrong: float = 0.05
    runs: Runs | None = None
    fault_after: int | None = None
    faulty_wrong: float = 0.4
    task_types: int = 0  # with any, the fault is in the first alone
    graded: float = 1.0
    late_hours: tuple[float, float] | None = None
    complained_of: float | None = None  # the share of wrong answers that get a thumbs down, the only verdict there is


class Step(NamedTuple):
    """A task is done, or a verdict on it comes. `is_faulty` says that the task was done under the fault."""

    at: datetime
    agent: str
    id: str
    task_type: str | None
    outcome: str
    is_verdict: bool
    is_faulty: bool


def failure_rates(recipe: Recipe, luck: Random) -> Iterator[float]:
    while recipe.runs:
        yield from [luck.betavariate(recipe.runs.alpha, recipe.runs.beta)] * luck.randint(1, recipe.runs.longest)
    while True:
        yield recipe.wrong


def steps(recipe: Recipe, seed: int) -> list[Step]:
    luck, found = Random(seed), []
    for index in range(recipe.agents):
        agent, at = f"agent-{index}", START
        for number, rate in zip(range(recipe.tasks), failure_rates(recipe, luck), strict=False):
            at = START + GAP * (number + luck.random())
            kind = luck.randrange(recipe.task_types) if recipe.task_types else None
            is_faulty = index == 0 and recipe.fault_after is not None and number >= recipe.fault_after and not kind
            if is_faulty:
                rate = 1 - (1 - rate) * (1 - recipe.faulty_wrong) if recipe.runs else recipe.faulty_wrong
            verdict = "failure" if luck.random() < rate else "success"
            task = Step(
                at, agent, f"{agent}/{number}", None if kind is None else f"type-{kind}", verdict, False, is_faulty
            )
            found += _as_reported(recipe, task, luck)
    return sorted(found, key=lambda step: (step.at, step.is_verdict))


def _as_reported(recipe: Recipe, task: Step, luck: Random) -> list[Step]:
    if recipe.complained_of is not None:
        is_graded = task.outcome == "failure" and luck.random() < recipe.complained_of
    elif recipe.graded == 1 and not recipe.late_hours:
        return [task]
    else:
        is_graded = luck.random() < recipe.graded
    lag = timedelta(hours=luck.uniform(*recipe.late_hours)) if recipe.late_hours else timedelta()
    return [task._replace(outcome="finished"), *[task._replace(at=task.at + lag, is_verdict=True)] * is_graded]
