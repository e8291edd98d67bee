"""What to make of a clock that is far behind the fleet's time: either it is slow, or an earlier one leapt ahead."""

from datetime import datetime, timedelta

from msgspec import Struct

from fairmark.engine import history
from fairmark.engine.side_records import SideRecords
from fairmark.model.events import KINDS
from fairmark.store.base import Search, Store

# Within this, the fleet's time just waits for the clock.
FAR = timedelta(hours=1)
_WORK = tuple(kind for kind, event in KINDS.items() if event.routine and not event.setup)


class _Doubt(Struct, frozen=True):
    fleet_time: datetime
    since: datetime  # by the clock that is behind


_DOUBTS = SideRecords("clock", _Doubt)


def is_to_be_believed(store: Store, now: datetime, fleet_time: datetime) -> bool:
    """Within a command. At once if the log shows a leap, and otherwise when no other clock is heard for an hour."""
    if _was_leapt_over(store, now, fleet_time):
        return True
    doubt = _DOUBTS.get(store, "doubt")
    if doubt and doubt.fleet_time == fleet_time and doubt.since <= now:
        return now - doubt.since >= FAR
    _DOUBTS.put(store, "doubt", _Doubt(fleet_time, now))
    return False


def _was_leapt_over(store: Store, now: datetime, fleet_time: datetime) -> bool:
    """Whether the work stops by `now`, and starts again only nearer to the fleet's time."""
    start = history.latest(store, ["clock_set_back"]) or next(history.entries(store, Search(limit=1)))
    work = history.last_before(store, now + (fleet_time - now) / 2, _WORK, after=start.seq)
    return (work or start).at <= now + FAR / 2
