"""Counts of work done: the running figures behind trust, reputation and prediction."""

from datetime import datetime

from msgspec import Struct, field

from fairmark.model.busy import busy
from fairmark.model.terms import COUNTED, NEVER, RECORD, Outcome, Priority, QaVerdict, Severity, Trigger

_VERDICTS = frozenset({"success", "failure", "rejected"})


class Grade(Struct, frozen=True, array_like=True, gc=False):
    """One source's verdict on a task."""

    source: str
    outcome: Outcome
    quality: float | None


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
    provider: str | None = None
    source: str = RECORD  # whose verdict settled the outcome
    crashed: bool = False
    escalated: bool = False  # the agent got it because another had failed it
    cost_usd: float | None = None
    trace_id: str | None = None
    qa: QaVerdict | None = None
    severity: Severity | None = None
    overruled: tuple[Grade, ...] = ()
    rollout_id: str | None = None  # it ran on a version that was being tried

    @property
    def counts(self) -> bool:
        return self.outcome in COUNTED and not self.excused and self.rollout_id is None

    @property
    def ran(self) -> bool:
        return not self.crashed and self.outcome != "timeout"

    @property
    def grades(self) -> tuple[Grade, ...]:
        """Every source's verdict, the one that settled it first."""
        if self.crashed or self.outcome not in _VERDICTS:
            return ()
        return Grade(self.source, self.outcome, self.quality), *self.overruled


@busy
class Skill(Struct, array_like=True, gc=False):
    """The tasks that count. Each has a verdict, or is ungraded, or crashed, or has only been complained of.

    Prediction uses the faded counts, in which old tasks weigh less and escalations nothing.
    """

    tasks: int = 0
    successes: int = 0
    faded_tasks: float = 0.0  # with a verdict
    faded_successes: float = 0.0
    ungraded: int = 0
    crashes: int = 0
    complaints: int = 0
    faded_others: float = 0.0  # without a verdict, which includes the next two
    faded_crashes: float = 0.0
    faded_complaints: float = 0.0

    @property
    def verdicts(self) -> int:
        return self.tasks - self.ungraded - self.crashes - self.complaints

    @property
    def graded(self) -> int:
        """The tasks that the success rate rests on."""
        return self.verdicts if self.ungraded else self.tasks

    @property
    def unfailed(self) -> int:
        return self.successes + self.ungraded

    @property
    def success_rate(self) -> float | None:
        """The share that ran, times the share of verdicts that were passes. Complaints can only cap it."""
        if not self.graded:
            return None
        if not self.ungraded:
            return self.successes / self.tasks
        return min((self.tasks - self.crashes) * self.successes / self.verdicts, self.unfailed) / self.tasks


@busy
class Form(Struct, array_like=True, gc=False):
    """Sums over the tasks that reputation looks at."""

    tasks: int = 0
    successes: int = 0
    first_passes: int = 0
    retries: int = 0
    ungraded: int = 0  # counted among the successes here, as are escalations
    crashes: int = 0


@busy
class Totals(Struct, gc=False):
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


class Fault(Struct, gc=False):
    """One line of the error ledger."""

    count: int = 0
    last_at: datetime = NEVER
    lessons: list[str] = []


@busy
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


@busy
class Pool(Struct, array_like=True, gc=False):
    """Weighted work across task types, beside the successes that were to be expected of it."""

    tasks: float = 0.0
    successes: float = 0.0
    typical: float = 0.0


class Lease(Struct, frozen=True, gc=False):
    agent: str
    until: datetime
    task_type: str | None
    priority: Priority
    difficulty: float | None
    deadline: datetime | None


class Work(Struct):
    """Work by task type, of one agent or of the fleet. Work without a type is under the empty name."""

    overall: Skill = field(default_factory=Skill)
    by_type: dict[str, Skill] = {}
    in_use: dict[str, None] = {}  # the types whose work has not faded away: no rule passes over the others
    pool: Pool | None = None  # of an agent's types under the present priors; None until it is added up

    def lately(self) -> dict[str, Skill]:
        return {name: self.by_type[name] for name in self.in_use}


@busy
class Source(Struct, gc=False):
    """The verdicts that one judge, reviewer or other source has given."""

    passes: int = 0
    fails: int = 0


@busy
class Attempts(Struct, array_like=True, gc=False):
    """What is known of one task, from every attempt that has a result."""

    tries: int = 0
    failed_by: tuple[str, ...] = ()
    failures: int = 0
    expected: float = 0.0  # failures, going by who made the attempts
    sizes: dict[Trigger, tuple[int, float]] | None = None  # how far above their makers' usual its amounts were


class Followed(Struct, array_like=True, gc=False):
    """How the tasks had gone that an agent took after others."""

    successes: int = 0
    failures: int = 0
    failures_running: int = 0  # since the last success, and not yet among `failures`


@busy
class Mean(Struct, array_like=True, gc=False):
    """A running mean, in which the latest amounts weigh most."""

    count: int = 0
    value: float = 0.0


class Circuit(Struct):
    """How calls to an agent or a provider have been getting through."""

    streak: int = 0  # system errors running
    agents: tuple[str, ...] = ()  # two at most of those that had them
    down_since: datetime | None = None
    rests: int = 0
    retry_at: datetime = NEVER
    retry_turn: int = 0
    errors: float = 0.0  # this and the next fade from the moment and turn after them
    calls: float = 0.0
    counted_at: datetime = NEVER
    counted_turn: int = 0
