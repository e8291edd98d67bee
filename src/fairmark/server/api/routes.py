"""The routes under /v1, one for each row of the table of calls."""

from collections.abc import AsyncIterator, Iterator
from functools import partial
from itertools import islice
from typing import Any

import msgspec
from litestar import Response, get, route
from litestar.handlers import HTTPRouteHandler
from litestar.response import Stream

from fairmark import limits
from fairmark.batches import check_batch_size
from fairmark.calls import CALLS, Call
from fairmark.errors import InputError
from fairmark.model.inputs import Report
from fairmark.model.parsing import parse, parse_each
from fairmark.model.terms import Name
from fairmark.model.tokens import Token
from fairmark.model.views import Receipt
from fairmark.roles import EVERYONE
from fairmark.server.api import paging
from fairmark.server.api.arguments import arguments_of, check_no_query, idempotency_key, takes_key, with_id
from fairmark.server.api.idempotency import Replays
from fairmark.server.api.openapi import Operation, body_of
from fairmark.server.bodies import parse_json, read_body
from fairmark.server.guard import bearer, open_to, token_of
from fairmark.server.rates import put_off
from fairmark.server.replies import JSON, AnyRequest, reply
from fairmark.server.service import Service
from fairmark.server.signatures import Argument, Reports, signature

JSON_LINES = "application/x-ndjson"


def routes(service: Service) -> list[HTTPRouteHandler]:
    @get("/v1/me", opt=open_to(EVERYONE) | Operation("me", "The token that made this request.", result=Token).opt)
    async def me(request: AnyRequest) -> Response[bytes]:
        return reply(token_of(request))

    outcomes, replays = CALLS["record"], Replays()
    plain = (call for call in CALLS.values() if call.path != outcomes.path)
    return [me, _outcomes_route(service, outcomes), *(_route(service, call, replays) for call in plain)]


def _route(service: Service, call: Call, replays: Replays) -> HTTPRouteHandler:
    expected, for_paging = signature(call.name), paging.paging_arguments(call)
    is_replayed = call.method != "GET" and not takes_key(call)
    is_admission = call.name == "admit"

    async def handle(request: AnyRequest) -> Response[Any]:
        arguments = await arguments_of(request, call, for_paging)
        own = {name: value for name, value in arguments.items() if name not in for_paging}
        if is_admission and (wait := service.rates.spend(token_of(request))):
            # The fleet is still asked, free of charge, since a client remembers the level that it is told.
            return reply(put_off(await service.call(token_of(request), call.name, **own | {"tokens": 0}), wait))
        make = partial(service.call, token_of(request), call.name, **own)
        key = idempotency_key(request) if is_replayed else None
        result = await (replays.once(token_of(request), key, (call.name, own), make) if key else make())
        if expected.gives_stream:
            return Stream(_lines(service, result), media_type=JSON_LINES)
        return reply(*paging.page(call, arguments, result)) if expected.gives_list else reply(result)

    return _declared(call, _described(call), limits_itself=is_admission)(handle)


def _outcomes_route(service: Service, call: Call) -> HTTPRouteHandler:
    async def handle(request: AnyRequest) -> Response[bytes]:
        secret = bearer(request) or ""
        try:
            check_no_query(request)
            given = parse_json(await read_body(request))
            reports = parse_reports(given, idempotency_key(request))
        except InputError:
            await service.authenticate(secret)  # a revoked token is told that first
            raise
        receipts = await service.record(secret, reports)
        return reply(receipts if isinstance(given, list) else receipts[0])

    operation = _described(call)._replace(
        summary="Put one outcome on the record, or a list of up to 10,000, all or none.",
        body=Report | Reports,
        result=Receipt | list[Receipt],
    )
    return _declared(call, operation, records=True)(handle)


def parse_reports(given: object, key: str | None) -> list[Report]:
    """One outcome or a list. Those without an id get one from `key`."""
    if not isinstance(given, list):
        return [parse(Report, with_id(given, key) if key else given)]
    check_batch_size(len(given))
    if key:
        given = [with_id(fields, f"{key}/{number}") for number, fields in enumerate(given, 1)]
    return parse_each(Report, given, "outcome")


def _declared(call: Call, operation: Operation, **exceptions: bool) -> HTTPRouteHandler:
    path, opt = call.path.replace("}", ":str}"), open_to(call.all_roles) | exceptions | operation.opt
    return route(path, http_method=call.method, name=call.name, status_code=200, opt=opt)


def _described(call: Call) -> Operation:
    expected = signature(call.name)
    arguments = {**expected.arguments, **paging.paging_arguments(call)}
    in_body = {name: argument for name, argument in arguments.items() if call.has_body and name not in call.in_path}
    return Operation(
        call.name,
        expected.summary,
        expected.details,
        parameters={name: argument for name, argument in arguments.items() if name not in in_body},
        headers={} if call.method == "GET" else {"Idempotency-Key": Argument(Name, None)},
        body=body_of(call.name, in_body) if call.has_body else None,
        result=expected.item if expected.gives_stream else expected.result,
        media_type=JSON_LINES if expected.gives_stream else JSON,
        is_paged=paging.is_paged(call),
    )


async def _lines(service: Service, items: Iterator[object]) -> AsyncIterator[bytes]:
    encode_lines = msgspec.json.Encoder().encode_lines
    while lines := await service.run(lambda: encode_lines(islice(items, limits.PAGE_ITEMS))):
        yield lines
