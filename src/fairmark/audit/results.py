"""What an audit gives back. Everything here is immutable and turns into JSON field by field."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from fairmark.model.differences import Difference
from fairmark.model.overview_views import SourceView
from fairmark.model.terms import Concern, Status, Tier, Trigger

Kind = Literal["version_worse", "worse", "better", "below_peers", "never_right", "outage", Concern]
# A log that never grades can be ranked only on running to the end with no complaint.
RankedOn = Literal["success", "running"]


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


class Estimate(Struct, frozen=True):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class Place(Struct, frozen=True):
    """A place in one agent's history: its count of tasks, and the time if the history has real ones."""

    task: int
    at: datetime | None


class Finding(Struct, frozen=True, kw_only=True):
    """`headline` and `text` say in words what the other fields hold. An outage has no one `agent`.

    The rates are of `source`'s verdicts on `task_types`, or on all work. The source "run" stands for crashes.
    """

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
    task_types: tuple[str, ...] = ()
    version: str | None = None
    source: str | None = None
    error_class: str | None = None
    trace_ids: tuple[str, ...] = ()
    observed: float | None = None  # this and the next as of `noticed`: seconds, dollars, or a share of bad results
    expected: float | None = None
    comparison: Difference | None = None  # of `version` with the one before


class Spared(Struct, frozen=True, kw_only=True):
    """The latest evidence against an agent that was set aside for this reason."""

    agent: str
    why: Literal["runs", "waiting", "shared"]
    place: Place
    caution: float  # how many times the bar had been raised
    text: str


class PenaltyStep(Struct, frozen=True, kw_only=True):
    """A level was applied or raised."""

    agent: str
    level: int
    after_tasks: int
    at: datetime | None
    cause: str
    penalty_id: str
    withdrawn: bool


class TypeRow(Struct, frozen=True, kw_only=True):
    """An agent at one task type, since its last lasting change if it had one. `affinity` is what routing would use."""

    task_type: str
    tasks: int
    successes: int
    affinity: float
    graded: int
    success_rate: float | None
    record: str


class AgentRow(Struct, frozen=True, kw_only=True):
    """One agent over the whole history. Its marks, from `trust` on, are as they stood after the last row."""

    agent: str
    tasks: int
    graded: int  # the tasks that the success rate rests on
    successes: int
    success_rate: float | None  # the share that ran, times the share of verdicts that were passes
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
    skills: tuple[TypeRow, ...]
    trust: float
    status: Status
    reputation: float
    tier: Tier
    provisional: bool
    level: int
    peak_level: int
    record: str  # the success rate in words, with what it rests on
    ran_share: float | None
    crashes: int  # with timeouts
    complaints: int
    unfailed_share: float | None  # ran to the end, and was neither failed nor complained of
    scored: int
    mean_quality: float | None
    typical_duration_s: float | None
    slow_duration_s: float | None  # the 95th percentile, as is the high cost
    typical_cost_usd: float | None
    high_cost_usd: float | None


class Offer(Struct, frozen=True, kw_only=True):
    """An agent's success and mean cost a task, since any lasting change. Nobody beats an `unbeaten` one on both."""

    agent: str
    success: Estimate
    cost_usd: Estimate
    unbeaten: bool


class Saving(Struct, frozen=True, kw_only=True):
    """`agent` is the cheapest that is about as good as the best, at a task type or with none at all work.

    It is set `against` the best of the dearer agents, and the saving is on the tasks that all of those did.
    Every estimate is from tasks that had no part in the choice.
    """

    task_type: str | None
    agent: str
    against: str
    success_rate: float
    lead: Estimate  # in success, and below 0 if it is behind
    cost_usd: float
    against_cost_usd: float
    moved_tasks: int
    saved_usd: Estimate
    saved_share: float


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


class Trajectory(Struct, frozen=True, kw_only=True):
    """An agent's history, thinned for drawing."""

    first_at: datetime | None
    last_at: datetime | None
    ordered: bool
    graded: bool = True  # if not, the line is of running to the end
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


class Disparity(Struct, frozen=True, kw_only=True):
    """An agent whom two policies would treat differently."""

    agent: str
    tasks: int
    verdict: Literal["stricter", "milder", "other_marks"]
    policy: Treatment
    against: Treatment


class PolicyComparison(Struct, frozen=True, kw_only=True):
    """Who would be treated differently under `policy` than under `against`."""

    policy: str
    against: str
    summary: str
    agents: int
    restricted: int
    restricted_against: int
    differences: tuple[Disparity, ...]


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
    comparison: PolicyComparison | None
    ranked_on: RankedOn  # what `overall` and `task_types` are rates of
    verdict_sources: tuple[SourceView, ...]
    spared: tuple[Spared, ...]
    offers: tuple[Offer, ...]
    savings: tuple[Saving, ...]
    trajectories: dict[str, Trajectory]
