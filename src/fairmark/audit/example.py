"""A generated history with a known story, for the demo. No real agent did this work."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from random import Random
from typing import NamedTuple

from fairmark.model.inputs import Report

START = datetime(2025, 3, 3, 8, tzinfo=UTC)
_HOURS = 72
_TASKS_AN_HOUR = 20
_TASK_TYPES = ("bug-fix", "code-review", "sql", "docs")


class _Agent(NamedTuple):
    name: str
    provider: str
    cost_usd: float
    success: tuple[float, float, float, float]  # by task type


class _Event(NamedTuple):
    """Between two hours, an agent or a provider's agents fail this many times as often."""

    whom: str
    start: float
    end: float
    failures: float


_AGENTS = (
    _Agent("atlas", "provider-a", 0.42, (0.96, 0.90, 0.87, 0.90)),
    _Agent("birch", "provider-a", 0.18, (0.88, 0.89, 0.86, 0.91)),
    _Agent("cedar", "provider-a", 0.11, (0.83, 0.85, 0.98, 0.84)),
    _Agent("delta", "provider-a", 0.09, (0.84, 0.86, 0.83, 0.88)),
    _Agent("ember", "provider-a", 0.21, (0.87, 0.88, 0.85, 0.89)),
    _Agent("flint", "provider-b", 0.30, (0.89, 0.90, 0.88, 0.90)),
    _Agent("grove", "provider-b", 0.05, (0.72, 0.75, 0.70, 0.76)),
    _Agent("harbor", "provider-b", 0.07, (0.82, 0.85, 0.81, 0.99)),
)
_EVENTS = (
    _Event("flint", 44, _HOURS, 4.5),
    _Event("provider-a", 26, 27.5, 7),
    _Event("grove", 34, _HOURS, 0.35),
)


def generate(seed: int = 0) -> Iterator[Report]:
    """Three days of eight agents: flint regresses, grove improves, provider-a has an outage, three specialise."""
    random, hour, number = Random(seed), 0.0, 0
    while (hour := hour + random.expovariate(_TASKS_AN_HOUR * len(_AGENTS))) < _HOURS:
        agent, kind, number = random.choice(_AGENTS), random.randrange(len(_TASK_TYPES)), number + 1
        failure = 1 - agent.success[kind]
        for event in _EVENTS:
            if event.whom in (agent.name, agent.provider) and event.start <= hour < event.end:
                failure *= event.failures
        yield Report(
            agent=agent.name,
            outcome="failure" if random.random() < failure else "success",
            task_id=f"task-{number}",
            task_type=_TASK_TYPES[kind],
            at=START + timedelta(seconds=round(hour * 3600)),
            cost_usd=round(agent.cost_usd * random.lognormvariate(0, 0.3), 4),
            provider=agent.provider,
        )
