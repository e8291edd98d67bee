"""Counts of work done: the running figures behind trust, reputation and prediction."""

from datetime import datetime

from msgspec import Struct, field

from fairmark.model.terms import GRADED, NEVER, Outcome, Priority


class ScoredOutcome(Struct, frozen=True, array_like=True, gc=False):
    """What one outcome stands as now, without its free text. Stored in the log by position: only append fields."""

    seq: int
    at: datetime
    outcome: Outcome
    excused: bool
    evidence: bool
    points: float
    balance: float
    priority: Priority
    task_id: str | None
    task_type: str | None
    difficulty: float | None
    quality: float | None
    retries: int
    qa_failed: bool
    missed_deadline: bool | None  # None without a deadline
    duration_s: float | None
    error_class: str | None
    version: str | None

    @property
    def counts(self) -> bool:
        return self.outcome in GRADED and not self.excused


class Skill(Struct, array_like=True, gc=False):
    """Graded tasks and their successes: in all, and with old ones faded for prediction."""

    tasks: int = 0
    successes: int = 0
    faded_tasks: float = 0.0
    faded_successes: float = 0.0


class Form(Struct, array_like=True, gc=False):
    """Sums over the tasks that reputation looks at."""

    tasks: int = 0
    successes: int = 0
    first_passes: int = 0
    retries: int = 0
    ungraded: int = 0


class Totals(Struct):
    """An agent's lifetime figures."""

    tasks: int = 0
    outcomes: dict[Outcome, int] = {}
    excused: int = 0
    first_passes: int = 0
    retries: int = 0
    deadlines: int = 0
    on_time: int = 0
    cost_usd: float | None = None
    costed: int = 0
    notes: dict[str, int] = {}
    ratings: int = 0
    rating_sum: float = 0.0
    answers: int = 0
    answer_seconds: float = 0.0


class Fault(Struct):
    """One line of the error ledger."""

    count: int = 0
    last_at: datetime = NEVER
    lessons: list[str] = []


class Pace(Struct, array_like=True, gc=False):
    """Outcomes in the present clock hour and the one before."""

    until: datetime = NEVER
    this_hour: int = 0
    last_hour: int = 0


class Priors(Struct):
    """The fleet-wide figures that predictions lean on. They move in steps, so a ranking stays valid between steps."""

    step: int = 0
    next_at_tasks: int = 0
    faded_at: datetime = NEVER
    next_fade_at: datetime = NEVER
    success: float = 0.5
    typical: dict[str, float] = {}  # by task type: the success rate of a typical agent
    agent_lean: float = 6.0  # how many tasks the typical rate weighs against an agent's record
    knack_lean: float = 30.0  # how many tasks an agent's record weighs against its work at one type
    horizon: float = 0.0  # how many more tasks to plan for
    mix: dict[str, float] = {}  # each type's share of them


class Pool(Struct, array_like=True, gc=False):
    """Weighted work across task types, beside the successes that were to be expected of it."""

    tasks: float = 0.0
    successes: float = 0.0
    typical: float = 0.0


class Lease(Struct, frozen=True):
    agent: str
    until: datetime
    task_type: str | None
    priority: Priority
    difficulty: float | None
    deadline: datetime | None


class Work(Struct):
    """Graded work by task type, of one agent or of the fleet. Work without a type is under the empty name."""

    overall: Skill = field(default_factory=Skill)
    by_type: dict[str, Skill] = {}
    pool: Pool | None = None  # of an agent's types under the present priors; None until it is added up
