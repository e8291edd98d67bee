"""Taking back a verdict that overturned a penalty, or an amendment that undid one."""

from datetime import timedelta

import pytest

from fairmark import ConflictError
from scenario import work


def marks(fleet):
    standing, statistics = fleet.standing("coder"), fleet.statistics()
    return (
        (standing.trust, standing.reputation, standing.record, standing.level, standing.penalty_id, standing.scope),
        (fleet.details("coder").figures.excused, statistics.appeals_pending, statistics.appeals_won),
    )


def convict(fleet, clock, outcome="failure", **fields):
    for _ in range(200):
        work(fleet, clock, "a b c", ".")
        if (standing := fleet.standing("coder")).level >= 2:
            return standing.penalty_id
        fleet.record("coder", outcome, **fields)
    raise AssertionError("coder was never restricted")


@pytest.fixture
def appealed(fleet, clock):
    work(fleet, clock, "coder a b c", "." * 60)
    return fleet.appeal(convict(fleet, clock), reason="It was the disk.").id


def test_it_brings_back_the_penalty_its_failures_and_its_appeal(fleet, appealed):
    before, term = marks(fleet), fleet.penalty(appealed).expires_at
    for _ in range(2):
        fleet.review(appealed, "overturn", actor="on-call")
        assert marks(fleet) != before
        restored = fleet.withdraw_overturn(appealed, reason="The wrong agent", actor="on-call")
        assert (marks(fleet), restored.ending, restored.expires_at) == (before, None, term)
    assert [review.appeal.reason for review in fleet.reviews()] == ["It was the disk."]
    assert any("was withdrawn" in notice.text and "The wrong agent" in notice.text for notice in fleet.notices("coder"))
    assert fleet.verify().ok
    with pytest.raises(ConflictError, match="has not been overturned"):
        fleet.withdraw_overturn(appealed)


@pytest.mark.parametrize(("pattern", "ending"), [("." * 80, "recovered"), ("x" * 80, None)])
def test_a_restored_penalty_goes_on_as_any_other(fleet, clock, appealed, pattern, ending):
    fleet.withdraw_overturn(fleet.review(appealed, "overturn").id)
    fleet.review(appealed, "uphold")
    for letter in pattern:
        work(fleet, clock, "a b c", ".")
        work(fleet, clock, "coder", letter)
    assert fleet.penalty(appealed).ending == ending


def test_a_suspension_by_hand_comes_back(fleet):
    penalty_id = fleet.penalize(fleet.register("coder").agent, 6).id
    fleet.withdraw_overturn(fleet.review(penalty_id, "overturn").id)
    assert not fleet.admit("coder").allowed


def test_failed_checks_of_quality_count_again(fleet, clock):
    work(fleet, clock, "coder a b c", "." * 60, qa="pass")
    fleet.record("coder", "failure", qa="fail")
    fleet.record("coder", "success", qa="fail")
    penalty_id = convict(fleet, clock, "rejected")
    before = marks(fleet)
    fleet.withdraw_overturn(fleet.review(penalty_id, "overturn").id)
    assert marks(fleet) == before


def test_a_penalty_that_had_ended_keeps_its_ending(fleet, appealed):
    fleet.lift(appealed)
    before = marks(fleet)
    assert fleet.withdraw_overturn(fleet.review(appealed, "overturn").id).ending == "lifted"
    assert marks(fleet) == before


def test_a_later_penalty_keeps_its_place(fleet, appealed):
    fleet.review(appealed, "overturn")
    later = fleet.penalize("coder", 1)
    assert fleet.withdraw_overturn(appealed).ending == "lifted"
    assert (fleet.standing("coder").penalty_id, fleet.details("coder").figures.excused) == (later.id, 0)


def test_what_an_incident_has_covered_since_is_excused_by_that_alone(fleet, clock, appealed):
    fleet.review(appealed, "overturn")
    excused = fleet.details("coder").figures.excused
    incident = fleet.incident(start=clock() - timedelta(hours=1))
    fleet.withdraw_overturn(appealed)
    assert (fleet.details("coder").figures.excused, fleet.standing("coder").level) == (excused, 0)
    fleet.withdraw_incident(incident.id)
    assert fleet.details("coder").figures.excused == 0


def test_a_penalty_that_fell_with_amendments_comes_back_when_they_are_undone(fleet, appealed):
    trust, amended = fleet.standing("coder").trust, []
    for task in fleet.penalty(appealed).case.exhibits:
        if task.outcome == "failure" and fleet.standing("coder").level:
            amended.append(f"#{task.seq}")
            fleet.amend(amended[-1], "success")
    assert fleet.penalty(appealed).ending == "withdrawn"
    for task in amended:
        fleet.amend(task, "failure")
    standing = fleet.standing("coder")
    assert standing.level >= 2 and standing.trust == trust and fleet.verify().ok
