"""Order, times, ids and bad rows."""

import random
import tempfile
from datetime import timedelta

import pytest


def log(*rows, header="agent,outcome,at"):
    return "\n".join([header, *rows, ""])


def typed(agent, task_types):
    return [f"{agent},pass,{task_type}" for task_type in task_types]


def test_timed_rows_replay_in_time_order_across_files(opened):
    with opened(
        log("a,pass,2026-03-03", "b,pass,2026-03-01"), log("c,pass,2026-03-02", "d,pass,2026-03-01")
    ) as history:
        assert [report.agent for report in history] == ["b", "d", "c", "a"]
        assert list(history) == list(history)
        assert (history.rows, history.timed, {report.timing for report in history}) == (4, True, {"clock"})


def test_a_row_without_a_time_borrows_from_its_own_agent(read):
    reports = read(log("a,timeout,", "a,pass,2026-03-05", "b,pass,2026-03-01", "a,fail,"))
    assert [(r.outcome, r.at.day) for r in reports] == [("success", 1), ("timeout", 5), ("success", 5), ("failure", 5)]


def test_agents_take_turns_when_one_has_no_times(opened, now):
    with opened(log("a,pass,2026-03-05", "a,fail,2026-03-01", "a,timeout,", "b,pass,")) as history:
        turns = [(r.agent, r.outcome, (now - r.at) / timedelta(minutes=1)) for r in history]
        assert turns == [("a", "success", 4), ("b", "success", 4), ("a", "failure", 2), ("a", "timeout", 0)]
        assert (history.timed, history.untimed_agents) == (False, {"b"})
        assert {report.timing for report in history} == {"sequence"}


def test_rows_grouped_by_task_type_are_not_taken_for_time(opened):
    rows = typed("sorted", "x" * 30 + "y" * 30) + typed("mixed", "xy" * 30) + typed("one", "x" * 60)
    with opened(log(*rows, *typed("few", "xxyy"), header="agent,outcome,task_type")) as history:
        assert history.unordered_agents == {"sorted"}
        assert {report.agent for report in history if report.timing == "unordered"} == {"sorted"}


def test_shuffled_rows_are_not_called_grouped(opened):
    chance = random.Random(1)
    rows = []
    for agent in range(100):
        rows += typed(agent, chance.choices("xyz", [8, 2, 1], k=chance.randint(2, 100)))
    with opened(log(*rows, header="agent,outcome,task_type")) as history:
        assert not history.unordered_agents


@pytest.mark.parametrize("at", ["2026-03-01", ""])
def test_derived_ids_are_distinct_and_survive_growth(read, at):
    rows = [f"a,pass,{at}"] * 3 + [f"b,fail,{at}"]
    before = {report.id for report in read(log(*rows))}
    after = {report.id for report in read(log(*rows, *rows))}
    assert (len(before), len(after)) == (4, 8)
    assert before < after


def test_derived_ids_never_change_since_stores_hold_them(read):
    assert [report.id for report in read(log("a,pass,2026-03-01", "a,pass,2026-03-01", "a,fail,"))] == [
        "row-162306c3c6c3ff735e83628457262043",
        "row-162306c3c6c3ff735e83628457262043-2",
        "seq-3ec48e415a754ec4762d8150fbb5329a",
    ]


def test_a_timed_row_keeps_its_id_wherever_it_stands_and_an_untimed_one_does_not(read):
    assert read(log("a,pass,2026-03-02"))[0].id == read(log("b,pass,2026-03-01", "a,pass,2026-03-02"))[1].id
    assert read(log("a,pass,"))[0].id != read(log("b,pass,", "a,pass,"))[1].id


@pytest.mark.parametrize("at", ["2026-03-01", ""])
def test_a_file_given_with_its_grown_copy_counts_each_row_once(opened, read, at):
    small, grown = log(*[f"a,pass,{at}"] * 2), log(*[f"a,pass,{at}"] * 3, f"b,fail,{at}")
    with opened(small, grown) as history:
        assert (history.rows, history.duplicates) == (4, 2)
        assert list(history) == read(grown)


def test_a_repeated_id_counts_once_and_with_other_content_is_a_bad_row(opened, refusal):
    content = log("a,pass,1", "a,pass,1", "a,fail,1", "a,fail,2", header="agent,outcome,id")
    message = refusal(content)
    assert "line 4: id '1' has other content at" in message
    assert "line 2" in message
    with opened(content, skip_bad=True) as history:
        assert [(report.id, report.outcome) for report in history] == [("1", "success"), ("2", "failure")]
        assert (history.duplicates, history.skipped.count) == (1, 1)


def test_a_bad_row_is_named_by_file_line_value_and_remedy(refusal):
    message = refusal('Title\nagent,outcome,notes\na,pass,"two\nlines"\n\na,meh,\n')
    assert "log1, line 6: 'meh' in column 'outcome' is not a known outcome. Give --outcome" in message


def test_a_row_over_five_minutes_ahead_is_bad(read, refusal, now):
    assert len(read(log(f"a,pass,{now + timedelta(minutes=5)}"))) == 1
    assert "in the future" in refusal(log(f"a,pass,{now + timedelta(minutes=5, seconds=1)}"))


def test_skipped_rows_are_counted_and_the_first_few_kept(opened):
    bad = ["a,meh,", ",pass,", "a,,", "a,pass,,extra", '"a"b,pass,', "a,pass,never", "a,pass,1969-01-01"]
    with opened(log(*bad, "a,pass,"), skip_bad=True) as history:
        assert (history.rows, history.skipped.count) == (1, 7)
        assert [error.place[-6:] for error in history.skipped.errors] == [f"line {n}" for n in range(2, 7)]


def test_a_broken_json_line_can_be_skipped_wherever_it_is(opened):
    good, torn = '{"agent": "a", "outcome": "pass"}', '{"agent": "a", "outc'
    with opened("\n".join([torn, good, "7", good, torn]), skip_bad=True) as history:
        assert (history.rows, history.skipped.count) == (2, 3)


def test_an_open_quote_never_swallows_rows_in_silence(refusal):
    assert "line 2: a quote is not closed" in refusal(log('a,"pass,', "a,pass,", "a,pass,"), skip_bad=True)


def test_names_that_differ_only_as_typing_does_stay_apart_and_are_pointed_out(opened):
    rows = typed("Coder", ["api", "C++"]) + typed("coder", ["API.", "C#"])
    with opened(log(*rows, header="agent,outcome,task_type")) as history:
        assert history.lookalikes == (("Coder", "coder"), ("API.", "api"))
        assert {report.agent for report in history} == {"Coder", "coder"}


def test_progress_counts_rows_up_to_the_total(read):
    seen = []
    read(log(*["a,pass,"] * 12_000), progress=lambda done, total: seen.append((done, total)))
    assert seen == [(10_000, 12_000), (12_000, 12_000)]


def test_no_scratch_file_outlives_the_reading(read, refusal, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    read(log("a,pass,"))
    refusal(log("a,meh,"))
    assert not list(scratch.iterdir())
