"""Traces as tools other than the collector save them."""

import base64
import json
import re

import pytest

from fairmark import limits
from intake.tool_files import JAEGER

TRACE, START = "0" * 16 + "1" * 16, 1773507900 * 10**9


def span(name, span_id, start_ms=0, end_ms=1500, **more):
    tags = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    times = {"startTimeUnixNano": START + start_ms * 10**6, "endTimeUnixNano": START + end_ms * 10**6}
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in tags.items()]
    return {"traceId": TRACE, "spanId": span_id * 16, "attributes": attributes} | times | more


def request(*spans):
    return json.dumps({"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": spans}]}]})


def in_base64(text):
    return re.sub(r'(?<=Id": ")\w+', lambda digits: base64.b64encode(bytes.fromhex(digits[0])).decode(), text)


THROWN = {"name": "exception", "attributes": [{"key": "exception.type", "value": {"stringValue": "KeyError"}}]}
STANDARD = request(span("coder", "2", status={"code": "STATUS_CODE_ERROR"}, events=[THROWN]))
DIALECTS = {
    "Jaeger": JAEGER,
    "Tempo": STANDARD.replace("resourceSpans", "batches").replace("scopeSpans", "instrumentationLibrarySpans"),
    "Tempo's API": f'{{"trace": {in_base64(STANDARD)}}}',
    "protobuf": in_base64(STANDARD),
    "protobuf with its own names": re.sub(
        r'"[a-zA-Z]+":', lambda key: re.sub("[A-Z]", lambda big: f"_{big[0].lower()}", key[0]), in_base64(STANDARD)
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_run(read, dialect):
    (run,) = read(DIALECTS[dialect])
    assert [run] == read(STANDARD)
    assert (run.agent, run.outcome, run.error_class, run.duration_s) == ("coder", "failure", "KeyError", 1.5)


def test_a_gateways_span_around_an_agents_own_is_no_second_run(read):
    spans = span("helm-agent", "2"), span("helm_agent", "3", 10, 1490), span("planner", "4", 0, 2000)
    assert [run.agent for run in read(request(*spans))] == ["helm_agent", "planner"]


def test_a_line_over_the_limit_is_one_bad_row(opened, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_BYTES", 1000)
    lines = [request(span("a", "2", note="x" * 5000)), request(span("b", "3")), request(span("c", "4"))]
    with opened("\n".join(lines), skip_bad=True) as history:
        assert ([run.agent for run in history], history.skipped.count) == (["b", "c"], 1)
