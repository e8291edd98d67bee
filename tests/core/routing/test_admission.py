import subprocess
import sys

import pytest

from fairmark import Fleet
from scenario import START, work


def drain(fleet, agent="coder"):
    """How many tasks are admitted at once, and the refusal after them."""
    for count in range(100):
        if not (admission := fleet.admit(agent)).allowed:
            return count, admission
    raise AssertionError("never refused")


def test_a_bucket_holds_its_burst_and_refills_at_its_rate(fleet, clock):
    fleet.register("coder", rate=60, burst=3)
    count, refusal = drain(fleet)
    assert (count, refusal.retry_after) == (3, pytest.approx(60, abs=0.01))
    clock.advance(days=1)
    assert fleet.admit("coder", tokens=0).limits.tokens_left == 3
    assert fleet.admit("coder", tokens=2.5).limits.tokens_left == 0.5
    assert fleet.admit("coder", tokens=4).retry_after is None


@pytest.mark.parametrize("rate", [None, 7, 1000])
def test_waiting_exactly_as_told_works_on_every_step_of_a_ramp(team, clock, rate):
    team.register("coder", rate=rate)
    penalty = team.penalize("coder", 5)
    for turn in range(16):
        if turn == 8:
            team.lift(penalty.id)
        wait = drain(team)[1].retry_after
        clock.advance(seconds=wait - 0.01)
        assert not team.admit("coder").allowed
        clock.advance(seconds=0.01)
        assert team.admit("coder").allowed


def test_the_share_moves_in_ten_steps_quickly_down_and_slowly_up(team, clock):
    def shares(seconds):
        return [(clock.advance(seconds=seconds), team.admit("coder", tokens=0).limits.compute)[1] for _ in range(10)]

    penalty = team.penalize("coder", 5)
    assert shares(30) == pytest.approx([1 - step / 20 for step in range(1, 11)])
    assert team.admit("coder").limits.rate_per_hour == 30
    team.lift(penalty.id)
    assert shares(180) == pytest.approx([0.5 + step / 20 for step in range(1, 11)])
    assert team.admit("coder").limits.rate_per_hour is None


def test_a_fast_agent_is_held_to_a_share_of_its_own_pace(team, clock):
    work(team, clock, "coder", "." * 200, seconds=1)
    team.penalize("coder", 2)
    clock.advance(minutes=5)
    assert team.admit("coder").limits.rate_per_hour == pytest.approx(180)


def test_floors_hold_below_suspension_which_is_immediate(make, clock):
    fleet = make(record="", discipline={"compute": [1, 0, 0, 0, 0]})
    fleet.penalize("coder", 2)
    limits = fleet.admit("coder").limits
    assert (limits.cpu, limits.memory, limits.network, limits.rate_per_hour) == (0.1, 0.2, 0.3, 6)
    fleet.penalize("a", 6)
    limits = fleet.admit("a").limits
    assert (limits.cpu, limits.memory, limits.network, limits.rate_per_hour, limits.priorities) == (0, 0, 0, 0, ())


def test_assign_and_admit_draw_on_one_bucket(fleet, clock):
    fleet.register("coder", rate=6, burst=2)
    assert fleet.assign().agent == "coder" and fleet.admit("coder").allowed
    nobody = fleet.assign()
    assert nobody.agent is None
    clock.advance(seconds=nobody.retry_after)
    assert fleet.assign().agent == "coder"


def test_with_neither_capacity_nor_tokens_the_wait_covers_both(fleet, clock):
    fleet.register("coder", rate=0.5, burst=1, capacity=1)
    fleet.assign()
    clock.advance(seconds=fleet.admit("coder").retry_after)
    assert fleet.admit("coder").allowed


def test_an_assigned_task_is_not_charged_twice(fleet):
    fleet.register("coder", rate=1, burst=1, capacity=1)
    job = fleet.assign(priority="P0")
    assert fleet.admit("coder", task_id=job.task_id, priority="P0").allowed
    assert not fleet.admit("coder", task_id="another").allowed
    fleet.penalize("coder", 6)
    assert not fleet.admit("coder", task_id=job.task_id).allowed


def test_processes_share_a_bucket(tmp_path, clock):
    script = (
        "import sys; from datetime import datetime; from fairmark import Fleet\n"
        "with Fleet(sys.argv[1], clock=lambda: datetime.fromisoformat(sys.argv[2])) as fleet:\n"
        "    print(sum(fleet.admit('coder').allowed for _ in range(20)))"
    )
    with Fleet(tmp_path / "fleet.db", clock=clock) as fleet:
        fleet.register("coder", rate=1, burst=25)
        command = [sys.executable, "-c", script, str(tmp_path / "fleet.db"), START.isoformat()]
        children = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
        assert sum(int(child.communicate()[0]) for child in children) == 25
        assert not fleet.admit("coder").allowed


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
@pytest.mark.parametrize("task", [{"difficulty": "medium"}, {"priority": "P1"}])
def test_waiting_as_told_outlasts_a_level_that_bars_the_task(make, clock, mode, task):
    fleet = make(mode=mode)
    fleet.penalize("coder", 4)
    clock.advance(seconds=fleet.admit("coder", **task).retry_after - 1)
    assert not fleet.admit("coder", **task).allowed
    clock.advance(seconds=1)
    assert fleet.admit("coder", **task).allowed


def test_level_4_takes_important_work_only_when_nobody_else_can(team):
    team.penalize("coder", 4)
    assert team.admit("coder").limits.priorities == ("P2", "P3")
    for name in "abcd":
        team.retire(name)
    assert team.admit("coder", priority="P1").allowed


def test_no_wait_helps_against_a_tier_and_the_limits_say_how_hard_a_task_may_be(fleet):
    fleet.register("coder")
    assert fleet.admit("coder", difficulty=fleet.admit("coder").limits.hardest_task).allowed
    fleet.penalize("coder", 3)
    refusal = fleet.admit("coder", difficulty="hard")
    assert (refusal.allowed, refusal.retry_after) == (False, None)


def test_probation_restricts_permissions_and_a_stranger_is_a_newcomer(team):
    team.set_trust("coder", 20)
    limits = team.admit("coder").limits
    assert (limits.priorities, limits.supervised) == (("P3",), True)
    assert not (limits.may_lead or limits.may_delegate or limits.may_act_irreversibly)
    assert team.admit("stranger").limits.priorities == ("P1", "P2", "P3")
    assert len(team.leaderboard()) == 5


def test_an_agent_that_is_offered_only_what_its_trust_bars_has_a_way_back(team, clock):
    team.set_trust("coder", 25)
    refused = team.admit("coder", priority="P1")
    assert (refused.allowed, refused.retry_after) == (False, 600)
    for _ in range(300):
        clock.advance(minutes=1)
        if (admission := team.admit("coder", priority="P1")).allowed:
            assert admission.limits.supervised or team.standing("coder").trust >= 50
            team.record("coder", "success", priority="P1")
    assert team.standing("coder").status == "excellent"
