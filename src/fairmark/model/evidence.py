"""What detection keeps while it watches, and what it hands over when it accuses."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from fairmark.model.busy import busy
from fairmark.model.inputs import Conditions
from fairmark.model.terms import Basis, Outcome, Trigger

Channel = tuple[Trigger, str]  # a measure, and the source of its readings


class Outlook(Struct, frozen=True, array_like=True, gc=False):
    """What is expected of an agent on one kind of work, while its count of such tasks is in this range."""

    own: float
    peers: float | None
    usual: float
    average: float  # of the group, on all its work
    from_tasks: float
    until_tasks: float


@busy
class Tally(Struct, array_like=True, gc=False):
    tasks: float = 0.0
    bad: float = 0.0
    usual: float = 0.0  # how bad the same tasks usually are in the agent's group
    agents: int = 0
    voice: float = 0.0  # `tasks` and `bad` again, weighted so that no one busy agent speaks for all its peers
    voice_bad: float = 0.0
    outlook: Outlook | None = None


@busy
class Baseline(Struct, gc=False):
    """What is normal for an agent on one measure. A group's baseline is the sum of its agents'."""

    overall: Tally = field(default_factory=Tally)
    by_kind: dict[str, Tally] = {}
    over: float = 0.0  # this and the next: how readings fell against what other attempts at their tasks foretold
    under: float = 0.0
    muted: bool = False  # an agent that stands convicted of being below its peers is nobody's peer


@busy
class Reading(Struct, array_like=True, gc=False):
    """One observation, from 0 (good) to 1 (bad), beside what was expected before it was known."""

    seq: int  # of the work, however late its verdict came
    at: datetime
    kind: str
    bad: float
    task_type: str = ""
    version: str | None = None
    provider: str | None = None
    in_order: bool = True  # False for the rows of a file whose order is not time
    task_odds: float = 1.0  # how much harder than its kind other attempts showed this task to be
    own: float = 0.0
    peers: float | None = None
    usual: float = 0.0  # in the group as a whole
    hardness: float = 1.0  # of this task, beside the group's average one
    has_past: bool = False
    learned: bool = False


@busy
class Runs(Struct, array_like=True, gc=False):
    """How much an agent's bad readings come in runs: how far its sum climbs and falls again, and their correlation."""

    climbs: int = 0
    overshoot: float = 0.0
    readings: int = 0
    squares: float = 0.0
    products: float = 0.0
    weight: float = 0.0  # this and the rest are of the climb under way
    peak: float = 0.0
    echo: float = 0.0
    open_products: float = 0.0


class Block(Struct, frozen=True, array_like=True, gc=False):
    """Totals of consecutive readings. `load` is their count, with hard tasks weighing more."""

    first_seq: int
    last_seq: int
    since: datetime
    tasks: int
    bad: float
    load: float


class Watch(Struct):
    """A channel that every task speaks to, if only by its silence. Its bad news can come `lag_s` after the work."""

    after_seq: int = 0
    lag_s: float = 0.0


@busy
class Gauge(Struct, gc=False):
    """The running evidence about one agent on one channel. The sums are log-likelihood ratios held at 0 or above."""

    baseline: Baseline = field(default_factory=Baseline)
    readings: list[Reading] = []
    dropped_seq: int = 0  # the newest reading that is no longer kept
    since_seq: int = 0  # the sums cover later readings
    worse: float = 0.0
    much_worse: float = 0.0
    below_peers: float = 0.0
    better: float = 0.0
    by_part: dict[str, float] = {}  # `much_worse` for each task type and version, while it is above 0
    worst_part: float = 0.0  # as of the latest reading
    caution: float = 1.0  # how much runs of hard tasks have raised the bar, until the sums fall back
    until_seq: int = 0  # if set, the sums stop here, since later tasks may yet be complained of
    heard_seq: int = 0  # on a watched channel, the latest task that has been read
    late: int = 0  # readings that came out of order since the expectations were last made
    settled_seq: int = 0  # readings up to here have gone into the next two
    runs: Runs = field(default_factory=Runs)
    blocks: list[Block] = []
    recovery: float = 0.0
    accused: "Finding | None" = None
    accepted: bool = False  # a reviewer took this agent's level as normal, so peers are no longer its measure


