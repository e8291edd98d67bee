"""The facts in the log. Stores keep them for good: add events and optional fields, and never change one."""

import re
from datetime import datetime
from typing import ClassVar, Literal, get_args

from msgspec import Struct

from fairmark.model.discipline import (
    Alert,
    Anomaly,
    CourseCause,
    CourseKind,
    CourseResult,
    Ending,
    Fall,
    ReviewCause,
    Rise,
    Stage,
    TrialResult,
)
from fairmark.model.evidence import Case, Doubt, Finding, ResourceSample
from fairmark.model.inheritance import PastFailure, PastWork
from fairmark.model.inputs import Conditions, Note, Profile, Report, Revision, Seed
from fairmark.model.policy import Policy
from fairmark.model.rollouts import Leaning, RolloutState, Weighing
from fairmark.model.terms import Grounds, Mode, Priority, Qa, Status, Trigger, Verdict, Way
from fairmark.model.tokens import Token
from fairmark.model.work import ScoredOutcome

# Fields of these names hold what users wrote, and are all that `redact` may change. Only the lesson
# of a verdict that came early is ever copied, to the entry that applies it.
FREE_TEXT = frozenset({"reason", "lesson", "text"})


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Fact(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind", tag=_snake_case):
    # Routine facts make up nearly all of a log, so stores index the others apart.
    routine: ClassVar[bool] = False
    # Set-up leaves the fleet's clock alone, so that an old history can still be imported after it.
    setup: ClassVar[bool] = False
    # Only these facts can raise or resolve an alert.
    stirring: ClassVar[bool] = False

    agent: str | None = None
    actor: str | None = None


class AgentFact(Fact, frozen=True, kw_only=True):
    agent: str


class PolicySet(Fact, frozen=True, kw_only=True):
    stirring = True
    setup = True
    policy: Policy
    mode: Mode
    reason: str | None = None
    changed: tuple[str, ...] = ()  # such as "trust.start from 50 to 60"


class Registered(AgentFact, frozen=True, kw_only=True):
    setup = True
    profile: Profile


class Seeded(AgentFact, frozen=True, kw_only=True):
    setup = True
    seed: Seed


class WorkInherited(AgentFact, frozen=True, kw_only=True):
    """Totals from another system, in place of any earlier ones. What they do to affinity follows as seeds."""

    routine = True
    setup = True
    work: PastWork


class FailureInherited(AgentFact, frozen=True, kw_only=True):
    """An error from another system. It enters the error ledger, and no other figure."""

    routine = True
    setup = True
    failure: PastFailure


class Retired(AgentFact, frozen=True, kw_only=True):
    stirring = True
    reason: str | None = None


class Redacted(Fact, frozen=True, kw_only=True):
    setup = True
    seq: int
    chained_digest: str
    new_digest: str
    reason: str | None = None


class Pruned(Fact, frozen=True, kw_only=True):
    """The entries up to `through` are gone. The log goes on from its `chain`, and from the state in `checkpoint`."""

    setup = True
    before: datetime
    through: int
    chain: str
    checkpoint: str  # the digest of an attachment
    reason: str | None = None


class Forgotten(Fact, frozen=True, kw_only=True):
    """An agent's name and text were erased from the entries before this one. `agent` is its alias."""

    setup = True
    vouchers: str  # the digest of an attachment, which has each changed entry's old and new digest
    reason: str | None = None


class ClockSetBack(Fact, frozen=True, kw_only=True):
    """The fleet's time had leapt ahead to `was`, and came back to the time of this entry."""

    stirring = True
    was: datetime


class TokenCreated(Fact, frozen=True, kw_only=True):
    setup = True
    token: Token
    digest: str = ""  # of its secret


class TokenRevoked(Fact, frozen=True, kw_only=True):
    setup = True
    token_id: str
    name: str


class Assigned(AgentFact, frozen=True, kw_only=True):
    routine = True
    task_id: str
    task_type: str | None = None
    priority: Priority = "P2"
    difficulty: float | None = None
    deadline: datetime | None = None
    until: datetime
    way: Way = "best"
    supervised: bool = False
    qa: Qa
    why: str
    tokens: float = 1.0
    version: str | None = None  # during a rollout, if it is the new one


class Recorded(AgentFact, frozen=True, kw_only=True):
    routine = True
    report: Report  # with what its assignment added
    fingerprint: str | None = None  # of the report as it was given
    points: float = 0.0
    trust: float
    balance: float = 0.0
    excused: bool = False
    evidence: bool = True
    would_refuse: str | None = None
    provider: str | None = None  # the agent's own, if the report names none
    escalated: bool = False
    rollout_id: str | None = None  # it ran on a version that is being tried, and moves no mark


class Noted(AgentFact, frozen=True, kw_only=True):
    routine = True
    note: Note
    fingerprint: str | None = None
    points: float = 0.0
    trust: float
    evidence: bool = True


class Corrected(AgentFact, frozen=True, kw_only=True):
    cause: Literal["grade", "amend", "incident", "overturned"]
    changes: tuple[tuple[ScoredOutcome, ScoredOutcome], ...]  # each outcome as it stood, and as it stands now
    trust: float
    incident_id: str | None = None
    lesson: str | None = None
    reason: str | None = None
    indexed: bool = False  # the store can find it by its outcome
    withheld: float = 0.0  # points of an excuse that did not fit under the top of the scale
    undoes: bool = False  # the incident or verdict was withdrawn, so these count again
    reopens_seq: int = 0  # and the evidence from this entry on is weighed again


class VerdictHeld(AgentFact, frozen=True, kw_only=True):
    """A verdict came before its task, and waits for it."""

    routine = True
    verdict: Revision
    until: datetime


class VerdictsReleased(AgentFact, frozen=True, kw_only=True):
    """The task came, or the time to wait for it ran out."""

    routine = True
    id: str
    expired: bool = False


class NotesExcused(AgentFact, frozen=True, kw_only=True):
    """Collaborations and resource samples that an incident turned out to cover. They stop being evidence."""

    incident_id: str
    seqs: tuple[int, ...]
    undoes: bool = False  # the incident was withdrawn, so they count again, as the next two
    samples: tuple[ResourceSample, ...] = ()
    readings: tuple[tuple[Trigger, int, datetime, float], ...] = ()  # the measure, the entry, when, and how bad
    reopens_seq: int = 0  # the evidence from this entry on is weighed again


class TrustSet(AgentFact, frozen=True, kw_only=True):
    trust: float
    reason: str | None = None


class BlockIgnored(AgentFact, frozen=True, kw_only=True):
    task_id: str
    points: float
    trust: float


class StatusChanged(AgentFact, frozen=True, kw_only=True):
    """The agent entered or left probation or critical trust."""

    stirring = True
    was: Status
    status: Status


class ConditionsReported(Fact, frozen=True, kw_only=True):
    routine = True
    conditions: Conditions


class IncidentOpened(Fact, frozen=True, kw_only=True):
    stirring = True
    incident_id: str
    detected: bool = False
    provider: str | None = None
    task_type: str | None = None
    start: datetime
    end: datetime | None = None
    absorbs: tuple[str, ...] = ()
    reason: str | None = None


class IncidentEnded(Fact, frozen=True, kw_only=True):
    stirring = True
    incident_id: str
    end: datetime
    new_normal: bool = False


class IncidentWithdrawn(Fact, frozen=True, kw_only=True):
    """It was declared by mistake, and covers nothing."""

    stirring = True
    incident_id: str
    reason: str | None = None


class Improved(AgentFact, frozen=True, kw_only=True):
    finding: Finding
    after_tasks: int


class Doubted(AgentFact, frozen=True, kw_only=True):
    """Evidence against the agent was set aside, or with `until` is kept waiting for other agents' work."""

    doubt: Doubt
    until: datetime | None = None


class WaitEnded(AgentFact, frozen=True, kw_only=True):
    pass


class ConcernRaised(AgentFact, frozen=True, kw_only=True):
    """The agent got slower or dearer, or is drifting."""

    stirring = True
    finding: Finding
    after_tasks: int


class ConcernEnded(AgentFact, frozen=True, kw_only=True):
    stirring = True
    trigger: Trigger
    new_normal: bool = False


class PenaltyFact(AgentFact, frozen=True, kw_only=True):
    penalty_id: str


class PenaltyApplied(PenaltyFact, frozen=True, kw_only=True):
    """A penalty was opened or raised, or conclusive evidence replaced its case."""

    stirring = True
    level: int
    cause: Rise
    case: Case | None = None
    anomaly: Anomaly | None = None
    expires_at: datetime | None = None
    after_tasks: int
    policy_version: int
    reason: str | None = None
    enforced_level: int | None = None  # only where the mode held it below `level`
    scope: tuple[str, ...] = ()


class PenaltyHeld(PenaltyFact, frozen=True, kw_only=True):
    stirring = True
    wanted_level: int
    why: str


class PenaltyEvaluated(PenaltyFact, frozen=True, kw_only=True):
    stirring = True
    tasks: int
    improvement: float
    good: bool


class PenaltyChecked(PenaltyFact, frozen=True, kw_only=True):
    good: bool


class PenaltyExtended(PenaltyFact, frozen=True, kw_only=True):
    expires_at: datetime


class OrderServed(PenaltyFact, frozen=True, kw_only=True):
    """The part of a penalty that a person set went down to `level`, while the rules keep the penalty itself higher."""

    level: int
    expires_at: datetime | None = None


class PenaltyLowered(PenaltyFact, frozen=True, kw_only=True):
    stirring = True
    level: int
    cause: Fall
    expires_at: datetime | None = None
    reason: str | None = None
    enforced_level: int | None = None  # only where the mode held it below `level`
    scope: tuple[str, ...] = ()


class PenaltyEnded(PenaltyFact, frozen=True, kw_only=True):
    stirring = True
    ending: Ending
    favoured_until: datetime | None = None
    undoes: bool = False  # it had ended, and is no longer taken for unfair
    reason: str | None = None


class Admitted(AgentFact, frozen=True, kw_only=True):
    """A throttled agent spent tokens. Admitting an unlimited one changes nothing, so it is not recorded."""

    routine = True
    tokens: float
    probe: bool = False  # it was let through in spite of its trust
    task_id: str | None = None  # this and the next: during a rollout
    version: str | None = None


class FavourEnded(AgentFact, frozen=True, kw_only=True):
    pass


class AppealFiled(PenaltyFact, frozen=True, kw_only=True):
    stirring = True
    appeal_id: str
    grounds: Grounds
    automatic: bool = False
    reason: str | None = None
    text: str | None = None  # the evidence
    due_at: datetime


class ReviewOpened(PenaltyFact, frozen=True, kw_only=True):
    stirring = True
    cause: ReviewCause
    due_at: datetime
    undoes: bool = False  # the last review's verdict is withdrawn, and that review is open again
    reason: str | None = None


class VoteCast(PenaltyFact, frozen=True, kw_only=True):
    seat: int
    verdict: Verdict
    reason: str | None = None


class ReviewClosed(PenaltyFact, frozen=True, kw_only=True):
    stirring = True
    verdict: Verdict | None
    reason: str | None = None


class CourseFact(AgentFact, frozen=True, kw_only=True):
    course_id: str


class CourseStarted(CourseFact, frozen=True, kw_only=True):
    course: CourseKind
    cause: CourseCause
    ordered: bool = False
    attempt: int = 1
    task_types: tuple[str, ...] = ()
    stage: Stage
    reason: str | None = None


class StageStarted(CourseFact, frozen=True, kw_only=True):
    stirring = True
    stage: Stage
    score: float | None = None  # of the stage that was just passed


class AccountGiven(CourseFact, frozen=True, kw_only=True):
    text: str


class TaskSupervised(CourseFact, frozen=True, kw_only=True):
    task_id: str
    interventions: int = 0
    rating: float | None = None
    text: str | None = None


class CourseEnded(CourseFact, frozen=True, kw_only=True):
    stirring = True
    result: CourseResult
    why: str
    score: float | None = None
    balance: float = 0.0
    reason: str | None = None


class TrialStarted(AgentFact, frozen=True, kw_only=True):
    ends_at: datetime
    finding: Finding | None = None


class TrialExtended(AgentFact, frozen=True, kw_only=True):
    ends_at: datetime


class TrialEnded(AgentFact, frozen=True, kw_only=True):
    result: TrialResult


class RolloutStarted(AgentFact, frozen=True, kw_only=True):
    stirring = True
    rollout_id: str
    version: str
    baseline: str | None = None
    share: float
    reason: str | None = None


class RolloutMoved(AgentFact, frozen=True, kw_only=True):
    """A rollout's share grew, or it took another state, or it reached a verdict that is only `advice`."""

    stirring = True
    rollout_id: str
    version: str
    state: RolloutState
    share: float
    why: str
    evidence: Weighing
    advice: Leaning | None = None
    by_hand: bool = False
    reason: str | None = None


class AlertRaised(Fact, frozen=True, kw_only=True):
    stirring = True
    alert: Alert


class AlertResolved(Fact, frozen=True, kw_only=True):
    stirring = True
    alert: Alert


Event = (
    PolicySet
    | Registered
    | Seeded
    | WorkInherited
    | FailureInherited
    | Retired
    | Redacted
    | Pruned
    | Forgotten
    | ClockSetBack
    | TokenCreated
    | TokenRevoked
    | Assigned
    | Recorded
    | Noted
    | NotesExcused
    | Corrected
    | TrustSet
    | BlockIgnored
    | StatusChanged
    | ConditionsReported
    | IncidentOpened
    | IncidentEnded
    | IncidentWithdrawn
    | Improved
    | VerdictHeld
    | VerdictsReleased
    | Doubted
    | WaitEnded
    | ConcernRaised
    | ConcernEnded
    | PenaltyApplied
    | PenaltyHeld
    | PenaltyEvaluated
    | PenaltyChecked
    | PenaltyExtended
    | OrderServed
    | PenaltyLowered
    | PenaltyEnded
    | Admitted
    | FavourEnded
    | AppealFiled
    | ReviewOpened
    | VoteCast
    | ReviewClosed
    | CourseStarted
    | StageStarted
    | AccountGiven
    | TaskSupervised
    | CourseEnded
    | TrialStarted
    | TrialExtended
    | TrialEnded
    | RolloutStarted
    | RolloutMoved
    | AlertRaised
    | AlertResolved
)


class Entry(Struct, frozen=True, gc=False):
    seq: int
    at: datetime
    event: Event


def kind_of(event: Fact | type[Fact]) -> str:
    return str(event.__struct_config__.tag)


KINDS: dict[str, type[Fact]] = {kind_of(event): event for event in get_args(Event)}
