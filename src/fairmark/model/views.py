"""What calls give back. Every result is immutable, and turns into JSON field by field."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from fairmark.model.evidence import Case, Finding
from fairmark.model.inheritance import PastWork
from fairmark.model.inputs import Profile
from fairmark.model.policy import Policy
from fairmark.model.terms import IncidentStatus, Mode, Qa, Status, Tier


class Standing(Struct, frozen=True, kw_only=True):
    """An agent's three marks. Level 0 means no penalty, and `tasks` counts every outcome, recorded or inherited."""

    agent: str
    trust: float
    status: Status
    reputation: float
    tier: Tier
    level: int
    penalty_id: str | None
    tasks: int
    graded: int  # the tasks that the success rate rests on
    success_rate: float | None  # the share that ran to their end, times the share of verdicts that were passes
    ungraded_share: float
    provisional: bool
    enforced_level: int  # lower than `level` when the mode does not enforce automatic penalties
    retired: bool
    record: str  # the rate with what it rests on, such as "82% right, of 140 graded in 1,400"
    ran_share: float | None  # of the tasks that count, those that neither crashed nor timed out
    complaints: int
    scope: tuple[str, ...]  # what its penalty restricts; empty for all its work
    available: bool
    retry_at: datetime | None  # while it is unavailable: when it is next tried
    mode: Mode  # the fleet's


class Assignment(Struct, frozen=True, kw_only=True):
    """Who gets a task. With no agent, `retry_after` is the seconds until one may be free, if that is known."""

    agent: str | None
    task_id: str | None = None
    supervised: bool = False
    qa: Qa | None = None
    reason: str
    probe: bool = False
    lease_until: datetime | None = None
    retry_after: float | None = None
    fallbacks: tuple[str, ...] = ()  # the next choices, those of other providers first
    version: str | None = None  # the version to run


class Receipt(Struct, frozen=True):
    """An outcome or note is on the record. `id` names an outcome for `grade` and `amend`."""

    id: str
    agent: str
    duplicate: bool
    trust: float
    level: int
    enforced_level: int = 0
    scope: tuple[str, ...] = ()


class Imported(Struct, frozen=True):
    """How many outcomes were new, and how many were on the record already."""

    recorded: int
    duplicates: int


class Inherited(Struct, frozen=True, kw_only=True):
    """How many agents' totals changed, how many failures were new, and how many were known already."""

    agents: int
    failures: int
    duplicates: int


class Prediction(Struct, frozen=True, kw_only=True):
    """The chance of success, with a 95% interval. It rests on the `graded` among `tasks`."""

    agent: str
    task_type: str | None
    probability: float
    low: float
    high: float
    tasks: int
    graded: int
    cost_usd: float | None  # this and the next are the fleet's typical ones, where the agent has none of its own
    duration_s: float | None


class Affinity(Struct, frozen=True, kw_only=True):
    """An agent at one task type, from 0 to 100."""

    task_type: str
    affinity: float
    low: float
    high: float
    tasks: int
    successes: int
    tier: Tier
    graded: int
    success_rate: float | None
    record: str


class Version(Struct, frozen=True, kw_only=True):
    """An agent's work under one version. `change` is in success rate, from the version before."""

    version: str
    tasks: int
    success_rate: float | None
    change: float | None
    significant: bool
    graded: int
    record: str


class Figures(Struct, frozen=True, kw_only=True):
    """An agent's lifetime figures. One with no data behind it is None."""

    outcomes: tuple[tuple[str, int], ...]
    completed: int
    rejected: int
    excused: int
    rejection_rate: float | None
    first_pass_rate: float | None
    mean_retries: float | None
    recent_variance: float | None  # of success over the last 10 tasks
    on_time_rate: float | None
    mean_review_score: float | None
    production_bugs: int
    messages_to_supervisor: int
    response_rate: float | None
    mean_response_s: float | None
    improvements_suggested: int
    improvements_adopted: int
    cost_usd: float | None
    cost_per_success_usd: float | None
    balance: float
    decay: float
    last_graded_at: datetime | None
    typical_duration_s: float | None  # this and the next three: medians and 95th percentiles of its latest tasks
    slow_duration_s: float | None
    typical_cost_usd: float | None
    high_cost_usd: float | None


class Details(Struct, frozen=True, kw_only=True):
    """All that is known of one agent. `inherited` is the part of its counts that another system saw."""

    standing: Standing
    profile: Profile
    figures: Figures
    affinities: tuple[Affinity, ...]
    specialties: tuple[str, ...]
    weaknesses: tuple[str, ...]
    versions: tuple[Version, ...]
    inherited: PastWork | None


class Explanation(Struct, frozen=True, kw_only=True):
    """Why an agent stands where it does: a summary, a sentence for each mark, and the case behind any penalty."""

    agent: str
    summary: str
    trust: str
    reputation: str
    penalty: str
    penalty_id: str | None
    case: Case | None
    spared: tuple[str, ...] = ()  # why it was not blamed
    concerns: tuple[Finding, ...] = ()

    def __str__(self) -> str:
        return self.summary


class LedgerLine(Struct, frozen=True, kw_only=True):
    """One agent's failures of one class at one task type, and the lessons drawn from them."""

    agent: str
    task_type: str | None
    error_class: str
    count: int
    last_at: datetime
    lessons: tuple[str, ...]


class TrustChange(Struct, frozen=True):
    """An agent's trust just after log entry `seq`."""

    seq: int
    at: datetime
    trust: float
    cause: str


class IncidentView(Struct, frozen=True, kw_only=True):
    """An outage, declared or detected. `excused` counts its failures, and `agents` names whose they were."""

    id: str
    detected: bool
    provider: str | None
    task_type: str | None
    start: datetime
    end: datetime | None
    reason: str | None
    excused: int
    agents: tuple[str, ...]
    status: IncidentStatus  # a planned one that is ended is withdrawn
    warning: str | None = None  # as it is declared: that its provider or task type is not known


class Excuse(Struct, frozen=True, kw_only=True):
    """An agent's `failures` among the `tasks` that an incident would cover, and the penalties that rest on them."""

    agent: str
    failures: int
    tasks: int
    first_at: datetime
    last_at: datetime
    penalty_ids: tuple[str, ...]


class IncidentPreview(Struct, frozen=True, kw_only=True):
    """What declaring an incident would excuse of the work so far."""

    start: datetime
    end: datetime | None
    excused: int
    agents: tuple[Excuse, ...]
    warning: str | None


class LogEntry(Struct, frozen=True):
    """One fact. `data` holds the other fields of its `kind` of event."""

    seq: int
    at: datetime
    kind: str
    agent: str | None
    actor: str | None
    data: dict[str, Any]


class Settings(Struct, frozen=True):
    """The mode and policy in force. A penalty records the `policy_version` that it was applied under."""

    mode: Mode
    policy: Policy
    policy_version: int


class Verification(Struct, frozen=True):
    """`head` is the hash of the whole log. Keep it elsewhere, and even a rewritten chain shows."""

    ok: bool
    entries: int
    head: str
    first_bad_entry: int | None = None
    problem: str | None = None
    first_entry: int = 1  # those before it have been pruned


class Pruning(Struct, frozen=True, kw_only=True):
    """What `prune` dropped, or would drop. `held_by` names a follower that has yet to be sent older entries."""

    before: datetime
    entries: int
    outcomes: int
    held_by: str | None
    done: bool


class Forgetting(Struct, frozen=True, kw_only=True):
    """How many entries `forget` rewrote and how many tokens it revoked, or would. The figures stay under `alias`."""

    alias: str
    entries: int
    tokens: int
    done: bool
