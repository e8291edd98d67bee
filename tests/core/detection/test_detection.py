import re
from datetime import timedelta

import pytest

from fairmark import ConflictError, InputError, NotFoundError
from scenario import START, work

TEAM = "a b c d e f"
HEALTHY = ("." * 19 + "x") * 5


def level(fleet, agent="coder"):
    return fleet.standing(agent).level


@pytest.mark.parametrize("seconds", [1, 86_400])
def test_a_collapse_is_caught_at_any_pace_and_explained(fleet, clock, seconds):
    work(fleet, clock, TEAM, "." * 30, seconds=seconds)
    work(fleet, clock, "coder", HEALTHY, seconds=seconds)
    assert not fleet.log(kinds=["penalty_applied"])
    work(fleet, clock, "coder", "x" * 22, seconds=seconds)
    assert max(entry.data["level"] for entry in fleet.log(kinds=["penalty_applied"])) >= 2
    if seconds == 1:
        explanation = fleet.explain("coder")
        assert re.match(r"coder failed \d+ of its last \d+ tasks; .* expected", explanation.summary)
        assert "failure" in {exhibit.outcome for exhibit in explanation.case.exhibits}


def test_an_agent_that_was_never_good_is_judged_by_at_least_three_peers_of_its_group(fleet, clock):
    for agent in ["coder", "a", "b", "c"]:
        fleet.register(agent, group="backend")
    for agent in ["apart", "d", "e"]:
        fleet.register(agent, group="research")
    work(fleet, clock, "a b c d e", "." * 100)
    for _ in range(30):
        work(fleet, clock, "a b c d e", "....")
        work(fleet, clock, "coder apart", ".xxx")
    assert level(fleet) >= 2
    assert level(fleet, "apart") == 0


def test_being_somewhat_below_the_best_is_no_offence(fleet, clock):
    for _ in range(15):
        work(fleet, clock, TEAM, "." * 9 + "x" + "." * 10)
        work(fleet, clock, "coder", "....x" + "." * 9 + "x.....")
    assert not fleet.log(kinds=["penalty_applied"])


def test_nothing_happens_under_ten_graded_tasks(fleet, classic, clock):
    for each in (fleet, classic):
        work(each, clock, TEAM, "." * 30)
        work(each, clock, "coder", "x" * 9 + "eee")
        assert level(each) == 0


def test_retries_of_one_impossible_task_do_not_convict(fleet, clock):
    work(fleet, clock, "coder", HEALTHY)
    work(fleet, clock, "coder", "x" * 40, task_id="impossible")
    assert (level(fleet), fleet.standing("coder").tasks) == (0, 140)


def test_outcomes_over_a_day_late_update_figures_and_start_no_penalty(fleet, clock):
    work(fleet, clock, "coder", HEALTHY)
    work(fleet, clock, "coder", "x" * 30, at=START - timedelta(days=2))
    assert (level(fleet), fleet.standing("coder").graded) == (0, 130)


def test_an_outcome_may_be_dated_five_minutes_ahead_and_no_more(fleet):
    fleet.record("coder", "success", at=START + timedelta(minutes=5))
    with pytest.raises(InputError, match="5 minutes ahead"):
        fleet.record("coder", "success", at=START + timedelta(minutes=5, seconds=1))


@pytest.mark.parametrize("preset", ["default", "classic"])
def test_timeouts_quality_and_collaboration_are_triggers(fleet, clock, preset):
    fleet.configure(policy={"preset": preset, "detection": {"time_limit_s": 60}})
    work(fleet, clock, "slow sloppy rude", "." * 100, duration_s=5, quality=0.9, seconds=60)
    for _ in range(100):
        fleet.note("rude", "collaboration", result="success")
    for _ in range(60):
        work(fleet, clock, "slow", ".", duration_s=61, seconds=20)
        fleet.record("sloppy", "success", quality={"correctness": 0.2, "coverage": 0.4})
        fleet.note("rude", "collaboration", result="protocol_violation")
    found = [fleet.explain(agent).case.findings[0].trigger for agent in ("slow", "sloppy", "rude")]
    assert found == ["timeout_frequency", "quality_drop", "collaboration_failure"]


