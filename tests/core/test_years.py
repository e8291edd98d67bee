"""What comes and goes over years neither fills a fleet nor is forgotten."""

from datetime import timedelta

import pytest

from fairmark import InputError, limits
from fairmark.core.detection import incidents
from fairmark.core.routing.apply import allowances


def kinds(fleet):
    return [alert.kind for alert in fleet.alerts()]


def test_a_fleet_full_of_task_types_warns_goes_on_and_makes_room(fleet, clock, monkeypatch):
    monkeypatch.setattr(limits, "FLEET_TASK_TYPES", 3)
    for task_type in "abca":
        fleet.record("coder", "success", task_type=task_type)
    assert kinds(fleet) == ["many_task_types"]
    with pytest.raises(InputError, match="3 task types"):
        fleet.assign("d")
    monkeypatch.setattr(limits, "FLEET_TASK_TYPES", 2)  # as in a store that is already over
    fleet.register("writer")
    clock.advance(days=365)
    fleet.record("coder", "success", task_type="a")
    assert fleet.assign("d").agent and not kinds(fleet)
    assert len(fleet.details("coder").affinities) == 3


def test_retiring_an_agent_frees_its_place(fleet, monkeypatch):
    monkeypatch.setattr(limits, "FLEET_AGENTS", 2)
    fleet.register("a")
    fleet.register("b")
    assert kinds(fleet) == ["many_agents"]
    fleet.retire("a")
    assert not kinds(fleet)
    assert not fleet.register("c").retired


def test_an_agent_back_from_retirement_has_faded_like_an_idle_one(fleet, clock):
    fleet.record_many({"agent": agent, "outcome": "success"} for agent in ["idle", "retired"] * 30)
    fleet.retire("retired")
    clock.advance(days=30)
    fleet.record("busy", "success")
    fleet.register("retired")
    assert fleet.predict("retired").low == pytest.approx(fleet.predict("idle").low)


def test_a_far_deadline_keeps_no_lapsed_lease_alive(fleet, clock, monkeypatch):
    monkeypatch.setattr(allowances, "_LEASES_KEPT", 5)
    fleet.register("coder")
    fleet.assign("far", task_id="far", deadline=clock() + timedelta(days=365))
    for number in range(20):
        clock.advance(days=1)
        fleet.assign("near", task_id=f"near-{number}")
    for task_id in ("far", "near-0"):
        fleet.record("coder", "success", task_id=task_id)
    assert [skill.task_type for skill in fleet.details("coder").affinities] == ["far"]


def test_an_old_incident_still_excuses_and_counts_once(fleet, clock):
    trust = fleet.register("coder", provider="p").trust
    first = {"id": "first", "provider": "p", "start": clock(), "end": clock() + timedelta(minutes=30)}
    fleet.incident(**first)
    for _ in range(210):
        clock.advance(hours=1)
        fleet.incident(provider="q", start=clock() - timedelta(minutes=9), end=clock() - timedelta(minutes=1))
    assert fleet.record("coder", "failure", at=first["end"]).trust == trust
    fleet.incident(**first)
    assert len(fleet.log(kinds=["incident_opened"], limit=1000)) == 211


def test_a_penalty_and_its_appeal_outlast_others_that_end(fleet):
    fleet.register("a")
    fleet.register("b")
    penalty = fleet.penalize("a", 2)
    fleet.lift(fleet.penalize("b", 2).id)
    fleet.appeal(penalty.id, reason="It was the provider")
    fleet.lift(fleet.penalize("b", 2).id)
    assert [one.id for one in fleet.penalties()] == [penalty.id]
    assert len(fleet.reviews()) == 1


def test_old_work_still_fades_among_hundreds_of_task_types(fleet, clock):
    fleet.record_many({"agent": "busy", "outcome": "success", "task_type": f"one-off-{n}"} for n in range(600))
    fleet.record_many({"agent": "idle", "outcome": outcome} for outcome in ["success", "failure"] * 30)
    before = fleet.predict("idle")
    clock.advance(days=30)
    fleet.record("busy", "success")
    after = fleet.predict("idle")
    assert after.high - after.low > before.high - before.low


def test_a_hot_call_looks_at_no_incident_that_is_long_over(fleet, clock, monkeypatch):
    fleet.register("coder", provider="p")
    planned = fleet.incident(provider="p", start=clock() + timedelta(days=300), end=clock() + timedelta(days=301))
    for _ in range(50):
        clock.advance(days=1)
        fleet.incident(provider="p", start=clock() - timedelta(hours=2), end=clock() - timedelta(hours=1))
    seen, covers = set(), incidents.covers
    monkeypatch.setattr(incidents, "covers", lambda incident, *work: seen.add(incident.id) or covers(incident, *work))
    fleet.record(fleet.assign().agent, "failure")
    assert seen == {planned.id}


def test_a_withdrawn_incident_is_no_circumstance_of_a_case(team, convict):
    team.withdraw_incident(team.incident(end=team.overview().at + timedelta(days=1)).id)
    assert team.penalty(convict(team)).case.circumstances.incidents == ()


def test_agents_that_left_long_ago_are_in_no_cohort(fleet, clock):
    for name in ("long-gone", "back", "just-gone", "stays"):
        fleet.register(name, provider="p")
    fleet.retire("long-gone")
    fleet.retire("back")
    clock.advance(days=365)
    fleet.register("back")
    fleet.retire("just-gone")
    fleet.penalize("stays", 2)
    [cohort] = next(one.cohorts for one in fleet.fairness().comparisons if one.by == "provider")
    assert (cohort.agents, cohort.penalty_rate) == (3, pytest.approx(1 / 3))
