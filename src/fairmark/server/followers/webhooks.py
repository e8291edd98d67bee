"""Sending webhooks from the log. Each has a task of its own, so a slow receiver delays no other, and no write."""

import asyncio
import logging
import random
import ssl
import time
import urllib.request
from contextlib import aclosing, suppress
from datetime import timedelta
from functools import cache, partial
from typing import NamedTuple

import httpx
from litestar.handlers import HTTPRouteHandler

from fairmark import retry_after
from fairmark.errors import FairmarkError
from fairmark.fleet.webhooks import Outbox
from fairmark.model.events import Entry
from fairmark.model.webhooks import Webhook
from fairmark.server.followers import webhook_messages
from fairmark.server.followers.turns import turns, under_lease
from fairmark.server.service import Service

TIMEOUT_SECONDS = 20  # Standard Webhooks advises 15 to 30
POLL_SECONDS = 1.0  # for what the log does not announce: a new webhook, and the end of a pause or a lease
FIRST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 900

_log = logging.getLogger("fairmark.webhooks")


class _Failure(NamedTuple):
    problem: str  # holds nothing of the address or the reply, since it is shown and logged
    gone: bool = False
    wait: float = 0


def routes(service: Service) -> list[HTTPRouteHandler]:
    """Webhooks are managed through the table of calls, so this part adds only its task."""
    service.tasks.append(partial(_keep_senders, service))
    return []


async def _keep_senders(service: Service) -> None:
    senders: dict[str, asyncio.Task[None]] = {}
    try:
        while True:
            senders = {name: sender for name, sender in senders.items() if not sender.done()}
            with suppress(FairmarkError):  # the service already reports a store that is down
                for name, outbox in (await service.run(service.plumbing.outboxes)).items():
                    if name not in senders:
                        senders[name] = asyncio.create_task(_send(service, outbox))
            await asyncio.sleep(POLL_SECONDS)
    finally:
        for sender in senders.values():
            sender.cancel()
        await asyncio.gather(*senders.values(), return_exceptions=True)


async def _send(service: Service, outbox: Outbox) -> None:
    """Ends when the webhook is removed, or on an error, after which it is started afresh."""
    try:
        async with aclosing(turns(service, outbox, POLL_SECONDS)) as waiting:
            async for entries in waiting:
                if not (webhook := await service.run(outbox.webhook)):
                    return
                await _send_in_order(service, outbox, webhook, entries)
    except FairmarkError as error:
        _log.warning("%r waits for the store: %s", outbox.name, error)
    except Exception:
        _log.exception("%r could not be sent.", outbox.name)


async def _send_in_order(service: Service, outbox: Outbox, webhook: Webhook, entries: list[Entry]) -> None:
    failures = outbox.failures
    for entry in entries:
        try:
            failure = await under_lease(service, outbox, _post(webhook, entry), TIMEOUT_SECONDS)
        except TimeoutError:
            failure = _Failure(f"the receiver did not answer within {TIMEOUT_SECONDS} s")
        if failure is None:
            failures = 0
            if await service.run(outbox.done, entry.seq):
                continue
        elif failure.gone:
            _log.warning("%r is stopped: %s.", outbox.name, failure.problem)
            await service.run(outbox.end)
        else:
            pause = _pause(failures, failure.wait)
            _log.warning("%r failed: %s. The next try is in %.0f s.", outbox.name, failure.problem, pause)
            await service.run(outbox.failed, failure.problem, timedelta(seconds=pause))
        return


def _pause(failures: int, asked: float) -> float:
    doubled = FIRST_PAUSE_SECONDS * 2.0 ** min(failures, 20) * random.uniform(1, 1.25)
    return min(max(doubled, asked), LONGEST_PAUSE_SECONDS)


async def _post(webhook: Webhook, entry: Entry) -> _Failure | None:
    body = webhook_messages.body(webhook, entry)
    headers = webhook_messages.headers(webhook, entry, body, int(time.time()))
    try:
        request = httpx.Request("POST", webhook.url, content=body, headers=headers)
        # A bare transport follows no redirect and reads no body. A client would also log the address.
        transport = httpx.AsyncHTTPTransport(verify=_trusted(), proxy=_proxy_for(request.url))
        async with transport:
            reply = await transport.handle_async_request(request)
            await reply.aclose()
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        return _Failure(f"the receiver could not be reached ({type(error).__name__})")
    if reply.is_success:
        return None
    asked = retry_after.seconds(reply.headers.get("retry-after"), otherwise=0)
    problem = f"the receiver answered {reply.status_code}" + ", and redirects are not followed" * reply.is_redirect
    return _Failure(problem, gone=reply.status_code == 410, wait=asked)


def _proxy_for(url: httpx.URL) -> str | None:
    return None if urllib.request.proxy_bypass(url.host) else urllib.request.getproxies().get(url.scheme)


@cache
def _trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()
