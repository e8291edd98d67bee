"""Penalties, reviews, courses, throttles and alerts, as the rules hold them."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from fairmark.model.evidence import Case, Finding, Part
from fairmark.model.terms import Grounds, Verdict

Rise = Literal["evidence", "no_improvement", "failed_trial", "failed_courses", "ordered", "restored"]
Fall = Literal["improving", "expired", "reconsidered", "reduced", "ordered"]
Ending = Literal["recovered", "expired", "graduated", "lifted", "overturned", "withdrawn"]
UNFAIR: frozenset[Ending] = frozenset({"overturned", "withdrawn"})

ReviewCause = Literal[
    "suspension",
    "critical_failure",
    "suspension_recommended",
    "appeal",
    "rapid_rise",
    "level_4",
    "recovery",
    "requested",
]

CourseKind = Literal["retraining", "cross_training"]
CourseCause = Literal[
    "level_5", "severity_4", "repeated_penalties", "critical_failure", "requested", "repeat", "tier_d"
]
Stage = Literal["diagnosis", "skill_review", "practice", "graduated_tasks", "approval"]
CourseResult = Literal["graduated", "failed", "ended"]
TrialResult = Literal["passed", "released_early", "failed", "ended"]

AlertSeverity = Literal["critical", "warning"]


class Step(Struct, frozen=True):
    """One move of a penalty's level."""

    at: datetime
    level: int
    cause: str


class Checkpoint(Struct, frozen=True):
    """One evaluation of a penalty, on the tasks done since the one before."""

    at: datetime
    tasks: int
    improvement: float


class Anomaly(Struct, frozen=True):
    """How much a penalty looks like a mistake, from 0 to 1, and the signs of it."""

    score: float
    signs: tuple[str, ...]


class Appeal(Struct, frozen=True, kw_only=True):
    """A request for review. An `automatic` one was filed by the rules, on the agent's behalf."""

    id: str
    filed_at: datetime
    due_at: datetime  # its review may be due sooner, for another cause
    grounds: Grounds
    reason: str | None
    evidence: str | None
    automatic: bool


class Vote(Struct, frozen=True):
    """One vote of a committee. `seat` counts the policy's seats from 0."""

    actor: str
    seat: int
    verdict: Verdict


class Review(Struct, kw_only=True):
    """A penalty has one open review at most, which gathers every cause for one."""

    causes: list[ReviewCause]
    opened_at: datetime
    due_at: datetime
    appeal: Appeal | None = None
    votes: list[Vote] = []
    closed_at: datetime | None = None
    closed_seq: int = 0
    verdict: Verdict | None = None  # None once closed means that it lapsed, with nothing left to decide
    actor: str | None = None
    reason: str | None = None


class Penalty(Struct, kw_only=True):
    id: str
    agent: str
    level: int
    peak: int = 0
    ordered_level: int = 0  # the part that a person set, which holds in every mode
    ordered_until: datetime | None = None  # that part's own term, which the rules never prolong
    case: Case | None = None
    first_case: Case | None = None  # the first conclusive case, once a later one has taken its place
    parts: tuple[Part, ...] = ()  # what it restricts; none means everything
    anomaly: Anomaly | None = None
    reason: str | None = None
    actor: str | None = None
    policy_version: int
    opened_at: datetime
    opened_seq: int
    raised_at: datetime
    raised_seq: int
    expires_at: datetime | None
    steps: list[Step] = []
    term_seq: int  # later work decides what happens at expiry
    evaluated_at: datetime
    evaluated_seq: int
    checkpoints: list[Checkpoint] = []
    good_evaluations: int = 0
    checked_at: datetime
    good_checks: int = 0
    held: str | None = None
    reviews: list[Review] = []
    failed_courses: int = 0
    closed_at: datetime | None = None
    closed_seq: int | None = None
    ending: Ending | None = None

    @property
    def unfair(self) -> bool:
        return self.ending in UNFAIR

    @property
    def cases(self) -> list[Case]:
        return [case for case in (self.first_case, self.case) if case]

    @property
    def findings(self) -> list[Finding]:
        """All that it rests on."""
        return [finding for case in self.cases for finding in case.findings]

    @property
    def appeals_heard(self) -> list[Review]:
        """A penalty that is withdrawn closes its appeal as overturned, though nobody has heard it."""
        moot = "overturn" if self.ending == "withdrawn" else None
        return [review for review in self.reviews if review.appeal and review.verdict not in (None, moot)]

    def restricts(self, task_type: str | None, version: str | None) -> bool:
        return not self.parts or any(part.holds(task_type, version) for part in self.parts)

    @property
    def open_review(self) -> Review | None:
        return self.reviews[-1] if self.reviews and self.reviews[-1].closed_at is None else None


class Supervision(Struct):
    """What a supervisor has recorded about one task of a course."""

    interventions: int = 0
    rating: float | None = None
    feedback: list[str] = []


class Course(Struct, kw_only=True):
    id: str
    agent: str
    kind: CourseKind
    cause: CourseCause
    ordered: bool  # a person or the agent asked for it, so it holds in every mode
    attempt: int
    task_types: tuple[str, ...]
    started_at: datetime
    stage: Stage
    stage_at: datetime
    stage_seq: int
    scores: list[float] = []
    account: str | None = None
    supervised: dict[str, Supervision] = {}
    ended_at: datetime | None = None
    result: CourseResult | None = None


class Trial(Struct, kw_only=True):
    started_at: datetime
    ends_at: datetime
    first_seq: int
    term_seq: int
    finding: Finding | None  # what it was retrained for, which sets its target
    extensions: int = 0


class Ramp(Struct, frozen=True):
    """A compute share on its way from one value to another."""

    start: float
    end: float
    since: datetime


class Bucket(Struct, frozen=True):
    tokens: float
    at: datetime


class Alert(Struct, frozen=True, kw_only=True):
    """Something that a person should look at. It keeps its `key` for as long as it is in force."""

    key: str
    kind: str
    severity: AlertSeverity
    agent: str | None = None
    message: str
    advice: str
    raised_at: datetime
