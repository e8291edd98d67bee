"""The replies that an OTLP exporter relies on."""

import gzip
import json
import logging
import zlib

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

from fairmark import Fleet, limits
from traces import TYPES, capture, chat, request, run, run_id, span


def status_of(reply, encoding):
    assert reply.headers["content-type"].startswith(TYPES[encoding])
    status = Status(**reply.json()) if encoding == "json" else Status.FromString(reply.content)
    return reply.status_code, status.code, status.message


@pytest.mark.parametrize("encoding", TYPES)
def test_compressed_and_empty_requests(node, encoding):
    for name, pack, sample in [("gzip", gzip.compress, "success"), ("deflate", zlib.compress, "provider_429")]:
        body = pack(capture(f"pydantic_ai_{sample}", encoding))
        assert node.post(body, encoding, headers={"Content-Encoding": name}).status_code == 200
    assert node.post(b"", encoding).status_code == 200
    assert node.outcomes() == [("support", "finished"), ("support", "system_error")]


@pytest.mark.parametrize("encoding", TYPES)
def test_every_refusal_is_a_status_in_the_requests_encoding(node, fleet, encoding, monkeypatch):
    monkeypatch.setattr("fairmark.server.api.traces.MOST_BYTES", limits.REQUEST_BYTES)
    good, huge = capture("pydantic_ai_success", encoding), b" " * (limits.REQUEST_BYTES + 1)
    reviewer, agent = (f"Bearer {fleet.create_token(role, role).token}" for role in ("reviewer", "agent"))
    for body, headers, http, code, words in [
        (good, {"Authorization": ""}, 401, 16, "no token"),
        (good, {"Authorization": reviewer}, 403, 7, "operator, reporter"),
        (good, {"Authorization": agent}, 403, 7, "operator, reporter"),
        (good[:-9], {}, 400, 3, "JSON is broken" if encoding == "json" else "protobuf"),
        (good, {"Content-Encoding": "gzip"}, 400, 3, "gzip"),
        (good, {"Content-Encoding": "br"}, 415, 3, "gzip, deflate"),
        (huge, {}, 413, 8, "10 MB"),
        (gzip.compress(huge), {"Content-Encoding": "gzip"}, 413, 8, "10 MB"),
    ]:
        *codes, message = status_of(node.post(body, encoding, headers=headers), encoding)
        assert codes == [http, code] and words in message
    assert node.reports() == []


def test_another_content_type_is_told_the_two(node):
    http, _, message = status_of(node.post(b"{}", headers={"Content-Type": "text/plain"}), "pb")
    assert http == 415 and all(name in message for name in TYPES.values())
    assert node.post(b"{}", headers={"Content-Type": "Application/JSON; charset=utf-8"}).status_code == 200


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"[]", "not valid OTLP"),
        (b'{"resourceSpans": 3}', "resourceSpans"),
        (b'{"a":' * 70 + b"1" + b"}" * 70, "64 levels"),
        (b"[" * 100_000, "64 levels"),
        (request(*(run(number) for number in range(1, 10_002))), "10,000"),
    ],
    ids=range(5),
)
def test_a_request_of_the_wrong_shape_is_refused_whole(node, body, words):
    http, _, message = status_of(node.post(body), "json")
    assert http == 400 and words in message and node.reports() == []


def test_a_store_that_is_down_asks_for_the_batch_again(relay, clock, serve):
    with Fleet(relay.url, clock=clock) as fleet:
        node = serve(fleet)
        relay.down = True
        relay.cut()
        reply = node.post(capture("pydantic_ai_success", "pb"), "pb")
        assert status_of(reply, "pb")[:2] == (503, 14) and reply.headers["retry-after"]
        assert status_of(reply, "pb")[2].startswith("the store cannot be used now")
        assert b"127.0.0.1" not in reply.content


def test_good_spans_are_kept_beside_bad_ones(node):
    bad = [run(2, traceId="q83vEjRWeJCrze8SNFZ4kA=="), run(3, agent="x" * 201), run(4, status=7), "a span"]
    partial = node.send(run(1), *bad, run(5, endTimeUnixNano=str(4 * 10**18)))["partialSuccess"]
    assert partial["rejectedSpans"] == "5" and "not base64" in partial["errorMessage"]
    assert [report.id for report in node.reports()] == [run_id(1)]
    assert node.ignored() == {"malformed": 5} and "5 minutes ahead" in node.status()["last_problem"]


def test_partial_success_in_protobuf(node):
    sent = service.ExportTraceServiceRequest.FromString(capture("pydantic_ai_success", "pb"))
    sent.resource_spans[0].scope_spans[0].spans[0].span_id = b"short"
    reply = service.ExportTraceServiceResponse.FromString(node.post(sent.SerializeToString(), "pb").content)
    assert reply.partial_success.rejected_spans == 1 and node.outcomes() == [("support", "finished")]


def test_json_as_other_languages_write_it(node):
    cut_short = {"gen_ai.input.messages": "half an emoji: \ud83d"}
    given = run(1, cut_short, traceId="AB" * 16, parentSpanId=None, status={"code": "STATUS_CODE_ERROR"}, novel=[1])
    assert node.send(given | {"endTimeUnixNano": int(given["endTimeUnixNano"])}) == {}
    assert [(report.id, report.outcome, report.duration_s) for report in node.reports()] == [(run_id(1), "failure", 2)]


def test_traces_that_yield_nothing_say_why(node, fleet, caplog):
    with caplog.at_level(logging.INFO, "fairmark.server"):
        node.send(span(1, {"http.route": "/"}), chat(2), span(3, {"openinference.span.kind": "AGENT"}))
    assert node.ignored() == {"not_genai": 1, "model_call": 1, "unnamed_agent": 1}
    assert "no agent run so far" in caplog.text and "set gen_ai.agent.name" in caplog.text
    assert "set gen_ai.agent.name" in json.dumps(node.status())
    reviewer = {"Authorization": f"Bearer {fleet.create_token('on-call', 'reviewer').token}"}
    page = node.http.get("/metrics", headers=reviewer).text
    assert 'fairmark_trace_ignored_total{reason="unnamed_agent"} 1.0' in page and "fairmark_trace_runs_total 0" in page
