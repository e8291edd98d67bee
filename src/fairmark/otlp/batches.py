"""One export request, reduced to sightings and sorted by trace."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from fairmark import limits
from fairmark.errors import InputError
from fairmark.otlp import conventions
from fairmark.otlp.evaluations import is_evaluation, verdict_on
from fairmark.otlp.sightings import AGENTS_OWN, Reason, Trace
from fairmark.otlp.spans import Event, Item, LogRecord, Place, Span


@dataclass
class Batch:
    traces: defaultdict[str, Trace] = field(default_factory=lambda: defaultdict(Trace))
    of_agents: set[str] = field(default_factory=set)  # the traces that show any sign of one
    spans: int = 0
    runs: int = 0  # at most
    ignored: Counter[Reason] = field(default_factory=Counter)
    rejected: list[InputError] = field(default_factory=list)
    warning: InputError | None = None


def gather(items: Iterable[Item]) -> Batch:
    batch = Batch()
    for item in items:
        if isinstance(item, LogRecord):
            _add_record(batch, item)
        elif isinstance(item, InputError):
            batch.rejected.append(item)
        else:
            try:
                _add_span(batch, item)
            except InputError as error:
                error.place = f"span {item.place.run_id}"
                batch.rejected.append(error)
        if len(batch.rejected) > limits.BATCH_ITEMS:
            first = batch.rejected[0]
            raise InputError(
                f"over {limits.BATCH_ITEMS:,} items cannot be read; of the first, {first.cause}", first.remedy
            )
    return batch


def _add_span(batch: Batch, span: Span) -> None:
    sighting, ignored_as, bad_attributes = conventions.read(span)
    batch.spans += 1
    spans = batch.traces[span.place.trace].spans
    if ignored_as or span.place.span in spans:
        batch.ignored[ignored_as or "repeat"] += 1
    spans.setdefault(span.place.span, sighting)
    batch.runs += sighting.role in AGENTS_OWN
    if ignored_as != "not_genai" or sighting.fields or sighting.is_recorded:
        batch.of_agents.add(span.place.trace)
    if bad_attributes:
        batch.ignored["bad_attribute"] += len(bad_attributes)
        batch.warning = batch.warning or bad_attributes[0]
    # A span that has ended takes no more events, so a later evaluator links to it from a span of its own.
    evaluated = span.links[0] if span.links and sighting.role == "step" else span.place
    for event in filter(is_evaluation, span.events):
        _add_evaluation(batch, evaluated, event)


def _add_record(batch: Batch, record: LogRecord) -> None:
    if not is_evaluation(record.event):
        batch.ignored["other_log"] += 1
    elif record.place is None:
        batch.ignored["evaluation_unplaced"] += 1
    else:
        _add_evaluation(batch, record.place, record.event)


def _add_evaluation(batch: Batch, place: Place, event: Event) -> None:
    if verdict := verdict_on(place.span, event.attributes):
        batch.traces[place.trace].verdicts.append(verdict)
        batch.of_agents.add(place.trace)
    else:
        batch.ignored["evaluation_unclear"] += 1
