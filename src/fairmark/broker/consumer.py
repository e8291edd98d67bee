"""Taking messages in. Each is acknowledged once it is in the store, or once its copy is in the dead-letter queue."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn, TypeVar
from uuid import uuid4

from aio_pika.abc import AbstractChannel
from aiormq.abc import DeliveredMessage
from msgspec.structs import asdict

from fairmark.broker import dead_letters, incoming, link, outgoing, topology
from fairmark.broker.dead_letters import Refused
from fairmark.broker.link import Address, BrokerError
from fairmark.errors import FairmarkError, StoreError
from fairmark.model.inputs import Report, Revision
from fairmark.server.service import Service

T = TypeVar("T")

PREFETCH = 500
_ROUND_BYTES = 1_000_000  # keeps one commit, and so every other caller's wait, short
RETRY_S = 0.5
_BURY_AGAIN_S = 5.0
_FINISH_S = 5.0

_log = logging.getLogger("fairmark.broker")


class Consumer:
    """Reads one queue, for the life of one channel. Whatever arrives during one commit shares the next."""

    def __init__(self, service: Service, address: Address, fleet_id: str, queue: str) -> None:
        self._service, self._address, self._fleet_id, self._queue = service, address, fleet_id, queue
        self._arrived = asyncio.Queue[DeliveredMessage]()
        self._refused = asyncio.Queue[Refused]()
        self._unburied = 0

    async def run(self, channel: AbstractChannel) -> None:
        await channel.set_qos(PREFETCH, timeout=link.ANSWER_S)
        # aio-pika's own messages cost more than recording an outcome does, and cannot hold every sender's properties.
        raw, cancelled = await channel.get_underlay_channel(), asyncio.Event()
        raw.on_consumer_cancel_callbacks.add(lambda _: cancelled.set())
        await raw.basic_consume(self._queue, self._arrived.put, timeout=link.ANSWER_S)
        await link.while_open(channel, self._take_in(), self._bury(), self._fail_on(cancelled))

    async def _fail_on(self, cancelled: asyncio.Event) -> NoReturn:
        await cancelled.wait()
        raise BrokerError(f"the queue {self._queue} was deleted or moved")

    async def _take_in(self) -> NoReturn:
        while True:
            messages = [await self._arrived.get()]
            size = len(messages[0].body)
            while size < _ROUND_BYTES and not self._arrived.empty():
                messages.append(self._arrived.get_nowait())
                size += len(messages[-1].body)
            settling = asyncio.create_task(self._settle(messages))
            try:
                await asyncio.shield(settling)
            except asyncio.CancelledError:
                # Stopping between a commit and its acknowledgement would have the messages delivered again.
                await asyncio.wait([settling], timeout=_FINISH_S)
                settling.cancel()
                await asyncio.gather(settling, return_exceptions=True)
                raise

    async def _settle(self, messages: list[DeliveredMessage]) -> None:
        # A made-up id lasts as long as this delivery, so trying the store again never counts a message twice.
        ids = [incoming.id_of(message) or uuid4().hex for message in messages]
        take = self._record if self._queue == topology.OUTCOMES else self._file
        errors = await self._patiently(lambda: take(messages, ids))
        taken = []
        for message, message_id, error in zip(messages, ids, errors, strict=True):
            if error:
                self._unburied += 1
                self._refused.put_nowait(Refused(message, message_id, self._queue, _reason(error)))
            else:
                taken.append(message)
        if self._unburied:
            for message in taken:
                await link.acknowledge(message)
        else:
            await link.acknowledge(taken[-1], and_earlier=True)

    async def _patiently(self, work: Callable[[], T]) -> T:
        """A store that is down is no fault of the messages. They wait here, and the rest wait in the broker."""
        while True:
            try:
                return await self._service.run(work)
            except StoreError:
                await asyncio.sleep(RETRY_S)

    def _record(self, messages: Sequence[DeliveredMessage], ids: Sequence[str]) -> list[Exception | None]:
        errors: list[Exception | None] = [None] * len(messages)
        parsed: dict[int, list[Report]] = {}
        grades: dict[int, Revision] = {}
        for index, (message, message_id) in enumerate(zip(messages, ids, strict=True)):
            with _noting(errors, index):
                if isinstance(given := incoming.outcomes_or_grade(message, message_id), Revision):
                    grades[index] = given
                else:
                    parsed[index] = given
        results = self._service.plumbing.record_together([(reports, incoming.ACTOR) for reports in parsed.values()])
        for index, result in zip(parsed, results, strict=True):
            if isinstance(result, StoreError):
                raise result
            if isinstance(result, Exception):
                errors[index] = result
        for index, grade in grades.items():
            with _noting(errors, index):
                self._service.fleet.grade(**asdict(grade))
        return errors

    def _file(self, messages: Sequence[DeliveredMessage], ids: Sequence[str]) -> list[Exception | None]:
        errors: list[Exception | None] = [None] * len(messages)
        for index, (message, message_id) in enumerate(zip(messages, ids, strict=True)):
            # The type matters too: a sender may give its appeal the id of the message that it answers.
            published = message.header.properties.message_type == outgoing.APPEAL_FILED
            with _noting(errors, index):
                if not (published and message_id.startswith(outgoing.id_prefix(self._fleet_id))):
                    incoming.file_appeal(self._service.fleet, message)
        return errors

    async def _bury(self) -> NoReturn:
        """A broker with an alarm blocks a connection that publishes, and this consumer's must go on acknowledging."""
        while True:
            refused = [await self._refused.get(), *(self._refused.get_nowait() for _ in range(self._refused.qsize()))]
            while True:
                try:
                    async with link.connected(self._address, "dead letters") as channel:
                        await topology.declare(channel, self._fleet_id)
                        await dead_letters.bury(channel, refused)
                    break
                except BrokerError as error:
                    _log.warning("Bad messages wait for the dead-letter queue: %s", error)
                    await asyncio.sleep(_BURY_AGAIN_S)
            for each in refused:
                await link.acknowledge(each.message)
            self._unburied -= len(refused)
            _log.warning("Moved %d from %s to %s: %s", len(refused), self._queue, topology.DEAD, refused[0].reason)


@contextmanager
def _noting(errors: list[Exception | None], index: int) -> Iterator[None]:
    """Keeps one message's error from the others. The store's is everyone's."""
    try:
        yield
    except StoreError:
        raise
    except Exception as error:
        errors[index] = error


def _reason(error: Exception) -> str:
    if isinstance(error, FairmarkError):
        return str(error)
    _log.error("A message could not be handled", exc_info=error)
    return f"Fairmark failed on it ({type(error).__name__}). The server's log says more."
