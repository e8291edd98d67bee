"""Clocks that leap ahead, or fall behind."""

from datetime import timedelta

import pytest

from fairmark.engine import engine
from fairmark.fleet.plumbing import Plumbing
from scenario import work

YEAR = timedelta(days=365)


def kinds_of_alert(fleet):
    return [alert.kind for alert in fleet.alerts()]


def test_after_one_call_a_year_ahead_the_next_brings_the_time_back_with_an_alert(location, opened, clock):
    fleet = opened(location)
    work(fleet, clock, "coder writer", "." * 40)
    secret = fleet.create_token("ci", "reporter", days=90).token
    opened(location, clock=lambda: clock.now + YEAR).record("writer", "success")

    assert Plumbing(fleet).authenticate(secret).name == "ci"
    assert kinds_of_alert(fleet) == ["clock_set_back"]
    for _ in range(40):
        clock.advance(seconds=10)
        fleet.record("coder", "failure", at=clock.now)
    assert fleet.standing("coder").level >= 2
    assert fleet.log()[-1].at <= clock.now

    clock.advance(days=8)
    assert "clock_set_back" not in kinds_of_alert(fleet)
    assert opened(location).details("coder") == fleet.details("coder")
    assert fleet.verify().ok


def test_a_store_that_has_stood_still_for_a_month_is_repaired_with_what_was_set_meanwhile(path, opened, clock):
    fleet = opened(path)
    fleet.register("single", capacity=1)
    fleet.register("slow", rate=1, burst=1)
    work(fleet, clock, "coder", "...")
    follower = Plumbing(fleet).follow("feed", after=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "is_to_be_believed", lambda *_: False)  # as in the first release
        opened(path, clock=lambda: clock.now + YEAR).record("coder", "success")
        work(fleet, clock, "coder", "." * 30, seconds=86_400)
        term = fleet.penalize("coder", 1).expires_at - fleet.log()[-1].at
        fleet.assign(among=["single"])
        fleet.admit("slow")
        follower.take()
        planned = fleet.incident(provider="p", start=clock.now + timedelta(days=9), end=clock.now + timedelta(days=10))

    fleet = opened(path)
    assert fleet.penalties()[0].expires_at == clock.now + term
    [kept] = fleet.incidents()
    assert (kept.id, kept.start, kept.end, kept.status) == (planned.id, planned.start, planned.end, "planned")
    clock.advance(days=2)
    assert (fleet.standing("coder").level, fleet.admit("slow").allowed) == (0, True)
    assert fleet.assign(among=["single"]).agent == "single"
    assert Plumbing(fleet).follow("feed").take()


@pytest.mark.parametrize("behind", [YEAR, timedelta(hours=5)])
def test_a_node_whose_clock_is_slow_moves_nothing(path, opened, clock, behind):
    fleet, slow = opened(path), opened(path, clock=lambda: clock.now - behind)
    work(fleet, clock, "coder", "." * 20, seconds=1800)
    for _ in range(5):
        work(fleet, clock, "coder", ".", seconds=1800)
        slow.record("coder", "success")
        slow.standing("coder")
    assert not fleet.log(kinds=["clock_set_back"])


def test_a_fleet_whose_clock_was_wrong_from_the_start_comes_back_within_the_hour(path, opened, clock):
    opened(path, clock=lambda: clock.now + YEAR).record("coder", "success")
    for minutes, alerts in [(0, []), (59, []), (1, ["clock_set_back"])]:
        clock.advance(minutes=minutes)
        assert kinds_of_alert(opened(path)) == alerts


def test_a_leap_does_not_keep_the_log_from_being_pruned(fleet, clock):
    work(fleet, clock, "coder", "..")
    for days in (365, -365, 1):
        clock.advance(days=days)
        fleet.record("coder", "success")
    assert fleet.prune(clock.now).outcomes == 4
