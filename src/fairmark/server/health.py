"""Whether the process is alive, and whether it can do its work. Neither needs a token, so neither gives details."""

import asyncio

from litestar import Response, get
from litestar.handlers import HTTPRouteHandler

from fairmark.errors import FairmarkError, StoreError
from fairmark.server.guard import PUBLIC
from fairmark.server.replies import reply
from fairmark.server.service import Service, logger

_CHECK_S = 2.0


def routes(service: Service) -> list[HTTPRouteHandler]:
    @get("/healthz", opt=PUBLIC)
    async def healthz() -> Response[bytes]:
        return reply({"status": "alive"})

    @get("/readyz", opt=PUBLIC)
    async def readyz() -> Response[bytes]:
        if service.stopping:
            raise StoreError("the server is stopping", "Use another node.")
        for name, check in service.checks.items():
            try:
                await asyncio.wait_for(check(), _CHECK_S)
            except (FairmarkError, TimeoutError) as error:
                logger.warning("The %s is not ready: %s", name, str(error) or "it did not answer in time")
                raise StoreError(f"the {name} is not ready", "The server's log says why.") from None
        return reply({"status": "ready"})

    return [healthz, readyz]
