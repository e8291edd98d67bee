"""A server that is down, hung or killed never takes the fleet with it."""

import asyncio
import itertools
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from fairmark import Fleet, RefusedError, StoreError
from fairmark.client import Client, UnauthenticatedError, connection, offline
from fairmark.core.routing import levels
from waiting import until


def ids(fleet):
    return [report.id for report in fleet.export_history()]


def test_admit_fails_open_but_not_for_an_agent_last_seen_suspended(site):
    site.fleet.register("rogue")
    penalty = site.fleet.penalize("rogue", levels.SUSPENDED)
    client = site.client()
    with site.up():
        refused, allowed = client.admit("rogue"), client.admit("coder")
    assert (refused.allowed, allowed.allowed, allowed.offline) == (False, True, False)
    assert offline.SUSPENDED == levels.SUSPENDED

    for each in (client, site.client()):  # a new process knows too
        guess = each.admit("coder")
        assert guess.allowed and guess.offline
        assert (vars(guess).keys(), vars(guess.limits).keys()) == (vars(allowed).keys(), vars(allowed.limits).keys())
        with pytest.raises(RefusedError, match="last seen suspended"), each.watch("rogue"):
            pass

    site.fleet.review(penalty.id, "overturn", actor="reviewer")
    with site.up():
        assert not site.client().admit("rogue").offline
    assert client.admit("rogue").allowed


def test_failing_open_and_spooling_can_be_turned_off_and_other_calls_raise(site):
    for call in (
        lambda: site.client(fail_open=False).admit("coder"),
        lambda: site.client(spool=False).record("coder", "success"),
        lambda: site.client().assign(),
    ):
        with pytest.raises(StoreError, match="cannot be reached"):
            call()


def test_a_hung_server_costs_one_timeout_and_not_one_a_call(site, monkeypatch, caplog):
    monkeypatch.setattr(connection, "REST_SECONDS", 600)
    client = site.client(timeout=0.05)
    with site.hanging() as listener:
        assert [client.watch("coder")(lambda: 42)() for _ in range(5)] == [42] * 5
        listener.setblocking(False)
        listener.accept()[0].close()
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert client.spooled() == 5
    assert caplog.text.count("Carrying on without Fairmark") == 1


def test_a_hung_server_is_tried_ever_more_rarely(site):
    client, tried_at = site.client(timeout=0.01), []
    with site.hanging() as listener, mock.patch.object(connection, "time") as clock:
        listener.setblocking(False)
        for second in range(110):
            clock.monotonic.return_value = second
            assert client.admit("coder").allowed
            with suppress(BlockingIOError):
                listener.accept()[0].close()
                tried_at.append(second)
    assert tried_at == [0, 3, 9, 21, 45, 75, 105]


def test_the_async_wrapper_leaves_the_loop_free_while_the_server_hangs(site):
    client = site.client(timeout=60)

    async def hang_up_on_the_next_request(listener):
        line, _ = await asyncio.get_running_loop().sock_accept(listener)
        line.close()

    @client.watch("coder")
    async def agent():
        client.flush()  # ends the rest, so that the outcome is tried on the server too
        return 42

    async def main(listener):
        work = asyncio.create_task(agent())
        for _ in ("admit", "record"):
            await hang_up_on_the_next_request(listener)
            assert not work.done()
        return await work

    with site.hanging() as listener, mock.patch.object(client, "_note_outage") as noted:
        listener.setblocking(False)
        assert asyncio.run(main(listener)) == 42
    # A blocked loop could not have hung up, and the calls would have timed out instead.
    assert ["in time" in str(call.args[0]) for call in noted.call_args_list] == [False, False]
    assert client.spooled() == 1


def test_the_wrapper_records_through_the_server(site):
    client = site.client()

    async def crash():
        async with client.watch("coder", task_type="api"):
            raise KeyError

    with site.up():
        client.watch("coder", grader=bool)(lambda: "an answer")()
        with pytest.raises(KeyError):
            asyncio.run(crash())
    told = [(report.outcome, report.error_class) for report in site.fleet.export_history()]
    assert told == [("success", None), ("failure", "KeyError")]


@pytest.mark.parametrize(
    "answer",
    [
        (502, b"<h1>Bad Gateway</h1>"),
        (404, b""),
        (429, b"", [("Retry-After", "1")]),
        (307, b"", [("Location", "/elsewhere")]),
        (200, b"<h1>Sign in</h1>"),
        (200, {"ok": True}),
        (200, []),
        (200, b"{", [("Content-Length", "100")]),
    ],
)
def test_an_answer_that_is_not_fairmarks_is_an_outage(site, answer):
    with site.answering(*answer) as asked:
        assert site.client().admit("coder").offline
        client = site.client()
        assert client.record("coder", "success").offline
        with pytest.raises(StoreError):
            client.flush()
    assert client.spooled() == 1
    assert "/elsewhere" not in asked


def test_spooled_outcomes_arrive_by_themselves_in_order_and_with_their_own_times(site, eager):
    client, before = site.client(), datetime.now(UTC)
    given = before - timedelta(hours=1)
    receipts = [
        client.record("coder", "success", at=given),
        client.record("coder", "failure", id="mine"),
        *client.record_many([{"agent": "coder", "outcome": "success"}] * 2),
    ]
    after = datetime.now(UTC)
    assert all(receipt.offline for receipt in receipts) and client.spooled() == 4

    with site.up():
        until(lambda: not client.spooled())
    assert ids(site.fleet) == [receipt.id for receipt in receipts]
    first, *rest = (report.at for report in site.fleet.export_history())
    assert first == given and all(before <= at <= after for at in rest)


