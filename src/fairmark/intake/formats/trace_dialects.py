"""Traces as Tempo, Jaeger and protobuf's own JSON save them, put into OTLP/JSON."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fairmark.intake.formats.json_document import Record, object_at, records_at, text_at
from fairmark.model.parsing import check_depth

_ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}
_OLD_NAMES = {"batches": "resourceSpans", "instrumentationLibrarySpans": "scopeSpans"}
_VALUE_NAMES = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
_UNDERSCORED = re.compile(r"_([a-z])")


def requests_in(value: Any) -> Iterator[Any]:
    check_depth(value)
    for saved in value if isinstance(value, list) else [value]:
        if not isinstance(saved, dict):
            yield saved
        elif "processes" in saved or "data" in saved:
            yield from map(_from_jaeger, [saved] if "processes" in saved else records_at(saved, "data"))
        else:
            yield _standard(object_at(saved, "trace|result") or saved)


def _standard(value: Any) -> Any:
    if isinstance(value, list):
        return [_standard(item) for item in value]
    if not isinstance(value, dict):
        return value
    standard = {}
    for given, member in value.items():
        key = _UNDERSCORED.sub(lambda letter: letter[1].upper(), given) if "_" in given else given
        is_id = key in _ID_DIGITS and isinstance(member, str)
        standard[_OLD_NAMES.get(key, key)] = _hex(member, _ID_DIGITS[key]) if is_id else _standard(member)
    return standard


def _hex(given: str, digits: int) -> str:
    """Sixteen and eight bytes always end in padding as base64, which tells that from hex."""
    if given.endswith("="):
        with suppress(ValueError):
            return base64.b64decode(given, validate=True).hex()
    return given.zfill(digits) if len(given) >= digits // 2 else given


def _from_jaeger(trace: Record) -> Record:
    groups = []
    for span in records_at(trace, "spans"):
        process = object_at(trace, "processes").get(text_at(span, "processID")) or span.get("process")
        service = {"key": "service.name", "value": text_at(process, "serviceName")}
        resource = {"attributes": _attributes([service, *records_at(process, "tags")])}
        groups.append({"resource": resource, "scopeSpans": [{"spans": [_span(span)]}]})
    return {"resourceSpans": groups}


def _span(span: Record) -> Record:
    tags = {text_at(tag, "key"): tag.get("value") for tag in records_at(span, "tags")}
    places = [(text_at(each, "refType"), _place(each)) for each in records_at(span, "references")]
    parent = next((place for kind, place in places if kind == "CHILD_OF"), {})
    start, length = _nanoseconds(span.get("startTime")), _nanoseconds(span.get("duration"))
    is_error = tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR"
    return _place(span) | {
        "parentSpanId": parent.get("spanId"),
        "name": span.get("operationName"),
        "startTimeUnixNano": start,
        "endTimeUnixNano": start + length if isinstance(start, int) and isinstance(length, int) else length,
        "status": {
            "code": 2 if is_error else int(tags.get("otel.status_code") == "OK"),
            "message": tags.get("otel.status_description"),
        },
        "attributes": _attributes(list(records_at(span, "tags"))),
        "events": [_event(list(records_at(log, "fields"))) for log in records_at(span, "logs")],
        "links": [place for _, place in places if place is not parent],
    }


def _nanoseconds(microseconds: Any) -> Any:
    """What is no number stays as it is, and is refused with its span."""
    with suppress(TypeError, ValueError, OverflowError):
        return int(microseconds) * 1000
    return microseconds


def _place(holder: Record) -> Record:
    return {"traceId": _hex(text_at(holder, "traceID"), 32), "spanId": _hex(text_at(holder, "spanID"), 16)}


def _event(fields: list[Record]) -> Record:
    name = next((field.get("value") for field in fields if field.get("key") == "event"), None)
    return {"name": name, "attributes": _attributes(fields)}


def _attributes(tags: list[Record]) -> list[Record]:
    typed = ((tag, _VALUE_NAMES.get(type(tag.get("value")))) for tag in tags)
    return [{"key": tag.get("key"), "value": {kind: tag["value"]}} for tag, kind in typed if kind]
