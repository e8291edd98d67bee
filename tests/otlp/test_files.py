"""`audit` and `import` on saved traces."""

import gzip
import json
import subprocess
import sys

import pytest

from fairmark import Fleet
from fairmark.cli.run import run as fairmark
from fairmark.errors import InputError
from traces import capture, chat, evaluation, log_request, request, run, run_id, spans_of

NAMES = ["pydantic_ai_success", "langgraph_openllmetry_delegation", "openai_agents_openinference_max_turns"]
PAST = {"startTimeUnixNano": str(10**18), "endTimeUnixNano": str(10**18 + 1)}


def test_every_way_of_saving_gives_the_same_runs(read):
    documents, messages = [capture(name).strip() for name in NAMES], [capture(name, "pb") for name in NAMES]
    pretty = [json.dumps(json.loads(document), indent=2) for document in documents]
    lines = b"\n".join([b'{"resourceMetrics":[]}', *documents, b""])
    expected = read(*documents)
    assert len(expected) == 4
    for content in [
        lines,
        gzip.compress(lines),
        b"\xef\xbb\xbf" + lines.replace(b"\n", b"\r\n\r\n"),
        "\n".join(pretty).encode("utf-16"),
        b"[\n" + b",\n".join(documents) + b"\n]",
        b"".join(messages),
        gzip.compress(b"".join(messages)),
        b"".join(len(message).to_bytes(4, "big") + message for message in messages),
    ]:
        assert read(content) == expected
    assert read(*messages, lines) == expected


def test_a_trace_may_be_spread_over_files_in_any_order(read):
    for name in ("langgraph_openllmetry_delegation", "langgraph_openllmetry_interrupt"):
        assert read(*map(request, reversed(spans_of(name)))) == read(capture(name))
    halves = capture("pydantic_ai_split_part2", "pb"), capture("pydantic_ai_split_part1")
    assert [report.outcome for report in read(*halves, b"agent,outcome,at\nwriter,fail,2026-12-25T06:59Z")] == [
        "finished",
        "failure",
    ]


def test_a_bad_line_or_span_stops_with_its_place_unless_skipped(read):
    cut, unnamed = request(run(2))[:-30], request(run(3), run(4, spanId=""))
    for bad, kept in [(cut, [1]), (unnamed, [1, 3])]:
        content = request(run(1)) + b"\n" + bad
        with pytest.raises(InputError, match=r"traces0, line 2: .* --skip-bad"):
            read(content)
        assert [report.id for report in read(content, skip_bad=True)] == list(map(run_id, kept))
    with pytest.raises(InputError, match="part 1: the protobuf is not a whole"):
        read(capture("pydantic_ai_success", "pb")[:-20])
    with pytest.raises(InputError, match="10 MB"):
        read(request(run(1, {"input.value": "x" * 10**7})))


def test_importing_counts_a_run_once_whatever_is_stored_and_takes_a_later_evaluation(saved, tmp_path, capsys):
    store = tmp_path / "fleet.db"
    with Fleet(store) as fleet:
        fleet.record("coder", "failure", id=run_id(1), cost_usd=1)
    traces, logs = saved(request(run(1, **PAST), run(2, **PAST)), log_request(2, evaluation("pass")))
    for files, recorded, last in [([traces], 1, "finished"), ([traces, logs], 0, "success"), ([traces], 0, "success")]:
        assert fairmark(["import", *map(str, files), "--store", str(store), "--json"]) == 0
        assert json.loads(capsys.readouterr().out) == {"recorded": recorded, "duplicates": 2 - recorded, "bad_rows": 0}
        with Fleet(store) as fleet:
            assert [report.outcome for report in fleet.export_history()] == ["failure", last]


def test_a_file_without_runs_says_what_it_holds(saved, capsys):
    [path] = saved(request(chat(1), chat(2)))
    assert fairmark(["audit", str(path)]) == 1
    said = " ".join(capsys.readouterr().err.split())
    assert "0 agent runs" in said and "2 model_call (a model call, which is only part of a run)" in said


def test_only_protobuf_needs_the_extra(saved):
    program = (
        "import sys; sys.modules['google'] = sys.modules['opentelemetry'] = None;"
        "from fairmark.cli.run import run; sys.exit(run(['audit', sys.argv[1]]))"
    )
    as_json, as_protobuf = (
        subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
        for path in saved(request(run(1, **PAST)), capture("pydantic_ai_success", "pb"))
    )
    assert as_json.returncode == 0, as_json.stderr
    assert as_protobuf.returncode == 1 and "pip install '.[otlp]'" in " ".join(as_protobuf.stderr.split())
