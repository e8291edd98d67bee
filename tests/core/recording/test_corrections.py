from datetime import timedelta
from itertools import product

import pytest

from fairmark import ConflictError, Fleet, InputError, NotFoundError
from scenario import OUTCOMES, START, work


def record_of(fleet):
    details = fleet.details("coder")
    return details.standing, details.figures


@pytest.mark.parametrize(("was", "now"), list(product(OUTCOMES.values(), repeat=2)))
def test_an_amended_outcome_stands_as_if_it_had_been_recorded_so(clock, was, now):
    with Fleet(":memory:", clock=clock) as amended, Fleet(":memory:", clock=clock) as direct:
        for fleet, outcome in [(amended, was), (direct, now)]:
            work(fleet, clock, "coder", "." * 5, seconds=0)
            fleet.record("coder", outcome, id="run", priority="P1", difficulty="hard")
        amended.amend("run", now)
        assert record_of(amended) == record_of(direct)
        assert list(amended.export_history()) == list(direct.export_history())


@pytest.mark.parametrize(("grade", "trust"), [("success", 52), ("rejected", 45), ("failure", 45)])
def test_a_grade_settles_a_finished_task_once(fleet, grade, trust):
    fleet.record("coder", "finished", task_id="t")
    graded = fleet.grade("t", grade, quality=0.5)
    assert (graded.trust, graded.ungraded_share, graded.tasks) == (trust, 0, 1)
    assert fleet.grade("t", grade, quality=0.5) == graded
    assert len(fleet.log(kinds=["corrected"])) == 1


@pytest.mark.parametrize("other", [{"outcome": "failure"}, {"quality": 0.1}, {"qa": "fail"}])
def test_another_grade_is_refused_and_not_dropped(fleet, other):
    fleet.record("coder", "finished", id="run")
    fleet.grade("run", "success", quality=0.9)
    with pytest.raises(ConflictError, match="amend"):
        fleet.grade("run", **{"outcome": "success", **other})


def test_grading_releases_the_points_that_the_cap_held_back(fleet):
    ids = [fleet.record("coder", "finished").id for _ in range(15)]
    assert [fleet.grade(id, "success") for id in ids][-1].trust == 80


@pytest.mark.parametrize(
    ("qa", "grade", "balance", "first_pass_rate"),
    [("pass", "success", 3, 1), ("fail", "success", -5, 0), ("fail", "rejected", -5, 0), ("pass", "rejected", 0, 0)],
)
def test_a_qa_verdict_outlives_a_grade_that_does_not_belie_it(fleet, qa, grade, balance, first_pass_rate):
    fleet.record("coder", "finished", id="run", qa=qa)
    fleet.grade("run", grade)
    figures = fleet.details("coder").figures
    assert (figures.balance, figures.first_pass_rate) == (balance, first_pass_rate)


def test_a_failure_held_at_the_floor_gives_nothing_up_when_it_is_excused(fleet):
    fleet.record("coder", "success", id="run")
    fleet.set_trust("coder", 1)
    assert fleet.amend("run", "failure").trust == 1
    fleet.incident(start=START)
    assert fleet.standing("coder").trust == 1


def test_an_outcome_is_found_by_its_id_its_receipt_or_its_task(fleet):
    receipt = fleet.record("a", "finished", task_id="shared")
    fleet.record("b", "finished", task_id="shared")
    with pytest.raises(ConflictError, match="agent"):
        fleet.grade("shared", "success")
    fleet.note("a", "blocked", id="shared")
    assert fleet.grade("shared", "rejected", agent="b").trust == 45
    assert fleet.grade(receipt.id, "success").agent == "a"
    for unknown in ("nothing", "#1", "#999", "#" + "9" * 150):
        with pytest.raises(NotFoundError):
            fleet.amend(unknown, "success")


def test_finished_is_no_grade_and_no_agent_grades_itself(fleet):
    fleet.record("coder", "finished", id="run")
    with pytest.raises(InputError):
        fleet.grade("run", "finished")
    for revise in (fleet.grade, fleet.amend):
        with pytest.raises(ConflictError):
            revise("run", "success", actor="coder")


