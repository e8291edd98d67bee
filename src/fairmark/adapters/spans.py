"""Marks a traced run as recorded, so that it counts once if its span is also sent to Fairmark.

The mark goes on before the run ends, and so holds for runs that have no outcome too: those refused or paused.
"""

from typing import Any

from fairmark.otlp.spans import Place


def claim(span: Any) -> str | None:
    """Mark the span of a run. Gives the id that the run's outcome has among traces."""
    if span is None or not span.is_recording():
        return None
    span.set_attribute("fairmark.recorded", True)
    return _outcome_id(span.get_span_context())


def claim_parent(span: Any) -> str | None:
    """The same through a child, where an instrumentation keeps the run's own span to itself."""
    parent = getattr(span, "parent", None)
    if parent is None:
        return None
    span.set_attribute("fairmark.parent_recorded", True)
    return _outcome_id(parent)


def _outcome_id(context: Any) -> str:
    return Place(f"{context.trace_id:032x}", f"{context.span_id:016x}").run_id
