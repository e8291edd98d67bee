from datetime import UTC, datetime, timedelta

import pytest

from fairmark import Fleet
from scenario import Clock, work


def regress(mode="enforce", minutes_ago=30):
    """A store in which `coder` got worse a little while ago, and has worked on since."""
    clock = Clock(datetime.now(UTC) - timedelta(minutes=minutes_ago))
    with Fleet("fairmark.db", clock=clock, mode=mode) as fleet:
        work(fleet, clock, "coder writer", "." * 60, seconds=1, task_type="api")
        work(
            fleet,
            clock,
            "coder",
            "x" * 25,
            seconds=1,
            task_type="api",
            error_class="KeyError",
            lesson="Read the schema",
        )
        return fleet.standing("coder").penalty_id


def test_a_penalty_is_seen_appealed_and_overturned(fairmark):
    penalty_id = regress()
    assert penalty_id in fairmark("penalty status").out
    assert "coder failed" in fairmark("penalty status --agent=coder").out
    assert "KeyError" in fairmark(f"penalty show {penalty_id}").out

    fairmark(f"penalty appeal --penalty-id={penalty_id} --reason='The API was down'")
    assert "appeal" in fairmark("penalty queue").out
    assert "The API was down" in fairmark(f"penalty show {penalty_id}").out
    assert (
        "own case" in fairmark(f"penalty review --penalty-id={penalty_id} --action=approve --actor coder", status=1).err
    )
    assert "overturn" in fairmark(f"penalty review --penalty-id={penalty_id} --action=approve").out

    assert fairmark("agent show coder --json").json["level"] == 0
    assert "overturned" in fairmark("notices coder").out
    assert fairmark("penalty report --period=24h --format=json").json["appeals_won"] == 1
    assert fairmark("penalty fairness --json").json["false_positive_rate"] == 1
    assert "1 won" in fairmark("penalty report").out


def test_denying_an_appeal_upholds_the_penalty_once(fairmark):
    fairmark("register coder")
    penalty_id = fairmark("penalty apply coder 3 --reason rude --json").json["penalty_id"]
    fairmark(f"penalty appeal {penalty_id}")
    assert fairmark(f"penalty review {penalty_id} deny --json").json["level"] == 3
    assert "already has a verdict" in fairmark(f"penalty review {penalty_id} approve", status=1).err
    assert fairmark(f"penalty lift {penalty_id} --json").json["ending"] == "lifted"


def test_shadow_mode_shows_what_it_would_have_refused(fairmark):
    regress("shadow")
    printed = fairmark("penalty status").out
    assert "not enforced" in printed
    assert "Enforcing would have refused" in printed
    assert fairmark("admit coder --priority P0 --json").json["would_refuse"]


def test_a_suspended_agent_is_refused_admission(fairmark):
    fairmark("register coder")
    fairmark("admit coder")
    fairmark("penalty apply coder 6")
    assert "suspended" in fairmark("admit coder", status=1).out


def test_progress_briefs_and_alerts_say_where_things_stand(fairmark):
    regress()
    assert "error rate" in fairmark("penalty progress --agent=coder").out
    assert [report["agent"] for report in fairmark("penalty progress --json").json["agents"]] == ["coder"]
    assert '"Read the schema"' in fairmark("brief coder").out
    assert "coder is on probation" in fairmark("alerts").out


def test_a_course_takes_each_step_only_in_its_turn(fairmark):
    with Fleet("fairmark.db", clock=Clock(datetime.now(UTC) - timedelta(minutes=20))) as fleet:
        fleet.register("coder")
        fleet.retrain("coder")
    fairmark("register writer")
    assert "diagnosis" in fairmark("course start writer").out
    fairmark("course account writer 'The schema changed'")
    assert "diagnosis stage" in fairmark("course supervise writer task-1", status=1).err

    fairmark("course supervise coder task-1 --feedback 'Run the tests'")
    assert fairmark("course check-in coder --task-id task-1").out == "Run the tests\n"
    assert "practice stage" in fairmark("course sign-off coder", status=1).err
    assert len(fairmark("course list").out.splitlines()) == 3


@pytest.mark.parametrize(("line", "status"), [("penalty report --period=soon", 2), ("penalty appeal nothing", 1)])
def test_a_mistake_is_named(fairmark, line, status):
    fairmark("init")
    assert line.split()[-1].removeprefix("--period=") in fairmark(line, status=status).err


def test_one_case_gives_no_fairness_score(fairmark):
    fairmark("register coder")
    fairmark("penalty apply coder 2")
    score = next(line for line in fairmark("penalty fairness").out.splitlines() if line.startswith("fairness score"))
    assert "too few cases" in score and "100" not in score


def test_progress_lists_a_course_that_has_no_penalty(fairmark):
    fairmark("register coder")
    fairmark("course start coder")
    assert "coder is on a course" in fairmark("penalty progress").out
