"""Price, time and retries."""

import pytest

from fairmark import InputError
from scenario import work


@pytest.fixture
def market(fleet, clock):
    offers = [("weak", "p1", ".x", 0.01, 1), ("fair", "p1", "....x", 0.05, 20), ("strong", "p1", "." * 19 + "x", 1, 5)]
    for agent, provider, pattern, cost, span in [*offers, ("other", "p2", "..x", 0.5, 9)]:
        fleet.configure(mode="shadow")
        work(fleet, clock, agent, (pattern * 100)[:200], provider=provider, cost_usd=cost, duration_s=span, seconds=1)
    return fleet


@pytest.mark.parametrize("priority", ["P0", "P1", "P2", "P3"])
@pytest.mark.parametrize(
    ("wishes", "agent"),
    [
        ({}, "strong"),
        ({"min_chance": 0.4}, "weak"),
        ({"min_chance": 0.72}, "fair"),
        ({"min_chance": 0.72, "max_seconds": 10}, "strong"),
        ({"max_cost_usd": 0.1}, "fair"),
        ({"value_usd": 1}, "fair"),
        ({"value_usd": 100}, "strong"),
        ({"exclude": ["strong", "gone"]}, "fair"),
    ],
)
def test_a_wish_is_honoured_at_every_priority(market, priority, wishes, agent):
    assert market.assign(priority=priority, **wishes).agent == agent


@pytest.mark.parametrize(
    ("wishes", "agent", "words"),
    [({"min_chance": 1}, "strong", "under 100%"), ({"max_cost_usd": 0}, "weak", "cost $0.010, over $0.00")],
)
def test_a_wish_that_nobody_can_meet_never_loses_the_task(market, wishes, agent, words):
    job = market.assign(**wishes)
    assert job.agent == agent and words in job.reason


@pytest.mark.parametrize(
    "wishes", [{"min_chance": 1.5}, {"max_cost_usd": -1}, {"max_seconds": -1}, {"exclude": "weak"}]
)
def test_a_wish_that_makes_no_sense_is_refused(market, wishes):
    with pytest.raises(InputError, match=next(iter(wishes))):
        market.assign(**wishes)


def test_an_unknown_cost_is_the_typical_one(market, clock):
    work(market, clock, "silent", "." * 200, seconds=1)
    assert market.predict("silent").cost_usd == pytest.approx(0.275)
    assert market.assign(min_chance=0.72).agent == "fair"


def test_cost_and_duration_are_forecast_for_each_type(fleet, clock):
    for _ in range(20):
        for task_type, size in [("small", 1), ("large", 10)]:
            work(fleet, clock, "coder", ".", task_type=task_type, cost_usd=size, duration_s=2 * size)
    assert [(p.cost_usd, p.duration_s) for p in map(fleet.predict, ["coder"] * 2, ["small", "large"])] == [
        (1, 2),
        (10, 20),
    ]


def test_a_retry_passes_over_those_who_failed_while_anyone_else_can_take_it(market):
    tried = []
    for outcome in ["failure", "system_error", "timeout", "failure", "failure"]:
        tried.append(market.assign(task_id="hard", min_chance=0.4).agent)
        market.record(tried[-1], outcome, task_id="hard")
    assert tried[:4] == ["weak", "fair", "other", "strong"] and tried[4]


def test_fallbacks_put_other_providers_first(market):
    assert market.assign().fallbacks == ("other", "fair", "weak")


def test_runners_up_get_a_small_share(market):
    agents = [market.assign().agent for _ in range(190)]
    assert 2 <= len(agents) - agents.count("strong") <= 4