@pytest.mark.parametrize(
    ("samples", "minutes", "expected"),
    [
        ([{"cpu": 1.6}, {"memory": 1.6}, {"network": 2.1}], 7, 3),
        ([{"cpu": 1.5, "memory": 1.5, "network": 2}] * 3, 1, 0),
        ([{"cpu": 2}, {"cpu": 2}, {"cpu": 1}, {"cpu": 2}], 1, 0),
        ([{"cpu": 2}] * 3, 8, 0),
    ],
)
def test_resources_convict_on_three_samples_running_in_a_quarter_of_an_hour(fleet, clock, samples, minutes, expected):
    fleet.register("coder")
    for sample in samples:
        clock.advance(minutes=minutes)
        fleet.note("coder", "resources", **sample)
    assert level(fleet) == expected


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [({"load": 0.8}, (3, 3)), ({"load": 0.9}, (2, 2)), ({"load": 0.9, "network_trouble": True}, (2, 1))],
)
def test_context_takes_levels_off_but_conclusive_evidence_stays_at_two(fleet, classic, conditions, expected):
    for each in (fleet, classic):
        each.register("coder")
        each.report_conditions(**conditions)
        for _ in range(3):
            each.note("coder", "resources", cpu=3)
    assert (level(fleet), level(classic)) == expected


@pytest.mark.parametrize(("failures", "expected"), [(1, 0), (2, 2), (3, 3), (4, 4)])
def test_classic_grades_errors_by_fixed_rates(classic, clock, failures, expected):
    work(classic, clock, "coder", "x" * failures + "." * (10 - failures))
    assert level(classic) == expected


def test_classic_forgets_what_is_outside_its_window(classic, clock):
    work(classic, clock, "coder", "xxxx")
    clock.advance(hours=1)
    work(classic, clock, "coder", "." * 10)
    assert level(classic) == 0


def test_a_penalty_deducts_no_points_and_runs_out_in_silence(fleet, clock):
    fleet.register("coder")
    for _ in range(3):
        fleet.note("coder", "resources", cpu=3)
    seen = []
    for hours in (0, 4, 2, 1):
        clock.advance(hours=hours)
        seen.append((level(fleet), fleet.standing("coder").trust))
    assert seen == [(3, 50), (2, 50), (1, 50), (0, 50)]


@pytest.mark.parametrize(
    ("scope", "excused"),
    [({}, 4), ({"provider": "p"}, 2), ({"task_type": "api"}, 2), ({"provider": "p", "task_type": "api"}, 1)],
)
@pytest.mark.parametrize("afterwards", [False, True])
def test_a_declared_incident_excuses_what_it_covers(fleet, clock, scope, excused, afterwards):
    if not afterwards:
        fleet.incident(**scope)
    for provider in "pq":
        for task_type in ("api", "db"):
            work(fleet, clock, f"{provider}-{task_type}", "x", provider=provider, task_type=task_type)
    if afterwards:
        fleet.incident(**scope, start=START, end=clock.now)
    assert [s.trust for s in fleet.leaderboard()].count(50) == fleet.incidents()[0].excused == excused


def test_failures_count_again_once_an_incident_ends(fleet, clock):
    incident = fleet.incident(reason="the gateway is down")
    work(fleet, clock, "coder", "x")
    fleet.end_incident(incident.id)
    work(fleet, clock, "coder", "x", at=START)
    work(fleet, clock, "coder", "x")
    assert fleet.standing("coder").trust == 45
    with pytest.raises(ConflictError):
        fleet.end_incident(incident.id)
    with pytest.raises(NotFoundError):
        fleet.end_incident("another")


@pytest.mark.parametrize("preset", ["default", "classic"])
@pytest.mark.parametrize("failures", [25, 400])
def test_an_incident_declared_afterwards_withdraws_the_penalty(fleet, clock, preset, failures):
    fleet.configure(policy=preset)
    work(fleet, clock, "coder", "." * 100, seconds=1)
    start = clock.now + timedelta(seconds=1)
    work(fleet, clock, "coder", "x" * failures, seconds=1)
    assert level(fleet) >= 2
    fleet.incident(start=start, end=clock.now)
    standing = fleet.standing("coder")
    assert (standing.level, standing.trust, standing.success_rate) == (0, 100, 1)
    assert (standing.reputation, standing.tier) == (100, "S")


def test_a_providers_outage_is_found_once_and_excused_back_to_its_first_victim(fleet, clock):
    for agent in TEAM.split():
        fleet.register(agent, provider="down")
    work(fleet, clock, f"{TEAM} w x y z", "." * 100)
    for _ in range(20):
        work(fleet, clock, TEAM, "x")
        work(fleet, clock, "w x y z", ".")
    [outage] = fleet.incidents()
    assert (outage.detected, outage.provider, outage.excused) == (True, "down", 120)
    assert {(s.level, s.trust) for s in fleet.leaderboard()} == {(0, 100)}


