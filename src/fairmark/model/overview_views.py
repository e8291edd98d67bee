"""What the calls that look across the fleet give back."""

from datetime import datetime

from msgspec import Struct

from fairmark.model.evidence import Exhibit
from fairmark.model.terms import Mode
from fairmark.model.views import Affinity


class TypeRecord(Struct, frozen=True):
    """The whole fleet's graded work at one task type."""

    task_type: str
    tasks: int
    success_rate: float  # with no task `graded`, the share that is not known to have failed
    graded: int
    record: str


class SourceView(Struct, frozen=True, kw_only=True):
    """One that `only_complains` has never given a pass, so its fails are set against all the tasks that were run."""

    source: str
    passes: int
    fails: int
    only_complains: bool


class Agreement(Struct, frozen=True, kw_only=True):
    """Of the `tasks` that two sources both graded, how many they `agreed` on."""

    sources: tuple[str, str]
    tasks: int
    agreed: int


class Overview(Struct, frozen=True, kw_only=True):
    """The fleet in a few figures, as of the time `at` and the log entry `seq`."""

    at: datetime
    seq: int
    mode: Mode
    agents: int
    tasks: int
    success_rate: float | None  # over the tasks that count for or against
    penalties: int
    reviews: int
    courses: int
    incidents: int  # this and the three above count what is open now
    ungraded: int
    task_types: tuple[TypeRecord, ...]  # the busiest first
    record: str
    sources: tuple[SourceView, ...]
    agreement: tuple[Agreement, ...]
    early_verdicts: int  # that wait for their tasks
    expired_verdicts: int  # whose tasks never came


class RecentWork(Struct, frozen=True, kw_only=True):
    agent: str
    provider: str | None
    tasks: tuple[Exhibit, ...]  # those that count for or against it, the oldest first
    skills: tuple[Affinity, ...]
    cost_usd: float | None  # its own mean, if it has ever stated a cost


class Peer(Struct, frozen=True, kw_only=True):
    """One agent of a group, with its graded tasks in the stretch compared."""

    agent: str
    provider: str | None
    level: int
    tasks: int
    successes: int
    enforced_level: int
    scope: tuple[str, ...]
    graded: bool  # if none of its work is, `successes` counts the tasks that ran to the end


class Peers(Struct, frozen=True, kw_only=True):
    """An agent beside the rest of its group over one stretch of time. `tasks` and `successes` are of all the rest."""

    since: datetime | None
    own: Peer
    nearest: tuple[Peer, ...]  # those of its provider first, then the busiest
    agents: int
    tasks: int
    successes: int


class Ungraded(Struct, frozen=True, kw_only=True):
    """A `finished` task. `grade` takes its `id`."""

    id: str
    agent: str
    task_id: str | None
    task_type: str | None
    at: datetime
    duration_s: float | None
    trace_id: str | None
