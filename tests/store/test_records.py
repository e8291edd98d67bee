"""The records beside the log, and the followers that keep their place in them."""

from contextlib import closing
from datetime import timedelta

import pytest

from fairmark.fleet.plumbing import Plumbing
from fairmark.store import open_store


def agents(entries):
    return [entry.event.agent for entry in entries]


def test_records_belong_to_one_fleet_and_kind_and_outlive_the_connection(location):
    def put():
        store.put_record("hook", "a", '"first"')
        store.put_record("hook", "a", '"second"')
        store.put_record("hook", "b'; --", "2")
        store.put_record("hook", "gone", "3")
        store.put_record("other", "a", "4")
        store.delete_record("hook", "gone")

    with closing(open_store(location, "one", create=True)) as store:
        store.writing(put)
    with closing(open_store(location, "one", create=False)) as store:
        assert store.records("hook") == {"a": '"second"', "b'; --": "2"}
        assert (store.record("other", "a"), store.record("hook", "gone")) == ("4", None)
    with closing(open_store(location, "two", create=True)) as store:
        assert store.records("hook") == {}


def test_a_failed_commit_leaves_no_record(location):
    with closing(open_store(location, "one", create=True)) as store:
        with pytest.raises(ZeroDivisionError):
            store.writing(lambda: (store.put_record("hook", "a", "1"), 1 / 0))
        assert store.record("hook", "a") is None


def test_a_follower_gets_its_kinds_in_order_and_resumes_where_it_stopped(location, opened):
    fleet = opened(location)
    fleet.register("before")
    follower = Plumbing(fleet).follow("feed", kinds=["registered"])
    for agent in "abc":
        fleet.register(agent)
        fleet.record(agent, "success")

    taken = follower.take(2)
    assert agents(taken) == ["a", "b"]
    assert follower.done(taken[0].seq)
    follower.release()

    assert agents(Plumbing(opened(location)).follow("feed", kinds=["registered"]).take()) == ["b", "c"]
    assert agents(Plumbing(fleet).follow("all", kinds=["registered"], after=0).take()) == ["before", "a", "b", "c"]


def test_one_node_follows_at_a_time_and_another_takes_over_when_it_dies(location, opened, clock):
    fleet = opened(location)
    first, second = Plumbing(fleet).follow("feed"), Plumbing(opened(location)).follow("feed")
    fleet.register("a")
    [entry] = first.take()
    assert second.take() == []

    clock.advance(seconds=31)
    assert second.take() == [entry]
    assert not first.done(entry.seq)
    assert first.take() == []
    assert second.done(entry.seq)
    assert second.take() == []


def test_a_failure_pauses_every_node_and_shows_in_the_lag(location, opened, clock):
    fleet = opened(location)
    first, second = Plumbing(fleet).follow("feed"), Plumbing(opened(location)).follow("feed")
    fleet.register("a")
    fleet.register("b")
    first.take()
    first.failed("no answer", timedelta(minutes=5))

    clock.advance(minutes=4)
    assert first.take() == second.take() == []
    [lag] = fleet.followers()
    assert (lag.follower, lag.entries, lag.seconds, lag.failures, lag.problem) == ("feed", 2, 240, 1, "no answer")

    clock.advance(minutes=1)
    taken = second.take()
    assert (agents(taken), second.failures) == (["a", "b"], 1)
    second.done(taken[-1].seq)
    [lag] = fleet.followers()
    assert (lag.entries, lag.seconds, lag.failures, lag.problem) == (0, 0, 0, None)


def test_a_forgotten_follower_is_not_brought_back_by_a_node_that_still_runs_it(fleet):
    follower = Plumbing(fleet).follow("feed")
    fleet.register("a")
    [entry] = follower.take()
    Plumbing(fleet).unfollow("feed")
    assert not follower.done(entry.seq)
    assert (follower.take(), fleet.followers()) == ([], ())


def test_an_idle_follower_writes_nothing(path, opened, clock):
    fleet = opened(path)
    follower = Plumbing(fleet).follow("feed", kinds=["penalty_applied"])
    fleet.record("a", "success")
    written = path.with_name(f"{path.name}-wal").read_bytes()
    for _ in range(5):
        clock.advance(minutes=1)
        assert follower.take() == []
    follower.release()
    assert path.with_name(f"{path.name}-wal").read_bytes() == written


def test_passing_over_a_long_run_of_other_entries_misses_nothing(fleet):
    follower = Plumbing(fleet).follow("feed", kinds=["noted"])
    fleet.record_many([{"agent": "a", "outcome": "success"}] * 10_000)
    assert follower.take() == []
    fleet.note("a", "check_in")
    assert agents(follower.take()) == ["a"]
