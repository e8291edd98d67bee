"""What comes and goes over years neither fills a fleet nor is forgotten."""

import sys
from datetime import timedelta

import pytest

from fairmark import ConflictError, InputError, limits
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


def test_an_agent_comes_back_from_retirement_only_if_there_is_room(fleet, monkeypatch):
    monkeypatch.setattr(limits, "FLEET_AGENTS", 1)
    fleet.register("old")
    fleet.retire("old")
    fleet.register("new")
    with pytest.raises(InputError, match="at most 1 agents"):
        fleet.register("old")
    fleet.record("old", "success")  # late work does not bring it back, and needs no place
    fleet.register("new", provider="p")
    fleet.retire("new")
    assert not fleet.register("old").retired


def test_a_fleet_full_of_sources_warns_and_frees_the_places_of_silent_ones(fleet, clock, monkeypatch):
    monkeypatch.setattr(limits, "FLEET_SOURCES", 10)
    for number in range(10):
        assert kinds(fleet) == ["many_sources"] * (number == 9)
        fleet.record("coder", "success", source=f"judge-{number}")
    clock.advance(days=limits.SOURCE_IDLE_DAYS - 1)
    fleet.record("coder", "success", source="judge-0")
    with pytest.raises(InputError, match="frees its place"):
        fleet.record("coder", "success", source="another")
    assert kinds(fleet) == ["many_sources"]
    clock.advance(days=2)
    assert not kinds(fleet)
    fleet.record("coder", "success", source="another")
    assert len(fleet.overview().sources) == 11 and fleet.verify().ok


def test_a_verdict_that_waits_keeps_a_place_for_its_source(fleet, monkeypatch):
    monkeypatch.setattr(limits, "FLEET_SOURCES", 1)
    fleet.grade("task", "success", agent="coder", source="judge")
    with pytest.raises(InputError, match="sources"):
        fleet.grade("task", "success", agent="coder", source="user")
    fleet.record("coder", "finished", id="task")
    assert [(one.source, one.passes) for one in fleet.overview().sources] == [("judge", 1)]


def test_verdicts_that_pile_up_warn_before_they_are_refused(fleet, clock, monkeypatch):
    monkeypatch.setattr(limits, "EARLY_VERDICTS", 10)
    for number in range(10):
        assert kinds(fleet) == ["many_early_verdicts"] * (number == 9)
        fleet.grade(f"task-{number}", "success", agent="coder")
    with pytest.raises(ConflictError, match="limit"):
        fleet.grade("one more", "success", agent="coder")
    for number in range(5):
        assert [alert.agent for alert in fleet.alerts()] == ["coder"]
        fleet.record("coder", "finished", id=f"task-{number}")
    assert not kinds(fleet)


def test_the_last_few_webhooks_come_with_a_warning(fleet, monkeypatch):
    monkeypatch.setattr(limits, "FLEET_WEBHOOKS", 10)
    warnings = [fleet.add_webhook(f"hook-{number}", "https://example.com/").warning for number in range(10)]
    assert warnings == [None] * 8 + [f"The fleet has {count} of its 10 webhooks." for count in (9, 10)]


def test_retired_agents_leave_no_slots_for_routing_to_step_through(fleet):
    names = [f"run-{number}" for number in range(1000)]
    fleet.record_many({"agent": name, "outcome": "success"} for name in ["stays", *names])
    full = sys.getsizeof(fleet._engine.state.queue)
    for name in names:
        fleet.retire(name)
    assert fleet.assign().agent == "stays" and sys.getsizeof(fleet._engine.state.queue) < full / 10
