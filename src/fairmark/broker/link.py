"""A connection to the broker. Whatever goes wrong with it is a `BrokerError` that holds no password."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn
from urllib.parse import urlsplit

import aio_pika
from aio_pika.abc import AbstractChannel
from aio_pika.connection import make_url
from aiormq import exceptions as amqp
from aiormq.abc import DeliveredMessage
from pamqp.exceptions import PAMQPException

from fairmark.addresses import without_password
from fairmark.broker import pamqp_patch
from fairmark.errors import FairmarkError, InputError

ANSWER_S = 10.0
# A broker with an alarm confirms nothing until it clears, and sending again sooner would only add to its load.
CONFIRM_S = 900.0
_CLOSE_S = 2.0
# A connection that goes silent is given up after about three of these.
_HEARTBEAT_S = 10
_FAILURES = (amqp.AMQPError, amqp.ChannelInvalidStateError, PAMQPException, OSError, EOFError)

pamqp_patch.install()
# These log a traceback for each lost connection, which is reported here in a line.
for _library in ("aio_pika", "aiormq"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


class BrokerError(FairmarkError):
    """The broker cannot be reached, or did not take a message. Trying again may help."""

    code = "broker_unavailable"


class BrokerRefusedError(BrokerError):
    """The broker answered no, and will until somebody changes it or the URL."""

    code = "broker_refused"


class Address:
    """A checked URL. As text it has no password."""

    def __init__(self, url: str) -> None:
        if not _is_usable(url):
            raise InputError(
                "the broker's URL is not usable",
                "Give amqp://USER:PASSWORD@HOST:PORT/VHOST, or amqps:// for TLS, with each part percent-encoded.",
            )
        parts = urlsplit(url)
        self._shown = without_password(parts._replace(query="").geturl())
        self.place = f"{parts.netloc.rpartition('@')[2]}{parts.path or '/'}"  # whoever signs in
        self.url = make_url(url) if "heartbeat=" in parts.query else make_url(url, heartbeat=_HEARTBEAT_S)

    def __str__(self) -> str:
        return self._shown


@asynccontextmanager
async def connected(address: Address, purpose: str) -> AsyncIterator[AbstractChannel]:
    """A channel on a connection of its own. Publishing on it waits for a confirm, and fails if no queue took it."""
    connection = aio_pika.Connection(address.url, client_properties={"connection_name": f"fairmark {purpose}"})
    try:
        async with asyncio.timeout(ANSWER_S):
            await connection.connect()
            channel = await connection.channel(on_return_raises=True)
        yield channel
    except _FAILURES as error:
        raise _explained(error, address, signed_in=connection.transport is not None) from None
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        # This is how the library ends whatever waits on a connection that has missed its heartbeats.
        raise BrokerError("the connection was lost", place=str(address)) from None
    except BrokerError as error:
        error.place = str(address)
        raise
    finally:
        await asyncio.wait([asyncio.ensure_future(_close(connection))], timeout=_CLOSE_S)


async def while_open(channel: AbstractChannel, *jobs: Coroutine[Any, Any, None]) -> None:
    """Run jobs until one of them ends. If the channel closes first, even while they are idle, that is an error."""
    tasks = [asyncio.create_task(job) for job in (*jobs, _closing(channel))]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    next(task for task in tasks if task in done).result()


async def acknowledge(message: DeliveredMessage, *, and_earlier: bool = False) -> None:
    assert message.delivery_tag is not None
    async with asyncio.timeout(CONFIRM_S):
        await message.channel.basic_ack(message.delivery_tag, multiple=and_earlier)


async def _closing(channel: AbstractChannel) -> NoReturn:
    await asyncio.wait([(await channel.get_underlay_channel()).closing])
    raise BrokerError("the connection was lost")


async def _close(connection: aio_pika.abc.AbstractConnection) -> None:
    with suppress(*_FAILURES):
        await connection.close()


def _explained(error: Exception, address: Address, *, signed_in: bool) -> BrokerError:
    place = str(address)
    match error:
        case amqp.ProbableAuthenticationError() | amqp.AuthenticationError():
            return BrokerRefusedError("the broker refused the user or password", "Correct the URL.", place=place)
        case amqp.InvalidFrameError() if not signed_in and "Connection.OpenOk" in str(error):
            remedy = "Make it with `rabbitmqctl add_vhost`, and let the user in with `rabbitmqctl set_permissions`."
            return BrokerRefusedError("the virtual host is missing, or closed to this user", remedy, place=place)
        case amqp.ChannelAccessRefused():
            remedy = "Allow it with `rabbitmqctl set_permissions`."
            return BrokerRefusedError(f"the broker said: {error}", remedy, place=place)
        case amqp.PublishError():
            return BrokerError("no queue took a message", place=place)
        case amqp.DeliveryError():
            return BrokerError("the broker refused a message", "See whether one of its queues is full.", place=place)
        case TimeoutError():
            return BrokerError("the broker did not answer in time", "See whether it has an alarm.", place=place)
        case amqp.ChannelClosed():
            return BrokerError(f"the broker said: {error}", place=place)
    if signed_in:
        return BrokerError("the connection was lost", place=place)
    detail = f" ({strerror})" if (strerror := getattr(error, "strerror", None)) else ""
    return BrokerError(f"the broker cannot be reached{detail}", "Check the URL, and that it runs.", place=place)


def _is_usable(url: str) -> bool:
    """A stray @ past the host means that a password holds a slash, and that part of it would be taken for the host."""
    try:
        parts = urlsplit(url)
        make_url(url)
        (parts.hostname or "").encode("idna")
        strays = "@" in parts.path + parts.query + parts.fragment or not url.isprintable() or "\\" in url
        return parts.scheme in ("amqp", "amqps") and bool(parts.hostname) and parts.port != 0 and not strays
    except ValueError:
        return False
