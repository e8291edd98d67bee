"""Publishing from the log: in order, confirmed, and by one node at a time."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from datetime import timedelta
from functools import partial

from aio_pika import DeliveryMode, Message
from aio_pika.abc import AbstractChannel
from aiormq.exceptions import DeliveryError

from fairmark.broker import outgoing, topology
from fairmark.broker.link import CONFIRM_S
from fairmark.broker.outgoing import Outgoing
from fairmark.errors import StoreError
from fairmark.fleet.publishing import BrokerOutbox
from fairmark.model.events import Entry
from fairmark.server.followers.turns import turns, under_lease
from fairmark.server.service import Service

POLL_S = 1.0  # for the end of another node's lease
PAUSE_S = 1.0
_ENTRIES_AT_ONCE = 500


async def publish(service: Service, broker_outbox: BrokerOutbox, channel: AbstractChannel) -> None:
    while not service.stopping:
        try:
            await _follow(service, broker_outbox, channel)
        except StoreError:  # the service reports it, and the connection is still good
            await asyncio.sleep(POLL_S)


async def _follow(service: Service, broker_outbox: BrokerOutbox, channel: AbstractChannel) -> None:
    async with aclosing(turns(service, broker_outbox, POLL_S, _ENTRIES_AT_ONCE)) as waiting:
        async for entries in waiting:
            if entries:
                # While the broker refuses one message, sending those behind it would only pile up repeats.
                await _publish_entries(
                    service, broker_outbox, channel, entries[:1] if broker_outbox.failures else entries
                )


async def _publish_entries(
    service: Service, broker_outbox: BrokerOutbox, channel: AbstractChannel, entries: list[Entry]
) -> None:
    messages = await service.run(broker_outbox.retell, entries, partial(outgoing.messages, broker_outbox.fleet_id))
    if refused := await under_lease(service, broker_outbox, _send_in_order(channel, messages), CONFIRM_S):
        message, error = refused
        if message.entry is not entries[0]:
            await service.run(broker_outbox.done, message.entry.seq - 1)
        await service.run(broker_outbox.failed, f"no queue took a {message.type} message", timedelta(seconds=PAUSE_S))
        raise error
    await service.run(broker_outbox.done, entries[-1].seq)


async def _send_in_order(channel: AbstractChannel, messages: Sequence[Outgoing]) -> tuple[Outgoing, Exception] | None:
    """Send them all before waiting for any confirm. Gives the first that the broker refused, if any."""
    if messages:
        await topology.check_published(channel)
    results = await asyncio.gather(*(_send(channel, message) for message in messages), return_exceptions=True)
    for message, result in zip(messages, results, strict=True):
        if isinstance(result, DeliveryError):
            return message, result
        if result:
            raise result
    return None


async def _send(channel: AbstractChannel, message: Outgoing) -> None:
    exchange = await channel.get_exchange(message.exchange, ensure=False)
    sent = Message(
        message.body,
        content_type="application/json",
        delivery_mode=DeliveryMode.PERSISTENT,
        priority=message.priority,
        message_id=message.id,
        timestamp=message.entry.at,
        type=message.type,
        app_id="fairmark",
        headers={"x-fairmark-seq": message.entry.seq},
    )
    await exchange.publish(sent, message.key, mandatory=message.queued)
