"""Files of tools that Fairmark has never seen, read by their shape. What is guessed is said; what is doubted, asked."""

import gzip
import io
import json
from datetime import UTC, datetime

import pytest

from fairmark.intake import Options, read_history
from fairmark.intake.packing import zipfile, zstd

RESULTS = {"alpha": {"t1": True, "t2": False, "t3": True}, "beta": {"t1": False, "t2": False, "t3": True}}
FLAT = [(agent, task, passed) for agent, tasks in RESULTS.items() for task, passed in tasks.items()]
EXPECTED = {(agent, task, "success" if passed else "failure") for agent, task, passed in FLAT}
TIDY = "agent,task,passed\n" + "".join(f"{agent},{task},{passed}\n" for agent, task, passed in FLAT)


def rows(header, row):
    return f"{header}\n" + "".join(row.format(a=a, t=t, p=p, n=int(p)) + "\n" for a, t, p in FLAT)


def wide(header):
    return f"{header}\n" + "".join(f"{t},{RESULTS['alpha'][t]},{int(RESULTS['beta'][t])}\n" for t in RESULTS["alpha"])


def records(agent):
    return [{"id": task, "correct": passed, "answer": "42"} for task, passed in RESULTS[agent].items()]


def zipped(method=zipfile.ZIP_DEFLATED, **files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name.replace("_", "."), content)
    return saved.getvalue()


