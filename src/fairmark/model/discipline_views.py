"""What the calls on discipline give back. A figure with no data behind it is None."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from fairmark.model.discipline import (
    Anomaly,
    Appeal,
    Checkpoint,
    CourseCause,
    CourseKind,
    Ending,
    ReviewCause,
    Stage,
    Step,
    Vote,
)
from fairmark.model.evidence import Case
from fairmark.model.terms import Mode, Priority, Qa, Trigger, Verdict

Measure = Literal["errors", "success", "quality", "response_time_s"]
ProgressStatus = Literal[
    "clear", "waiting", "failing", "improving", "on_target", "serving", "retraining", "on_trial", "suspended", "retired"
]


class Restrictions(Struct, frozen=True, kw_only=True):
    """What a level means once its ramp has run."""

    compute: float
    task_priority: int
    simple_tasks_only: bool
    may_lead: bool
    collaborates_supervised: bool
    supervised: bool


class Limits(Struct, frozen=True, kw_only=True):
    """What the caller should apply to the agent now. Shares run from 0 to 1; a rate of None is unlimited."""

    compute: float
    cpu: float
    memory: float
    network: float
    rate_per_hour: float | None
    tokens_left: float | None
    priorities: tuple[Priority, ...]
    hardest_task: float
    qa: Qa
    supervised: bool
    collaborates_supervised: bool
    may_lead: bool
    may_delegate: bool
    may_act_irreversibly: bool
    check_in_due: datetime | None


class Admission(Struct, frozen=True, kw_only=True):
    """`retry_after` is in seconds, and None when no wait is known to help."""

    agent: str
    allowed: bool
    reason: str
    retry_after: float | None
    limits: Limits
    level: int  # as enforced
    would_refuse: str | None  # in shadow mode
    brief: str | None  # for its prompt, while it is on a course
    available: bool = True  # if not, `retry_after` says when to try, even where it is allowed
    version: str | None = None  # the version to run


class Target(Struct, frozen=True, kw_only=True):
    """One measure in its own terms: a rate of errors, timeouts or failed collaborations, or mean quality."""

    trigger: Trigger
    at_start: float
    target: float
    now: float | None
    distance: float | None  # how far it still has to go
    tasks: int


class Plan(Struct, frozen=True, kw_only=True):
    """What the agent must show for its penalty to ease, and its evaluations so far."""

    targets: tuple[Target, ...]
    improvement: float
    checkpoints: tuple[Checkpoint, ...]
    next_checkpoint: datetime | None
    retraining_required: bool
    retraining_suggested: str | None


class ReviewView(Struct, frozen=True, kw_only=True):
    """A review of a penalty. `verdict` is None while it is open, or if it was closed without one."""

    penalty_id: str
    agent: str
    level: int
    enforced_level: int
    scope: tuple[str, ...]
    summary: str
    causes: tuple[ReviewCause, ...]
    opened_at: datetime
    due_at: datetime
    overdue: bool
    appeal: Appeal | None
    votes: tuple[Vote, ...]
    closed_at: datetime | None
    verdict: Verdict | None
    actor: str | None
    reason: str | None


class PenaltyView(Struct, frozen=True, kw_only=True):
    """Once it has ended, `level` is 0 and `peak` says how high it went."""

    penalty_id: str
    agent: str
    level: int
    name: str
    peak: int
    enforced_level: int
    reason: str
    triggers: tuple[Trigger, ...]
    scope: tuple[str, ...]  # what it restricts, as `refunds`, `@v2` or `refunds@v2`; empty for all the agent's work
    case: Case | None
    anomaly: Anomaly | None
    restrictions: Restrictions
    plan: Plan
    held: str | None
    opened_at: datetime
    expires_at: datetime | None
    steps: tuple[Step, ...]
    appealable: bool
    appeal_deadline: datetime | None
    appeal_status: Literal["none", "pending", "won", "lost"]
    appeal_moot: bool = False  # the penalty was withdrawn before its appeal was heard, which shows above as won
    reviews: tuple[ReviewView, ...]
    closed_at: datetime | None
    ending: Ending | None
    unfair: bool
    policy_version: int

    @property
    def id(self) -> str:
        return self.penalty_id


class SupervisedTask(Struct, frozen=True, kw_only=True):
    """What supervisors said of one task of a course."""

    task_id: str
    interventions: int
    rating: float | None
    feedback: tuple[str, ...]


class CourseView(Struct, frozen=True, kw_only=True):
    """A course under way. `tasks_done` and `tasks_needed` are those of its present stage."""

    course_id: str
    agent: str
    kind: CourseKind
    cause: CourseCause
    attempt: int
    stage: Stage
    stages: tuple[Stage, ...]
    started_at: datetime
    stage_ends_from: datetime
    tasks_done: int
    tasks_needed: int
    task_types: tuple[str, ...]
    supervisor: str | None
    account: str | None
    supervised: tuple[SupervisedTask, ...]


class TrialView(Struct, frozen=True):
    """A graduate's trial: free of any penalty, but closely watched."""

    started_at: datetime
    ends_at: datetime
    extensions: int


