"""A failure may be the task's, a run's, everyone's, a provider's or a version's, and may be in one part only."""

from random import Random

import pytest

from scenario import work

TYPES = ["refunds", "orders", "returns", "billing"]


def is_restricted(fleet, agent):
    return any(entry.data["level"] >= 2 for entry in fleet.log(agent=agent, kinds=["penalty_applied"]))


def test_tasks_that_everyone_fails_are_not_held_against_anyone(fleet, clock):
    luck = Random(1)
    # Each agent does the whole set by itself, hours after the one before, and the last tasks are the hardest.
    hard = [luck.random() < (0.05 if number < 170 else 0.8) for number in range(200)]
    for agent in "abcd":
        for number, is_hard in enumerate(hard):
            work(fleet, clock, agent, "x" if is_hard else ".", task_id=f"task-{number}")
        clock.advance(hours=2)
    assert not any(is_restricted(fleet, agent) for agent in "bcd")
    assert "other attempts had failed too" in fleet.explain("d").summary


def test_an_escalation_leaves_the_forecast_and_the_marks_alone(fleet, clock):
    work(fleet, clock, "cheap strong", ".........x" * 20)
    before = fleet.predict("strong").probability
    for number in range(600):
        work(fleet, clock, "cheap", "." if number % 10 else "x", task_id=f"task-{number}")
        if number % 10 == 0:
            work(fleet, clock, "strong", "x" if number % 40 else ".", task_id=f"task-{number}")
    standing = fleet.standing("strong")
    assert fleet.predict("strong").probability == pytest.approx(before, abs=0.02)
    assert (standing.level, standing.tier) == (0, "S") and standing.trust > 70
    assert "escalations" in fleet.explain("strong").summary


def test_in_an_eval_nothing_is_an_escalation(fleet, clock):
    luck = Random(2)
    for number in range(300):
        pattern = "x" if luck.random() < 0.4 else "."
        work(fleet, clock, "first second", pattern, task_id=f"task-{number}")
    assert fleet.predict("second").probability == pytest.approx(fleet.predict("first").probability, abs=0.03)


def test_the_bar_rises_where_hard_tasks_come_in_runs(fleet, clock):
    for turn in range(12):
        for agent in "abc":
            work(fleet, clock, agent, "x" * (2 + turn % 4) + "." * 50)
    work(fleet, clock, "a", "x" * 10 + "." * 20)
    assert not fleet.log(kinds=["penalty_applied"])
    assert "come in runs" in fleet.explain("a").spared[0]
    work(fleet, clock, "b", "x" * 60)
    assert "in spite of a bar raised" in fleet.explain("b").summary


@pytest.mark.parametrize("others_fail", [True, False])
def test_idle_agents_are_asked_for_a_second_opinion(fleet, clock, others_fail):
    work(fleet, clock, "best", "." * 300)
    work(fleet, clock, "second third", "........x." * 10)
    reasons = []
    for _ in range(40):
        job = fleet.assign()
        reasons.append(job.reason)
        work(fleet, clock, job.agent, "x" if others_fail or job.agent == "best" else ".", task_id=job.task_id)
    assert any("second opinion" in reason for reason in reasons)
    assert (len(fleet.incidents()), is_restricted(fleet, "best")) == (others_fail, not others_fail)


def test_the_wait_for_other_agents_is_bounded(fleet, clock):
    work(fleet, clock, "coder other", "." * 300)
    work(fleet, clock, "coder", "x" * 8)
    assert fleet.standing("coder").level == 0
    clock.advance(minutes=31)
    assert fleet.standing("coder").level >= 2


def test_an_outage_that_is_reported_late_is_still_one_outage(fleet, clock):
    work(fleet, clock, "a b c d", "." * 100)
    began = clock.now
    clock.advance(hours=1)
    for _ in range(40):
        began += (clock.now - began) / 360
        work(fleet, clock, "a b c d", "x", at=began)
    assert len(fleet.incidents()) == 1
    assert [alert.kind for alert in fleet.alerts()] == ["systemic_failure"]


