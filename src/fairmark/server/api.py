"""The routes under /v1, one for each row of the table of calls."""

from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import Any

import msgspec
from litestar import Response, get, route
from litestar.handlers import HTTPRouteHandler
from litestar.response import Stream

from fairmark import limits
from fairmark.calls import CALLS, Call
from fairmark.model.inputs import Report
from fairmark.model.parsing import check_batch_size, parse, parse_each
from fairmark.roles import EVERYONE
from fairmark.server import paging
from fairmark.server.arguments import arguments_of, check_no_query, idempotency_key, with_id
from fairmark.server.bodies import parse_json, read_body
from fairmark.server.guard import open_to, token_of
from fairmark.server.replies import AnyRequest, reply
from fairmark.server.service import Service
from fairmark.server.signatures import signature

JSON_LINES = "application/x-ndjson"


def routes(service: Service) -> list[HTTPRouteHandler]:
    @get("/v1/me", opt=open_to(EVERYONE))
    async def me(request: AnyRequest) -> Response[bytes]:
        return reply(token_of(request))

    outcomes = CALLS["record"]
    plain = (call for call in CALLS.values() if call.path != outcomes.path)
    return [me, _outcomes_route(service, outcomes), *(_route(service, call) for call in plain)]


def _route(service: Service, call: Call) -> HTTPRouteHandler:
    expected, for_paging = signature(call.name), paging.paging_arguments(call)

    async def handle(request: AnyRequest) -> Response[Any]:
        arguments = await arguments_of(request, call, for_paging)
        own = {name: value for name, value in arguments.items() if name not in for_paging}
        result = await service.call(token_of(request), call.name, **own)
        if expected.gives_stream:
            return Stream(_lines(service, result), media_type=JSON_LINES)
        return reply(*paging.page(call, arguments, result)) if expected.gives_list else reply(result)

    return _declared(call)(handle)


def _outcomes_route(service: Service, call: Call) -> HTTPRouteHandler:
    async def handle(request: AnyRequest) -> Response[bytes]:
        check_no_query(request)
        given, key = parse_json(await read_body(request)), idempotency_key(request)
        if not isinstance(given, list):
            [receipt] = await service.record(token_of(request), [parse(Report, with_id(given, key) if key else given)])
            return reply(receipt)
        check_batch_size(len(given))
        if key:
            given = [with_id(fields, f"{key}/{number}") for number, fields in enumerate(given, 1)]
        return reply(await service.record(token_of(request), parse_each(Report, given, "outcome")))

    return _declared(call)(handle)


def _declared(call: Call) -> HTTPRouteHandler:
    path = call.path.replace("}", ":str}")
    return route(path, http_method=call.method, name=call.name, status_code=200, opt=open_to(call.all_roles))


async def _lines(service: Service, items: Iterator[object]) -> AsyncIterator[bytes]:
    encode_lines = msgspec.json.Encoder().encode_lines
    while lines := await service.run(lambda: encode_lines(islice(items, limits.PAGE_ITEMS))):
        yield lines
