"""A generated history with a known story, for the demo. No real agent did this work."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from random import Random
from typing import NamedTuple

from fairmark.core.scoring.odds import shifted
from fairmark.model.inputs import Report

START = datetime(2025, 3, 3, 8, tzinfo=UTC)
_HOURS = 72
_TASKS_AN_HOUR = 25
_TASK_TYPES = ("bug-fix", "code-review", "sql", "docs")
_GRADED, _CRASHES = 0.5, 0.01
# Runs of hard tasks: the chances that one begins and ends at any task, and what it does to the odds of failing.
_RUN_BEGINS, _RUN_ENDS, _RUN_ODDS = 0.005, 0.08, 6


class _Agent(NamedTuple):
    name: str
    provider: str
    cost_usd: float
    seconds: float
    success: tuple[float, float, float, float]  # by task type


class _Event(NamedTuple):
    """What befalls an agent, or a provider's agents, between two hours."""

    whom: str
    start: float
    end: float = _HOURS
    task_type: str | None = None
    odds: float = 1  # of a wrong answer, as a factor
    crashes: float = _CRASHES
    price: float = 1
    error_class: str | None = None


_AGENTS = (
    _Agent("atlas", "provider-a", 0.42, 55, (0.97, 0.92, 0.86, 0.91)),
    _Agent("birch", "provider-a", 0.18, 31, (0.88, 0.89, 0.88, 0.91)),
    _Agent("cedar", "provider-a", 0.11, 24, (0.83, 0.85, 0.995, 0.84)),
    _Agent("delta", "provider-c", 0.09, 18, (0.84, 0.86, 0.83, 0.88)),
    _Agent("ember", "provider-c", 0.12, 36, (0.87, 0.88, 0.85, 0.89)),
    _Agent("flint", "provider-b", 0.30, 47, (0.89, 0.90, 0.88, 0.90)),
    _Agent("grove", "provider-b", 0.05, 12, (0.70, 0.72, 0.68, 0.73)),
    _Agent("harbor", "provider-b", 0.07, 15, (0.82, 0.85, 0.81, 0.99)),
)
_EVENTS = (
    _Event("flint", 44, odds=8, error_class="MalformedToolCall"),
    _Event("birch", 40, task_type="sql", odds=40, error_class="UnknownColumn"),
    _Event("provider-a", 26, 27.5, crashes=0.8, error_class="EmptyReply"),
    _Event("grove", 30, odds=0.2),
    _Event("ember", 38, price=3),
)


class HardRuns:
    """Hard tasks that come to an agent in runs, which nobody labels."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._in_one: dict[str, bool] = {}

    def odds(self, agent: str) -> float:
        """How many times the usual odds of failing its next task has."""
        self._in_one[agent] = self._random.random() < (1 - _RUN_ENDS if self._in_one.get(agent) else _RUN_BEGINS)
        return _RUN_ODDS if self._in_one[agent] else 1


def generate(seed: int = 0) -> Iterator[Report]:
    """Three days of eight agents, of whose work a judge grades a sample. Hard tasks come in runs.

    flint regresses, birch breaks at sql, ember gets dearer, grove improves, provider-a has an outage, three specialise.
    """
    random, hour, number = Random(seed), 0.0, 0
    runs = HardRuns(random)
    while (hour := hour + random.expovariate(_TASKS_AN_HOUR * len(_AGENTS))) < _HOURS:
        agent, kind, number = random.choice(_AGENTS), random.randrange(len(_TASK_TYPES)), number + 1
        event = _befalling(agent, _TASK_TYPES[kind], hour)
        crashed = random.random() < event.crashes
        graded = not crashed and random.random() < _GRADED
        wrong = shifted(1 - agent.success[kind], event.odds * runs.odds(agent.name))
        failed = crashed or (graded and random.random() < wrong)
        yield Report(
            agent=agent.name,
            outcome="failure" if failed else "success" if graded else "finished",
            task_id=f"task-{number}",
            task_type=_TASK_TYPES[kind],
            at=START + timedelta(seconds=round(hour * 3600)),
            duration_s=round(agent.seconds * random.lognormvariate(0, 0.5), 1),
            cost_usd=round(agent.cost_usd * event.price * random.lognormvariate(0, 0.3), 4),
            error_class=event.error_class if failed else None,
            provider=agent.provider,
            source="judge" if graded else None,
            trace_id=f"{random.getrandbits(64):016x}",
            crashed=crashed,
        )


def _befalling(agent: _Agent, task_type: str, hour: float) -> _Event:
    for event in _EVENTS:
        is_exposed = event.whom in (agent.name, agent.provider) and event.task_type in (None, task_type)
        if is_exposed and event.start <= hour < event.end:
            return event
    return _Event(agent.name, hour)
