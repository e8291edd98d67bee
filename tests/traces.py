"""OTLP requests for tests: captured from real frameworks, or made up span by span."""

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

CAPTURES = Path(__file__).parent / "otlp" / "captures"
AFTER_THE_CAPTURES = datetime(2026, 12, 25, 7, tzinfo=UTC)
TRACE = "ab" * 16
TYPES = {"pb": "application/x-protobuf", "json": "application/json"}


def capture(name, encoding="json"):
    return gzip.decompress((CAPTURES / f"{name}.{encoding}.gz").read_bytes())


def spans_of(name):
    groups = json.loads(capture(name))["resourceSpans"]
    return [span for group in groups for scope in group["scopeSpans"] for span in scope["spans"]]


def attributes(values):
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in values.items()]


def span(number, values=None, *, parent=0, trace=TRACE, **more):
    """It takes two seconds, and ends `number` microseconds into the hour before `AFTER_THE_CAPTURES`."""
    end = int(AFTER_THE_CAPTURES.timestamp() - 3600) * 10**9 + number * 1000
    times = {"startTimeUnixNano": str(end - 2 * 10**9), "endTimeUnixNano": str(end)}
    ids = {"traceId": trace, "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}"}
    return ids | times | {"attributes": attributes(values or {})} | more


def run(number, values=None, *, agent="coder", **more):
    return span(number, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent} | (values or {}), **more)


def chat(number, values=None, **more):
    return span(number, {"gen_ai.operation.name": "chat", "gen_ai.provider.name": "acme"} | (values or {}), **more)


def run_id(number):
    return f"{TRACE}-{number:016x}"


def evaluation(label=None, score=None, name="correctness"):
    values = {
        "name": name,
        "explanation": "It gave away the plot.",
        "score.label": label,
        "score.value": score,
    }
    given = {f"gen_ai.evaluation.{key}": value for key, value in values.items() if value is not None}
    return {"name": "gen_ai.evaluation.result", "attributes": attributes(given)}


def request(*spans, resource=None):
    group = {"resource": {"attributes": attributes(resource or {})}, "scopeSpans": [{"spans": spans}]}
    return json.dumps({"resourceSpans": [group]}).encode()


def log_request(number, event):
    record = {
        "traceId": TRACE,
        "spanId": f"{number:016x}",
        "eventName": event["name"],
        "attributes": event["attributes"],
    }
    return json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}).encode()
