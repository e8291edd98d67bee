"""A Pydantic AI agent that knows nothing of Fairmark feeds it through OpenTelemetry. The model is scripted.

Needs: pip install '.[server,pydantic-ai]' opentelemetry-exporter-otlp-proto-http
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent, InstrumentationSettings, ModelHTTPError, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from fairmark import Fleet

ANSWERS = {"Where is order 42?": "It has shipped.", "Where is order 7?": "I like trains."}


def scripted(messages, _):
    question = messages[-1].parts[-1].content
    if question not in ANSWERS:
        raise ModelHTTPError(429, "scripted")
    return ModelResponse([TextPart(ANSWERS[question])])


def work() -> None:
    """The traced program."""
    tracing = TracerProvider()
    tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=tracing))
    agent = Agent(FunctionModel(scripted), name="support")

    @agent.output_validator
    def evaluate(answer: str) -> str:
        label = "pass" if "shipped" in answer else "fail"
        evaluation = {"gen_ai.evaluation.name": "helpful", "gen_ai.evaluation.score.label": label}
        trace.get_current_span().add_event("gen_ai.evaluation.result", evaluation)
        return answer

    for question in (*ANSWERS, "Where is order 9?"):
        with suppress(ModelHTTPError):
            agent.run_sync(question, metadata={"fairmark.task_type": "orders"})
    tracing.shutdown()


@contextmanager
def served(store: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "fairmark", "serve", "--store", store, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))
        finally:
            server.terminate()


with tempfile.TemporaryDirectory() as folder, Fleet(store := Path(folder, "fleet.db")) as fleet, served(store) as url:
    token = fleet.create_token("traces", "reporter").token
    os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = f"{url}/v1/traces"
    os.environ["OTEL_EXPORTER_OTLP_TRACES_HEADERS"] = f"Authorization=Bearer%20{token}"
    work()
    for report in fleet.export_history():
        print(report.agent, report.task_type, report.outcome, report.error_class or "")
