"""A small fleet with a past, which goes on working in real time. The live demo shows it."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random
from typing import NamedTuple

from fairmark.core.scoring.odds import shifted
from fairmark.errors import FairmarkError
from fairmark.fleet import Fleet
from fairmark.simulation.example import HardRuns

PACE = timedelta(seconds=2)  # from one task to the next

_TASK_TYPES = ("bug-fix", "code-review", "sql", "docs", "tests")
_ERRORS = ("TestsFailed", "WrongAnswer", "IncompleteChange")
_PAST = timedelta(hours=3)
_OUTAGE_AFTER_START = timedelta(minutes=30)
_GRADED, _GRADED_AFTER_TASKS = 0.5, 30


class _Member(NamedTuple):
    provider: str
    cost_usd: float
    failures: tuple[float, ...]  # by task type


class _Trouble(NamedTuple):
    failures: float
    error_class: str
    crashes: bool = False  # otherwise they are wrong answers, which only a grade shows


_MEMBERS = {
    "atlas": _Member("provider-a", 0.42, (0.02, 0.06, 0.09, 0.07, 0.04)),
    "birch": _Member("provider-a", 0.18, (0.09, 0.08, 0.11, 0.06, 0.09)),
    "cedar": _Member("provider-a", 0.11, (0.12, 0.10, 0.01, 0.12, 0.10)),
    "delta": _Member("provider-a", 0.09, (0.10, 0.09, 0.20, 0.08, 0.03)),
    "ember": _Member("provider-b", 0.21, (0.08, 0.02, 0.11, 0.09, 0.10)),
    "flint": _Member("provider-b", 0.30, (0.07, 0.08, 0.09, 0.07, 0.08)),
    "grove": _Member("provider-b", 0.05, (0.17, 0.10, 0.12, 0.04, 0.13)),
    "harbor": _Member("provider-b", 0.07, (0.09, 0.09, 0.07, 0.08, 0.09)),
    "iris": _Member("provider-c", 0.12, (0.11, 0.10, 0.13, 0.01, 0.10)),
    "juniper": _Member("provider-c", 0.15, (0.05, 0.10, 0.09, 0.11, 0.08)),
    "kestrel": _Member("provider-c", 0.10, (0.09, 0.07, 0.10, 0.09, 0.16)),
    "linden": _Member("provider-c", 0.08, (0.08, 0.11, 0.06, 0.10, 0.08)),
}


class LiveFleet:
    """The story is in what the agents do. Every penalty and incident is the fleet's own judgement of that.

    A judge grades half the work a minute late, and hard tasks come in runs. flint gets worse with a new version, birch
    breaks at sql, ember gets dearer, harbor's sandbox breaks and it appeals, and provider-c goes down. A bad new
    version of delta is tried, and a sound one of cedar.
    """

    def __init__(self, seed: int = 0, clock: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self._clock, self._start = clock, clock()
        self._then: datetime | None = self._start - _PAST
        self._luck, self._numbers = Random(seed), count(1)
        self._troubles: dict[str, _Trouble] = {}
        self._prices = {name: member.cost_usd for name, member in _MEMBERS.items()}
        self._runs = HardRuns(self._luck)
        self._verdicts: deque[tuple[int, _Trouble | None]] = deque()  # each task's number, and what went wrong in it
        self.fleet = Fleet(":memory:", clock=self._now, seed=seed)
        self._play_the_past()
        self._then = None

    def work(self) -> None:
        """Offer one task to an agent, which does it if the fleet admits it."""
        luck = self._luck
        name, task_type = luck.choice(list(_MEMBERS)), luck.choice(_TASK_TYPES)
        number = next(self._numbers)
        admission = self.fleet.admit(name, task_type=task_type, task_id=f"task-{number}")
        if not admission.allowed:
            return
        if self._now() > self._start + _OUTAGE_AFTER_START:
            self._troubles.pop("provider-c", None)
        member = _MEMBERS[name]
        usual = _Trouble(
            shifted(member.failures[_TASK_TYPES.index(task_type)], self._runs.odds(name)), luck.choice(_ERRORS)
        )
        causes = name, f"{name} at {task_type}", f"{name} on {admission.version}", member.provider
        trouble = next(filter(None, map(self._troubles.get, causes)), usual)
        failed = luck.random() < trouble.failures
        crashed = failed and trouble.crashes
        self.fleet.record(
            name,
            "failure" if crashed else "finished",
            id=f"run-{number}",
            task_id=f"task-{number}",
            task_type=task_type,
            version=admission.version,
            error_class=trouble.error_class if crashed else None,
            crashed=crashed,
            duration_s=round(40 * luck.lognormvariate(0, 0.5), 1),
            cost_usd=round(self._prices[name] * luck.lognormvariate(0, 0.3), 4),
        )
        if not crashed and luck.random() < _GRADED:
            self._verdicts.append((number, trouble if failed else None))
        self._grade(up_to=number - _GRADED_AFTER_TASKS)

    def _grade(self, *, up_to: int) -> None:
        while self._verdicts and self._verdicts[0][0] <= up_to:
            number, fault = self._verdicts.popleft()
            # A visitor may have amended or pruned the task meanwhile.
            with suppress(FairmarkError):
                self.fleet.grade(
                    f"run-{number}",
                    "failure" if fault else "success",
                    source="judge",
                    error_class=fault.error_class if fault else None,
                )

    def _now(self) -> datetime:
        return self._then or self._clock()

    def _play_the_past(self) -> None:
        fleet = self.fleet
        for name, member in _MEMBERS.items():
            fleet.register(name, provider=member.provider, version="1.4")
        self._work_until(minutes_ago=160)
        self._troubles["delta on 2.0"] = _Trouble(0.85, "IgnoredInstructions")
        fleet.rollout("delta", "2.0", reason="A smaller model.", actor="operator")
        self._work_until(minutes_ago=100)
        fleet.rollout("cedar", "1.5", reason="A shorter prompt.", actor="operator")
        self._troubles["birch at sql"] = _Trouble(0.9, "UnknownColumn")
        self._work_until(minutes_ago=70)
        self._prices["ember"] *= 3
        fleet.register("flint", version="1.5")
        self._troubles["flint"] = _Trouble(0.6, "MalformedToolCall")
        self._work_until(minutes_ago=45)
        fleet.retrain("grove", reason="It is weak at bug fixes.", actor="reviewer")
        self._work_until(minutes_ago=30)
        self._troubles["harbor"] = _Trouble(0.75, "SandboxReadOnly", crashes=True)
        self._work_until(minutes_ago=8)
        self._troubles["provider-c"] = _Trouble(0.9, "EmptyReply", crashes=True)
        self._work_until(minutes_ago=2)
        del self._troubles["harbor"]
        self._appeal("harbor", "My sandbox's disk was mounted read-only, so no change of mine could be saved.")
        self._work_until(minutes_ago=0)

    def _work_until(self, *, minutes_ago: float) -> None:
        while (next_at := self._now() + PACE) <= self._start - timedelta(minutes=minutes_ago):
            self._then = next_at
            self.work()

    def _appeal(self, name: str, reason: str) -> None:
        if penalty_id := self.fleet.standing(name).penalty_id:
            self.fleet.appeal(penalty_id, grounds="environmental_factors", reason=reason, actor=name)
