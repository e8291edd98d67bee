import pytest

from fairmark.core.discipline.penalties.apply import penalties as evolving
from scenario import work


def causes(fleet, penalty_id):
    return [(step.level, step.cause) for step in fleet.penalty(penalty_id).steps]


@pytest.mark.parametrize("mode", ["enforce", "shadow", "manual"])
@pytest.mark.parametrize(
    ("level", "compute", "hours"), [(1, 1, 1), (2, 0.9, 2), (3, 0.8, 4), (4, 0.7, 8), (5, 0.5, None), (6, 0, None)]
)
def test_a_level_that_a_person_sets_holds_in_every_mode(make, clock, mode, level, compute, hours):
    fleet = make(mode=mode, record="")
    penalty = fleet.penalize("coder", level, reason="Unsafe edits", actor="on-call")
    assert penalty.reason == "on-call penalised coder: Unsafe edits"
    assert (penalty.expires_at and (penalty.expires_at - clock.now).total_seconds() / 3600) == hours
    assert bool(penalty.reviews) == (level >= 4)
    clock.advance(minutes=5)
    admission = fleet.admit("coder")
    limits = admission.limits
    assert (admission.allowed, limits.compute, limits.may_lead) == (level < 6, compute, level < 3)
    assert (limits.supervised, limits.collaborates_supervised) == (level >= 5, level >= 4)
    assert fleet.admit("coder", difficulty="medium").allowed == (level < 3)
    assert (limits.check_in_due is not None) == (3 <= level < 6)


def test_silence_takes_a_penalty_down_a_level_at_a_time(team, clock):
    penalty_id = team.penalize("coder", 4).id
    clock.advance(hours=14, minutes=59)
    assert team.standing("coder").level == 1
    clock.advance(minutes=1)
    assert causes(team, penalty_id) == [(4, "ordered"), (3, "expired"), (2, "expired"), (1, "expired")]
    assert (team.penalty(penalty_id).ending, team.reviews()) == ("expired", ())


def test_an_agent_that_keeps_failing_climbs_to_retraining_and_is_never_suspended(team, clock, convict):
    penalty_id = convict(team)
    work(team, clock, "coder", "x" * 200, seconds=180)
    penalty = team.penalty(penalty_id)
    assert penalty.level == penalty.peak == 5
    assert "suspension_recommended" in team.reviews()[0].causes
    team.review(penalty_id, "uphold", actor="on-call")
    assert team.progress("coder").status == "retraining"
    assert team.penalize("coder", 6, actor="on-call").id == penalty_id
    assert team.progress("coder").course is None


@pytest.mark.parametrize("preset", ["default", "classic"])
def test_good_work_lifts_a_penalty(make, convict, until, preset):
    fleet = make(preset, record="." * 20, retraining={"graduated_minutes": 10_000})
    penalty_id = convict(fleet)
    until(fleet, "coder", ".", lambda: not fleet.standing("coder").level)
    assert fleet.penalty(penalty_id).ending == "recovered"
    assert fleet.progress("coder").course is None


def test_a_term_runs_on_while_the_agent_is_still_failing(team, clock, convict):
    penalty = team.penalty(convict(team))
    work(team, clock, "coder", "xxx", seconds=1)
    level = team.standing("coder").level
    clock.now = team.penalty(penalty.id).expires_at
    assert team.standing("coder").level == level


def test_the_policy_can_require_approval_for_lifting(make, convict, until):
    fleet = make(discipline={"lift_needs_approval": True})
    penalty_id = convict(fleet)
    until(fleet, "coder", ".", lambda: any("recovery" in review.causes for review in fleet.reviews()))
    assert fleet.standing("coder").level
    assert fleet.lift(penalty_id, actor="on-call").ending == "recovered"


