import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

from fairmark.intake import write_reports
from fairmark.model.inputs import Report

FORMATS = ["csv", "tsv", "json", "jsonl"]
START = datetime(2026, 3, 2, 9, 15, 0, 123456, tzinfo=UTC)
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1"]
AWKWARD = [*FORMULAS, "'x", "''", "NULL", "-", "e\u0301 ", 'a,"b"\r\n\tc', "# note", "Total", "agent", "a\u2028b"]


def written(reports, format):
    stream = io.StringIO(newline="")
    assert write_reports(iter(reports), stream, format) == len(reports)
    return stream.getvalue()


def named(names):
    return [Report(agent=name, outcome="success", id=name, lesson=name, at=START) for name in names]


@pytest.mark.parametrize("format", FORMATS)
def test_every_field_comes_back(opened, format):
    full = Report(
        agent="a",
        outcome="rejected",
        id="1",
        task_id="t",
        task_type="api",
        priority="P0",
        difficulty="hard",
        at=START,
        duration_s=1.234,
        cost_usd=1e-7,
        quality={"correctness": 0.5, "coverage": 1.0},
        retries=0,
        qa="fail",
        severity="major",
        deadline=START + timedelta(days=900),
        error_class="E",
        lesson="a\0b",
        version="1.10",
        provider="p",
        timing="unordered",
    )
    reports = [
        full,
        Report(agent="b", outcome="finished", id="2", at=START, quality=0.0, difficulty=0.3, timing="sequence"),
        Report(agent="c", outcome="cancelled", id="3", at=START),
    ]
    with opened(written(reports, format)) as history:
        assert list(history) == reports
        assert (history.timed, history.unordered_agents) == (False, {"a"})


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("names", [AWKWARD, ["one"]], ids=["awkward", "one"])
def test_text_comes_back_as_it_was(read, format, names):
    assert read(written(named(names), format)) == named(names)


@pytest.mark.parametrize("format", ["csv", "tsv", "json"])
def test_an_export_of_nothing_is_an_empty_history(read, format):
    assert read(written([], format)) == []


def test_a_lesson_given_with_a_grade_is_exported_and_comes_back_as_a_repeat(fleet):
    fleet.record("coder", "finished", id="run-1", task_id="task-1")
    fleet.grade("task-1", "failure", lesson="Run the tests first.")
    (report,) = fleet.export_history()
    assert (report.outcome, report.lesson) == ("failure", "Run the tests first.")
    assert fleet.import_history([report]).duplicates == 1


def test_no_exported_cell_is_a_formula():
    rows = list(csv.DictReader(io.StringIO(written(named(FORMULAS), "csv"), newline="")))
    assert [row["agent"] for row in rows] == [f"'{formula}" for formula in FORMULAS]


def test_an_apostrophe_in_someone_elses_file_is_kept(read):
    assert read("agent,outcome\n'=a,pass\n")[0].agent == "'=a"
