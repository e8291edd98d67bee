"""Awaited calls give what the plain ones give, and leave the event loop free."""

import asyncio
import inspect
import threading

import pytest

from fairmark import Fleet, InputError, NotFoundError
from fairmark.calls import CALLS
from fairmark.client import AsyncClient, AsyncFleet


def test_every_served_call_can_be_awaited():
    assert all(inspect.iscoroutinefunction(getattr(AsyncClient, name)) for name in CALLS)


def test_a_local_fleet_and_a_server_give_the_same_answers(twins):
    async def day(fleet):
        await fleet.register("coder")
        job = await fleet.assign("api")
        await fleet.record(job.agent, "success", task_id=job.task_id)
        async with fleet.watch("coder"):
            pass
        with pytest.raises(NotFoundError):
            await fleet.standing("nobody")
        return [report.outcome for report in await fleet.export_history()], (await fleet.standing("coder")).trust

    async def both(local, site):
        async with AsyncClient(site.url, token=site.token, timeout=30) as client:
            return await day(AsyncFleet(local)), await day(client)

    here, there = asyncio.run(both(*twins))
    assert here == there and here[0] == ["success", "finished"]


def test_the_loop_goes_on_while_a_call_waits(clock):
    free = threading.Event()
    free.set()

    async def main(fleet):
        free.clear()
        call = asyncio.create_task(fleet.record("coder", "success"))
        await asyncio.sleep(0.05)
        assert not call.done()
        free.set()
        return await call

    with Fleet(":memory:", clock=lambda: free.wait(5) and clock()) as fleet:
        assert asyncio.run(main(AsyncFleet(fleet))).agent == "coder"


def test_what_is_no_fleet_is_refused():
    with pytest.raises(InputError, match="Give a Fleet"):
        AsyncFleet("fleet.db")
