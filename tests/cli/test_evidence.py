"""A rate comes with what it rests on, and a level with where it holds."""

import pytest

from fairmark import Fleet


def words(printed):
    return " ".join(printed.out.split())


def test_a_fleet_that_never_grades_says_so(fairmark):
    for ending in ("finished", "finished", "finished", "failure --crashed --trace-id abc"):
        fairmark(f"record coder {ending} --task-type api --version v1 --duration-s 2 --cost-usd 0.5")
    for command, times in [("leaderboard", 1), ("overview", 2), ("agent show coder", 3), ("explain coder", 1)]:
        assert words(fairmark(command)).count("none graded; 75% of 4 ran to the end") == times
    assert "none of them graded" in words(fairmark("predict coder"))
    assert "2 s; 1 in 20 over 2 s" in words(fairmark("agent show coder"))


def test_verdicts_are_scores_from_several_sources_and_may_come_early(fairmark):
    fairmark("grade t1 --quality 0.9 --source judge --agent coder")
    assert "1 wait for their tasks" in words(fairmark("overview"))
    for task in ("t1", "t2"):
        fairmark(f"record coder finished --task-id {task}")
    fairmark("grade t1 success --source user")
    said = words(fairmark("overview"))
    assert "100% right, of 1 graded in 2" in said and "judge and user agree on 1 of 1 task" in said
    assert "no outcome and no quality" in fairmark("grade t2", status=1).err


@pytest.fixture
def broken_at_refunds():
    with Fleet("fairmark.db", mode="shadow") as fleet:
        fleet.record_many(
            {"agent": agent, "outcome": "success", "task_type": kind}
            for _ in range(30)
            for agent in ("coder", "a", "b")
            for kind in ("refunds", "orders")
        )
        for number in range(40):
            fleet.record_many({"agent": agent, "outcome": "success", "task_type": "refunds"} for agent in "ab")
            fleet.record("coder", "success", task_type="orders")
            if fleet.record("coder", "failure", task_type="refunds", trace_id=f"trace-{number}").level >= 2:
                break
        fleet.appeal(fleet.standing("coder").penalty_id, grounds="unfair_metrics", reason="Refunds are hard")


def test_a_level_comes_with_its_scope_and_whether_it_is_enforced(fairmark, broken_at_refunds):
    for command in (
        "record coder finished",
        "agent show coder",
        "notices coder",
        "penalty status",
        "penalty queue",
        "penalty progress",
        "log --kind penalty_applied",
    ):
        assert "only for refunds, not enforced" in words(fairmark(command)), command
    assert "for refunds)" in words(fairmark("leaderboard")) and "Traces to look at: trace-" in words(
        fairmark("explain coder")
    )

    fairmark("penalty apply coder 5")
    assert "level 5 (retraining): " in words(fairmark("notices coder"))


def test_alerts_does_not_call_all_well_beside_a_penalty_and_a_review(fairmark, broken_at_refunds):
    said = words(fairmark("alerts"))
    assert "Nothing needs" not in said and "Penalties in force: 1." in said and "Reviews open: 1." in said
