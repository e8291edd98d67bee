"""Whether the process is alive, and whether it can do its work. Neither needs a token, so neither gives details."""

import asyncio
from typing import Literal

from litestar import Response, route
from litestar.handlers import HTTPRouteHandler
from msgspec import Struct

from fairmark.errors import FairmarkError, StoreError
from fairmark.server.api.openapi import Operation
from fairmark.server.guard import PUBLIC
from fairmark.server.replies import reply
from fairmark.server.service import Service, logger

_CHECK_S = 2.0


class Health(Struct, frozen=True):
    status: Literal["alive", "ready"]


def routes(service: Service) -> list[HTTPRouteHandler]:
    alive = Operation("healthz", "Whether the process is alive.", result=Health, errors=())
    ready = Operation("readyz", "Whether the server can do its work.", result=Health, errors=(503,))

    @route("/healthz", http_method=["GET", "HEAD"], opt={**PUBLIC, **alive.opt})
    async def healthz() -> Response[bytes]:
        return reply(Health("alive"))

    @route("/readyz", http_method=["GET", "HEAD"], opt={**PUBLIC, **ready.opt})
    async def readyz() -> Response[bytes]:
        if service.stopping:
            raise StoreError("the server is stopping", "Use another node.")
        for name, check in service.checks.items():
            try:
                await asyncio.wait_for(check(), _CHECK_S)
            except (FairmarkError, OSError) as error:
                logger.warning("The %s is not ready: %s", name, str(error) or "it did not answer in time")
                raise StoreError(f"the {name} is not ready", "The server's log says why.") from None
        return reply(Health("ready"))

    return [healthz, readyz]