def test_an_outcome_far_back_can_be_amended_twice(fleet, clock):
    fleet.record("coder", "failure", id="run")
    work(fleet, clock, "coder", "." * 400)
    assert fleet.amend("run", "cancelled").graded == 400
    assert (fleet.amend("run", "success").graded, fleet.standing("coder").success_rate) == (401, 1)


def test_late_grades_can_convict(fleet, clock):
    work(fleet, clock, "coder", "." * 100)
    ids = [fleet.record("coder", "finished").id for _ in range(22)]
    assert [fleet.grade(id, "rejected") for id in ids][-1].level >= 2


@pytest.mark.parametrize("preset", ["default", "classic"])
@pytest.mark.parametrize("truth", ["success", "system_error"])
def test_a_penalty_falls_with_the_outcomes_that_it_rested_on(fleet, clock, preset, truth):
    fleet.configure(policy=preset)
    work(fleet, clock, "coder", "." * 100)
    ids = [fleet.record("coder", "failure").id for _ in range(22)]
    assert fleet.standing("coder").level >= 2
    standing = [fleet.amend(id, truth) for id in ids][-1]
    assert (standing.level, standing.trust) == (0, 100)


def test_a_task_graded_as_failed_within_an_incident_is_excused(fleet, clock):
    fleet.record("coder", "finished", id="run")
    fleet.incident(start=START, end=START + timedelta(minutes=1))
    clock.advance(hours=1)
    assert fleet.grade("run", "failure").trust == 50


def test_an_export_holds_an_amended_quality_and_verdict(fleet):
    fleet.record("coder", "success", id="run", quality=0.9, qa="pass")
    fleet.amend("run", "success", quality=0.4, qa="fail")
    assert [(report.quality, report.qa) for report in fleet.export_history()] == [(0.4, "fail")]


def test_a_score_set_by_hand_is_not_made_good_a_second_time(fleet, clock):
    work(fleet, clock, "coder", "xxx")
    fleet.set_trust("coder", 50, reason="Those were an outage")
    work(fleet, clock, "coder", "x")
    assert fleet.standing("coder").trust < 50
    fleet.incident(start=START, end=clock.now)
    assert fleet.standing("coder").trust == 50


def test_a_cancelled_task_has_no_deadline_to_miss(fleet):
    fleet.record("coder", "success", deadline=START + timedelta(hours=1))
    fleet.record("coder", "failure", id="late", deadline=START - timedelta(hours=1))
    assert fleet.details("coder").figures.on_time_rate == 0.5
    fleet.amend("late", "cancelled")
    assert fleet.details("coder").figures.on_time_rate == 1


def test_a_fleets_own_export_is_known_again_after_an_amendment(fleet):
    fleet.record("coder", "failure", id="run")
    fleet.amend("run", "success", quality=0.9)
    assert fleet.import_history(list(fleet.export_history())).duplicates == 1
    [change] = fleet.log(kinds=["corrected"])[0].data["changes"]
    assert (change["before"]["outcome"], change["after"]["outcome"]) == ("failure", "success")


def test_a_repeat_may_leave_out_the_time_but_not_give_another(fleet):
    fleet.record("coder", "success", id="run", at=START - timedelta(minutes=1))
    assert fleet.record("coder", "success", id="run").duplicate
    with pytest.raises(ConflictError):
        fleet.record("coder", "success", id="run", at=START)


def test_an_incident_that_covers_no_failure_does_not_claim_to_excuse_any(fleet, clock):
    work(fleet, clock, "coder", "...")
    fleet.incident(start=START)
    assert fleet.notices("coder")[-1].text.startswith("3 tasks taken out of the evidence (incident).")


@pytest.mark.parametrize("end", [None, START + timedelta(hours=1)])
def test_an_incident_repeats_only_with_the_end_that_it_was_declared_with(fleet, end):
    fleet.incident(id="api-down", end=end)
    for other in {None, START + timedelta(hours=2)} - {end}:
        with pytest.raises(ConflictError, match="'api-down' already names an incident"):
            fleet.incident(id="api-down", end=other)
    ended = fleet.end_incident("api-down")
    assert fleet.incident(id="api-down", end=end) == ended
