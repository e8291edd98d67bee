"""Log entries and incidents as views."""

from datetime import datetime

import msgspec

from fairmark.core.detection import incidents
from fairmark.core.oversight.standings import plain
from fairmark.model.events import BlockIgnored, Corrected, Entry, Event, Noted, Recorded, TrustSet, kind_of
from fairmark.model.evidence import Incident
from fairmark.model.views import IncidentView, LogEntry, TrustChange
from fairmark.model.work import ScoredOutcome

MOVE_TRUST = tuple(kind_of(event) for event in (Recorded, Noted, Corrected, TrustSet, BlockIgnored))
# The first three have fields of their own. The last is a token's hash, which no reader of the log is shown.
_NOT_DATA = frozenset({"kind", "agent", "actor", "digest"})


def log_entry(entry: Entry) -> LogEntry:
    event = entry.event
    data = {name: value for name, value in msgspec.to_builtins(event).items() if name not in _NOT_DATA}
    if isinstance(event, Corrected):
        data["changes"] = [{"before": _named(before), "after": _named(after)} for before, after in event.changes]
    return LogEntry(entry.seq, entry.at, kind_of(event), event.agent, event.actor, data)


def stored_entry(view: LogEntry) -> Entry:
    """The inverse of `log_entry`, for a reader that has only the view."""
    fields = {**view.data, "kind": view.kind, "agent": view.agent, "actor": view.actor}
    if "changes" in fields:
        names = ScoredOutcome.__struct_fields__
        fields["changes"] = [
            [list(map(c[side].get, names)) for side in ("before", "after")] for c in view.data["changes"]
        ]
    return Entry(view.seq, view.at, msgspec.convert(fields, Event))


def trust_change(entry: Entry) -> TrustChange:
    match event := entry.event:
        case Recorded():
            cause: str = event.report.outcome
        case Noted():
            cause = event.note.kind
        case Corrected():
            cause = event.cause
        case TrustSet():
            cause = "set"
        case BlockIgnored():
            cause = "blocked"
        case _:
            raise TypeError(f"{kind_of(event)} does not move trust")
    return TrustChange(entry.seq, entry.at, plain(event.trust), cause)


def incident_view(incident: Incident, now: datetime) -> IncidentView:
    return IncidentView(
        id=incident.id,
        detected=incident.detected,
        provider=incident.provider,
        task_type=incident.task_type,
        start=incident.start,
        end=incident.end,
        reason=incident.reason,
        excused=incident.excused,
        agents=tuple(sorted(incident.agents)),
        status=incidents.status(incident, now),
    )


def _named(scored: ScoredOutcome) -> dict[str, object]:
    """The log stores an outcome's fields by position."""
    fields = zip(ScoredOutcome.__struct_fields__, msgspec.to_builtins(scored), strict=True)
    return {name: value for name, value in fields if value is not None}
