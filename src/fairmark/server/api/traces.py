"""OpenTelemetry in: OTLP over HTTP, with the replies that its specification asks for."""

import asyncio
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any, NamedTuple

import msgspec
from google.protobuf.json_format import MessageToDict
from google.rpc.code_pb2 import Code
from google.rpc.status_pb2 import Status
from litestar import Response, get, post
from litestar.handlers import HTTPRouteHandler
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from fairmark import limits
from fairmark.batches import check_batch_size
from fairmark.errors import InputError, shown
from fairmark.otlp import from_json, from_protobuf
from fairmark.otlp.batches import Batch, gather
from fairmark.otlp.spans import Item
from fairmark.roles import REPORTERS, STAFF
from fairmark.server.api.openapi import Operation
from fairmark.server.api.trace_counts import TraceCounts, TraceStatus
from fairmark.server.bodies import ENCODINGS, check_values, encoding_of, read_body
from fairmark.server.guard import header, open_to, token_of
from fairmark.server.replies import HEADERS, JSON, AnyRequest, for_callers, reply, status_of
from fairmark.server.service import Service

PROTOBUF = "application/x-protobuf"
_DETAILS = "OTLP over HTTP, in protobuf or JSON. The reply has the request's type, and an error is a google.rpc.Status."
_TIDY_S = 0.5
# Spans carry whole prompts. An exporter sends up to 64 MiB at once, and never sends a refused batch again.
MOST_BYTES = 70_000_000
_RPC_CODES = {
    400: Code.INVALID_ARGUMENT,
    401: Code.UNAUTHENTICATED,
    403: Code.PERMISSION_DENIED,
    413: Code.RESOURCE_EXHAUSTED,
    415: Code.INVALID_ARGUMENT,
    429: Code.RESOURCE_EXHAUSTED,
    503: Code.UNAVAILABLE,
}


class _UnsupportedError(InputError):
    """The body's type or compression is none that OTLP has."""


class _Signal(NamedTuple):
    name: str
    summary: str
    read_protobuf: Callable[[bytes], Iterator[Item]]
    response: Any
    rejected_field: str


_SIGNALS = (
    _Signal(
        "traces",
        "Take in OpenTelemetry traces, and record the agent runs in them.",
        from_protobuf.read_spans,
        ExportTraceServiceResponse,
        "rejected_spans",
    ),
    _Signal(
        "logs",
        "Take in OpenTelemetry log events, and grade runs by the evaluations among them.",
        from_protobuf.read_logs,
        ExportLogsServiceResponse,
        "rejected_log_records",
    ),
)


def routes(service: Service) -> list[HTTPRouteHandler]:
    desk, counts = service.plumbing.trace_receiver(), TraceCounts()
    decoding = asyncio.Semaphore(2)  # a decoded batch takes several times its size

    async def tidy() -> None:
        while True:
            counts.add_taken(await service.run(desk.tidy))
            await asyncio.sleep(_TIDY_S)

    def receiver(signal: _Signal) -> HTTPRouteHandler:
        async def export(request: AnyRequest) -> Response[bytes]:
            try:
                read = signal.read_protobuf if _checked_type(request) == PROTOBUF else _read_json
                body = await read_body(request, MOST_BYTES)
                async with decoding:
                    batch = await service.run(_gathered, read, body)
            except InputError as error:
                counts.add_refused(error)
                raise
            taken = await service.run(desk.take, batch, token_of(request).holder)
            counts.add(batch, taken)
            response, rejected = signal.response(), [*batch.rejected, *taken.rejected]
            if complaint := rejected[0] if rejected else batch.warning:
                setattr(response.partial_success, signal.rejected_field, len(rejected))
                response.partial_success.error_message = str(complaint)
            return _answer(request, response, 200)

        about = Operation(
            f"export_{signal.name}", signal.summary, _DETAILS, errors=tuple(_RPC_CODES), protocol_types=(PROTOBUF, JSON)
        )
        path, opt = f"/v1/{signal.name}", open_to(REPORTERS) | about.opt
        return post(path, status_code=200, opt=opt, exception_handlers={Exception: _on_error})(export)

    about = Operation("trace_status", "What this node has made of the traces sent to it.", result=TraceStatus)

    @get("/v1/traces/status", opt=open_to(STAFF) | about.opt)
    async def status() -> Response[bytes]:
        return reply(counts.status())

    service.tasks.append(tidy)
    service.collectors.append(counts.collect)
    return [*map(receiver, _SIGNALS), status]


def _read_json(body: bytes) -> Iterator[Item]:
    check_values(body, limits.OTLP_VALUES)
    return from_json.read(body)


def _gathered(read: Callable[[bytes], Iterator[Item]], body: bytes) -> Batch:
    batch = gather(read(body))
    check_batch_size(max(batch.runs, len(batch.of_agents)))
    return batch


def _media_type(request: AnyRequest) -> str:
    return (header(request, b"content-type") or "").partition(";")[0].strip().lower()


def _checked_type(request: AnyRequest) -> str:
    if (media_type := _media_type(request)) not in (PROTOBUF, JSON):
        raise _UnsupportedError(f"Content-Type cannot be {shown(media_type)}", f"Use {PROTOBUF} or {JSON}.")
    if (encoding := encoding_of(request)) not in ENCODINGS:
        raise _UnsupportedError(f"Content-Encoding cannot be {shown(encoding)}", "Use gzip, deflate or none.")
    return media_type


def _answer(request: AnyRequest, message: Any, status: int) -> Response[bytes]:
    is_json = _media_type(request) == JSON
    body = msgspec.json.encode(MessageToDict(message)) if is_json else message.SerializeToString()
    return Response(body, status_code=status, media_type=JSON if is_json else PROTOBUF, headers=HEADERS.get(status))


def _on_error(request: AnyRequest, error: Exception) -> Response[bytes]:
    error = for_callers(error)
    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE if isinstance(error, _UnsupportedError) else status_of(error)
    return _answer(request, Status(code=_RPC_CODES.get(status, Code.INTERNAL), message=str(error)), status)
