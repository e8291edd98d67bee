"""Cells as people write them, and the questions asked when a cell could mean two things."""

from datetime import UTC, datetime

import pytest

from fairmark.errors import InputError
from fairmark.intake import Options


def column(header, *cells):
    return f"agent\toutcome\t{header}\n" + "".join(f"a\tpass\t{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-14T17:05:00Z",
        "2026-03-14 17:05",
        "2026-03-14 17:05:00,000",
        "2026-03-14t17:05:00z",
        "2026-03-14T22:35:00+05:30",
        "2026-03-14 12:05:00 -0500",
        "2026-03-14 17:05:00 UTC",
        "2026-03-14 17:05:00 +0000 UTC",
        "2026/3/14 17:05",
        "2026年3月14日 17:05",
        "20260314T170500Z",
        "20260314170500",
        "14/03/2026 17:05",
        "3/14/26, 5:05\u202fPM",
        "14.03.2026 18:05 CET",
        "14-Mar-26 17:05",
        "14. März 2026 17:05",
        "March 14th, 2026 at 5:05 p.m.",
        "Sat, 14 Mar 2026 17:05:00 GMT",
        "Sat Mar 14 17:05:00 UTC 2026",
        "Sat Mar 14 17:05:00 2026",
        "Sat Mar 14 2026 18:05:00 GMT+0100 (Central European Standard Time)",
        "14/Mar/2026:17:05:00 +0000",
        "1773507900",
        "1773507900.0",
        "1773507900000",
        "1773507900000000000",
        "46095.711805556",
    ],
)
def test_every_spelling_of_a_time_is_the_same_moment(read, written):
    assert read(column("at", written))[0].at == datetime(2026, 3, 14, 17, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "written", ["yesterday", "31/02/2026", "2026-13-01", "14 Mar", "12", "14/03/2026 17:05 IST", "1.77351E+12"]
)
def test_what_is_no_date_is_a_bad_row(refusal, written):
    assert f"line 2: '{written}' in column 'timestamp' is not a date" in refusal(column("timestamp", written))


def test_one_telling_date_settles_the_order_for_the_whole_file(read):
    assert read(column("date", *["03/04/2026"] * 1500, "13/04/2026"))[0].at.month == 4
    assert read(column("date", "03/04/2026", "04/13/2026"))[0].at.month == 3


def test_dates_that_never_tell_need_the_flag_even_when_bad_rows_are_skipped(read, refusal):
    content = column("date", "03/04/2026", "04/04/2026")
    assert "--date-order dmy" in refusal(content, skip_bad=True)
    assert read(content, date_order="dmy")[0].at.month == 4
    assert read(content, date_order="mdy")[0].at.month == 3


@pytest.mark.parametrize("day", ["2026-03-14", "14.03.2026", "20260314", "46095"])
def test_a_time_column_joins_a_date_however_that_is_written(read, day):
    assert read(column("date\ttime", f"{day}\t17:05"))[0].at == datetime(2026, 3, 14, 17, 5, tzinfo=UTC)


def test_a_file_cannot_mix_date_orders(refusal):
    assert "line 3" in refusal(column("date", "13/04/2026", "04/13/2026"))


@pytest.mark.parametrize(
    ("header", "written", "field", "value"),
    [
        ("cost", "$1,234.50", "cost_usd", 1234.5),
        ("cost", "1\xa0234,5", "cost_usd", 1234.5),
        ("cost", "0,125", "cost_usd", 0.125),
        ("cost", "1.234", "cost_usd", 1.234),
        ("cost", "1,5E-03", "cost_usd", 0.0015),
        ("cost", "n/a", "cost_usd", None),
        ("latency_ms", "1500", "duration_s", 1.5),
        ("Duration (min)", "2", "duration_s", 120),
        ("DURATIONMS", "1500", "duration_s", 1.5),
        ("duration", "250 ms", "duration_s", 0.25),
        ("duration", "1:02:03", "duration_s", 3723),
        ("quality", "35%", "quality", 0.35),
        ("Quality (%)", "35", "quality", 0.35),
        ("retries", "2.0", "retries", 2),
        ("priority", "p1", "priority", "P1"),
        ("priority", "High", "priority", "P1"),
        ("difficulty", "Hard.", "difficulty", "hard"),
        ("difficulty", "0,3", "difficulty", 0.3),
        ("qa", "Passed", "qa", "pass"),
        ("task_id", "007", "task_id", "007"),
    ],
)
def test_values_are_read_in_their_units(read, header, written, field, value):
    assert getattr(read(column(header, written))[0], field) == value


def test_other_numbers_in_the_file_settle_the_decimal_mark(read, refusal):
    assert read(column("cost", "1,234", "0,5"))[0].cost_usd == 1.234
    assert read(column("cost", "1,234", "0.5"))[0].cost_usd == 1234
    assert read(column("cost", "1.234 ", "0,5"))[0].cost_usd == 1234
    assert "--decimal comma" in refusal(column("cost", "1,234", "7"))
    assert read(column("cost", "1,234"), decimal="comma")[0].cost_usd == 1.234


@pytest.mark.parametrize("written", ["NaN", "inf", "-1", "1e999", "about 3", "#DIV/0!", "€3", "1,2,3", "1_0"])
def test_what_is_no_amount_is_a_bad_row(refusal, written):
    assert "line 3" in refusal(column("cost", "1", written))


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("status", "PASSED", "Failed"),
        ("result", "✅", "❌"),
        ("status", "TRUE", "false"),
        ("resolved", "1.0", "0.0"),
        ("is_error", "false", "true"),
        ("exit_code", "0", "-9"),
    ],
)
def test_the_usual_words_for_pass_and_fail_are_known(read, header, good, bad):
    assert [report.outcome for report in read(f"agent,{header}\na,{good}\na,{bad}\n")] == ["success", "failure"]


def test_a_bare_status_of_0_and_1_needs_the_flag(read, refusal):
    content = "agent,status\na,0\na,1\n"
    assert "--outcome 1=success" in refusal(content, skip_bad=True)
    assert [r.outcome for r in read(content, outcomes={"0": "success", "1": "timeout"})] == ["success", "timeout"]


def test_columns_can_be_named_or_left_out(read, refusal):
    content = "who,agent,grade,id,priority\nx,y,A,t1,soon\n"
    columns = {"agent": "WHO", "outcome": "grade", "task_id": "id", "priority": ""}
    (report,) = read(content, columns=columns, outcomes={"a": "success"}, derive_ids=False)
    assert (report.agent, report.outcome, report.task_id, report.id) == ("x", "success", "t1", None)
    assert "no column 'spent'" in refusal(content, columns=columns | {"cost_usd": "spent"})


def test_a_vague_name_is_judged_by_its_values(opened):
    rows = "".join(f"a,answer {n},pass,{n * 9000},fast\n" for n in range(5))
    with opened("agent,result,status,time,timing\n" + rows) as history:
        assert history.files[0].ignored == ("result", "time", "timing")


def test_verdicts_in_unknown_words_are_not_passed_over_for_a_status(refusal):
    assert "'good' in column 'result'" in refusal("agent,result,status\n" + "a,good,done\na,bad,done\n" * 2)


@pytest.mark.parametrize(
    "options",
    [
        {"columns": {"agnet": "x"}},
        {"columns": {"agent": ""}},
        {"outcomes": {"x": "great"}},
        {"date_order": "ymd"},
        {"encoding": "zlib"},
        {"encoding": "klingon"},
    ],
)
def test_a_mistaken_option_is_refused(options):
    with pytest.raises(InputError):
        Options(**options)
