"""Working through a follower's entries for as long as the server runs."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from fairmark.engine.followers import LEASE, Follower
from fairmark.errors import FairmarkError
from fairmark.model.events import Entry
from fairmark.server.service import Service

T = TypeVar("T")

RENEW_S = LEASE.total_seconds() / 6


async def turns(
    service: Service, follower: Follower, poll_s: float, limit: int = 100
) -> AsyncGenerator[list[Entry], None]:
    """What waits, each time that the log grows or `poll_s` passes. It may be nothing. Closing gives up the lease."""
    try:
        while not service.stopping:
            seen = service.head
            entries = await service.run(follower.take, limit)
            yield entries
            if not entries:
                await service.wait_past(seen, poll_s)
    finally:
        with suppress(FairmarkError):
            await service.run(follower.release)


async def under_lease(service: Service, follower: Follower, work: Coroutine[Any, Any, T], seconds: float) -> T:
    """Do work that may outlast the lease. Raises `TimeoutError` after `seconds`, or if another node takes over."""
    working = asyncio.create_task(asyncio.wait_for(work, seconds))
    try:
        while not (await asyncio.wait([working], timeout=RENEW_S))[0]:
            if not await service.run(follower.renew):
                raise TimeoutError
    finally:
        working.cancel()
    return working.result()
