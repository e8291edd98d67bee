"""A fleet run from the shell."""

from datetime import UTC, datetime, timedelta

import pytest

from fairmark import Fleet
from scenario import Clock, work


@pytest.fixture
def regression():
    """`coder` has just gone bad, while its peers stayed steady."""
    clock = Clock(datetime.now(UTC) - timedelta(minutes=10))
    with Fleet("fairmark.db", clock=clock, seed=1) as fleet:
        work(fleet, clock, "coder tester writer", "." * 60, seconds=1, task_type="api")
        for _ in range(12):
            work(fleet, clock, "coder", "x", seconds=1, task_type="api", error_class="bad_sql", lesson="Check joins")
            work(fleet, clock, "tester writer", ".", seconds=1, task_type="api")


def test_a_task_is_assigned_and_its_outcome_takes_the_assignments_fields(fairmark):
    fairmark("register coder --provider acme --task-type api --task-type db")
    job = fairmark("assign --task-type api --priority P1 --difficulty 0.5 --json").json
    receipt = fairmark(f"record {job['agent']} success --task-id {job['task_id']} --cost-usd 0.12 --json").json
    assert receipt["trust"] == 53
    shown = fairmark("agent show coder --json").json
    assert shown.keys() >= {"agent", "trust", "status", "reputation", "tier", "level", "penalty_id", "tasks"}
    assert (shown["affinities"][0]["task_type"], shown["profile"]["task_types"]) == ("api", ["api", "db"])
    assert "$0.12" in fairmark("agent show coder").out


def test_assign_prints_the_agent_first_and_exits_with_1_when_nobody_may(fairmark):
    fairmark("register coder --capacity 1")
    assert fairmark("assign").out.splitlines()[0] == "coder"
    assert fairmark("assign", status=1).out == ""
    assert fairmark("assign --json", status=1).json["agent"] is None


def test_a_repeated_id_counts_once(fairmark):
    fairmark("record coder success --id run-1")
    assert "already on the record" in fairmark("record coder success --id run-1").out
    assert "run-1" in fairmark("record coder failure --id run-1", status=1).err
    assert fairmark("agent show coder --json").json["tasks"] == 1


def test_a_finished_task_is_graded_and_then_amended(fairmark):
    fairmark("record coder finished --task-id t1")
    assert fairmark("grade t1 failure --quality 0.2 --json").json["success_rate"] == 0
    assert fairmark("amend t1 system_error --reason 'API down' --json").json["trust"] == 50


def test_quality_may_come_in_parts(fairmark):
    fairmark("record coder success --quality correctness=0.9,coverage=0.7")
    assert fairmark("export --json").json[0]["quality"] == {"correctness": 0.9, "coverage": 0.7}


def test_the_actor_is_the_user_unless_one_is_named(fairmark):
    fairmark("register coder")
    assert fairmark("agent trust-score set --agent coder --score 25 --json").json["trust"] == 25
    fairmark("agent trust-score set --agent coder --score 60 --actor reviewer-1")
    entries = fairmark("log --kind trust_set --json").json["entries"]
    assert [entry["actor"] for entry in entries] == ["on-call", "reviewer-1"]
    assert [step["trust"] for step in fairmark("agent trust-score history coder --json").json["history"]] == [25, 60]
    assert "60.0  set" in fairmark("agent trust-score history coder").out


def test_conduct_moves_trust_and_conditions_reach_the_log(fairmark):
    fairmark("register coder")
    assert fairmark("note coder production_bug --text 'Dropped an index' --json").json["trust"] < 50
    fairmark("conditions --load 0.95 --network-trouble")
    [entry] = fairmark("log --limit 1 --json").json["entries"]
    assert entry["data"]["conditions"] == {"load": 0.95, "network_trouble": True}


def test_an_incident_excuses_failures_until_it_ends(fairmark):
    fairmark("incident declare --provider acme --id api-down")
    assert fairmark("record coder failure --provider acme --json").json["trust"] == 50
    assert "ongoing" in fairmark("incident list").out
    assert "excused 1 failure" in fairmark("incident end api-down").out
    assert fairmark("record coder failure --json").json["trust"] < 50


def test_a_seeded_agent_leads_at_its_task_type_until_it_retires(fairmark):
    fairmark("register coder")
    fairmark("register writer")
    fairmark("agent seed writer 95 --task-type docs --tasks 50")
    assert fairmark("predict writer --task-type docs --json").json["probability"] > 0.8
    assert fairmark("leaderboard --task-type docs --json").json["agents"][0]["agent"] == "writer"
    fairmark("retire writer")
    assert "writer" not in fairmark("leaderboard").out


@pytest.mark.usefixtures("regression")
def test_the_leaderboard_fits_80_columns_and_marks_what_is_not_enforced(fairmark):
    last = fairmark("leaderboard --json").json["agents"][-1]
    assert last.keys() >= {"agent", "tasks", "trust", "reputation", "tier", "level"}
    assert (last["agent"], last["tasks"], last["level"] > 0) == ("coder", 72, True)
    assert "not enforced" not in fairmark("leaderboard").out
    fairmark("policy mode shadow")
    board = fairmark("leaderboard").out
    assert "not enforced" in board
    assert max(map(len, board.splitlines())) <= 80


@pytest.mark.usefixtures("regression")
def test_explain_gives_a_sentence_and_then_the_tasks(fairmark):
    sentence, _, tasks = fairmark("explain coder").out.partition("The tasks behind it")
    assert sentence.startswith("coder failed")
    assert "bad_sql" in tasks
    assert "no penalty" in fairmark("explain writer").out


@pytest.mark.usefixtures("regression")
def test_the_ledger_counts_errors_and_keeps_their_lessons(fairmark):
    assert fairmark("ledger coder --json").json["errors"][0]["count"] == 12
    assert "Check joins" in fairmark("ledger").out
