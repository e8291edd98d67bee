import pytest


def test_system_errors_are_left_out_of_one_rate_and_counted_in_the_other(audited):
    result = audited({"shaky": "..ee" * 10, "sound": "...x" * 10})
    assert [(r.agent, r.success_rate, r.success_rate_all_rows) for r in result.agents] == [
        ("shaky", 1, 0.5),
        ("sound", 0.75, 0.75),
    ]
    assert any("leaves out 20 system errors" in note for note in result.notes)
    assert any("sound leads with 75.0%" in sentence for sentence in result.advice)


def test_the_ungraded_share_is_told(audited):
    assert any(note.startswith("25.0% of the rows (10) are ungraded") for note in audited({"a": "..fx" * 10}).notes)


def test_a_specialist_is_clear_and_a_tie_is_not(audited):
    result = audited(
        {"sql-bot": "....x..." * 50, "general": ".x..x..x" * 50},
        fields=lambda _, task: {"task_type": "sql" if task % 2 else "docs"},
    )
    docs, sql = result.task_types
    assert (sql.agent, sql.best.rate, sql.runner_up_rate, sql.sureness) == ("sql-bot", 1, 0.5, "clear")
    assert (docs.sureness, len(docs.rivals)) == ("close", 1)


def test_a_lucky_few_do_not_beat_a_long_record(audited):
    result = audited({"lucky": "..", "proven": ("." * 19 + "x") * 5})
    assert result.overall.agent == result.agents[0].agent == "proven"


def test_repeated_attempts_do_not_narrow_the_interval(audited):
    [once] = audited({"a": "..x" * 40}, fields=lambda _, task: {"task_id": str(task)}).agents
    [again] = audited({"a": "..x" * 40}, fields=lambda _, task: {"task_id": str(task // 4)}).agents
    assert again.high - again.low == pytest.approx(2 * (once.high - once.low), rel=0.1)


def test_a_success_bears_the_cost_of_the_failures(audited):
    result = audited({"a": ".x" * 10, "b": "." * 20}, fields=lambda *_: {"cost_usd": 0.5})
    assert "$0.50 with b, the cheapest, and $1.00 with a" in result.advice[-1]
