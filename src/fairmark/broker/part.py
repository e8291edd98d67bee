"""The broker as a part of the server."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from aio_pika.abc import AbstractChannel
from litestar.handlers import HTTPRouteHandler

from fairmark.broker import link, outgoing, publisher, topology
from fairmark.broker.consumer import Consumer
from fairmark.broker.link import Address, BrokerError, BrokerRefusedError
from fairmark.fleet import Fleet
from fairmark.fleet.plumbing import Plumbing
from fairmark.server.logs import Occasional
from fairmark.server.service import Service

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 5.0

_log = logging.getLogger("fairmark.broker")

_Job = Callable[[AbstractChannel], Awaitable[None]]


class Broker:
    """Publishing and each of the two consumers have a connection of their own, so that none holds up another."""

    def __init__(self, fleet: Fleet, address: Address) -> None:
        """Declare the topology. A refusal is raised, but a broker that is down is left for the server to wait for."""
        self._address = address
        plumbing = Plumbing(fleet)
        self._outbox = plumbing.broker_outbox()
        self._problems = Occasional(_log.warning, "Messages wait for the broker: %s", quiet_s=60)
        # A restart during an outage must not take the node's HTTP service down with it.
        self._declared = self._outbox.declared_on() == address.place
        try:
            asyncio.run(self._declare_once())
        except BrokerRefusedError:
            raise
        except BrokerError as error:
            self._problems.report(error, error.cause)
        else:
            self._note_declared()
        plumbing.follow(self._outbox.name, kinds=outgoing.KINDS, after=0)

    def routes(self, service: Service) -> list[HTTPRouteHandler]:
        """It adds tasks and a check, and no route."""

        def consume(queue: str, channel: AbstractChannel) -> Awaitable[None]:
            return Consumer(service, self._address, self._outbox.fleet_id, queue).run(channel)

        def publish(channel: AbstractChannel) -> Awaitable[None]:
            return link.while_open(channel, publisher.publish(service, self._outbox, channel))

        jobs: dict[str, _Job] = {
            "publisher": publish,
            "outcomes": partial(consume, topology.OUTCOMES),
            "appeals": partial(consume, topology.APPEALS),
        }
        service.tasks += [partial(self._keep_connected, service, purpose, job) for purpose, job in jobs.items()]
        service.checks["broker"] = self._check
        return []

    async def _check(self) -> None:
        if not self._declared:
            raise BrokerError("its queues have never been declared", place=str(self._address))

    async def _declare_once(self) -> None:
        async with link.connected(self._address, "start") as channel:
            await topology.declare(channel, self._outbox.fleet_id)

    def _note_declared(self) -> None:
        if not self._declared:
            self._outbox.note_declared(self._address.place)
            self._declared = True

    async def _keep_connected(self, service: Service, purpose: str, job: _Job) -> None:
        pause = FIRST_PAUSE_S
        while not service.stopping:
            began = time.monotonic()
            try:
                async with link.connected(self._address, purpose) as channel:
                    await topology.declare(channel, self._outbox.fleet_id)
                    await service.run(self._note_declared)
                    _log.info("Connected to %s (%s).", self._address, purpose)
                    await job(channel)
            except BrokerError as error:
                self._problems.report(error, error.cause)
            lasted = time.monotonic() - began > LONGEST_PAUSE_S
            pause = FIRST_PAUSE_S if lasted else min(2 * pause, LONGEST_PAUSE_S)
            await asyncio.sleep(pause)
