"""What real frameworks send gives the runs that they made."""

import random

import pytest
from msgspec.structs import replace

from fairmark import Fleet
from fairmark.fleet.plumbing import Plumbing
from fairmark.otlp import from_json
from fairmark.otlp.batches import gather
from traces import CAPTURES, TYPES, capture, request, spans_of

FINISHED = ("support", "finished", None)
BOTH = [FINISHED, ("triage", "finished", None)]
EXHAUSTED = ("support", "failure", "ToolRetriesExceeded")
RUNS = {
    "pydantic_ai_success": [FINISHED],
    "pydantic_ai_retries_exhausted": [EXHAUSTED],
    "pydantic_ai_provider_429": [("support", "system_error", "ModelRateLimitError")],
    "pydantic_ai_provider_500": [("support", "system_error", "ModelServerError")],
    "pydantic_ai_tool_error_recovered": [FINISHED],
    "pydantic_ai_delegation": BOTH,
    "pydantic_ai_delegate_fails": [EXHAUSTED, ("triage", "cancelled", "ToolRetriesExceeded")],
    "pydantic_ai_split_part1": [],
    "pydantic_ai_split_part2": [FINISHED],
    "pydantic_ai_cancelled": [("support", "cancelled", None)],
}
for tracer in ("openinference", "openllmetry"):
    RUNS |= {
        f"openai_agents_{tracer}_success": [FINISHED],
        f"openai_agents_{tracer}_max_turns": [("support", "failure", "MaxTurnsExceeded")],
        f"openai_agents_{tracer}_provider_429": [("support", "system_error", "HTTP429")],
        f"openai_agents_{tracer}_tool_error_recovered": [FINISHED],
        f"openai_agents_{tracer}_handoff": BOTH,
        f"langgraph_{tracer}_success": [FINISHED],
        f"langgraph_{tracer}_recursion_limit": [("support", "failure", "GraphRecursionError")],
        f"langgraph_{tracer}_provider_500": [("support", "system_error", "OpenAIAPIError")],
        f"langgraph_{tracer}_tool_error_recovered": [FINISHED],
        f"langgraph_{tracer}_delegation": BOTH,
        f"langgraph_{tracer}_interrupt": [],
    }
TEXTS = ["Where is order 42?", "Answer briefly.", "has shipped", "Refund order", "No such order", "Rate limit reached"]
TEXTS += ["The server had an error", "/example/", "Traceback", "Recursion limit of"]


def told(reports):
    return sorted((report.agent, report.outcome, report.error_class) for report in reports)


def take(fleet, *spans):
    Plumbing(fleet).trace_receiver().take(gather(from_json.read(request(*spans))), "collector")


def test_every_capture_is_accounted_for():
    assert {path.name for path in CAPTURES.glob("*.gz")} == {f"{name}.{kind}.gz" for name in RUNS for kind in TYPES}


@pytest.mark.parametrize("encoding", TYPES)
def test_over_http_each_run_is_there_by_the_reply_and_counts_once(node, encoding):
    for name, runs in RUNS.items():
        before = len(node.reports())
        for _ in range(2):
            reply = node.post(capture(name, encoding), encoding)
            assert (reply.status_code, reply.content) == (200, b"{}" if encoding == "json" else b""), name
            assert told(node.reports()[before:]) == runs, name
    assert {report.provider for report in node.reports()} == {"openai"}


@pytest.mark.parametrize("name", RUNS)
def test_a_file_gives_the_same_in_either_encoding(read, fleet, name):
    reports = read(capture(name, "pb"))
    assert told(reports) == RUNS[name]
    assert read(capture(name, "json")) == reports
    take(fleet, *spans_of(name))
    assert list(fleet.export_history()) == [replace(report, error_signs=None) for report in reports]


@pytest.mark.parametrize("name", RUNS)
def test_a_span_a_request_gives_the_same_as_all_at_once(fleet, read, name):
    for span in spans_of(name):
        take(fleet, span)
        take(fleet, span)
    reports = list(fleet.export_history())
    assert told(reports) == RUNS[name]
    assert [report.id for report in reports] == [report.id for report in read(capture(name))]


@pytest.mark.parametrize("name", [name for name in RUNS if RUNS[name]])
def test_in_any_order_each_run_counts_once(clock, name):
    for seed in range(5):
        spans = spans_of(name) * 2
        random.Random(seed).shuffle(spans)
        with Fleet(":memory:", clock=clock) as fleet:
            for span in spans:
                take(fleet, span)
            clock.advance(seconds=8)
            Plumbing(fleet).trace_receiver().tidy()
            assert [agent for agent, *_ in told(fleet.export_history())] == [agent for agent, *_ in RUNS[name]]


def test_tokens_are_counted_once_and_for_the_agent_that_used_them(node):
    def usage(*names):
        before = node.status()["runs"]
        for name in names:
            node.post(capture(name))
        status = node.status()
        runs = status["latest_runs"][: status["runs"] - before]
        return {run["agent"]: (run["model"], run["input_tokens"], run["output_tokens"]) for run in runs}

    twice, once = ("mock-model", 100, 20), ("mock-model", 50, 10)
    assert usage("pydantic_ai_success") == {"support": twice}
    assert usage("pydantic_ai_split_part1", "pydantic_ai_split_part2") == {"support": twice}
    for source in ("pydantic_ai", "langgraph_openinference", "langgraph_openllmetry"):
        assert usage(f"{source}_delegation") == {"triage": twice, "support": once}
    assert usage("openai_agents_openllmetry_provider_429") == {"support": (None, None, None)}


@pytest.mark.parametrize("encoding", TYPES)
def test_no_prompt_answer_or_error_text_is_in_the_stores_bytes(tmp_path, clock, serve, encoding):
    bodies = [capture(name, encoding) for name in RUNS]
    assert all(any(text.encode() in body for body in bodies) for text in TEXTS)
    with Fleet(tmp_path / "fleet.db", clock=clock) as fleet:
        node = serve(fleet)
        for body in bodies:
            node.post(body, encoding)
        stored = b"".join(path.read_bytes() for path in tmp_path.glob("fleet.db*"))
    assert b"ToolRetriesExceeded" in stored and b"mock-model" in stored  # the log, and the traces kept beside it
    assert [text for text in TEXTS if text.encode() in stored] == []