def test_work_belongs_to_the_provider_that_it_ran_on(fleet, clock):
    began = clock.now
    work(fleet, clock, "coder", "x" * 8, provider="first")
    for provider in ("second", "first", "second"):
        work(fleet, clock, "coder", ".", provider=provider)
    assert len(fleet.log(kinds=["registered"])) == 2
    assert fleet.incident(provider="second", start=began).excused == 0
    assert fleet.incident(provider="first", start=began).excused == 8


def test_a_new_version_is_not_blamed_for_the_old_one(fleet, clock):
    work(fleet, clock, "coder", "." * 200, version="v1")
    work(fleet, clock, "coder", "...", version="v2")
    work(fleet, clock, "coder", "x" * 12, version="v1")
    assert fleet.standing("coder").level >= 2
    assert "v2" not in fleet.explain("coder").summary


def test_a_bad_version_is_restricted_and_going_back_is_free(fleet, clock):
    work(fleet, clock, "coder", "." * 200, version="v1")
    work(fleet, clock, "coder", "x" * 12, version="v2")
    assert fleet.standing("coder").scope == ("@v2",)
    assert fleet.admit("coder").level >= 2
    fleet.register("coder", version="v1")
    assert fleet.admit("coder").level == 0


@pytest.fixture
def broken_refunds(fleet, clock):
    for number in range(60):
        for task_type in TYPES:
            work(fleet, clock, "coder", ".", task_type=task_type)
            work(fleet, clock, "other", "x" if (number + len(task_type)) % 6 == 0 else ".", task_type=task_type)
    for number in range(14):
        work(fleet, clock, "coder", "x", task_type="refunds", error_class="WrongSum", trace_id=f"trace-{number}")
        for task_type in TYPES[1:]:
            work(fleet, clock, "coder", ".", task_type=task_type)
        work(fleet, clock, "other", ".", task_type="refunds")
    return fleet.penalties()[0]


def test_a_penalty_restricts_only_the_part_that_fails(fleet, broken_refunds):
    finding = broken_refunds.case.findings[0]
    assert (broken_refunds.scope, finding.error_class, len(finding.trace_ids)) == (("refunds",), "WrongSum", 3)
    assert [fleet.admit("coder", task_type=name).level > 0 for name in ("refunds", "orders", None)] == [
        True,
        False,
        True,
    ]
    assert [fleet.assign(name, priority="P1").agent for name in ("refunds", "orders")] == ["other", "coder"]
    assert fleet.predict("coder", "refunds").probability < 0.3 < 0.9 < fleet.predict("coder", "orders").probability


def test_only_work_on_that_part_leads_back(fleet, clock, broken_refunds):
    work(fleet, clock, "coder", "." * 100, task_type="orders", seconds=1)
    assert fleet.standing("coder").level >= 2
    assert any(job.probe for job in (fleet.assign("refunds") for _ in range(200)))
    work(fleet, clock, "coder", "." * 30, task_type="refunds", seconds=1)
    assert fleet.penalty(broken_refunds.id).ending == "recovered"


def test_a_penalty_grows_to_a_second_part_that_fails(fleet, clock, broken_refunds):
    for _ in range(12):
        work(fleet, clock, "coder", "x", task_type="orders")
        work(fleet, clock, "other", ".", task_type="orders")
    assert set(fleet.standing("coder").scope) == {"refunds", "orders"}


def test_failing_every_task_of_a_type_that_nobody_else_does_is_a_fault(fleet, clock):
    work(fleet, clock, "coder a b", "." * 100, task_type="orders")
    work(fleet, clock, "coder", "x" * 45, task_type="refunds")
    assert (fleet.standing("coder").level >= 2, fleet.standing("coder").scope) == (True, ("refunds",))


def test_the_failures_of_hopeless_agents_do_not_shelter_a_weak_one_that_follows_them(fleet, clock):
    luck = Random(3)
    rates = {f"hopeless-{number}": 0.02 for number in range(6)} | {"weak": 0.12}
    rates |= {f"able-{number}": 0.55 for number in range(14)}
    for number in range(220):
        ease = luck.random()
        clock.advance(minutes=1)
        fleet.record_many(
            {"agent": agent, "outcome": "success" if ease < rate else "failure", "task_id": f"task-{number}"}
            for agent, rate in rates.items()
        )
    assert is_restricted(fleet, "weak")
    assert not any(is_restricted(fleet, agent) for agent in rates if agent.startswith("able"))
