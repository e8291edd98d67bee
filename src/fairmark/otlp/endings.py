"""How a span ended. Error text is read here to tell whose fault it was, and goes no further."""

import re

from fairmark.blame import blame_for
from fairmark.otlp.sightings import Ending
from fairmark.otlp.spans import STATUS_ERROR, STATUS_OK, Span

_NO_FAULT = {
    "GraphInterrupt": Ending("paused"),
    "NodeInterrupt": Ending("paused"),
    "GraphDrained": Ending("paused"),
    "ParentCommand": Ending("finished"),  # a hand-off
    "RefusedError": Ending("refused"),
}
_CLASS = re.compile(r"(?:[\w<>]+[.:$/]+)*([A-Za-z]\w{0,79})", re.ASCII)
_CLASS_IN_TEXT = re.compile(r"([A-Z][A-Za-z]{1,60}(?:Error|Exception|Exceeded|Timeout|Interrupt))[:(]")
_STATUS = r"(?:Error code|status[_ ]code|HTTP(?: Error)?)[:=]? ?([45]\d\d)\b"
_STATUS_IN_TEXT = re.compile(rf"{_STATUS}|^([45]\d\d) ")
# The OpenAI Agents SDK's tracers name no class.
_CLASS_BY_PHRASE = {
    "Max turns exceeded": "MaxTurnsExceeded",
    "Guardrail tripwire triggered": "GuardrailTripwireTriggered",
    "Connection error.": "APIConnectionError",
    "Request timed out.": "APITimeoutError",
}
_TEXT_READ = 500


def ending_of(span: Span) -> Ending:
    thrown = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
    kind = str(span.attributes.get("error.type", ""))[:_TEXT_READ]
    classes = [found for name in (thrown.get("exception.type", ""), kind) if (found := _class_name(str(name)))]
    if classes and classes[0] in _NO_FAULT:
        return _NO_FAULT[classes[0]]
    if "pydantic_ai.tool.deferral.name" in span.attributes:
        return Ending("paused")
    if span.status != STATUS_ERROR and (span.status == STATUS_OK or not kind):
        return Ending("cancelled") if _was_cut_short(span) else Ending()

    text = str(thrown.get("exception.message") or span.status_text)[:_TEXT_READ]
    # An error of a known class may merely quote another's status, further in.
    stated = _STATUS_IN_TEXT.match(text) if classes else _STATUS_IN_TEXT.search(text)
    status = _http_status(kind, span.attributes.get("http.response.status_code"), stated and (stated[1] or stated[2]))
    classes = classes or _classes_in(text)
    outcome = blame_for(map(_as_class, classes), status) or "failure"
    return Ending(outcome, classes[0] if classes else f"HTTP{status}" if status else None)


def _class_name(given: str) -> str | None:
    found = _CLASS.fullmatch(given[:_TEXT_READ])
    return found[1] if found else None


def _classes_in(text: str) -> list[str]:
    named = _CLASS_IN_TEXT.match(text)
    return [named[1]] if named else [name for phrase, name in _CLASS_BY_PHRASE.items() if phrase in text]


def _as_class(name: str) -> str:
    """`error.type` may be a code, such as rate_limit_exceeded."""
    return name.title().replace("_", "") if name.islower() or name.isupper() else name


def _http_status(*candidates: object) -> int | None:
    return next((int(text) for text in map(str, candidates) if re.fullmatch(r"[45][0-9][0-9]", text)), None)


def _was_cut_short(span: Span) -> bool:
    """A cancelled Pydantic AI run lacks only its result. So does every run whose messages are sent without content."""
    messages = span.attributes.get("pydantic_ai.all_messages")
    if not isinstance(messages, str) or "final_result" in span.attributes:
        return False
    return messages == "[]" or '"content":' in messages
