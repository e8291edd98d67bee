"""Slower, dearer and drifting."""

from math import exp
from random import Random

import pytest

from scenario import work

AMOUNTS = [("slower", "duration_s"), ("dearer", "cost_usd")]


def spend(fleet, clock, field, tasks, times=1, seed=1):
    luck = Random(seed)
    for _ in range(tasks):
        size = luck.choice([1, 16])
        work(fleet, clock, "coder", ".", task_type=f"size-{size}", **{field: times * size * exp(luck.gauss(0, 0.6))})


def kinds(fleet):
    return [(alert.kind, alert.agent) for alert in fleet.alerts()]


@pytest.mark.parametrize(("kind", "field"), AMOUNTS)
def test_a_rise_raises_an_alert_and_no_penalty_until_it_is_over(fleet, clock, kind, field):
    spend(fleet, clock, field, 200)
    work(fleet, clock, "coder", ".", task_type="size-1", **{field: 1e6})
    spend(fleet, clock, field, 20)
    assert not kinds(fleet)
    spend(fleet, clock, field, 25, times=3)
    assert (kinds(fleet), fleet.standing("coder").level) == ([(kind, "coder")], 0)
    [finding] = fleet.explain("coder").concerns
    assert 2 < finding.observed / finding.expected < 6
    spend(fleet, clock, field, 30)
    assert not kinds(fleet)


def test_a_rise_that_lasts_becomes_the_new_normal(fleet, clock):
    spend(fleet, clock, "cost_usd", 100)
    spend(fleet, clock, "cost_usd", 40, times=4)
    clock.advance(days=8)
    spend(fleet, clock, "cost_usd", 100, times=4)
    assert not kinds(fleet)


def test_the_policy_can_restrict_for_it(fleet, clock):
    fleet.configure(policy={"detection": {"restrict_for": ["dearer"]}})
    spend(fleet, clock, "cost_usd", 100)
    spend(fleet, clock, "cost_usd", 25, times=4)
    [penalty] = fleet.penalties()
    assert (penalty.level, penalty.triggers) == (2, ("dearer",))
    spend(fleet, clock, "cost_usd", 40)
    assert fleet.penalty(penalty.id).ending == "recovered"


def test_an_agents_figures_have_its_typical_and_slow_tasks(fleet):
    fleet.record_many(
        {"agent": "coder", "outcome": "success", "duration_s": n, "cost_usd": n / 10} for n in range(1, 101)
    )
    figures = fleet.details("coder").figures
    assert (figures.typical_duration_s, figures.slow_duration_s) == (50, 95)
    assert (figures.typical_cost_usd, figures.high_cost_usd) == (5, 9.5)


@pytest.mark.parametrize(("slide", "named"), [(0, False), (0.1, True)])
def test_a_slow_slide_is_named(fleet, slide, named):
    luck = Random(3)
    rates = [0.05] * 1000 + [0.05 + slide * number / 2500 for number in range(2500)]
    fleet.record_many({"agent": "coder", "outcome": "failure" if luck.random() < rate else "success"} for rate in rates)
    assert kinds(fleet) == [("drift", "coder")] * named
