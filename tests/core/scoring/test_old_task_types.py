"""A task type that nobody uses any more drops out of the rules, and stays on the record."""

import pytest

from scenario import work


def test_an_old_type_keeps_its_counts_and_is_learned_again_when_it_returns(fleet, clock):
    work(fleet, clock, "coder", "x..." * 5, task_type="old")
    clock.advance(days=200)
    work(fleet, clock, "coder", "." * 40, task_type="new")

    old, unknown = fleet.predict("coder", "old"), fleet.predict("coder", "never seen")
    assert (old.tasks, old.probability) == (20, pytest.approx(unknown.probability))
    assert {affinity.task_type for affinity in fleet.details("coder").affinities} == {"old", "new"}

    work(fleet, clock, "coder", "xxx", task_type="old")
    assert fleet.predict("coder", "old").tasks == 23
    assert fleet.predict("coder", "old").probability < fleet.predict("coder", "never seen").probability


def test_an_outcome_of_an_old_type_can_still_be_amended(fleet, clock):
    fleet.record("coder", "failure", id="first", task_type="old")
    clock.advance(days=200)
    work(fleet, clock, "coder", "." * 5, task_type="new")

    fleet.amend("first", "success", reason="misgraded")

    assert fleet.standing("coder").success_rate == 1
    assert fleet.verify().ok
