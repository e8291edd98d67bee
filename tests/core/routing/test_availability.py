"""A system error never costs a mark, and always moves traffic."""

from random import Random

import pytest

from fairmark import Fleet
from scenario import work


@pytest.fixture
def trio(fleet, clock):
    for agent, provider, pattern in [
        ("best", "p1", "." * 20),
        ("twin", "p1", "....x....." * 2),
        ("far", "p2", "....x" * 4),
    ]:
        work(fleet, clock, agent, pattern * 10, provider=provider, seconds=1)
    return fleet


def serve(fleet, clock, tasks, errs):
    """A task every five seconds. Gives each one's agent, and whether it was lost."""
    done = []
    for number in range(tasks):
        clock.advance(seconds=5)
        job = fleet.assign()
        wrong = job.agent != "best" and number % 7 == 0
        outcome = "system_error" if errs(job.agent) else "failure" if wrong else "success"
        fleet.record(job.agent, outcome, task_id=job.task_id)
        done.append((job.agent, outcome == "system_error"))
    return done


@pytest.mark.parametrize("down", [{"best"}, {"best", "twin"}])
def test_work_goes_around_what_is_down_and_comes_back(trio, clock, down):
    before = trio.standing("best")
    assert sum(lost for _, lost in serve(trio, clock, 360, down.__contains__)) <= 18
    assert [(alert.kind, alert.agent) for alert in trio.alerts()] == [("unavailable", "best")]
    assert {standing.agent for standing in trio.leaderboard() if not standing.available} == down
    assert (trio.standing("best").trust, trio.standing("best").success_rate) == (before.trust, before.success_rate)
    later = serve(trio, clock, 200, lambda agent: False)[-100:]
    assert sum(agent == "best" for agent, _ in later) >= 95
    assert (trio.alerts(), len(trio.log(kinds=["alert_raised"]))) == ((), 1)


def test_an_agent_that_errs_on_some_calls_is_ranked_by_what_gets_done(trio, clock):
    luck = Random(1)
    assert sum(lost for _, lost in serve(trio, clock, 400, lambda a: a == "best" and luck.random() < 0.4)) <= 32
    assert sum(agent == "best" for agent, _ in serve(trio, clock, 220, lambda agent: False)[-100:]) >= 95


def test_a_retry_after_is_honoured(trio, clock):
    trio.record("best", "system_error", retry_after_s=90)
    assert (trio.assign().agent, trio.admit("best").retry_after, trio.alerts()) == ("twin", 90, ())
    clock.advance(seconds=91)
    assert trio.assign().agent == "best"


def test_if_all_are_unavailable_the_task_still_goes_out(trio, clock):
    work(trio, clock, "best twin far", "eee", seconds=0)
    job = trio.assign()
    assert job.agent and "Every agent is unavailable" in job.reason


@pytest.mark.parametrize("refuse", [False, True])
def test_admit_tells_and_refuses_only_if_the_policy_asks(trio, clock, refuse):
    trio.configure(policy={"availability": {"refuse": refuse}})
    work(trio, clock, "best", "eee", seconds=0)
    admission = trio.admit("best")
    assert (admission.allowed, admission.available, admission.retry_after) == (not refuse, False, 10)
    assert "unavailable" in admission.reason
    clock.advance(seconds=10)
    assert trio.admit("best").allowed


def test_calls_that_were_under_way_do_not_lengthen_the_rest(trio, clock):
    work(trio, clock, "best", "e" * 50, seconds=0)
    assert trio.admit("best").retry_after == 10


def test_every_node_agrees(tmp_path, clock):
    with Fleet(tmp_path / "f.db", clock=clock) as one, Fleet(tmp_path / "f.db", clock=clock) as other:
        work(one, clock, "coder", "..eee", seconds=1)
        assert other.standing("coder") == one.standing("coder") and not other.standing("coder").available


def test_system_errors_count_towards_finding_an_outage(fleet, clock):
    work(fleet, clock, "coder other", "." * 200)
    for _ in range(12):
        work(fleet, clock, "coder", "t")
        work(fleet, clock, "other", "e")
    assert (len(fleet.incidents()), fleet.standing("coder").level) == (1, 0)
