"""The dead-letter queue: bad messages with their reasons, to be listed, replayed or dropped."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from hashlib import sha256
from typing import Any, NamedTuple
from uuid import uuid4

from aio_pika import DeliveryMode, Message
from aio_pika.abc import AbstractChannel
from aiormq.abc import DeliveredMessage
from aiormq.exceptions import ChannelNotFoundEntity
from msgspec import Struct

from fairmark.broker import incoming, link
from fairmark.broker.link import ANSWER_S, Address
from fairmark.broker.topology import APPEALS, DEAD, OUTCOMES
from fairmark.errors import NotFoundError

_REASON, _QUEUE, _ID = "x-fairmark-reason", "x-fairmark-queue", "x-fairmark-id"
# A quorum queue counts each look as a failed delivery, and by default drops a message after 20.
_MOST_LOOKS = 5
_SHOWN_BYTES = 4_000
# All of a message's properties must fit in one frame, so a copy keeps only so much of them.
_MOST_HEADERS, _HEADER_CHARS, _SHORT_BYTES = 20, 1_000, 128


class Refused(NamedTuple):
    message: DeliveredMessage
    id: str
    queue: str
    reason: str


class DeadLetter(Struct, frozen=True, kw_only=True):
    id: str
    queue: str | None  # None for a message that was put there by hand
    reason: str
    bytes: int
    body: str  # its start


class Page(Struct, frozen=True):
    total: int
    dead_letters: list[DeadLetter]


async def bury(channel: AbstractChannel, refused: Sequence[Refused]) -> None:
    """Publish a copy of each, since a rejection cannot carry a reason."""
    exchange = await channel.get_exchange(DEAD, ensure=False)
    copies = [
        _copy(each.message, each.id, {_REASON: each.reason[:_HEADER_CHARS], _QUEUE: each.queue}) for each in refused
    ]
    async with asyncio.timeout(link.CONFIRM_S):
        await asyncio.gather(*(exchange.publish(copy, each.queue) for copy, each in zip(copies, refused, strict=True)))


async def peek(address: Address, limit: int) -> Page:
    """The dead letters at the head of the queue, which in a classic one are the oldest."""
    async with link.connected(address, "dead letters") as channel:
        total = await _count(channel, address)
        seen = [each async for each in _letters(channel, min(total, limit))]
        for letter, message in seen:
            await _leave(channel, letter, message)
        return Page(total, [letter for letter, _ in seen])


async def take_out(address: Address, ids: Collection[str] | None, *, replay: bool) -> list[str]:
    """Drop or replay the dead letters with these ids, or with None all that are there now. Gives the ids found."""
    found = []
    async with link.connected(address, "dead letters") as channel:
        async for letter, message in _letters(channel, await _count(channel, address)):
            if (ids is not None and letter.id not in ids) or (replay and letter.queue is None):
                await _leave(channel, letter, message)
                continue
            if replay and letter.queue:
                # Straight to its queue, since the others that were bound to its key have had it already.
                again = _copy(message, incoming.id_of(message) or uuid4().hex, {})
                await channel.default_exchange.publish(again, letter.queue, timeout=ANSWER_S)
            await link.acknowledge(message)
            found.append(letter.id)
    return found


async def _leave(channel: AbstractChannel, letter: DeadLetter, message: DeliveredMessage) -> None:
    """A letter goes back when the connection closes. One that is wearing out makes way for a new copy."""
    looks = (message.header.properties.headers or {}).get("x-delivery-count")
    if isinstance(looks, int) and looks >= _MOST_LOOKS:
        ours = {_REASON: letter.reason[:_HEADER_CHARS], _QUEUE: letter.queue, _ID: letter.id}
        copy = _copy(message, incoming.id_of(message) or uuid4().hex, ours)
        await channel.default_exchange.publish(copy, DEAD, timeout=ANSWER_S)
        await link.acknowledge(message)


async def _count(channel: AbstractChannel, address: Address) -> int:
    try:
        return (await channel.declare_queue(DEAD, passive=True, timeout=ANSWER_S)).declaration_result.message_count or 0
    except ChannelNotFoundEntity:
        remedy = "Check the virtual host. `fairmark serve --broker` makes it."
        raise NotFoundError(f"there is no queue {DEAD}", remedy, place=str(address)) from None


async def _letters(channel: AbstractChannel, most: int) -> AsyncIterator[tuple[DeadLetter, DeliveredMessage]]:
    raw = await channel.get_underlay_channel()
    for _ in range(most):
        message = await raw.basic_get(DEAD, timeout=ANSWER_S)
        if message.delivery_tag is None:
            return
        # The broker writes the second pair itself, for a message that expired or overflowed its queue.
        headers = message.header.properties.headers or {}
        queue = headers.get(_QUEUE) or headers.get("x-first-death-queue")
        reason = headers.get(_REASON) or f"the broker gave it up: {headers.get('x-first-death-reason', 'no reason')!s}"
        letter = DeadLetter(
            id=str(headers.get(_ID) or incoming.id_of(message) or sha256(message.body).hexdigest()[:32]),
            queue=str(queue) if queue in (OUTCOMES, APPEALS) else None,
            reason=str(reason),
            bytes=len(message.body),
            body=message.body[:_SHOWN_BYTES].decode(errors="replace"),
        )
        yield letter, message


def _copy(message: DeliveredMessage, message_id: str, ours: dict[str, Any]) -> Message:
    """It has no expiry, and names no user, which the broker would check against Fairmark's own."""
    was = message.header.properties
    theirs = [
        (name, value)
        for name, value in (was.headers or {}).items()
        if _short(name) and not name.startswith("x-") and isinstance(value, str) and len(value) <= _HEADER_CHARS
    ]
    return Message(
        message.body,
        headers=dict(theirs[:_MOST_HEADERS]) | ours,
        content_type=_short(was.content_type),
        content_encoding=_short(was.content_encoding),
        correlation_id=_short(was.correlation_id),
        app_id=_short(was.app_id),
        message_id=message_id,
        delivery_mode=DeliveryMode.PERSISTENT,
    )


def _short(text: str | None) -> str | None:
    return text if text and len(text.encode()) <= _SHORT_BYTES else None
