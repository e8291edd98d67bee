"""Where discipline meets something else: a change of mode or policy, retirement, an absent supervisor."""

from datetime import timedelta

import pytest

from scenario import work


def kinds_of_alerts(fleet):
    return {alert.kind for alert in fleet.alerts()}


def test_in_shadow_mode_trust_that_was_set_is_earned_back_and_never_lost(make, clock):
    fleet = make(mode="shadow")
    fleet.set_trust("coder", 20)
    assert not fleet.admit("coder", priority="P2").allowed
    work(fleet, clock, "coder", "." * 5)
    assert fleet.admit("coder", priority="P2").allowed
    work(fleet, clock, "coder", "rrr")
    assert fleet.standing("coder").trust == 15
    assert fleet.admit("coder", priority="P2").allowed


def test_switching_to_shadow_does_not_revive_an_old_manual_score(team, clock):
    team.set_trust("coder", 0)
    work(team, clock, "coder", "." * 40)
    team.configure(mode="shadow")
    assert team.admit("coder", priority="P0").allowed


def test_a_manual_penalty_in_shadow_mode_says_how_much_is_enforced(make, clock):
    fleet = make(mode="shadow")
    fleet.penalize("coder", 2)
    work(fleet, clock, "coder", "x" * 30)
    assert fleet.standing("coder").level > 2
    assert "Only level 2, which a person set, is enforced" in fleet.explain("coder").penalty
    assert "Only level 2" in fleet.progress("coder").summary


def test_a_lowered_cap_is_reached_as_terms_end(team, clock, convict):
    convict(team)
    team.configure(policy={"discipline": {"highest_automatic_level": 1}})
    work(team, clock, "coder", "x" * 40, seconds=600)
    assert team.standing("coder").level == 1


def test_retiring_a_suspended_agent_answers_its_review_until_it_is_back(team, clock):
    penalty = team.penalize("coder", 6)
    clock.advance(days=2)
    assert kinds_of_alerts(team) == {"suspension_overdue"}
    team.retire("coder")
    assert (team.alerts(), team.reviews(), team.penalties(), team.statistics().in_force) == ((), (), (), 0)
    assert (team.progress("coder").status, team.penalties("coder")[0].id) == ("retired", penalty.id)
    team.register("coder")
    clock.advance(hours=2)
    assert (team.standing("coder").level, len(team.reviews())) == (6, 1)
    assert kinds_of_alerts(team) == {"suspension_overdue"}


def test_a_retired_agent_is_still_heard_but_is_on_no_course(team):
    penalty = team.appeal(team.penalize("coder", 5).id)
    team.retire("coder")
    assert [review.penalty_id for review in team.reviews()] == [penalty.id]
    assert (team.courses(), team.statistics().courses_under_way) == ((), 0)


def test_a_forgotten_sign_off_raises_an_alert(team, clock, until):
    team.register("coder", supervisor="lead")
    team.review(team.penalize("coder", 5).id, "uphold")
    until(team, "coder", ".", lambda: team.progress("coder").course.stage == "approval")
    assert "waits for lead" in team.progress("coder").summary
    clock.advance(hours=23)
    assert not team.alerts()
    clock.advance(hours=2)
    assert kinds_of_alerts(team) == {"sign_off_overdue"}
    team.sign_off("coder", actor="lead")
    assert not team.alerts()


def test_an_agent_that_is_failing_its_course_is_promised_no_date(team, clock):
    team.penalize("coder", 5)
    assert team.progress("coder").estimated_recovery == clock.now + timedelta(minutes=105)
    clock.advance(minutes=16)
    work(team, clock, "coder", "x" * 15)
    progress = team.progress("coder")
    assert progress.summary == "coder is on a course, in the practice stage, and is failing it."
    assert progress.estimated_recovery is None
    clock.advance(minutes=30)
    progress = team.progress("coder")
    assert (progress.course.attempt, progress.estimated_recovery) == (2, None)


def test_a_course_below_level_5_does_not_hide_that_the_agent_is_failing(team, clock):
    work(team, clock, "coder", "x" * 30)
    progress = team.progress("coder")
    assert (progress.status, progress.level < 5, progress.estimated_recovery) == ("retraining", True, None)


