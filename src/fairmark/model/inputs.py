"""What callers give. `parsing.parse` builds and checks these, whichever edge the values came through."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from fairmark import limits
from fairmark.errors import InputError
from fairmark.model.terms import (
    FOR,
    Amount,
    Count,
    Difficulty,
    Grounds,
    Level,
    Moment,
    Name,
    Outcome,
    Positive,
    Priority,
    QaVerdict,
    Score,
    Severity,
    Share,
    Text,
    Timing,
    Verdict,
)

QualityParts = Annotated[
    dict[Name, Share], Meta(min_length=1, max_length=32, description="1 to 32 named parts, each from 0 to 1")
]
Rating = Annotated[float, Meta(ge=0, le=5, description="a rating from 0 to 5")]

Conduct = Literal[
    "positive_review",
    "negative_feedback",
    "improvement_suggested",
    "improvement_adopted",
    "production_bug",
    "deadline_missed",
    "message_ignored",
    "blocked",
    "escalated",
    "unblocked",
    "message_to_supervisor",
    "message_from_supervisor",
    "restart",
    "check_in",
    "collaboration",
    "resources",
]
# What an agent may put on its own record. Neither moves a mark.
Message = Literal["escalated", "improvement_suggested"]
CollaborationResult = Literal[
    "success", "communication_timeout", "invalid_response", "protocol_violation", "consensus_failure"
]


class Input(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    def _in_utc(self, field: str) -> None:
        """Hold a time in UTC, which is also what a time without a zone means."""
        moment: datetime | None = getattr(self, field)
        if moment is None:
            return
        if not limits.FIRST_YEAR <= moment.year <= limits.LAST_YEAR:
            raise InputError(
                f"{field} {moment.isoformat()} is out of range",
                f"Give a time between the years {limits.FIRST_YEAR} and {limits.LAST_YEAR}.",
            )
        if moment.tzinfo is not UTC:
            structs.force_setattr(self, field, moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC))


class Report(Input, frozen=True, kw_only=True):
    """How one attempt at one task ended."""

    agent: Name
    outcome: Outcome
    id: Name | None = None
    task_id: Name | None = None
    task_type: Name | None = None
    priority: Priority | None = None
    difficulty: Difficulty | None = None
    at: Moment | None = None
    duration_s: Amount | None = None
    cost_usd: Amount | None = None
    quality: Share | QualityParts | None = None
    retries: Count | None = None
    qa: QaVerdict | None = None
    severity: Severity | None = None
    deadline: Moment | None = None
    error_class: Name | None = None
    lesson: Text | None = None
    version: Name | None = None
    provider: Name | None = None
    timing: Timing = "clock"
    source: Name | None = None  # who gave the verdict
    trace_id: Name | None = None
    crashed: bool = False  # it did not run to its end, so nobody judged its answer
    retry_after_s: Amount | None = None  # what the provider asked for, with a system error
    error_signs: Text | None = None  # codes, base classes and status, with spaces between: read, but never stored

    def __post_init__(self) -> None:
        if self.crashed and self.outcome in FOR:
            raise InputError(f"a task that crashed cannot be {self.outcome}", "Give failure, or leave out crashed.")
        if self.at or self.deadline:
            self._in_utc("at")
            self._in_utc("deadline")


class Profile(Input, frozen=True, kw_only=True):
    """What an agent is and can do. A field left out keeps its earlier value."""

    agent: Name
    provider: Name | None = None
    group: Name | None = None
    task_types: Annotated[tuple[Name, ...], Meta(max_length=limits.FLEET_TASK_TYPES)] | None = None
    capacity: Count | None = None
    version: Name | None = None
    rate: Positive | None = None  # tasks an hour
    burst: Positive | None = None
    supervisor: Name | None = None


class Task(Input, frozen=True, kw_only=True):
    """Work that needs an agent."""

    task_type: Name | None = None
    priority: Priority | None = None
    difficulty: Difficulty | None = None
    among: Annotated[tuple[Name, ...], Meta(max_length=limits.FLEET_AGENTS)] | None = None
    value_usd: Amount | None = None
    deadline: Moment | None = None
    task_id: Name | None = None
    tokens: Amount = 1.0
    exclude: Annotated[tuple[Name, ...], Meta(max_length=limits.FLEET_AGENTS)] | None = None
    min_chance: Share | None = None
    max_cost_usd: Amount | None = None
    max_seconds: Amount | None = None
    actor: Name | None = None

    def __post_init__(self) -> None:
        self._in_utc("deadline")


class Note(Input, frozen=True, kw_only=True):
    """Something an agent did, other than finishing a task."""

    agent: Name
    kind: Conduct
    id: Name | None = None
    task_id: Name | None = None
    text: Text | None = None
    rating: Rating | None = None
    result: CollaborationResult | None = None
    cpu: Amount | None = None  # this and the next two: use as a share of allocation
    memory: Amount | None = None
    network: Amount | None = None
    actor: Name | None = None

    def __post_init__(self) -> None:
        if self.kind == "collaboration" and self.result is None:
            raise InputError("a collaboration note has no result", "Give result, such as 'success'.")
        if self.kind == "resources" and self.cpu is None and self.memory is None and self.network is None:
            raise InputError("a resources note has no reading", "Give cpu, memory or network as a share of allocation.")


class Revision(Input, frozen=True, kw_only=True):
    """A later word on a recorded outcome, which is named by its `id` or its `task_id`."""

    id: Name
    outcome: Outcome | None = None
    agent: Name | None = None
    source: Name | None = None
    quality: Share | QualityParts | None = None
    qa: QaVerdict | None = None
    severity: Severity | None = None
    error_class: Name | None = None
    lesson: Text | None = None
    reason: Text | None = None
    actor: Name | None = None

    def __post_init__(self) -> None:
        if self.outcome is None and self.quality is None:
            raise InputError("the verdict has no outcome and no quality", "Give either, or both.")


class Outage(Input, frozen=True, kw_only=True):
    """A declared incident: for one provider, one task type, both, or with neither for the whole fleet."""

    id: Name | None = None
    provider: Name | None = None
    task_type: Name | None = None
    start: Moment | None = None
    end: Moment | None = None
    reason: Text | None = None
    actor: Name | None = None

    def __post_init__(self) -> None:
        self._in_utc("start")
        self._in_utc("end")


class Conditions(Input, frozen=True, kw_only=True):
    """The state of the system that the agents work in."""

    load: Share | None = None
    latency_ms: Amount | None = None
    backlog: Count | None = None
    network_trouble: bool = False


class Seed(Input, frozen=True, kw_only=True):
    """What was known of an agent at one task type before Fairmark saw it. Seeding again replaces the earlier seed."""

    agent: Name
    task_type: Name | None = None
    affinity: Score
    tasks: Count = 10


class ManualAction(Input, frozen=True, kw_only=True):
    """Who asks for a manual change to an agent, and why."""

    agent: Name
    reason: Text | None = None
    actor: Name | None = None


class Cutoff(Input, frozen=True, kw_only=True):
    """Who asks for the log to be pruned, up to when, and why."""

    before: Moment
    reason: Text | None = None
    actor: Name | None = None

    def __post_init__(self) -> None:
        self._in_utc("before")


class AppealInput(Input, frozen=True, kw_only=True):
    """An appeal against a penalty."""

    penalty_id: Name
    grounds: Grounds | None = None
    reason: Text | None = None
    evidence: Text | None = None
    id: Name | None = None
    actor: Name | None = None


class ReviewInput(Input, frozen=True, kw_only=True):
    """A reviewer's verdict, or a committee member's vote. `level` says how far to reduce."""

    penalty_id: Name
    verdict: Verdict
    level: Level | None = None
    reason: Text | None = None
    actor: Name | None = None


class Feedback(Input, frozen=True, kw_only=True):
    """What a supervisor saw of one task of a course."""

    agent: Name
    task_id: Name
    feedback: Text | None = None
    interventions: Count = 0
    rating: Rating | None = None
    actor: Name | None = None