SHAPES = {
    "a column for each agent": wide("task,alpha,beta"),
    "the same, with unknown names only": wide("item,alpha_correct,beta_correct"),
    "the same, with a title and totals": "Results\n\n" + wide("task,alpha,beta") + "Mean,0.67,0.33\n",
    "the same, in JSON": json.dumps([{"task": t} | {a: RESULTS[a][t] for a in RESULTS} for t in RESULTS["alpha"]]),
    "a column for each task": "model,t1,t2,t3\nalpha,1,0,1\nbeta,0,0,1\n",
    "inside each task's object": json.dumps(
        [
            {"id": t, "prompt": "Why?", "results": [{"model": a, "ok": RESULTS[a][t]} for a in RESULTS]}
            for t in RESULTS["beta"]
        ]
    ),
    "keyed by agent and task": json.dumps(RESULTS),
    "keyed by task and agent": json.dumps(
        {t: {a: {"score": int(RESULTS[a][t])} for a in RESULTS} for t in ("t1", "t2", "t3")}
    ),
    "lists keyed by agent": json.dumps({"meta": {"seed": 1}, "by_model": {a: records(a) for a in RESULTS}}),
    "inside each agent's object": json.dumps(
        [{"status": "success", "accuracy": 0.5, "details": records(a), "config": {"llm": a}} for a in RESULTS]
    ),
    "lists of ids": json.dumps(
        {
            agent: {
                word: [t for t in tasks if tasks[t] is right] for word, right in (("passed", True), ("failed", False))
            }
            for agent, tasks in RESULTS.items()
        }
    ),
    "dotted headers": rows("metadata.model_name,input.task_id,eval.passed", "{a},{t},{p}"),
    "nested keys": "\n".join(
        json.dumps({"output": {"model": a}, "judge": {"model": "j"}, "id": t, "scores": {"exact": int(p)}})
        for a, t, p in FLAT
    ),
    "a score beside a status": rows("model,task,status,score", "{a},{t},completed,{n}"),
    "a score beside a status of success": rows("model,task,status,reward", "{a},{t},success,{n}"),
    "a nested verdict beside a status": json.dumps(
        [{"model": a, "task": t, "status": "ok", "grade": {"passed": p}} for a, t, p in FLAT]
    ),
    "ids that number the questions": rows("model,id,correct", "{a},{t},{p}"),
    "an answer under result": rows("llm;task;result;score", "{a};{t};answer {a} {t};{n}"),
    "an object under provider": json.dumps(
        [{"model": a, "task": t, "ok": p, "provider": {"x": 1}} for a, t, p in FLAT]
    ),
    "Zstandard": zstd.compress(TIDY.encode()),
    "zip": zipped(log_csv=TIDY, README="Not data."),
    "a zip of one file for each agent": zipped(
        zipfile.ZIP_ZSTANDARD, alpha_json=json.dumps(records("alpha")), beta_json=json.dumps(records("beta"))
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_outcomes(read, shape):
    reports = read(SHAPES[shape], derive_ids=False)
    assert {(report.agent, report.task_id, report.outcome) for report in reports} == EXPECTED
    assert len(reports) == len(EXPECTED)


def test_a_folder_is_read_whole_and_names_its_agents(tmp_path, now):
    for agent in RESULTS:
        (tmp_path / agent).mkdir()
        (tmp_path / agent / "results.jsonl.gz").write_bytes(gzip.compress(json.dumps(records(agent)).encode()))
        (tmp_path / agent / "summary.json").write_text('{"accuracy": 0.67, "n": 3}')
    with read_history([tmp_path], Options(), now=now) as history:
        assert {(report.agent, report.task_id, report.outcome) for report in history} == EXPECTED
        assert ["only totals" in error.cause for error in history.passed_over] == [True, True]


def test_the_agent_is_the_files_name_unless_it_is_given(opened, read):
    with opened(json.dumps(records("alpha"))) as history:
        assert history.files[0].agent == "log1"
    assert {report.agent for report in read(json.dumps(records("alpha")), TIDY, agent="x")} == {"x"}


def test_an_object_with_a_status_is_not_taken_for_its_records(read):
    run = {"model": "alpha", "status": "success", "results": records("alpha")}
    assert [report.outcome for report in read(json.dumps(run))] == ["success", "failure", "success"]


def test_a_replys_own_success_is_not_taken_for_its_records(read):
    assert len(read(json.dumps({"model": "alpha", "success": True, "data": records("alpha")}))) == 3


def test_every_key_of_a_keyed_object_is_read(read):
    tasks = {task: [{"task_id": task, "base_status": "pass", "plus_status": "fail"}] for task in ("t1", "t2")}
    assert [(r.agent, r.task_id) for r in read(json.dumps({"eval": tasks}))] == [("log1", "t1"), ("log1", "t2")]


def test_each_models_answer_beside_its_verdict_is_no_agent(read):
    answers = {"gpt-4.1": {"answer": "y", "correct": False}, "claude": {"answer": "n", "correct": True}}
    reports = read(json.dumps([{"question": "Why?", "responses": answers}]))
    assert [(r.agent, r.outcome) for r in reports] == [("gpt-4.1", "failure"), ("claude", "success")]


def test_an_error_beside_a_verdict_excuses_it_only_if_it_was_raised(read):
    errors = ["openai.RateLimitError: slow down", "expected status 503", "AssertionError: no RateLimitError"]
    reports = read("agent,passed,error\n" + "".join(f"a,false,{error}\n" for error in errors))
    assert [report.outcome for report in reports] == ["system_error", "failure", "failure"]


def test_a_task_that_only_ran_is_ungraded_and_one_that_raised_has_crashed(opened):
    table = "agent,status,error_class\na,completed,\na,error,KeyError\na,error,RateLimitError\na,fail,QuotaMathWrong\n"
    with opened(table) as history:
        found = [(report.outcome, report.crashed) for report in history]
        assert history.files[0].tally == {"ungraded": 1, "crashed": 1, "system_error": 1, "graded": 1}
    assert found == [("finished", False), ("failure", True), ("system_error", False), ("failure", False)]


def test_the_user_may_say_that_completed_is_a_success(read):
    assert read("agent,status\na,completed\n", outcomes={"completed": "success"})[0].outcome == "success"


def test_a_gateways_statuses_say_who_is_at_fault(read):
    reports = read("model,status_code\n" + "".join(f"m,{status}\n" for status in (200, 429, 503, 400)))
    assert [report.outcome for report in reports] == ["finished", "system_error", "system_error", "failure"]


def test_scores_are_put_on_one_scale_and_pass_at_the_mark(read, refusal):
    table = "agent,task,rating\na,t1,1\na,t2,3\na,t3,4\na,t4,2\n"
    assert "run from 1 to 4" in refusal(table, skip_bad=True) and "--scale 1-5" in refusal(table)
    assert [(r.outcome, r.quality) for r in read(table, scale=(1, 5))[1:3]] == [("finished", 0.5), ("finished", 0.75)]
    assert [r.outcome for r in read(table, scale=(1, 5), pass_mark=4)] == ["failure", "failure", "success", "failure"]


def test_of_several_scorers_one_is_used_and_the_others_are_named(opened, read):
    table = "question,faithfulness,answer_relevancy\nWhy is it so?,0.2,0.9\nAnd how?,0.4,0.8\n"
    with opened(table) as history:
        assert [report.quality for report in history] == [0.2, 0.4]
        assert history.files[0].notes == ("Also graded by 'answer_relevancy': --scorer NAME takes one.",)
    assert [report.quality for report in read(table, scorer="answer_relevancy")] == [0.9, 0.8]


def test_a_prompt_is_never_an_id(read):
    first, second = read('prompt,gpt-4,claude-3\n"Say the secret",1,0\n')
    assert first.task_id == second.task_id and "secret" not in repr(first)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("model,accuracy\na,0.8\nb,0.7\n", "only totals: 'accuracy' is an average"),
        ("model,score\na,81.5\nb,70\n", "only totals: each agent has one row"),
        ("model,passed,total\na,45,50\nb,40,50\n", "only totals: 'passed' is a count"),
        ("model,mmlu,gsm8k\na,81.5,60\nb,70,55.5\n", "only totals"),
        ('{"a": {"accuracy": 0.8, "f1": 0.7}, "b": {"accuracy": 0.6, "f1": 0.5}}', "only totals"),
        ('[{"a": {"model": "x"}, "b": {"model": "y"}, "ok": true}]', "could be in 'a.model' ('x'), 'b.model' ('y')"),
        ('[{"model": "x", "eval": {"mark": "A"}}]', "no column for outcome among 'eval.mark' ('A')"),
        ("Team,Ergebnis\nrot,gut\nblau,schlecht\n", "among 'Team' ('rot'), 'Ergebnis' ('gut')"),
        ("results:\n  - agent: a\n    outcome: pass\n", "the file is YAML"),
        ("<?xml version='1.0'?><runs><run/></runs>", "the file is XML of 'runs'"),
        (zipped(inner_eval=zipped(log_csv=TIDY)), "an archive inside an archive"),
        (zipped(log_csv=" " * 30_000_000), "limit of 200 times its size"),
        (zstd.compress(b" " * 10_000_000) * 100, "limit of 200 times its size"),
        (zstd.compress(TIDY.encode())[:-5], "the Zstandard data is damaged"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_with_confidence_is_refused_with_its_cause(refusal, content, said):
    assert said in refusal(content)


def test_naming_one_nested_field_is_enough(read):
    content = '[{"a": {"model": "x"}, "b": {"model": "y"}, "eval": {"passed": false}}]'
    assert [(r.agent, r.outcome) for r in read(content, columns={"agent": "b.model"})] == [("y", "failure")]


@pytest.mark.parametrize(
    "cell",
    ["See:\n| agent | outcome |\n|---|---|\n| x | fail |\n", "agent,outcome\nx,fail", "a\tagent\toutcome\tb"],
    ids=["Markdown", "CSV", "tabs"],
)
@pytest.mark.parametrize("header", ["agent;outcome;notes", "llm;score;notes"])
def test_a_table_inside_a_quoted_cell_decides_nothing(read, cell, header):
    assert [(r.agent, r.outcome) for r in read(f'{header}\na;1;"{cell}"\n')] == [("a", "success")]


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("duration_us", "1500000", {}),
        ("latency (µs)", "1500000", {}),
        ("latency", "1500", {"duration_unit": "ms"}),
        ("latency,start_time,end_time", "1500,2026-03-02T09:15:00Z,2026-03-02T09:15:02Z", {}),
        ("duration,start_time,end_time", "1500000,1773507900000000,1773507901500000", {}),
        ("start_time,end_time", "1773507900,1773507901.5", {}),
    ],
)
def test_a_duration_is_read_in_its_unit(read, header, cells, options):
    assert read(f"agent,outcome,{header}\na,pass,{cells}\n", **options)[0].duration_s == 1.5


def test_a_duration_among_epochs_is_no_date(opened):
    times = [1773507900] * 3 + [45_000, 180_000_000]
    with opened("agent,outcome,timestamp\n" + "".join(f"a,pass,{time}\n" for time in times), skip_bad=True) as history:
        assert {report.at for report in history} == {datetime(2026, 3, 14, 17, 5, tzinfo=UTC)}
        assert history.files[0].tally == {"graded": 3, "skipped": 2}
