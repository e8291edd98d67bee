"""Live streams, as server-sent events. Each is a call of the API made again whenever the log grows.

So a stream shows what that call would show to the same token, and nothing is kept for a reader but its cursor.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from litestar import get
from litestar.handlers import HTTPRouteHandler
from litestar.response import Stream

from fairmark import limits
from fairmark.calls import CALLS, Call, OverloadedError
from fairmark.errors import ConflictError, FairmarkError, shown
from fairmark.model.terms import Seq
from fairmark.model.tokens import Token
from fairmark.server.api.arguments import from_path, from_query, from_text
from fairmark.server.api.openapi import Operation
from fairmark.server.guard import bearer, header, open_to, token_of
from fairmark.server.replies import AnyRequest, as_problem, encode, status_of
from fairmark.server.service import Service
from fairmark.server.signatures import Argument, signature

# Agents have one pool of streams and staff another, so agents can neither shut out nor slow those who watch them.
MOST_STREAMS = 200
MOST_STREAMS_A_TOKEN = 20
MOST_STREAMS_AN_AGENT = 4
# Proxies close a connection that stays silent, and a token that has expired is noticed no later than this.
QUIET_S = 15.0
# For a pool's streams together, once they have caught up. Each read takes its turn with the writers.
_READS_A_SECOND = 200

_EVENT_STREAM = "text/event-stream"
_UNBUFFERED = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_RESUMING = (
    "Each message has an entry's `seq` as its `id`, and the entry in JSON as its `data`. It starts past"
    " `Last-Event-ID`, or else past `after`, or else from now. An event named `problem` says why a stream is ending."
)


def routes(service: Service) -> list[HTTPRouteHandler]:
    streams = _Streams(service)
    return [
        _route(streams, "events", "/v1/events", CALLS["log"], "The log", ("agent", "kinds", "text", "decisions_only")),
        _route(
            streams, "agent_events", "/v1/agents/{agent:str}/events", CALLS["notices"], "An agent's notices", ("agent",)
        ),
    ]


def _route(
    streams: "_Streams", name: str, path: str, call: Call, what: str, filters: tuple[str, ...]
) -> HTTPRouteHandler:
    expected = {field: signature(call.name).arguments[field] for field in filters} | {"after": Argument(Seq, None)}
    in_query = {field: argument for field, argument in expected.items() if field not in call.in_path}
    operation = Operation(
        name,
        f"{what}, live.",
        _RESUMING,
        parameters=expected,
        headers={"Last-Event-ID": Argument(Seq, None)},
        result=signature(call.name).item,
        media_type=_EVENT_STREAM,
    )

    @get(path, name=name, opt=open_to(call.all_roles) | operation.opt)
    async def handle(request: AnyRequest) -> Stream:
        arguments = from_query(request, in_query) | from_path(request, expected)
        if last_seen := header(request, b"last-event-id"):
            arguments["after"] = from_text("Last-Event-ID", Seq, [last_seen])
        messages = await streams.open(request, call, arguments)
        return Stream(messages, media_type=_EVENT_STREAM, headers=_UNBUFFERED)

    return handle


class _Streams:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._of_agents, self._of_staff = Counter[str](), Counter[str]()  # by agent, and by token

    async def open(self, request: AnyRequest, call: Call, arguments: Mapping[str, Any]) -> AsyncIterator[bytes]:
        """Whatever can be refused is refused here, while the reply can still have a status."""
        head = await self._service.look_at_log()
        arguments = {"after": head, **arguments}
        await self._service.call(token_of(request), call.name, **{**arguments, "after": head}, limit=1)
        if arguments["after"] > head:
            remedy = "If the store was restored or replaced, start again from an earlier entry."
            raise ConflictError(f"the cursor {arguments['after']} is past the log's last entry, {head}", remedy)
        messages = self._messages(request, call, **arguments)
        await anext(messages)  # takes its place now, or many that open at once would all find room
        return messages

    @contextmanager
    def _place(self, token: Token) -> Iterator[Counter[str]]:
        """Holds a place in the token's pool, and gives that pool."""
        if token.agent:
            pool, owner, most = self._of_agents, token.agent, MOST_STREAMS_AN_AGENT
        else:
            pool, owner, most = self._of_staff, token.token_id, MOST_STREAMS_A_TOKEN
        if pool[owner] >= most:
            raise OverloadedError(f"{shown(token.holder)} has its limit of {most} open streams", "Close one.")
        if pool.total() >= MOST_STREAMS:
            raise OverloadedError(f"the server has its limit of {MOST_STREAMS} such streams", "Use another node.")
        pool[owner] += 1
        try:
            yield pool
        finally:
            pool -= Counter([owner])

    async def _messages(self, request: AnyRequest, call: Call, *, after: int, **filters: Any) -> AsyncIterator[bytes]:
        with self._place(token_of(request)) as pool:
            yield b""
            async for message in self._read(request, call, pool, after, filters):
                yield message

    async def _read(
        self, request: AnyRequest, call: Call, pool: Counter[str], after: int, filters: Mapping[str, Any]
    ) -> AsyncIterator[bytes]:
        service, token = self._service, token_of(request)
        try:
            # An id alone is no event, but gives a cursor to a reader that is cut off before its first.
            yield b"retry: 1000\nid: %d\n\n" % after
            spoke_at = time.monotonic()
            while not service.stopping:
                seen = service.head
                page = await service.call(token, call.name, **filters, after=after, limit=limits.PAGE_ITEMS)
                # Asked after the page is read, so that nothing written after a revocation is ever sent.
                await service.authenticate(bearer(request) or "")
                if page:
                    yield b"".join(b"id: %d\ndata: %b\n\n" % (item.seq, encode(item)) for item in page)
                    after = page[-1].seq
                if len(page) < limits.PAGE_ITEMS:
                    after = max(after, seen)  # so that what the filters passed over is not searched again
                    await asyncio.sleep(pool.total() / _READS_A_SECOND)
                    await service.wait_past(after, QUIET_S)
                if time.monotonic() - spoke_at >= QUIET_S:
                    yield b": alive\n\n"
                    spoke_at = time.monotonic()
        except FairmarkError as error:
            yield b"event: problem\ndata: %b\n\n" % encode(as_problem(error, status_of(error)))
