"""OTLP in protobuf. Importing this module needs the `otlp` extra."""

from collections.abc import Iterable, Iterator
from typing import Any

from fairmark.errors import InputError, MissingExtraError
from fairmark.otlp.protobuf_bounds import check_values
from fairmark.otlp.spans import Attributes, Event, Item, LogRecord, Span, parent_of, place_if_any, place_of

try:
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
except ImportError:
    raise MissingExtraError("Reading OTLP in protobuf", "otlp") from None

_SCALARS = frozenset({"string_value", "bool_value", "int_value", "double_value"})


def read_spans(body: bytes) -> Iterator[Item]:
    for group in _parsed(ExportTraceServiceRequest, body).resource_spans:
        resource = _attributes(group.resource.attributes)
        for scope in group.scope_spans:
            yield from (_span(span, resource) for span in scope.spans)


def read_logs(body: bytes) -> Iterator[Item]:
    for group in _parsed(ExportLogsServiceRequest, body).resource_logs:
        for scope in group.scope_logs:
            for record in scope.log_records:
                place = place_if_any(record.trace_id.hex(), record.span_id.hex())
                yield LogRecord(place, Event(record.event_name, _attributes(record.attributes)))


def _parsed(kind: Any, body: bytes) -> Any:
    try:
        check_values(kind.DESCRIPTOR, body)
        return kind.FromString(body)
    except (DecodeError, ValueError):
        raise InputError(f"the protobuf is not a whole {kind.__name__}", "Export it again.") from None


def _span(span: Any, resource: Attributes) -> Span | InputError:
    links = (place_if_any(link.trace_id.hex(), link.span_id.hex()) for link in span.links)
    try:
        return Span(
            place=place_of(span.trace_id.hex(), span.span_id.hex()),
            parent=parent_of(span.parent_span_id.hex()),
            name=span.name,
            start_ns=span.start_time_unix_nano,
            end_ns=span.end_time_unix_nano,
            status=span.status.code,
            status_text=span.status.message,
            attributes=_attributes(span.attributes),
            resource=resource,
            events=tuple(Event(event.name, _attributes(event.attributes)) for event in span.events),
            links=tuple(filter(None, links)),
        )
    except InputError as error:
        return error


def _attributes(pairs: Iterable[Any]) -> Attributes:
    return {
        pair.key: getattr(pair.value, kind) for pair in pairs if (kind := pair.value.WhichOneof("value")) in _SCALARS
    }
