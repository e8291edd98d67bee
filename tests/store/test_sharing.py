"""Many writers, one order, on every kind of store."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairmark import ConflictError, InputError
from fairmark.model.events import TrustSet

WRITER = """
import sys
from fairmark import Fleet

print("ready", flush=True)
input()
with Fleet(sys.argv[1]) as fleet:
    fleet.register("scarce", capacity=5)
    jobs = 0
    for n in range(40):
        fleet.record("busy", "success", id=f"shared-{n}")
        fleet.record("busy", "success", id=f"{sys.argv[2]}-{n}")
        jobs += fleet.assign(among=["scarce"]).agent is not None
print(jobs, int(fleet.is_new))
"""

ENDLESS_WRITER = """
import itertools, sys
from fairmark import Fleet

fleet = Fleet(sys.argv[1])
for batch in itertools.count(int(sys.argv[2])):
    fleet.record_many({"agent": "coder", "outcome": "success", "id": f"{batch}-{n}"} for n in range(100))
    print(batch, flush=True)
"""


def test_processes_that_start_together_on_a_new_store_agree(location, opened, spawn):
    writers = [spawn(WRITER, location, name) for name in "abc"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    jobs, made_it = zip(*(map(int, writer.stdout.read().split()) for writer in writers), strict=True)
    assert (sum(jobs), sum(made_it)) == (5, 1)

    fleet = opened(location)
    assert fleet.standing("busy").tasks == 40 + 3 * 40
    assert len(fleet.log(kinds=["policy_set"])) == 1
    assert fleet.verify().ok


def test_killed_writers_lose_nothing_acknowledged_and_count_nothing_twice(location, opened, spawn):
    acknowledged = 0
    for pause in (0, 0.002, 0.005, 0.011):
        # Each pair starts again from a batch that is already in, as a sender would after a crash.
        writers = [spawn(ENDLESS_WRITER, location, max(0, acknowledged - 1)) for _ in range(2)]
        said = [writer.stdout.readline() for writer in writers]
        time.sleep(pause)
        for writer in writers:
            writer.kill()
        acknowledged = 1 + max(map(int, "".join([*said, *(writer.stdout.read() for writer in writers)]).split()))

        fleet = opened(location)
        ids = [report.id for report in fleet.export_history()]
        batches = len(ids) // 100
        assert batches >= acknowledged
        assert ids == [f"{batch}-{n}" for batch in range(batches) for n in range(100)]
        assert fleet.standing("coder").tasks == len(ids)
        assert fleet.verify().ok
        fleet.close()


def test_threads_on_two_fleets_count_every_outcome_once(location, opened):
    fleets = [opened(location), opened(location)]

    def send(n):
        fleets[n % 2].leaderboard()
        return fleets[n % 2].record("coder", "success", id=f"run-{n // 3}").duplicate

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(send, range(300))).count(False) == 100
    assert [fleet.standing("coder").tasks for fleet in fleets] == [100, 100]


def in_one_commit(fleet, monkeypatch, calls):
    """Hold a first write open until all of `calls` are waiting. Returns their futures and their count of commits."""
    engine, commits, holding = fleet._engine, [], threading.Event()
    writing = engine.store.writing

    def counted(work):
        commits.append(None)
        holding.set()
        while len(commits) == 1 and len(engine._queue) < len(calls):
            time.sleep(0.001)
        return writing(work)

    monkeypatch.setattr(engine.store, "writing", counted)
    with ThreadPoolExecutor(len(calls) + 1) as pool:
        pool.submit(fleet.register, "coder")
        holding.wait()
        futures = [pool.submit(call) for call in calls]
    return futures, len(commits) - 1


def test_waiting_calls_share_a_commit_and_a_refusal_spoils_only_its_own(location, opened, monkeypatch):
    fleet = opened(location)
    fleet.record("coder", "success", id="taken")
    calls = [lambda: fleet.record("coder", "success")] * 6 + [lambda: fleet.record("coder", "failure", id="taken")]
    futures, commits = in_one_commit(fleet, monkeypatch, calls)
    assert commits == 1
    assert sorted(future.result().trust for future in futures[:6]) == [54, 56, 58, 60, 62, 64]
    assert isinstance(futures[6].exception(), ConflictError)


def test_a_command_that_fails_half_way_takes_nothing_with_it(location, opened, monkeypatch):
    fleet = opened(location)

    def half_done(state, now):
        yield TrustSet(agent="coder", trust=0)
        raise InputError("too late")

    calls = [lambda: fleet.record("coder", "success")] * 4
    calls.insert(2, lambda: fleet._engine.decide(half_done, lambda *_: None))
    futures, _ = in_one_commit(fleet, monkeypatch, calls)
    assert [type(future.exception()) for future in futures].count(InputError) == 1
    assert fleet.standing("coder").trust == opened(location).standing("coder").trust == 58


def test_importing_a_fleets_own_export_is_refused_rather_than_waiting_for_ever(location, opened):
    fleet = opened(location)
    fleet.record("coder", "success", id="run-1")
    with pytest.raises(ConflictError, match="list"):
        fleet.import_history(fleet.export_history())
    assert fleet.import_history(list(fleet.export_history())).duplicates == 1
