"""Looking before an incident is declared, and taking one back."""

from datetime import timedelta
from random import Random

import pytest

from fairmark import ConflictError, Fleet
from scenario import Clock, work


def marks(fleet, agent="coder"):
    standing = fleet.standing(agent)
    return standing.trust, standing.record, fleet.details(agent).figures.excused


@pytest.fixture
def began(fleet, clock):
    """When coder began to fail, for which it is now restricted."""
    fleet.register("coder", provider="acme")
    work(fleet, clock, "coder a b c", "." * 60)
    start = clock() + timedelta(seconds=1)
    while fleet.standing("coder").level < 2:
        work(fleet, clock, "a b c", ".")
        fleet.record("coder", "failure")
    return start


def test_a_preview_says_what_declaring_does_and_changes_nothing(fleet, began):
    seq, penalty_id = fleet.overview().seq, fleet.standing("coder").penalty_id
    preview = fleet.preview_incident(provider="acme", start=began)
    assert [(excuse.agent, excuse.penalty_ids) for excuse in preview.agents] == [("coder", (penalty_id,))]
    assert fleet.overview().seq == seq
    assert 0 < preview.excused == fleet.incident(provider="acme", start=began).excused


def test_withdrawing_brings_back_the_failures_the_points_and_the_penalty(fleet, began):
    before = marks(fleet)
    incident = fleet.incident(provider="acme", start=began)
    assert fleet.standing("coder").level == 0
    withdrawn = fleet.withdraw_incident(incident.id, reason="Wrong hours")
    assert (withdrawn.status, withdrawn.excused, marks(fleet)) == ("withdrawn", 0, before)
    assert fleet.standing("coder").level >= 2
    assert any("was withdrawn" in notice.text for notice in fleet.notices("coder"))
    assert fleet.withdraw_incident(incident.id) == withdrawn and fleet.verify().ok


def test_what_another_incident_or_a_verdict_excuses_stays_excused(fleet, began):
    before = marks(fleet)
    first, second = (fleet.incident(start=began, provider=name) for name in ("acme", None))
    excused = marks(fleet)
    fleet.withdraw_incident(first.id)
    assert marks(fleet) == excused
    fleet.withdraw_incident(second.id)
    assert marks(fleet) == before

    fleet.review(fleet.standing("coder").penalty_id, "overturn", actor="on-call")
    pardoned = marks(fleet)
    fleet.withdraw_incident(fleet.incident(start=began).id)
    assert marks(fleet) == pardoned


def test_failures_under_its_cover_pay_when_it_is_withdrawn(fleet, clock):
    incident = fleet.incident()
    work(fleet, clock, "coder", "..xx")
    covered = fleet.standing("coder").trust
    fleet.withdraw_incident(incident.id)
    assert fleet.standing("coder").trust < covered
    assert marks(fleet)[1:] == ("50% right, of 4 graded", 0)


@pytest.mark.parametrize("seed", range(8))
def test_declaring_and_withdrawing_leaves_the_marks_as_they_were(seed):
    luck, clock = Random(seed), Clock()
    with Fleet(":memory:", clock=clock, seed=seed) as fleet:
        work(fleet, clock, "coder", "".join(luck.choices(".fxte", [20, 3, 2, 1, 1], k=luck.choice([40, 400]))))
        before, start = marks(fleet), clock() - timedelta(seconds=luck.randrange(4000))
        for _ in range(2):
            fleet.withdraw_incident(fleet.incident(start=start, end=start + timedelta(minutes=20)).id)
            assert marks(fleet) == before


def test_a_planned_incident_that_is_ended_is_called_off(fleet, clock):
    planned = fleet.incident(start=clock() + timedelta(days=1))
    assert (planned.status, fleet.overview().incidents) == ("planned", 0)
    assert fleet.end_incident(planned.id).status == "withdrawn"
    with pytest.raises(ConflictError, match="already ended"):
        fleet.end_incident(planned.id)


def test_a_mistyped_provider_is_pointed_out(fleet):
    fleet.register("coder", provider="anthropic")
    for call in (fleet.preview_incident, fleet.incident):
        assert "Did you mean 'anthropic'?" in call(provider="antropic").warning
        assert call(provider="anthropic").warning is None


def test_a_penalty_withdrawn_under_appeal_is_no_appeal_won(fleet, began):
    penalty = fleet.appeal(fleet.standing("coder").penalty_id)
    fleet.incident(provider="acme", start=began)
    assert fleet.penalty(penalty.id).appeal_moot and not penalty.appeal_moot
    statistics = fleet.statistics()
    assert (statistics.appeals_pending, statistics.appeals_won, statistics.appeals_lost) == (0, 0, 0)


@pytest.mark.parametrize("verdict", ["uphold", "overturn"])
def test_an_appeal_that_was_heard_is_not_moot(fleet, began, verdict):
    penalty = fleet.appeal(fleet.standing("coder").penalty_id)
    fleet.review(penalty.id, verdict, actor="on-call")
    fleet.incident(provider="acme", start=began)
    assert not fleet.penalty(penalty.id).appeal_moot


@pytest.fixture(params=[("collaboration", {"result": "communication_timeout"}), ("resources", {"cpu": 2})])
def misbehave(request, team, clock):
    """Gives coder enough bad notes to be restricted."""
    for _ in range(60):
        team.note("coder", "collaboration", result="success")
    clock.advance(hours=3)

    def note():
        for _ in range(20):
            clock.advance(seconds=10)
            team.note("coder", request.param[0], **request.param[1])

    return note


def test_notes_that_were_excused_count_again(team, clock, misbehave):
    start = clock()
    misbehave()
    first, second = team.incident(start=start), team.incident(start=start)
    team.withdraw_incident(first.id)
    assert team.standing("coder").level == 0
    team.withdraw_incident(second.id)
    assert team.standing("coder").level >= 2 and team.verify().ok
    assert any("count again" in notice.text for notice in team.notices("coder"))


def test_notes_under_its_cover_count_when_it_is_withdrawn(team, misbehave):
    incident = team.incident()
    misbehave()
    assert team.standing("coder").level == 0
    team.withdraw_incident(incident.id)
    assert team.standing("coder").level >= 2


def test_notes_that_a_reviewer_pardoned_stay_out(team, clock, misbehave):
    start = clock()
    misbehave()
    team.review(team.standing("coder").penalty_id, "overturn", actor="on-call")
    team.withdraw_incident(team.incident(start=start).id)
    assert team.standing("coder").level == 0
