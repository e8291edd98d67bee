"""What a run used. A framework, a gateway's client and the provider's may each trace one call, which counts once."""

from collections.abc import Iterable
from typing import TypeVar

from fairmark import limits
from fairmark.otlp.sightings import AGENTS_OWN, Sighting, Trace, Usage

N = TypeVar("N", int, float)


def usage_of(head: Sighting, members: list[Sighting], trace: Trace) -> Usage:
    calls = [span for span in members if span.role == "model_call"]
    inside: dict[int, list[Usage]] = {}
    for call, outer in sorted(_layers(calls, trace), key=lambda layer: -len(layer[1])):
        whole = _usage(call.usage, inside.get(id(call), []))
        inside.setdefault(id(outer[0] if outer else head), []).append(whole)
    return _usage(head.usage, inside.get(id(head), []))


def _layers(calls: list[Sighting], trace: Trace) -> Iterable[tuple[Sighting, list[Sighting]]]:
    """Each call, with the calls around it from the nearest out."""
    latest: dict[str, Sighting] = {}
    found = []
    for call in reversed(calls):
        outer = _calls_above(call, trace)
        # Tracers that do not know of each other make siblings. Some servers give every reply one id, hence the times.
        if call.response_id and not outer:
            twin = latest.get(call.response_id)
            if twin and twin.end_ns - (twin.duration_s or 0) * 1e9 < call.end_ns:
                outer = [twin]
            else:
                latest[call.response_id] = call
        found.append((call, outer))
    return reversed(found)


def _calls_above(span: Sighting, trace: Trace) -> list[Sighting]:
    above = []
    for _ in range(limits.NESTING_DEPTH):
        parent = trace.spans.get(span.parent or "")
        if parent is None or parent.role in AGENTS_OWN:
            break
        above += [parent] if parent.role == "model_call" else []
        span = parent
    return above


def _usage(own: Usage, calls: list[Usage]) -> Usage:
    """A span's own totals include the calls inside it. The provider is the last call's, which may be a fallback."""
    return Usage(
        provider=next((call.provider for call in reversed(calls) if call.provider), own.provider),
        model=next((call.model for call in reversed(calls) if call.model), own.model),
        input_tokens=_total(own.input_tokens, (call.input_tokens for call in calls)),
        output_tokens=_total(own.output_tokens, (call.output_tokens for call in calls)),
        cost_usd=_total(own.cost_usd, (call.cost_usd for call in calls)),
    )


def _total(own: N | None, parts: Iterable[N | None]) -> N | None:
    known = [part for part in parts if part is not None]
    return own if own is not None or not known else min(sum(known), 10**12)
