"""What an audit gives back. Everything here is immutable and turns into JSON field by field."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from fairmark.model.terms import Status, Tier, Trigger

Kind = Literal["worse", "better", "below_peers", "outage"]


class Rate(Struct, frozen=True):
    """Good results among `tasks`. On the measure of quality, `good` is the sum of the scores."""

    good: float
    tasks: int
    rate: float | None

    @classmethod
    def of(cls, good: float, tasks: int) -> "Rate":
        return cls(round(good, 6), tasks, good / tasks if tasks else None)

    @property
    def share(self) -> float:
        return self.rate or 0.0


class Place(Struct, frozen=True):
    """A place in one agent's history: its count of tasks, and the time if the history has real ones."""

    task: int
    at: datetime | None


class Finding(Struct, frozen=True, kw_only=True):
    """`headline` and `text` say in words what the other fields hold. An outage has no one `agent`."""

    kind: Kind
    agent: str | None
    headline: str
    text: str
    measure: Trigger | None = None
    began: Place | None = None
    noticed: Place | None = None
    ended: Place | None = None
    before: Rate | None = None
    during: Rate | None = None
    after: Rate | None = None
    level: int | None = None
    start: datetime | None = None
    end: datetime | None = None
    provider: str | None = None
    agents: tuple[str, ...] = ()
    excused: int | None = None


class PenaltyStep(Struct, frozen=True, kw_only=True):
    """A level was applied or raised."""

    agent: str
    level: int
    after_tasks: int
    at: datetime | None
    cause: str
    penalty_id: str
    withdrawn: bool


class Skill(Struct, frozen=True, kw_only=True):
    """An agent at one task type, since its last lasting change if it had one. `affinity` is what routing would use."""

    task_type: str
    tasks: int
    successes: int
    affinity: float


class AgentRow(Struct, frozen=True, kw_only=True):
    """One agent over the whole history. Its marks, from `trust` on, are as they stood after the last row."""

    agent: str
    tasks: int
    graded: int
    successes: int
    success_rate: float | None  # over graded tasks
    low: float
    high: float
    success_rate_all_rows: float
    peers_rate: float | None  # of the other agents, on this one's mix of task types
    ungraded: int
    system_errors: int
    cancelled: int
    excused: int
    cost_usd: float | None
    cost_per_success_usd: float | None
    changed_at_task: int | None  # the start of a change that lasted to the end
    present: Rate  # since that change, or else over the whole history
    independent_share: float  # of its graded tasks, those that were not repeated attempts
    skills: tuple[Skill, ...]
    trust: float
    status: Status
    reputation: float
    tier: Tier
    provisional: bool
    level: int
    peak_level: int


class Contest(Struct, frozen=True, kw_only=True):
    """Who is best at a task type, or with none at all work. Chance could explain its lead over the `rivals`."""

    task_type: str | None
    agent: str
    best: Rate
    low: float
    high: float
    everyone: Rate
    runner_up: str | None
    runner_up_rate: float | None
    rivals: tuple[str, ...]
    sureness: Literal["clear", "close", "too_few", "alone"]


class Stretch(Struct, frozen=True):
    """An agent's tasks after the `start`th, up to the `end`th."""

    start: int
    end: int
    value: float


class Course(Struct, frozen=True, kw_only=True):
    """An agent's history, thinned for drawing."""

    first_at: datetime | None
    last_at: datetime | None
    ordered: bool
    success: tuple[Stretch, ...]  # here excused failures count, so that an outage shows
    excused: tuple[Stretch, ...]
    levels: tuple[Stretch, ...]


class Treatment(Struct, frozen=True, kw_only=True):
    """What one policy did to one agent. The first three leave out penalties that were withdrawn."""

    peak_level: int
    restricted_after_tasks: int | None
    restricted_tasks: int
    withdrawn: int
    level: int
    trust: float
    status: Status
    tier: Tier


class Difference(Struct, frozen=True, kw_only=True):
    agent: str
    tasks: int
    verdict: Literal["stricter", "milder", "other_marks"]
    policy: Treatment
    against: Treatment


class Comparison(Struct, frozen=True, kw_only=True):
    """Who would be treated differently under `policy` than under `against`."""

    policy: str
    against: str
    summary: str
    agents: int
    restricted: int
    restricted_against: int
    differences: tuple[Difference, ...]


class Audit(Struct, frozen=True, kw_only=True):
    sources: tuple[str, ...]
    policy: str
    rows: int
    start: datetime | None
    end: datetime | None
    summary: str
    findings: tuple[Finding, ...]
    advice: tuple[str, ...]
    overall: Contest | None
    task_types: tuple[Contest, ...]
    agents: tuple[AgentRow, ...]
    penalties: tuple[PenaltyStep, ...]
    notes: tuple[str, ...]
    comparison: Comparison | None
    courses: dict[str, Course]
