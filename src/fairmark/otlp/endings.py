"""How a span ended. Error text is read here to tell whose fault it was, and goes no further."""

import re

from fairmark.blame import judge, signs
from fairmark.blame.table import PAUSES
from fairmark.otlp.sightings import Ending
from fairmark.otlp.spans import STATUS_ERROR, STATUS_OK, Span

# The table counts these neither way. A trace can tell them apart, and so leave out runs that have not ended.
_NO_FAULT = dict.fromkeys(PAUSES.split(), Ending("paused")) | {
    "ParentCommand": Ending("finished"),  # a hand-off
    "RefusedError": Ending("refused"),
}
# The OpenAI Agents SDK's tracers name no class.
_CLASS_BY_PHRASE = {
    "Max turns exceeded": "MaxTurnsExceeded",
    "Guardrail tripwire triggered": "GuardrailTripwireTriggered",
    "Connection error.": "APIConnectionError",
    "Request timed out.": "APITimeoutError",
    "Invalid JSON": "ModelBehaviorError",
    "Tool not found": "ModelBehaviorError",
}
_FAILED_RESPONSE = re.compile(r"(\{'message': ')?Error (getting|streaming) response")


def ending_of(span: Span) -> Ending:
    thrown = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
    kind = str(span.attributes.get("error.type", ""))
    classes = [found for name in (thrown.get("exception.type", ""), kind) if (found := signs.class_name(str(name)))]
    if classes and signs.bare(classes[0]) in _NO_FAULT:
        return _NO_FAULT[signs.bare(classes[0])]
    if "pydantic_ai.tool.deferral.name" in span.attributes:
        return Ending("paused")
    if span.status != STATUS_ERROR and (span.status == STATUS_OK or not kind):
        return Ending("cancelled") if _was_cut_short(span) else Ending()

    text = str(thrown.get("exception.message") or span.status_text)[: signs.TEXT_READ]
    status = signs.http_status(kind, span.attributes.get("http.response.status_code"))
    classes = classes or [name for phrase, name in _CLASS_BY_PHRASE.items() if phrase in text]
    chain = signs.of_text(text, classes, status, traceback=str(thrown.get("exception.stacktrace", "")))
    ruling = judge(chain)
    return Ending(ruling.blame, chain[0].label(), ruling.error_signs)


def can_end_its_run(span: Span) -> bool:
    """The OpenAI Agents SDK leaves its model's faults off the agent's span: they are on the response, or the turn."""
    is_turn = span.name == "turn" and span.attributes.get("openinference.span.kind") == "CHAIN"
    return span.status == STATUS_ERROR and (is_turn or bool(_FAILED_RESPONSE.match(span.status_text)))


def _was_cut_short(span: Span) -> bool:
    """A cancelled Pydantic AI run lacks only its result. So does every run whose messages are sent without content."""
    messages = span.attributes.get("pydantic_ai.all_messages")
    if not isinstance(messages, str) or "final_result" in span.attributes:
        return False
    return messages == "[]" or '"content":' in messages
