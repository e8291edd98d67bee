"""`gen_ai.evaluation.result` events. The convention leaves labels and scales open, so only plain ones are believed."""

from fairmark.errors import InputError
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Name
from fairmark.otlp.sightings import Verdict
from fairmark.otlp.spans import Attributes, Event

_EVENT = "gen_ai.evaluation.result"
_PASSES = frozenset({"pass", "passed", "success", "correct", "relevant", "good", "ok", "true", "yes"})
_FAILS = frozenset({"fail", "failed", "failure", "incorrect", "not_relevant", "irrelevant", "bad", "false", "no"})
_MIDDLE = 0.5


def is_evaluation(event: Event) -> bool:
    return _EVENT in (event.name, event.attributes.get("event.name"))


def verdict_on(span: str, attributes: Attributes) -> Verdict | None:
    if "error.type" in attributes:  # the evaluator failed, not the agent
        return None
    try:
        source = parse_value(Name | None, "an evaluation's name", attributes.get("gen_ai.evaluation.name") or None)
    except InputError:
        return None
    label = str(attributes.get("gen_ai.evaluation.score.label", "")).strip().lower().replace(" ", "_")
    score = attributes.get("gen_ai.evaluation.score.value")
    quality = float(score) if isinstance(score, int | float) and 0 <= score <= 1 else None
    if label not in _PASSES | _FAILS:
        return None if label or quality is None else Verdict(span, None, quality, source)
    passed = label in _PASSES
    # A score that belies its label is on some other scale, such as 1 to 5, or lower is better.
    agrees = quality is not None and (quality >= _MIDDLE) == passed
    return Verdict(span, "success" if passed else "failure", quality if agrees else None, source)
