"""One seeded fleet: who is in it, who is at fault and when, and every task that they do."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from random import Random
from typing import NamedTuple

from fairmark.core.scoring.odds import shifted
from fairmark.simulation.scenarios import Scenario, Shape

START = datetime(2026, 1, 5, tzinfo=UTC)

_PROVIDERS = ("provider-a", "provider-b", "provider-c")
_TASK_TYPES = ("api", "frontend", "docs")
_RARE_SHARE, _RARE_SPREAD = 0.8, 0.5  # the spread is a standard deviation, in log-odds of failure
_OUTAGE_ERRORS, _OUTAGE_HOURS = 0.7, 0.5
_THORNY_TYPE, _THORNY_ERRORS = "migration", 0.35
_THORNY_SHARE, _THORNY_SHARE_IF_BURDENED = 0.15, 0.9


@dataclass
class VirtualClock:
    now: datetime = START

    def __call__(self) -> datetime:
        return self.now


class Member(NamedTuple):
    name: str
    provider: str
    usual_errors: float
    thorny_share: float
    fault: tuple[float, float] | None  # from and until, in hours


class Attempt(NamedTuple):
    at: datetime
    agent: str
    task_type: str
    failed: bool
    faulty: bool  # whether the agent's fault was at work


class World:
    """The same arguments always give the same members and the same attempts."""

    def __init__(self, scenario: Scenario, shape: Shape, seed: int) -> None:
        self.scenario, self.shape = scenario, shape
        luck = Random(f"{seed}:{scenario.story}")
        everyone = range(shape.agents)
        faulty = luck.sample(everyone, max(1, shape.agents // 10)) if scenario.faulty_errors else []
        burdened = luck.sample(everyone, max(1, shape.agents // 6))
        self.members = [
            Member(
                name=f"agent-{number + 1:0{len(str(shape.agents))}}",
                provider=_PROVIDERS[number % len(_PROVIDERS)],
                usual_errors=luck.uniform(*scenario.usual_errors),
                thorny_share=scenario.uneven * (_THORNY_SHARE_IF_BURDENED if number in burdened else _THORNY_SHARE),
                fault=self._spell_of_fault(luck) if number in faulty else None,
            )
            for number in everyone
        ]
        spans = ((0.15, 0.45), (0.55, 0.85)) if scenario.outage else ()
        self._outage_starts = [shape.hours * luck.uniform(*span) for span in spans]
        self._work_seed = luck.getrandbits(64)
        self._rare_types = [(f"rare-{n + 1}", luck.lognormvariate(0, _RARE_SPREAD)) for n in range(shape.rare_types)]
        paces = [shape.busiest_over_idlest ** (rank / (shape.agents - 1)) for rank in everyone]
        self._running_paces = list(accumulate(luck.sample(paces, shape.agents)))

    def attempts(self) -> Iterator[Attempt]:
        """Every task in time order. Each agent's tasks arrive as a Poisson process."""
        luck, hour = Random(self._work_seed), 0.0
        pace = self.shape.agents * self.shape.tasks_per_hour
        while (hour := hour + luck.expovariate(pace)) < self.shape.hours:
            [member] = luck.choices(self.members, cum_weights=self._running_paces)
            task_type, errors, odds = luck.choice(_TASK_TYPES), member.usual_errors, 1.0
            if luck.random() < member.thorny_share:
                task_type, errors = _THORNY_TYPE, _THORNY_ERRORS
            elif self._rare_types and luck.random() < _RARE_SHARE:
                task_type, odds = luck.choice(self._rare_types)
            faulty = member.fault is not None and member.fault[0] <= hour < member.fault[1]
            if faulty:
                errors = self.scenario.faulty_errors or errors
            errors = shifted(errors, odds)
            if self._outage_starts and self._is_down(member, hour):
                errors = _OUTAGE_ERRORS
            yield Attempt(START + timedelta(hours=hour), member.name, task_type, luck.random() < errors, faulty)

    def _spell_of_fault(self, luck: Random) -> tuple[float, float]:
        # Faults that began in the same minute would be a shared failure, which is nobody's fault.
        start = self.scenario.fault_from * luck.uniform(0.9, 1.1)
        until = self.scenario.fault_until
        end = until if until == 1 else start + until - self.scenario.fault_from
        return start * self.shape.hours, end * self.shape.hours

    def _is_down(self, member: Member, hour: float) -> bool:
        exposed = self.scenario.outage == "fleet" or member.provider == _PROVIDERS[0]
        return exposed and any(start <= hour < start + _OUTAGE_HOURS for start in self._outage_starts)
