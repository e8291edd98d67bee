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
    success_rate: float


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


class RecentWork(Struct, frozen=True, kw_only=True):
    agent: str
    provider: str | None
    tasks: tuple[Exhibit, ...]  # those that count for or against it, the oldest first
    skills: tuple[Affinity, ...]


class Peer(Struct, frozen=True, kw_only=True):
    """One agent of a group, with its graded tasks in the stretch compared."""

    agent: str
    provider: str | None
    level: int
    tasks: int
    successes: int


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
