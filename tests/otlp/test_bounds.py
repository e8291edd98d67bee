"""A small protobuf can stand for a great many objects."""

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from fairmark import InputError, limits
from fairmark.otlp import from_protobuf
from traces import capture


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(limits, "OTLP_VALUES", 10_000)


def of_spans(*spans):
    return ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": spans}]}]).SerializeToString()


@pytest.mark.parametrize(
    "spans",
    [
        [{}] * 1001,
        [{"events": [{}] * 10_001}],
        [{"attributes": [{"value": {"array_value": {"values": [{}] * 10_001}}}]}],
    ],
)
def test_too_many_empty_things_are_refused_wherever_they_are(node, spans):
    reply = node.post(of_spans(*spans), "pb")
    assert reply.status_code == 400 and b"10,000 values" in reply.content


def test_log_records_count_too():
    request = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": [{}] * 1001}]}])
    with pytest.raises(InputError, match="10,000 values"):
        next(from_protobuf.read_logs(request.SerializeToString()))


def test_a_long_prompt_is_one_value_whatever_it_holds(node):
    lookalike = of_spans(*[{}] * 20_000)
    padding = of_spans({"attributes": [{"key": "prompt", "value": {"bytes_value": lookalike}}]})
    assert node.post(capture("pydantic_ai_success", "pb") + padding, "pb").status_code == 200
    assert node.outcomes() == [("support", "finished")]


@pytest.mark.parametrize("tail", [b"\x0a", b"\x0a\x05ab", b"\x0a\x01\x12\x00", b"\xff" * 11, b"\x0b", b"\x09abc"])
def test_a_body_that_cannot_be_counted_is_refused(tail):
    with pytest.raises(InputError, match="not a whole"):
        next(from_protobuf.read_spans(of_spans({"name": "x" * 5000}) + tail))


def test_reading_stops_once_a_whole_batch_has_been_rejected(node, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_ITEMS", 5)
    assert node.post(of_spans(*[{}] * 5), "pb").status_code == 200
    reply = node.post(of_spans(*[{}] * 6), "pb")
    assert reply.status_code == 400 and b"over 5 items" in reply.content
