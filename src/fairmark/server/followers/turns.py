"""Working through a follower's entries for as long as the server runs."""

from collections.abc import AsyncGenerator
from contextlib import suppress

from fairmark.engine.followers import Follower
from fairmark.errors import FairmarkError
from fairmark.model.events import Entry
from fairmark.server.service import Service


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