class Pattern(Struct, frozen=True, kw_only=True):
    """Recent failures that share a task type, an error class and a version."""

    task_type: str | None
    error_class: str
    version: str | None
    failures: int
    tasks: int  # of that type and version


class Brief(Struct, frozen=True, kw_only=True):
    """`text` is ready to paste into a prompt. `diagnosis` is what it was drawn from."""

    agent: str
    text: str
    retraining: bool
    diagnosis: tuple[Pattern, ...]

    def __str__(self) -> str:
        return self.text


class Change(Struct, frozen=True, kw_only=True):
    """One measure when the penalty began and since. `improvement` is a share, and positive when things got better."""

    measure: Measure
    before: float
    now: float
    improvement: float | None


class Milestone(Struct, frozen=True):
    """One step on the way back."""

    name: str
    reached: bool


class Recovery(Struct, frozen=True, kw_only=True):
    """How penalties have ended, for one agent or the fleet."""

    lifted: int
    mean_time_to_recover_s: float | None
    relapse_rate: float | None
    still_well_rate: float | None
    effectiveness: float | None
    improved: float | None
    graduation_rate: float | None
    course_effectiveness: float | None
    mean_course_s: float | None


class Progress(Struct, frozen=True, kw_only=True):
    """How an agent is getting on against its penalty, course or trial."""

    agent: str
    status: ProgressStatus
    summary: str
    penalty_id: str | None
    level: int
    enforced_level: int
    scope: tuple[str, ...]
    changes: tuple[Change, ...]
    targets: tuple[Target, ...]
    milestones: tuple[Milestone, ...]
    estimated_recovery: datetime | None
    course: CourseView | None
    trial: TrialView | None
    record: Recovery


class Refusals(Struct, frozen=True):
    """Tasks done in shadow mode that enforcement would have stopped."""

    agent: str
    why: str
    tasks: int


class Statistics(Struct, frozen=True, kw_only=True):
    """Penalties in force, by level, agent and reason. `total` counts those of the period."""

    mode: Mode
    since: datetime
    until: datetime
    agents: int
    in_force: int
    by_level: tuple[tuple[int, int], ...]
    by_agent: tuple[tuple[str, int], ...]  # each penalised agent's level
    by_reason: tuple[tuple[str, int], ...]
    total: int  # this and the rest cover the period
    per_hour: float
    mean_length_s: float | None
    commonest_trigger: str | None
    appeals_pending: int
    appeals_won: int
    appeals_lost: int
    reviews_open: int
    courses_under_way: int
    courses_graduated: int
    courses_failed: int
    recovery: Recovery
    would_refuse: tuple[Refusals, ...]


class Figure(Struct, frozen=True, kw_only=True):
    """A figure beside its aim. All are shares from 0 to 1, except the fairness score, which runs to 100."""

    name: str
    value: float | None
    aim: str
    met: bool | None  # None with too few cases to say
    cases: int


class CohortView(Struct, frozen=True, kw_only=True):
    """The agents of one group or provider. `penalty_rate` is the share of them that was penalised."""

    name: str
    agents: int
    penalties: int
    penalty_rate: float | None
    mean_level: float | None
    reversal_rate: float | None


class Comparison(Struct, frozen=True, kw_only=True):
    """Penalties across groups or providers. `ratio` is the lowest penalty rate over the highest."""

    by: Literal["group", "provider"]
    cohorts: tuple[CohortView, ...]
    ratio: float | None
    significant: bool
    biased: bool


class Fairness(Struct, frozen=True, kw_only=True):
    """The fairness audit of one period. A figure with no cases behind it is None."""

    since: datetime
    score: float | None
    false_positive_rate: float | None
    figures: tuple[Figure, ...]
    comparisons: tuple[Comparison, ...]
    suggestions: tuple[str, ...]


class Notice(Struct, frozen=True):
    """A log entry as the agent is told of it. `seq` is the entry's number."""

    seq: int
    at: datetime
    agent: str
    kind: str
    text: str
    penalty_id: str | None