def test_a_course_is_estimated_at_the_pace_that_its_tasks_come(team, clock):
    team.penalize("coder", 5)
    clock.advance(minutes=15 + 120)
    assert team.progress("coder").estimated_recovery is None
    team.record("coder", "success")
    assert team.progress("coder").estimated_recovery == clock.now + timedelta(hours=4 * 2 + 1)


@pytest.mark.parametrize(("penalties", "met"), [(1, None), (4, None), (5, True)])
def test_an_aim_is_neither_met_nor_missed_on_a_few_cases(team, penalties, met):
    for name in ["coder", "a", "b", "c", "d"][:penalties]:
        team.penalize(name, 1)
    score = team.fairness().figures[0]
    assert (score.name, score.cases, score.met) == ("fairness score", penalties, met)


def test_explain_brings_the_accusation_up_to_date(team, clock, convict):
    convict(team)
    work(team, clock, "coder", "..x.")
    explanation = team.explain("coder")
    assert explanation.summary.endswith("Since then it has failed 1 of 4 tasks.")
    assert "while it is closely watched" in explanation.reputation


def test_a_brief_tells_unexplained_failures_from_the_rest(team, clock):
    work(team, clock, "coder", "xx", task_type="api", error_class="KeyError")
    work(team, clock, "coder", "x", task_type="api")
    assert '1 of 3 "api" tasks failed with no error reported.' in team.brief("coder").text


def test_a_refusal_for_trust_names_the_way_back(team):
    team.set_trust("coder", 20)
    assert "success at a lower priority raises it" in team.admit("coder", priority="P2").reason


def test_explain_does_not_answer_poor_quality_with_a_count_of_failures(team, clock):
    work(team, clock, "coder", "." * 60, quality=0.9)
    work(team, clock, "coder", "." * 30, quality=0.4)
    assert team.standing("coder").level and "Since then" not in team.explain("coder").summary
    assert "Your quality has been low" in team.brief("coder").text


def test_explain_says_when_trust_is_not_enforced(make, clock):
    fleet = make(mode="shadow")
    work(fleet, clock, "coder", "r" * 16)
    assert fleet.explain("coder").trust.endswith("would allow P3 tasks if the fleet were in enforce mode.")


def test_progress_follows_resource_use(team):
    for _ in range(3):
        team.note("coder", "resources", cpu=2)
    assert team.progress("coder").status == "waiting"
    team.note("coder", "resources", cpu=2)
    assert (team.progress("coder").status, team.progress("coder").estimated_recovery) == ("failing", None)
    assert "within your allocation" in team.brief("coder").text
    team.note("coder", "resources", cpu=0.5)
    assert team.progress("coder").status == "on_target"


def troubled_by(fleet, clock, kind):
    """Has the coder restricted for its collaborations or its resource use. Gives when that began."""
    for _ in range(60):
        fleet.note("coder", "collaboration", result="success")
    clock.advance(hours=3)
    began = clock.now
    fields = {"result": "communication_timeout"} if kind == "collaboration" else {"cpu": 2}
    for _ in range(20):
        clock.advance(seconds=10)
        fleet.note("coder", kind, **fields)
    assert fleet.standing("coder").level >= 2
    return began


@pytest.mark.parametrize("preset", ["default", "classic"])
@pytest.mark.parametrize("kind", ["collaboration", "resources"])
def test_an_incident_declared_afterwards_excuses_notes(make, clock, preset, kind):
    fleet = make(preset)
    began = troubled_by(fleet, clock, kind)
    penalty_id = fleet.standing("coder").penalty_id
    fleet.incident(start=began, end=clock.now)
    assert (fleet.standing("coder").level, fleet.penalty(penalty_id).ending) == (0, "withdrawn")
    work(fleet, clock, "coder", ".")
    assert fleet.standing("coder").level == 0
    assert fleet.verify().ok


@pytest.mark.parametrize("kind", ["collaboration", "resources"])
@pytest.mark.parametrize("scope", [{"provider": "another"}, {"task_type": "api"}])
def test_an_incident_elsewhere_excuses_no_notes(team, clock, kind, scope):
    team.incident(start=troubled_by(team, clock, kind), end=clock.now, **scope)
    assert team.standing("coder").level >= 2
