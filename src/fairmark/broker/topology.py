"""The exchanges and queues. Other programs declare the same ones, so no argument here may ever change."""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple

from aio_pika import ExchangeType
from aio_pika.abc import AbstractChannel
from aiormq.exceptions import ChannelPreconditionFailed

from fairmark.broker.link import ANSWER_S, BrokerRefusedError

PENALTIES, RETRAINING, FAIRMARK, DEAD = EXCHANGES = "agent.penalties", "agent.retraining", "fairmark", "fairmark.dead"
OUTCOMES, APPEALS, OWNER = "fairmark.outcomes", "fairmark.appeals", "fairmark.owner"


class Queue(NamedTuple):
    exchange: str
    keys: tuple[str, ...]
    arguments: Mapping[str, Any] = {}


PUBLISHED: Mapping[str, Queue] = {
    "agent.penalties.applied": Queue(PENALTIES, ("penalty.applied.#",), {"x-message-ttl": 86_400_000}),
    "agent.penalties.appeals": Queue(PENALTIES, ("penalty.appeal.#",)),
    "agent.penalties.reviews": Queue(PENALTIES, ("penalty.review.#",)),
    "agent.penalties.reversed": Queue(PENALTIES, ("penalty.reversed.#", "penalty.removed.#")),
    "agent.retraining.queue": Queue(RETRAINING, ("retraining.#",)),
    "agent.retraining.supervised-tasks": Queue(FAIRMARK, ("task.supervised.#",)),
    "agent.probation.queue": Queue(FAIRMARK, ("probation.#",)),
    "agent.throttled.tasks": Queue(FAIRMARK, ("task.throttled.#",)),
}
QUEUES: Mapping[str, Queue] = {
    **PUBLISHED,
    DEAD: Queue(DEAD, ("#",)),
    APPEALS: Queue(PENALTIES, ("penalty.appeal.#",), {"x-dead-letter-exchange": DEAD}),
    OUTCOMES: Queue(FAIRMARK, ("outcome.#",), {"x-dead-letter-exchange": DEAD}),
}


async def declare(channel: AbstractChannel, fleet_id: str) -> None:
    """Claim the virtual host for a fleet, and make whatever is missing."""
    async with asyncio.timeout(3 * ANSWER_S):
        await _claim(channel, fleet_id)
        try:
            for exchange in EXCHANGES:
                await channel.declare_exchange(exchange, ExchangeType.TOPIC, durable=True)
            for name, wanted in QUEUES.items():
                queue = await channel.declare_queue(name, durable=True, arguments=dict(wanted.arguments))
                for key in wanted.keys:
                    await queue.bind(wanted.exchange, key)
        except ChannelPreconditionFailed as error:
            remedy = "Empty and delete it, and set such options by a policy instead."
            raise BrokerRefusedError(f"a queue or exchange exists with other options ({error})", remedy) from None


async def check_published(channel: AbstractChannel) -> None:
    """Fail if a queue has been deleted. Publishing would not show it while any other queue takes the same key."""
    for name in PUBLISHED:
        await channel.declare_queue(name, passive=True, timeout=ANSWER_S)


async def _claim(channel: AbstractChannel, fleet_id: str) -> None:
    """The broker refuses to declare a queue again with other arguments, which makes an empty one an atomic claim."""
    arguments: Any = {"x-max-length": 0, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": fleet_id}
    try:
        await channel.declare_queue(OWNER, durable=True, arguments=arguments)
    except ChannelPreconditionFailed:
        raise BrokerRefusedError(
            "this virtual host already serves another fleet",
            f"Give each fleet its own. If the other is gone for good: rabbitmqctl delete_queue {OWNER} -p VHOST",
        ) from None