def test_lifting_accepts_the_present_rate_as_normal(team, clock, until):
    until(team, "coder", "x.", lambda: team.standing("coder").level >= 2)
    work(team, clock, "coder", "x." * 10)
    team.lift(team.standing("coder").penalty_id, actor="on-call")
    work(team, clock, "coder", "x." * 40)
    assert team.standing("coder").level == 0


def test_a_healed_agent_gets_out_on_the_work_that_routing_gives_it(team, clock, until):
    until(team, "coder", "x", lambda: team.standing("coder").level == 5)
    for _ in range(3000):
        clock.advance(seconds=20)
        job = team.assign(priority="P3")
        if team.record(job.agent, "success", task_id=job.task_id).level == 0 and job.agent == "coder":
            break
    clock.advance(hours=4)
    assert team.progress("coder").status == "clear"


def test_a_rollout_can_start_with_warnings_only(make, clock):
    fleet = make(discipline={"highest_automatic_level": 1})
    work(fleet, clock, "coder", "x" * 60, seconds=180)
    assert fleet.penalties("coder")[0].peak == 1


@pytest.mark.parametrize(("preset", "held"), [("default", True), ("classic", False)])
def test_the_cap_holds_a_second_agent_at_level_3(make, clock, preset, held):
    fleet = make(preset)
    fleet.penalize("a", 6)
    work(fleet, clock, "coder", "x" * 40, seconds=180)
    assert (fleet.standing("coder").level == 3) == held
    assert ("held" in [alert.kind for alert in fleet.alerts()]) == held
    assert fleet.penalize("coder", 6).level == 6


def test_the_last_agent_for_a_task_type_is_held_at_level_3(team, clock):
    for name in "abcd":
        team.register(name, task_types=["api"])
    work(team, clock, "coder", "." * 60, task_type="db")
    work(team, clock, "coder", "x" * 40, seconds=180, task_type="db")
    penalty = team.penalties("coder")[0]
    assert (penalty.level, penalty.held) == (3, "it is the last agent able to do db tasks")


def test_shadow_mode_shows_what_it_would_have_refused(make, clock):
    fleet = make(mode="shadow")
    work(fleet, clock, "coder", "x" * 40, seconds=180)
    penalty, admission = fleet.penalties("coder")[0], fleet.admit("coder", priority="P1", difficulty="hard")
    assert penalty.level >= 4 and penalty.enforced_level == 0
    assert admission.allowed and admission.would_refuse and admission.brief is None
    assert (admission.limits.compute, admission.limits.supervised) == (1, False)
    assert {refused.agent for refused in fleet.statistics().would_refuse} == {"coder"}

    tasks = [{}, {"priority": "P0"}, {"priority": "P3"}, {"difficulty": "easy"}, {"difficulty": "hard"}]
    foretold = [fleet.admit("coder", **task).would_refuse is None for task in tasks]
    fleet.configure(mode="enforce")
    assert foretold == [fleet.admit("coder", **task).allowed for task in tasks]


def test_shadow_modes_findings_do_not_prolong_what_a_person_set(make, clock):
    fleet = make(mode="shadow")
    fleet.penalize("coder", 2)
    work(fleet, clock, "coder", "x" * 50, seconds=180)
    assert fleet.admit("coder").level == 1
    clock.advance(hours=1)
    assert (fleet.admit("coder").level, fleet.admit("coder").limits.compute) == (0, 1)
    assert fleet.standing("coder").level >= 4


def test_manual_mode_starts_nothing(make, clock):
    fleet = make(mode="manual")
    work(fleet, clock, "coder", "x" * 40)
    fleet.note("coder", "production_bug")
    assert fleet.penalties(past=True) == fleet.courses() == fleet.alerts() == ()


def test_a_long_suspension_can_be_lifted_after_many_other_penalties(team, monkeypatch):
    monkeypatch.setattr(evolving, "_MOST_PAST", 3)
    suspension = team.penalize("coder", 6)
    for _ in range(4):
        team.lift(team.penalize("a", 1).id)
    assert team.lift(suspension.id).ending == "lifted"
