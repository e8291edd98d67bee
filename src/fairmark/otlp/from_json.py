"""OTLP/JSON. No error quotes the input, which holds prompts."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from fairmark.errors import InputError
from fairmark.model.parsing import check_depth, too_deep
from fairmark.otlp.spans import Attributes, Event, Item, LogRecord, Span, Value, parent_of, place_if_any, place_of

T = TypeVar("T")

_REMEDY = "Give OTLP/JSON, as an OpenTelemetry exporter or collector writes it."
_STATUS_NAMES = {"STATUS_CODE_UNSET": 0, "STATUS_CODE_OK": 1, "STATUS_CODE_ERROR": 2}
_Nanoseconds = Annotated[int, Meta(ge=0, lt=2**63 - 1)]


# Any field may be null, which means the same as leaving it out.
class _Message(Struct, rename="camel"):
    pass


class _Pair(_Message):
    key: str | None = None
    value: dict[str, Any] | None = None


class _Described(_Message):
    attributes: list[_Pair] | None = None


class _Placed(_Described):
    trace_id: str | None = None
    span_id: str | None = None


class _Event(_Described):
    name: str | None = None


class _Status(_Message):
    code: int | str | None = None
    message: str | None = None


class _Span(_Placed):
    parent_span_id: str | None = None
    name: str | None = None
    start_time_unix_nano: _Nanoseconds | None = None
    end_time_unix_nano: _Nanoseconds | None = None
    status: _Status | None = None
    events: list[_Event] | None = None
    links: list[_Placed] | None = None


class _LogRecord(_Placed):
    event_name: str | None = None


class _Scope(_Message):
    spans: list[Any] | None = None
    log_records: list[Any] | None = None


class _Resource(_Message):
    resource: _Described | None = None
    scope_spans: list[_Scope] | None = None
    scope_logs: list[_Scope] | None = None


class _Request(_Message):
    resource_spans: list[_Resource] | None = None
    resource_logs: list[_Resource] | None = None


def read(body: bytes) -> Iterator[Item]:
    """The spans or log records of one export request."""
    with explained():
        # Unlike msgspec, this takes the half of a surrogate pair that a sender leaves when it cuts a prompt short.
        request = json.loads(body or "{}")
    return items(request)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        where = f" ({error.msg.lower()}: character {error.pos:,})" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"the JSON is broken{where}", _REMEDY) from None


def items(request: object) -> Iterator[Item]:
    check_depth(request)
    whole = _converted(request, _Request, "the request")
    for group in (*(whole.resource_spans or ()), *(whole.resource_logs or ())):
        resource = _attributes(group.resource or _Described())
        for scope in (*(group.scope_spans or ()), *(group.scope_logs or ())):
            yield from (_span(span, resource) for span in scope.spans or ())
            yield from map(_log_record, scope.log_records or ())


def _span(given: object, resource: Attributes) -> Span | InputError:
    try:
        span = _converted(given, _Span, "a span")
        status = span.status or _Status()
        links = (place_if_any(link.trace_id or "", link.span_id or "") for link in span.links or ())
        return Span(
            place=place_of(span.trace_id or "", span.span_id or ""),
            parent=parent_of(span.parent_span_id or ""),
            name=span.name or "",
            start_ns=span.start_time_unix_nano or 0,
            end_ns=span.end_time_unix_nano or 0,
            status=_status_code(status.code or 0),
            status_text=status.message or "",
            attributes=_attributes(span),
            resource=resource,
            events=tuple(Event(event.name or "", _attributes(event)) for event in span.events or ()),
            links=tuple(filter(None, links)),
        )
    except InputError as error:
        return error


def _log_record(given: object) -> LogRecord | InputError:
    try:
        record = _converted(given, _LogRecord, "a log record")
    except InputError as error:
        return error
    place = place_if_any(record.trace_id or "", record.span_id or "")
    return LogRecord(place, Event(record.event_name or "", _attributes(record)))


def _status_code(code: int | str) -> int:
    if isinstance(code, int):
        return code
    return _STATUS_NAMES[code] if code in _STATUS_NAMES else _converted(code, int, "a span's status code")


def _attributes(holder: _Described) -> Attributes:
    values = ((pair.key, _scalar(pair.value)) for pair in holder.attributes or () if pair.value)
    return {key: value for key, value in values if key and value is not None}


def _scalar(value: dict[str, Any]) -> Value | None:
    if isinstance(plain := value.get("stringValue", value.get("boolValue")), str | bool):
        return plain
    try:
        if "intValue" in value:
            return int(value["intValue"])
        return float(value["doubleValue"])
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def _converted(given: object, kind: type[T], what: str) -> T:
    try:
        return msgspec.convert(given, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        detail = f" ({error})" if isinstance(error, msgspec.ValidationError) else ""
        raise InputError(f"{what} is not valid OTLP{detail}", _REMEDY) from None