def test_what_a_dead_process_spooled_goes_ahead_of_the_next_ones_outcomes(site):
    program = f"""
import os
from fairmark.client import Client
Client({site.url!r}).record("coder", "success", id="old")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    with site.up():
        assert not site.client().record("coder", "success", id="new").offline
    assert ids(site.fleet) == ["old", "new"]


def test_an_outcome_whose_reply_was_lost_counts_once(site):
    client = site.client()
    lost = client.record("coder", "success")
    site.fleet.record("coder", "success", id=lost.id)
    with site.up():
        client.flush()
    assert (ids(site.fleet), client.spooled(), client.set_aside()) == ([lost.id], 0, [])


def test_a_clock_that_is_ahead_loses_nothing(twins):
    _, site = twins
    with mock.patch("fairmark.client.client.datetime") as wrong:
        wrong.now.return_value = datetime.now(UTC) + timedelta(days=9999)
        client = site.client()
        client.record("coder", "success", id="live")
        with mock.patch.object(client._connection, "request", side_effect=StoreError("down")):
            assert client.record("coder", "success", id="late").offline
    client.flush()
    assert ids(site.fleet) == ["live", "late"]


def test_a_refused_outcome_is_set_aside_and_blocks_none_behind_it(site):
    site.fleet.record("coder", "failure", id="5")
    client = site.client()
    for number in range(8):
        client.record("coder", "sucess" if number == 2 else "success", id=str(number))
    with site.up():
        client.flush()
    assert ids(site.fleet) == list("5013467")
    misspelt, taken = client.set_aside()
    assert "sucess" in misspelt.refusal and taken.outcomes[0]["id"] == "5"
    client.discard(misspelt)
    assert (client.set_aside(), client.spooled()) == ([taken], 0)


def test_a_bad_token_keeps_the_spool_for_a_good_one(site):
    stale = site.client(token="revoked")
    stale.record("coder", "success", id="kept")
    with site.up():
        with pytest.raises(UnauthenticatedError):
            stale.flush()
        site.client().flush()
    assert ids(site.fleet) == ["kept"]


def test_a_full_spool_refuses_more_and_keeps_what_it_has(site):
    client, kept = site.client(spool_mb=0.05), []
    with pytest.raises(StoreError, match="limit of"):
        for _ in range(100):
            kept.append(client.record("coder", "success", lesson="x" * 4000).id)
    with site.up():
        client.flush()
    assert ids(site.fleet) == kept != []


def test_an_unusable_spool_stops_neither_the_work_nor_a_server_that_is_up(site, tmp_path, caplog):
    (tmp_path / "outcomes.db").write_text("not a database")
    assert site.client(spool=tmp_path).watch("coder")(lambda: 42)() == 42
    assert "was not recorded" in caplog.text
    with site.up():
        assert not site.client(spool=tmp_path).record("coder", "success").offline


def test_killing_the_server_under_load_loses_nothing_and_repeats_nothing(start_server, eager):
    server = start_server()
    token, receipts, stop = server.token("reporter"), [], threading.Event()

    def keep_recording(client, agent):
        for number in itertools.count():
            if stop.wait(0.002):
                return
            receipts.append(client.record(agent, "success", task_id=f"{agent}-{number}"))

    def count(*, offline):
        return sum(receipt.offline == offline for receipt in list(receipts))

    # Two clients on one spool stand for two processes.
    clients = [Client(server.url, token=token, timeout=30) for _ in range(2)]
    with clients[0], clients[1], ThreadPoolExecutor(8) as pool:
        try:
            workers = [pool.submit(keep_recording, clients[n % 2], f"agent-{n}") for n in range(8)]
            until(lambda: count(offline=False) >= 200)
            server.process.kill()
            server.process.wait()
            until(lambda: count(offline=True) >= 40)
            acknowledged = {receipt.id for receipt in list(receipts) if not receipt.offline}
            with Fleet(server.store) as fleet:
                assert acknowledged <= set(ids(fleet))

            start_server(port=server.url.rpartition(":")[2])
            until(lambda: count(offline=False) >= len(acknowledged) + 50)
        finally:
            stop.set()
        for worker in workers:
            worker.result()
        until(lambda: not clients[0].spooled())
        assert clients[0].set_aside() == []

    with Fleet(server.store) as fleet:
        assert Counter(ids(fleet)) == Counter({receipt.id for receipt in receipts})
        in_order = [report.task_id for report in fleet.export_history("agent-0")]
        assert in_order == [f"agent-0-{number}" for number in range(len(in_order))]
        assert fleet.verify().ok


def test_a_grade_does_not_overtake_its_spooled_outcome(site, monkeypatch):
    monkeypatch.setattr(connection, "REST_SECONDS", 0)
    monkeypatch.setattr("fairmark.client.delivery._RETRY_SECONDS", 600)
    client = site.client()
    spooled = client.record("coder", "finished", task_id="t1", trace_id="abc")
    with site.up():
        assert client.grade("t1", quality=0.1, source="judge").record == "0% right, of 1 graded"
        assert vars(client.record("coder", "failure", crashed=True)).keys() == vars(spooled).keys()
    said = [(report.source, report.trace_id, report.crashed) for report in site.fleet.export_history()]
    assert said == [("judge", "abc", False), (None, None, True)]
