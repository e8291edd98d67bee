"""What detection keeps while it watches, and what it hands over when it accuses."""

from datetime import datetime

from msgspec import Struct, field

from fairmark.model.inputs import Conditions
from fairmark.model.terms import Basis, Outcome, Trigger


class Tally(Struct, array_like=True, gc=False):
    tasks: float = 0.0
    bad: float = 0.0
    usual: float = 0.0  # how bad the same tasks usually are in the agent's group
    agents: int = 0
    voice: float = 0.0  # `tasks` and `bad` again, weighted so that no one busy agent speaks for all its peers
    voice_bad: float = 0.0


class Baseline(Struct):
    """What is normal for an agent on one measure. A group's baseline is the sum of its agents'."""

    overall: Tally = field(default_factory=Tally)
    by_kind: dict[str, Tally] = {}
    muted: bool = False  # an agent that stands convicted of being below its peers is nobody's peer


class Reading(Struct, array_like=True, gc=False):
    """One observation, from 0 (good) to 1 (bad), beside what was expected before it was known."""

    seq: int
    at: datetime
    kind: str
    bad: float
    own: float
    peers: float | None
    usual: float  # in the group as a whole
    has_past: bool
    learned: bool = False
    in_order: bool = True  # False for the rows of a file whose order is not time


class Gauge(Struct):
    """The running evidence about one agent on one measure. The sums are log-likelihood ratios held at 0 or above."""

    baseline: Baseline = field(default_factory=Baseline)
    readings: list[Reading] = []
    dropped_seq: int = 0  # the newest reading that is no longer kept
    since_seq: int = 0  # the sums cover later readings
    worse: float = 0.0
    much_worse: float = 0.0
    below_peers: float = 0.0
    better: float = 0.0
    recovery: float = 0.0
    accused: "Finding | None" = None
    accepted: bool = False  # a reviewer took this agent's level as normal, so peers are no longer its measure


class Finding(Struct, frozen=True, kw_only=True):
    """Evidence that one measure is off. `observed` and `expected` run from 0 (good) to 1 (bad)."""

    trigger: Trigger
    basis: Basis
    conclusive: bool
    severity: int
    tasks: int
    observed: float
    expected: float
    earlier_tasks: int = 0
    peers: int = 0
    peers_failing: int = 0
    first_seq: int
    last_seq: int
    since: datetime


class Exhibit(Struct, frozen=True, omit_defaults=True):
    """One task behind a decision."""

    seq: int
    at: datetime
    outcome: Outcome
    task_id: str | None = None
    task_type: str | None = None
    error_class: str | None = None
    quality: float | None = None


class Circumstances(Struct, frozen=True, kw_only=True):
    """What else was going on when an agent was accused."""

    task_mix: tuple[tuple[str, float], ...] = ()
    peer_mix: tuple[tuple[str, float], ...] = ()
    conditions: Conditions | None = None
    restarted_at: datetime | None = None
    version: str | None = None
    version_since: datetime | None = None
    outside_faults: int = 0
    incidents: tuple[str, ...] = ()
    mitigations: tuple[str, ...] = ()


class Case(Struct, frozen=True, kw_only=True):
    """What a penalty rests on: the findings, the tasks behind them, and what else was going on."""

    findings: tuple[Finding, ...]
    exhibits: tuple[Exhibit, ...]
    circumstances: Circumstances

    @property
    def conclusive(self) -> bool:
        return any(finding.conclusive for finding in self.findings)


class Wave(Struct):
    """Evidence that many agents are failing together, or within an outage, that they have stopped."""

    since: datetime
    last_at: datetime
    total: float = 0.0
    scores: dict[str, float] = {}


class Incident(Struct, kw_only=True):
    id: str
    detected: bool
    provider: str | None
    task_type: str | None
    start: datetime
    end: datetime | None
    declared_end: datetime | None  # which ending it early leaves alone, so that a repeat is still known
    reason: str | None
    excused: int = 0
    agents: dict[str, datetime] = {}  # each one's last excused failure, the latest at the end
    calm: Wave | None = None


class ResourceSample(Struct, frozen=True, array_like=True):
    seq: int
    at: datetime
    cpu: float
    memory: float
    network: float