def test_two_agents_failing_among_steady_ones_are_no_outage(fleet, clock):
    work(fleet, clock, TEAM, "." * 100)
    for _ in range(22):
        work(fleet, clock, "a b", "x")
        work(fleet, clock, "coder c d", ".")
    assert not fleet.incidents()
    assert level(fleet, "a") >= 2


def test_classic_finds_no_outage(classic, clock):
    work(classic, clock, TEAM, "." * 100 + "x" * 22)
    assert not classic.incidents()
    assert level(classic, "a") >= 2


def test_a_new_version_has_its_own_figures_and_wipes_no_penalty(fleet, clock):
    work(fleet, clock, "coder", "." * 100, version="1")
    work(fleet, clock, "coder", "x" * 22, version="2")
    penalty = fleet.standing("coder").penalty_id
    assert penalty and "version 2" in fleet.explain("coder").summary
    assert fleet.register("coder", version="3").penalty_id == penalty
    assert [(v.version, v.tasks, v.change, v.significant) for v in fleet.details("coder").versions] == [
        ("1", 100, None, False),
        ("2", 22, -1, True),
        ("3", 0, None, False),
    ]


def convictions(fleet, agent):
    applied = (entry.data for entry in fleet.log(agent=agent, kinds=["penalty_applied"]))
    return {f["basis"] for data in applied if data.get("case") for f in data["case"]["findings"] if f["conclusive"]}


def test_a_lucky_start_does_not_make_an_agent_that_was_never_good_worse_than_its_past(fleet, clock):
    fleet.configure(policy={"discipline": {"evaluate_minutes": 10_000}})
    work(fleet, clock, TEAM, HEALTHY)
    work(fleet, clock, "lemon", "..x.....x.....")
    work(fleet, clock, "lemon", "x.x.." * 20)
    assert level(fleet, "lemon") >= 2
    clock.advance(days=1)
    assert level(fleet, "lemon") == 0
    work(fleet, clock, "lemon", "x.x.." * 20)
    assert level(fleet, "lemon") >= 2
    assert convictions(fleet, "lemon") == {"peers"}


def test_a_convicted_agent_does_not_lower_the_bar_for_the_next(fleet, clock):
    work(fleet, clock, "a b c", HEALTHY)
    work(fleet, clock, "first", "xxxx." * 40)
    work(fleet, clock, "second", "x.x.." * 12)
    assert convictions(fleet, "second") == {"peers"}


def test_a_collapse_is_a_change_even_if_the_comparison_with_peers_is_conclusive_first(fleet, clock):
    work(fleet, clock, TEAM, "." * 200)
    work(fleet, clock, "coder", HEALTHY * 3 + "x.." * 12)
    assert convictions(fleet, "coder") == {"own_past"}


def test_a_run_of_a_new_and_hard_kind_of_work_is_no_collapse(fleet, clock):
    work(fleet, clock, f"{TEAM} coder", HEALTHY * 3, task_type="api")
    work(fleet, clock, "coder", "xxxx." * 20, task_type="migration")
    assert not fleet.log(kinds=["penalty_applied"])


def test_a_handful_of_failures_that_fall_together_are_no_outage(fleet, clock):
    crowd = " ".join(f"agent-{number}" for number in range(8))
    work(fleet, clock, crowd, HEALTHY + "." * 10 + "x" + "." * 10)
    assert not fleet.incidents()


def test_the_first_victim_of_an_outage_is_not_restricted_while_others_begin_to_fail(fleet, clock):
    work(fleet, clock, "coder a b c", HEALTHY * 3 + "." * 10)
    work(fleet, clock, "coder", "x" * 8)
    work(fleet, clock, "a b c coder", "x")
    assert len(fleet.incidents()) == 1
    assert not fleet.log(kinds=["penalty_applied"])


@pytest.mark.parametrize("team", ["a b", "a b c"])
def test_a_small_team_that_fails_together_has_an_outage(fleet, clock, team):
    work(fleet, clock, team, HEALTHY * 3 + "x" * 25)
    assert len(fleet.incidents()) == 1
    assert not fleet.log(kinds=["penalty_applied"])
