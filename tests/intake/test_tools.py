"""Each known tool's file gives its right answer with no flags.

The captures were written by the real tools, with scripted models. The other files follow the tools' own schemas.
"""

import gzip
import io
import json
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from fairmark import limits
from fairmark.intake import Options, read_history
from fairmark.intake.packing import zipfile
from intake.tool_files import (
    CAPTURES,
    DEEPEVAL,
    HARBOR,
    INSPECT,
    JUNIT,
    LANGFUSE,
    LITELLM,
    PROMPTFOO,
    SWEBENCH,
    TAU2,
    TERMINAL_BENCH,
    lm_eval,
)


@pytest.fixture
def now():
    return datetime(2030, 1, 1, tzinfo=UTC)


def captured(name):
    return (CAPTURES / name).read_bytes()


def endings(reports):
    return [report.outcome + " by a crash" * report.crashed for report in reports]


def repacked(log, without=()):
    """With deflate, as older releases of Inspect pack it."""
    with zipfile.ZipFile(io.BytesIO(log)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w", 8) as new:
        for name in set(old.namelist()) - set(without):
            new.writestr(name, old.read(name))
    return saved.getvalue()


def test_an_inspect_archive_is_read_however_it_is_packed_and_if_its_run_was_cut_short(read):
    log = captured("inspect_v2.eval")
    reports = read(log)
    assert Counter((r.agent, r.outcome) for r in reports) == {
        ("mockllm/v2", "success"): 11,
        ("mockllm/v2", "failure"): 9,
    }
    assert (reports[0].task_id, reports[0].task_type, reports[0].duration_s) == ("arith/q0", "carry", 1.953)
    assert read(repacked(log)) == reports == read(repacked(log, without=["header.json", "summaries.json"]))


def test_an_inspect_log_tells_wrong_answers_from_errors_and_names_its_other_scorers(opened, read, refusal):
    log = captured("inspect_errors.json.gz")
    with opened(log) as history:
        by_task = sorted(history, key=lambda report: report.task_id)
        assert history.files[0].notes == ("Also scored by 'includes': --scorer NAME takes one.",)
    assert endings(by_task) == ["success", "failure", "failure by a crash", "system_error"]
    assert [report.error_class for report in by_task] == [None, None, "KeyError", "RateLimitError"]
    assert Counter(endings(read(log, scorer="includes")))["success"] == 2
    assert "Give --scorer one of 'exact', 'includes'" in refusal(log, scorer="other")


@pytest.mark.parametrize("form", ["json.gz", "jsonl.gz", "csv"])
def test_promptfoo_has_an_agent_for_each_prompt(read, form):
    reports = read(captured(f"promptfoo_prompts.{form}"))
    assert Counter((r.agent, r.outcome) for r in reports) == {
        ("support-v1", "success"): 12,
        ("support-v2", "success"): 6,
        ("support-v2", "failure"): 6,
    }
    assert {report.task_id for report in reports} == {f"q{number}" for number in range(10, 22)}


def test_promptfoo_keeps_no_prompt_and_excuses_a_providers_error(read):
    saved = json.loads(gzip.decompress(captured("promptfoo_prompts.json.gz")))
    results = saved["results"]["results"]
    for result in results:
        result["prompt"]["label"] = f"Be secret in way {result['promptIdx']}: {{{{answer}}}}"
        del result["testCase"]["description"]
    results[0] |= {
        "success": False,
        "score": 0,
        "failureReason": 2,
        "error": "API error: 429 Too Many Requests, secret",
    }
    reports = read(json.dumps(saved))
    assert "secret" not in repr(reports) and endings(reports).count("system_error") == 1
    assert (len({r.agent for r in reports}), len({r.task_id for r in reports})) == (2, 12)


def test_a_column_flag_takes_any_path_of_a_tools_records(read, refusal):
    log = captured("litellm_logging.jsonl.gz")
    assert {report.agent for report in read(log, columns={"agent": "model_group"})} == {"triage", "coder"}
    assert "have no 'team'" in refusal(log, columns={"agent": "team"})


def test_litellm_knows_errors_costs_and_durations_but_no_verdicts(read):
    reports = read(captured("litellm_logging.jsonl.gz"))
    assert Counter(endings(reports)) == {"finished": 12, "system_error": 3, "failure by a crash": 1}
    assert (reports[0].cost_usd, round(reports[0].duration_s, 2), reports[0].task_type) == (1.35e-05, 2.22, "faq")


def test_a_broken_line_of_a_tools_log_is_one_bad_row(opened, refusal):
    lines = gzip.decompress(captured("litellm_logging.jsonl.gz")).splitlines()
    lines[3] = lines[3][:300]
    assert "4: the JSON is broken" in refusal(b"\n".join(lines))
    with opened(b"\n".join(lines), skip_bad=True) as history:
        assert (history.rows, history.skipped.count) == (15, 1)


def test_deepeval_as_it_saves_a_run(read):
    reports = read(captured("deepeval_run.json"))
    assert sorted((r.agent, r.outcome) for r in reports) == [("scripted", "failure")] + [("scripted", "success")] * 2
    assert "capital" not in repr(reports)


def test_lm_eval_counts_a_document_once_however_many_filters_score_it(tmp_path, now):
    (folder := tmp_path / "org__model").mkdir()
    (folder / "samples_gsm8k_2026-01-21T03-44-18.458309.jsonl").write_text(lm_eval())
    (folder / "results_2026.json").write_text('{"results": {"gsm8k": {}}, "versions": {}, "n-shot": {}}')
    for scorer, expected in (None, ["failure", "failure"]), ("exact_match,flexible", ["failure", "success"]):
        with read_history([tmp_path], Options(scorer=scorer), now=now) as history:
            assert endings(history) == expected
            assert {(report.agent, report.task_type) for report in history} == {("org/model", "gsm8k")}
            assert "only totals" in history.passed_over[0].cause


@pytest.mark.parametrize(
    ("tool", "content", "expected"),
    [
        ("Inspect AI", INSPECT, ["success", "finished"]),
        ("promptfoo", PROMPTFOO, ["failure"]),
        ("LiteLLM", LITELLM, ["system_error"]),
        ("DeepEval", DEEPEVAL, ["failure", "finished"]),
        ("tau2-bench", TAU2, ["success", "failure", "system_error"]),
        ("Terminal-Bench", TERMINAL_BENCH, ["success", "timeout", "failure"]),
        ("Harbor", HARBOR, ["success"]),
        ("SWE-bench", SWEBENCH, ["success", "failure", "failure by a crash", "failure"]),
        ("Langfuse", LANGFUSE["page"], ["finished"]),
        ("Langfuse", LANGFUSE["traces"], ["finished"]),
        ("Langfuse", LANGFUSE["observations"], ["finished", "system_error"]),
        ("JUnit XML", JUNIT, ["success", "failure", "failure by a crash", "cancelled"]),
    ],
    ids=lambda value: value[:14] if isinstance(value, str) else "",
)
def test_each_tool_is_recognised_and_counted_as_it_counts(opened, tool, content, expected):
    with opened(content) as history:
        assert (history.files[0].tool, endings(history)) == (tool, expected)


def test_langfuse_scores_count_only_when_asked_for(read):
    (report,) = read(LANGFUSE["page"], scorer="helpful")
    assert (report.agent, report.duration_s, report.quality) == ("chat", 5.0, 0.2)


def test_a_terminal_bench_folder_counts_each_trial_once_under_its_agent(tmp_path, now):
    (tmp_path / "results.json").write_text(TERMINAL_BENCH)
    (tmp_path / "run_metadata.json").write_text('{"agent_name": "terminus", "model_name": "m", "accuracy": 0.33}')
    (tmp_path / "trial").mkdir()
    (tmp_path / "trial" / "results.json").write_text(json.dumps(json.loads(TERMINAL_BENCH)["results"][0]))
    with read_history([tmp_path], Options(), now=now) as history:
        assert [report.agent for report in history] == ["terminus / m"] * 3


def test_what_pytest_writes(read, tmp_path):
    Path(tmp_path, "test_agent.py").write_text(
        "class RateLimitError(Exception): pass\n"
        "def test_right(): pass\ndef test_wrong(): assert 429 == 503\n"
        "def test_limited(): raise RateLimitError('slow')\n"
    )
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--junitxml=out.xml", "test_agent.py"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert endings(read((tmp_path / "out.xml").read_bytes())) == ["success", "failure", "system_error"]


def test_a_listing_of_logs_is_refused_as_totals(refusal):
    listing = {"a.eval": {"run_id": "r", "task_id": "t", "status": "success", "model": "m"}}
    assert "holds only totals" in refusal(json.dumps(listing))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE x [<!ENTITY a "aa">]><testsuite/>', "declares entities"),
        ("<testsuite>" * 100, "limit of 64"),
        (f'<testsuite name="{"x" * 3 * limits.LINE_BYTES}"/>', "limit of 1 MB"),
        (JUNIT[:-20], "the XML is broken"),
    ],
    ids=["entities", "nesting", "size", "cut short"],
)
def test_xml_is_limited(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_transcripts_of_any_length_are_passed_over(read, encoding):
    log = json.loads(INSPECT)
    log["samples"][0] = {"events": [{"text": "é" * 1000}] * 4000, "image": '\\"' * 2_000_000} | log["samples"][0]
    log = {"samples": log.pop("samples")} | log
    assert read(json.dumps(log, ensure_ascii=False).encode(encoding)) == read(INSPECT)
