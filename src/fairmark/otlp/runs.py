"""Finding the runs in what has arrived of a trace.

A run's span directly inside another of the same agent counts once. Two kinds of span wait a few seconds for another:
OpenLLMetry's inner `NAME.workflow` span without its parent, and a graph without any of its steps, where a pause would
show.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from msgspec.structs import replace

from fairmark import limits
from fairmark.model.inputs import Report, Revision
from fairmark.model.terms import AGAINST, NEVER
from fairmark.otlp.lineage import Lineage
from fairmark.otlp.sightings import AGENTS_OWN, Ending, Reason, Sighting, Trace, Usage, Verdict
from fairmark.otlp.spans import Place
from fairmark.otlp.usage import usage_of

# Longer than the five seconds between an exporter's batches, and short enough for a run to show within ten.
WAIT_S = 7.0
_SHARED_FIELDS = ("task_type", "priority", "difficulty")


class Run(NamedTuple):
    report: Report
    usage: Usage
    span: str  # its head


@dataclass
class Findings:
    runs: list[Run] = field(default_factory=list)
    grades: list[Revision] = field(default_factory=list)
    ignored: Counter[Reason] = field(default_factory=Counter)


def merge(trace: Trace, arrived: Trace) -> int:
    """Add to a trace, and tell how many of the runs it had already."""
    repeats = sum(span.role in AGENTS_OWN and key in trace.spans for key, span in arrived.spans.items())
    # Copies, since a commit that is tried again starts from the same arrivals.
    trace.spans |= {key: replace(span) for key, span in arrived.spans.items() if key not in trace.spans}
    trace.verdicts = list(dict.fromkeys([*trace.verdicts, *arrived.verdicts]))
    return repeats


def find(trace_id: str, trace: Trace, now: datetime | None, is_recorded: Callable[[str], bool]) -> Findings:
    """Settle what can be settled, and mark it in `trace`. Without `now`, no more is coming, and nothing waits."""
    found, lineage = Findings(), Lineage(trace.spans)
    for key in lineage.heads:
        head, members = trace.spans[key], lineage.members[key]
        own_spans = [head, *(span for span in members if span.role in AGENTS_OWN)]
        unsettled = [span for span in own_spans if not span.is_settled]
        if not unsettled or (now and _waits(trace, head, members, now.timestamp())):
            continue
        counted_as = next((span.counted_as for span in own_spans if span.counted_as), None)
        ending = _ending(head, members, lineage.delegates[key])
        if len(unsettled) < len(own_spans):
            found.ignored["nested"] += 1
        elif reason := _why_no_outcome(ending, [head, *members]):
            found.ignored[reason] += 1
        else:
            # A graph's body always has a wrapper, and takes its id so that the two can never both count.
            counted_as = head.parent if head.is_graph and _lacks_its_wrapper(trace, head) else key
            found.runs.append(_run(Place(trace_id, counted_as or key), key, trace, members, ending))
        found.ignored["nested"] += len(unsettled) - 1
        for span in unsettled:
            span.is_settled, span.waits_until, span.counted_as = True, None, counted_as

    found.grades = _grades(trace_id, trace, lineage, is_recorded)
    return found


def _grades(trace_id: str, trace: Trace, lineage: Lineage, is_recorded: Callable[[str], bool]) -> list[Revision]:
    """Takes the verdicts whose run is known out of the trace."""
    verdicts: dict[tuple[str, str | None], list[Verdict]] = {}
    for verdict in trace.verdicts:
        verdicts.setdefault((lineage.evaluated(verdict.span), verdict.source), []).append(verdict)
    grades, trace.verdicts = [], []
    for (key, source), given in verdicts.items():
        owner = trace.spans.get(key)
        run_id = Place(trace_id, (owner and owner.counted_as) or key).run_id
        if (owner and owner.counted_as) or is_recorded(run_id):
            verdict = _decisive(given)
            grades.append(Revision(id=run_id, outcome=verdict.outcome, quality=verdict.quality, source=source))
        else:
            trace.verdicts += given
    return grades


def due(trace: Trace) -> float | None:
    """When a run of the trace stops waiting."""
    return min((span.waits_until for span in trace.spans.values() if span.waits_until), default=None)


def _waits(trace: Trace, head: Sighting, members: list[Sighting], now: float) -> bool:
    # A graph that paused looks as if it had finished, except in its steps.
    lacks_steps = head.is_graph and head.ending == Ending() and all(span.role == "body" for span in members)
    if head.is_settled or head.is_recorded or not (lacks_steps or _lacks_its_wrapper(trace, head)):
        return False
    head.waits_until = min(span.waits_until or now + WAIT_S for span in (head, *members))
    return now < head.waits_until


def _lacks_its_wrapper(trace: Trace, head: Sighting) -> bool:
    return head.role == "body" and head.parent is not None and head.parent not in trace.spans


def _ending(head: Sighting, members: list[Sighting], delegates: list[Sighting]) -> Ending:
    ending, calls = head.ending, [span for span in members if span.role == "model_call"]
    if ending == Ending():
        # A run that went on to call its model got over its error or its pause. A graph may have other branches.
        since = calls[-1].end_ns if calls and not head.is_graph else 0
        telling = (s for s in members if s.role == "body" or s.can_end_its_run or s.ending.kind == "paused")
        inner = (s.ending for s in telling if s.role == "body" or s.end_ns >= since)
        return next((found for found in inner if found != ending), ending)
    if ending.kind not in AGAINST:
        return ending
    # The run's own error may only wrap the provider's, or say nothing.
    if calls and calls[-1].ending.kind == "system_error":
        return calls[-1].ending
    # One error is one agent's fault: the caller of a delegate that failed was only cut short by it.
    last = delegates[-1].ending if delegates else Ending()
    if ending.error_class and (last.kind, last.error_class) == (ending.kind, ending.error_class):
        return Ending("cancelled", ending.error_class)
    return ending


def _why_no_outcome(ending: Ending, spans: list[Sighting]) -> Reason | None:
    if any(span.is_recorded for span in spans):
        return "recorded_by_adapter"
    return ending.kind if ending.kind == "paused" or ending.kind == "refused" else None


def _run(place: Place, key: str, trace: Trace, members: list[Sighting], ending: Ending) -> Run:
    head = trace.spans[key]
    usage = usage_of(head, members, trace)
    values: dict[str, Any] = {"outcome": ending.kind, "provider": usage.provider, "cost_usd": usage.cost_usd}
    for fields in (head.defaults, _from_around(trace, head), *(span.fields for span in members), head.fields):
        values |= fields
    at = NEVER + timedelta(microseconds=head.end_ns // 1000) if head.end_ns else None
    values |= {"agent": head.name, "at": at, "duration_s": head.duration_s, "error_class": ending.error_class}
    values["error_signs"] = ending.error_signs
    crashed = ending.kind in AGAINST and values["outcome"] in AGAINST
    return Run(Report(id=place.run_id, trace_id=place.trace, crashed=crashed, **values), usage, key)


def _from_around(trace: Trace, span: Sighting) -> dict[str, Any]:
    """What the spans around a run say of its task, as far as they have arrived. Each may hold several runs."""
    fields: dict[str, Any] = {}
    for _ in range(limits.NESTING_DEPTH):
        outer = trace.spans.get(span.parent or "")
        if outer is None or outer.role != "step":
            break
        fields, span = outer.fields | fields, outer
    return {name: value for name, value in fields.items() if name in _SHARED_FIELDS}


def _decisive(verdicts: list[Verdict]) -> Verdict:
    """Of several evaluations by one source, the worst."""
    order = ("failure", None, "success")
    return min(verdicts, key=lambda verdict: (order.index(verdict.outcome), verdict.quality is None, verdict.quality))


def is_open(trace: Trace) -> bool:
    """Whether a run is likely still to come: an evaluation waits, or the last span is a step of something."""
    last = max(trace.spans.values(), key=lambda span: span.end_ns, default=None)
    return bool(trace.verdicts) or (last is not None and last.parent is not None and not last.is_settled)


def shorten(trace: Trace, most: int) -> None:
    """Keep the latest spans and verdicts, before them the spans that may decide a run, and every run that waits."""

    def worth(key: str) -> tuple[bool, int]:
        span = trace.spans[key]
        return span.is_recorded or span.ending.kind == "paused", span.end_ns

    del trace.verdicts[:-most]
    for key in sorted(trace.spans, key=worth)[:-most]:
        if not trace.spans[key].waits_until:
            del trace.spans[key]
