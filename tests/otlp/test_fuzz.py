"""Whatever is done to a request, nothing but a `FairmarkError` comes out. FUZZ_CASES makes a longer run."""

import json
import os
import random
from contextlib import suppress

import pytest

from fairmark import FairmarkError
from fairmark.errors import InputError
from fairmark.fleet.plumbing import Plumbing
from fairmark.otlp import from_json, from_protobuf
from fairmark.otlp.batches import gather
from traces import CAPTURES, capture, evaluation, spans_of

CASES = int(os.environ.get("FUZZ_CASES", "80"))  # of each kind
NAMES = sorted(path.name.removesuffix(".pb.gz") for path in CAPTURES.glob("*.pb.gz"))
WORDS = ["", " ", "\0", "\ud800", "x" * 300, "9" * 5000, "NaN", "-1", "1e999", "²", "invoke_agent", "AGENT", "workflow"]
WORDS += [
    "langgraph",
    "GraphInterrupt",
    "[" * 2000,
    '{"fairmark.task_type": "\\ud800", "fairmark.quality": NaN}',
    "429",
]
ODD = [*WORDS, None, True, 0, -1, 2, 2**63, 10**400, 1e308, float("nan"), float("inf"), [], {}, [None], [[]], [{}]]
KEYS = [
    f"fairmark.{name}" for name in ("agent", "task_type", "priority", "difficulty", "outcome", "quality", "cost_usd")
]
KEYS += ["error.type", "metadata", "operation.cost", "gen_ai.usage.input_tokens", "gen_ai.agent.name", "llm.provider"]
KEYS += ["gen_ai.operation.name", "traceloop.span.kind", "traceloop.entity.name", "gen_ai.evaluation.score.value"]


def damaged_bytes(luck, encoding):
    body = bytearray(capture(luck.choice(NAMES), encoding))
    for _ in range(luck.randint(1, 4)):
        start = luck.randrange(len(body))
        body[start : start + luck.choice([1, 1, 1, 1, 0, 40])] = luck.randbytes(1)
    return bytes(body[: luck.randrange(len(body))] if luck.random() < 0.1 else body)


def damaged_values(luck, _):
    spans = spans_of(luck.choice(NAMES))
    ids = [span["spanId"] for span in spans]
    for span in luck.choices(spans, k=luck.randint(1, 8)):
        event = evaluation(luck.choice(["pass", "fail", None]))
        kind = luck.choice(["stringValue", "stringValue", "intValue", "doubleValue", "boolValue"])
        luck.choice([span, span, event])["attributes"].append(
            {"key": luck.choice(KEYS), "value": {kind: luck.choice(ODD)}}
        )
        span["parentSpanId"] = luck.choice([span.get("parentSpanId"), luck.choice(ids)])
        span.setdefault("events", []).append(event)
    holder = whole = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
    while True:
        key = luck.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list)) or luck.random() < 0.05:
            holder[key] = luck.choice(ODD)
            return json.dumps(whole).encode()
        holder = holder[key]


@pytest.mark.parametrize(
    ("damage", "encoding"), [(damaged_bytes, "pb"), (damaged_bytes, "json"), (damaged_values, "json")]
)
def test_damaged_requests(fleet, clock, read, damage, encoding):
    desk, decode, runs = (
        Plumbing(fleet).trace_receiver(),
        from_json.read if encoding == "json" else from_protobuf.read_spans,
        0,
    )
    for seed in range(CASES):
        body = damage(random.Random(seed), encoding)
        try:
            batch = gather(decode(body))
        except InputError as error:
            str(error).encode()
        else:
            # Once a request is read, only the store may refuse it.
            batch.traces = {f"{seed:08x}{name[8:]}": trace for name, trace in batch.traces.items()}
            batch.of_agents = set(batch.traces)
            taken = desk.take(batch, "collector")
            "".join(map(str, [*batch.rejected, *taken.rejected, batch.warning])).encode()
            runs += len(taken.runs)
        clock.advance(seconds=8)
        desk.tidy()
        with suppress(FairmarkError):
            read(body, skip_bad=seed % 2 == 0)
    assert runs > CASES / 20 and fleet.verify().ok
