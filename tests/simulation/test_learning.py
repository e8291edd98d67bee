"""Prediction, routing and the peers' rate adapt to the fleet that they are in."""

from random import Random

import pytest

from scenario import work


def routed_success(fleet, clock, chance, task_types, tasks=600):
    """Route tasks, and give the mean true chance of success over the second half."""
    luck, chances = Random(0), []
    for _ in range(tasks):
        clock.advance(seconds=30)
        job = fleet.assign(task_type := luck.choice(task_types))
        chances.append(chance(job.agent, task_type))
        fleet.record(job.agent, "success" if luck.random() < chances[-1] else "failure", task_id=job.task_id)
    return sum(chances[tasks // 2 :]) / (tasks // 2)


def test_specialists_are_each_given_their_own_work(fleet, clock):
    trades = ["api", "docs", "sql"]
    for trade in trades:
        fleet.register(trade)
    assert routed_success(fleet, clock, lambda agent, task_type: 0.9 if agent == task_type else 0.5, trades) > 0.85


def test_a_crowd_is_not_tried_in_full_before_a_good_agent_is_used(fleet, clock):
    for number in range(500):
        fleet.register(str(number))
    assert routed_success(fleet, clock, lambda agent, _: 0.4 if int(agent) % 5 else 0.9, ["api"], tasks=400) > 0.8


def test_a_hard_mix_of_work_is_not_taken_for_a_weak_agent(fleet, clock):
    for _ in range(10):
        work(fleet, clock, "a b c", ".........x", task_type="easy")
        work(fleet, clock, "a b c burdened", ".x.x.x.x.x", task_type="hard")
    assert fleet.predict("burdened", "easy").probability == pytest.approx(0.9, abs=0.05)


def test_a_newcomer_is_judged_sooner_where_agents_differ_more(fleet, clock):
    def after_a_poor_start(newcomer):
        work(fleet, clock, newcomer, "xxx", task_type="api")
        return fleet.predict(newcomer, "api").probability

    work(fleet, clock, "a b c d e f", ".x" * 30, task_type="api")
    among_equals = after_a_poor_start("first")
    work(fleet, clock, "g h i", ".........x" * 6, task_type="api")
    work(fleet, clock, "j k l", "xxxxxxxxx." * 6, task_type="api", seconds=3600)
    assert after_a_poor_start("second") < among_equals - 0.05


def test_being_below_the_one_busy_best_agent_is_no_offence(fleet, clock):
    work(fleet, clock, "b c d", "....x" * 10)
    work(fleet, clock, "best", "." * 3900, seconds=1)
    work(fleet, clock, "b", "....x" * 60)
    assert not fleet.log(kinds=["penalty_applied"])
