"""The specification's own arithmetic."""

import pytest

from scenario import work


@pytest.fixture
def fleet(make):
    """With no record, which would take a level off."""
    return make("classic", record="")


@pytest.mark.parametrize(("failures", "level"), [(4, 0), (5, 1), (6, 2), (10, 3), (16, 4)])
def test_the_error_rate_sets_the_level(fleet, clock, failures, level):
    work(fleet, clock, "coder", "." * (40 - failures), seconds=1)
    assert fleet.standing("coder").level == 0
    work(fleet, clock, "coder", "x" * failures, seconds=1)
    assert fleet.standing("coder").level == level
    assert [course.cause for course in fleet.courses()] == ["severity_4"] * (level == 4)


def test_nothing_happens_under_ten_tasks_and_system_errors_never_count(fleet, clock):
    work(fleet, clock, "coder", "x" * 9 + "e" * 20)
    assert fleet.penalties() == ()


def test_each_trigger_has_its_target(fleet, clock):
    work(fleet, clock, "a", "." * 7 + "ttt")
    work(fleet, clock, "b", "." * 10, quality=0.6)
    for result in ["success"] * 6 + ["protocol_violation"] * 4:
        fleet.note("c", "collaboration", result=result)
    targets = {t.trigger: t.target for penalty in fleet.penalties() for t in penalty.plan.targets}
    assert targets == {"error_rate": 0.05, "timeout_frequency": 0.1, "quality_drop": 0.85, "collaboration_failure": 0.2}
    assert "quality has dropped" in fleet.penalties("b")[0].plan.retraining_suggested


def test_three_samples_over_allocation_give_level_3_and_three_within_it_lift_that(fleet):
    for cpu, level in [(1.6, 0), (1.6, 0), (1.6, 3), (0.9, 3), (0.9, 3), (0.9, 0)]:
        assert fleet.note("coder", "resources", cpu=cpu).level == level


def test_load_and_network_trouble_each_take_a_level_off(fleet, clock):
    fleet.report_conditions(load=0.9, network_trouble=True)
    work(fleet, clock, "coder", "......xxxx")
    assert fleet.standing("coder").level == 2


def test_no_improvement_in_30_minutes_raises_the_level(fleet, clock):
    work(fleet, clock, "coder", "........xx" * 2)
    level = fleet.standing("coder").level
    clock.advance(minutes=30)
    assert (fleet.standing("coder").level, fleet.penalties()[0].steps[-1].cause) == (level + 1, "no_improvement")


def test_three_evaluations_that_are_30_percent_better_lower_it(fleet, clock):
    work(fleet, clock, "coder", ".......xxx")
    assert fleet.standing("coder").level == 3
    for level in (3, 3, 2):
        work(fleet, clock, "coder", "x.........", seconds=170)
        clock.advance(seconds=100)
        assert fleet.standing("coder").level == level


def test_five_good_checks_lift_it(fleet, clock):
    work(fleet, clock, "coder", ".......xxx")
    work(fleet, clock, "coder", "....", seconds=299)
    clock.advance(minutes=4)
    assert fleet.standing("coder").level == 3
    clock.advance(minutes=2)
    assert fleet.standing("coder").level == 0


def test_two_failed_courses_suspend_and_only_a_person_reinstates(fleet, clock):
    work(fleet, clock, "coder", "x" * 60, seconds=120)
    penalty = fleet.penalties()[0]
    assert (penalty.level, penalty.steps[-1].cause) == (6, "failed_courses")
    clock.advance(days=30)
    assert fleet.standing("coder").level == 6
    assert fleet.lift(penalty.id, actor="on-call").level == 0


def test_the_rules_suspend_nobody_in_manual_mode(fleet, clock):
    fleet.configure(mode="manual")
    fleet.penalize("coder", 5)
    work(fleet, clock, "coder", "x" * 60, seconds=120)
    assert fleet.standing("coder").level == 5
