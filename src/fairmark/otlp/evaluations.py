"""`gen_ai.evaluation.result` events. The convention leaves labels and scales open, so only plain ones are believed."""

from fairmark.otlp.sightings import Verdict
from fairmark.otlp.spans import Attributes, Event

_EVENT = "gen_ai.evaluation.result"
_PASSES = frozenset({"pass", "passed", "success", "correct", "relevant", "good", "ok", "true", "yes"})
_FAILS = frozenset({"fail", "failed", "failure", "incorrect", "not_relevant", "irrelevant", "bad", "false", "no"})
_PASS_MARK = 0.5


def is_evaluation(event: Event) -> bool:
    return _EVENT in (event.name, event.attributes.get("event.name"))


def verdict_on(span: str, attributes: Attributes) -> Verdict | None:
    if "error.type" in attributes:  # the evaluator failed, not the agent
        return None
    label = str(attributes.get("gen_ai.evaluation.score.label", "")).strip().lower().replace(" ", "_")
    score = attributes.get("gen_ai.evaluation.score.value")
    quality = float(score) if isinstance(score, int | float) and 0 <= score <= 1 else None
    if label in _PASSES or label in _FAILS:
        passed = label in _PASSES
    elif not label and quality is not None:
        passed = quality >= _PASS_MARK
    else:
        return None
    # A score that belies its label is on some other scale, such as 1 to 5, or lower is better.
    agrees = quality is not None and (quality >= _PASS_MARK) == passed
    return Verdict(span, "success" if passed else "failure", quality if agrees else None)
