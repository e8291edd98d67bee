"""A small fleet with a past, which goes on working in real time. The live demo shows it."""

from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random
from typing import NamedTuple

from fairmark.fleet import Fleet

PACE = timedelta(seconds=2)  # from one task to the next

_TASK_TYPES = ("bug-fix", "code-review", "sql", "docs", "tests")
_ERRORS = ("TestsFailed", "WrongAnswer", "IncompleteChange")
_PAST = timedelta(hours=3)
_OUTAGE_AFTER_START = timedelta(minutes=30)


class _Member(NamedTuple):
    provider: str
    cost_usd: float
    failures: tuple[float, ...]  # by task type


class _Trouble(NamedTuple):
    failures: float
    error_class: str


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

    flint gets worse with a new version, harbor's sandbox breaks and it appeals, and provider-c goes down.
    """

    def __init__(self, seed: int = 0) -> None:
        self._start = datetime.now(UTC)
        self._then: datetime | None = self._start - _PAST
        self._luck, self._numbers = Random(seed), count(1)
        self._troubles: dict[str, _Trouble] = {}
        self.fleet = Fleet(":memory:", clock=self._now, seed=seed)
        self._play_the_past()
        self._then = None

    def work(self) -> None:
        """Offer one task to an agent, which does it if the fleet admits it."""
        luck = self._luck
        name, task_type = luck.choice(list(_MEMBERS)), luck.choice(_TASK_TYPES)
        if not self.fleet.admit(name, task_type=task_type).allowed:
            return
        if self._now() > self._start + _OUTAGE_AFTER_START:
            self._troubles.pop("provider-c", None)
        member = _MEMBERS[name]
        usual = _Trouble(member.failures[_TASK_TYPES.index(task_type)], luck.choice(_ERRORS))
        trouble = self._troubles.get(name) or self._troubles.get(member.provider) or usual
        failed = luck.random() < trouble.failures
        self.fleet.record(
            name,
            "failure" if failed else "success",
            task_id=f"task-{next(self._numbers)}",
            task_type=task_type,
            error_class=trouble.error_class if failed else None,
            cost_usd=round(member.cost_usd * luck.lognormvariate(0, 0.3), 4),
        )

    def _now(self) -> datetime:
        return self._then or datetime.now(UTC)

    def _play_the_past(self) -> None:
        fleet = self.fleet
        for name, member in _MEMBERS.items():
            fleet.register(name, provider=member.provider, version="1.4")
        self._work_until(minutes_ago=70)
        fleet.register("flint", version="1.5")
        self._troubles["flint"] = _Trouble(0.5, "MalformedToolCall")
        self._work_until(minutes_ago=45)
        fleet.retrain("grove", reason="It is weak at bug fixes.", actor="reviewer")
        self._work_until(minutes_ago=30)
        self._troubles["harbor"] = _Trouble(0.75, "SandboxReadOnly")
        self._work_until(minutes_ago=8)
        self._troubles["provider-c"] = _Trouble(0.9, "EmptyReply")
        for name in ("atlas", "cedar", "ember"):
            fleet.record(name, "finished", task_id=f"task-{next(self._numbers)}", task_type="docs", duration_s=48)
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