@busy
class Climb(Struct, array_like=True, gc=False):
    """A meter's sum since it left 0. `seen` and `expected` are sums of logarithms."""

    first_seq: int
    since: datetime
    weight: float = 0.0
    tasks: int = 0
    seen: float = 0.0
    expected: float = 0.0


@busy
class Meter(Struct, gc=False):
    """The running evidence about an amount, such as cost, on a log scale."""

    usual: dict[str, tuple[int, float]] = {}  # a count and a mean, by kind of work
    tasks: int = 0
    variance: float = 0.0
    covariance: float = 0.0  # of each deviation with the one before
    deviation: float = 0.0
    climbs: dict[str | None, Climb] = {}  # by kind of work, and under None for all of it
    recovery: float = 0.0
    last_seq: int = 0


class Part(Struct, frozen=True, kw_only=True):
    """Some of an agent's work: these task types, or all, on `version` or any other but `other_versions`."""

    task_types: tuple[str, ...] = ()
    version: str | None = None
    other_versions: tuple[str, ...] = ()

    def holds(self, task_type: str | None, version: str | None) -> bool:
        """Work of no stated type might be of any."""
        in_types = not (task_type and self.task_types) or task_type in self.task_types
        return in_types and version not in self.other_versions


class Finding(Struct, frozen=True, kw_only=True):
    """Evidence that one measure is off, in `part` of the agent's work or else in all of it.

    `observed` and `expected` run from 0 (good) to 1 (bad), except that duration is in seconds and cost in dollars.
    `source` is whose verdicts it rests on, or "run". `caution` is how much runs of hard tasks had raised the bar.
    """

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
    source: str | None = None
    part: Part | None = None
    caution: float = 1.0
    error_class: str | None = None
    trace_ids: tuple[str, ...] = ()
    drifting: Trigger | None = None  # the measure that a finding of drift is about

    def holds(self, task_type: str | None, version: str | None) -> bool:
        return self.part is None or self.part.holds(task_type, version)


class Doubt(Struct, frozen=True, kw_only=True):
    """Evidence that would have convicted, and why it did not."""

    why: Literal["runs", "waiting", "shared"]
    finding: Finding
    at: datetime


class Waiting(Struct):
    """A conviction that waits for the work of other agents, some of which routing is to give them."""

    until: datetime
    opinions: int
    most_tasks: int  # in the finding
    task_types: tuple[str, ...]


class Exhibit(Struct, frozen=True, omit_defaults=True):
    """One task behind a decision."""

    seq: int
    at: datetime
    outcome: Outcome
    task_id: str | None = None
    task_type: str | None = None
    error_class: str | None = None
    quality: float | None = None
    source: str | None = None
    trace_id: str | None = None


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
    provider: str | None = None


class Case(Struct, frozen=True, kw_only=True):
    """What a penalty rests on: the findings, the tasks behind them, and what else was going on."""

    findings: tuple[Finding, ...]
    exhibits: tuple[Exhibit, ...]
    circumstances: Circumstances

    @property
    def conclusive(self) -> bool:
        return any(finding.conclusive for finding in self.findings)


@busy
class Wave(Struct, gc=False):
    """Evidence that many agents are failing together, or within an outage, that they have stopped."""

    since: datetime
    last_at: datetime
    total: float = 0.0
    scores: dict[str, float] = {}


class Incident(Struct, kw_only=True, array_like=True):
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
    lag_s: float = 0.0  # how long after the work its latest failure was reported
    withdrawn: bool = False


class ResourceSample(Struct, frozen=True, array_like=True):
    seq: int
    at: datetime
    cpu: float
    memory: float
    network: float
