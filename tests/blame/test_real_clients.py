"""Real clients fail against a mock provider. The library, the adapters, traces and files must blame alike."""

import csv
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from adapters.test_traces import Traced
from blame import clients
from blame.troubles import PRIVATE, address
from fairmark.adapters import langgraph, openai_agents, pydantic_ai
from fairmark.intake import Options, read_history

NETWORK = "refused hang-up reset silence bad-gateway"
ACCOUNT = "limited bad-key no-model unpaid"
STREAM = "stream-server-error stream-limited stream-error-event stream-cut"
CLAUDE = "claude-overloaded claude-no-model claude-unpaid claude-stream-overloaded claude-stream-cut"
AWS = "aws-throttled aws-server-error aws-denied aws-expired aws-model-timeout aws-no-model aws-stream-throttled"
TOO_LONG = "too-long stream-too-long stream-fails-too-long"


def blames(providers, agents=""):
    return dict.fromkeys(providers.split(), "system_error") | dict.fromkeys(agents.split(), "failure")


CLIENTS = {
    clients.openai_chat: blames(f"{NETWORK} {ACCOUNT}", "too-long bad-request"),
    clients.openai_stream: blames(f"{STREAM} stream-just-ends", "stream-too-long"),
    clients.claude: blames(f"{NETWORK} {CLAUDE}", "claude-too-long"),
    clients.bedrock: blames(f"{NETWORK} {AWS}", "aws-invalid aws-stream-invalid"),
    clients.bedrock_without_credentials: blames("aws-invalid"),
    clients.plain_httpx: blames(f"{NETWORK} limited bad-key stream-cut", "bad-request"),
    clients.plain_urllib: blames("refused hang-up reset bad-gateway limited stream-cut", "bad-request"),
    clients.lite: blames(f"{NETWORK} {ACCOUNT} {CLAUDE}", "too-long bad-request claude-too-long"),
}
AGENTS = blames(f"refused silence {ACCOUNT} {STREAM}", f"{TOO_LONG} bad-request")
AGENTS_SDK = AGENTS | blames("", "incomplete invalid-output invented-tool")


def meet(provider, troubles, call):
    for trouble in troubles:
        with address(provider, trouble) as url, suppress(Exception):
            call(url)


def blamed(troubles, reports):
    reports = list(reports)
    assert PRIVATE not in repr(reports)
    return dict(zip(troubles, (report.outcome for report in reports), strict=True))


def received(traced, node):
    assert node.post(encode_spans(traced.spans.get_finished_spans()).SerializeToString(), "pb").status_code == 200
    return [report for report in node.reports() if report.agent == "support"]


@pytest.fixture
def clock(clock):
    clock.now = datetime.now(UTC)  # as the spans are dated
    return clock


@pytest.mark.parametrize("call", CLIENTS)
def test_a_clients_error_is_blamed_alike_when_watched_traced_and_logged(call, provider, fleet, serve, tmp_path):
    traced, rows = Traced("pydantic-ai", SimpleNamespace(fleet=fleet)), [("agent", "status", "error")]

    def work(url):
        tracer = traced.provider.get_tracer("shop")
        try:
            attributes = {"gen_ai.operation.name": "invoke_agent"}
            with tracer.start_as_current_span("invoke_agent support", attributes=attributes), fleet.watch("watched"):
                call(url)
        except Exception as error:
            rows.append(("logged", "error", traceback.format_exception_only(error)[0]))
            raise

    expected = CLIENTS[call]
    fleet.configure(mode="shadow")
    meet(provider, expected, work)
    assert blamed(expected, fleet.export_history()) == expected
    assert blamed(expected, received(traced, serve(fleet))) == expected

    with (tmp_path / "log.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    with read_history([tmp_path / "log.csv"], Options(), now=datetime.now(UTC)) as history:
        assert blamed(expected, history) == expected


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai", "langgraph"])
def test_an_adapter_blames_as_the_library_does(framework, provider, fleet):
    call, expected = {
        "openai-agents": (
            partial(clients.openai_agents, runner=openai_agents.FairmarkRunner(fleet)),
            AGENTS_SDK | blames("stream-just-ends"),
        ),
        "pydantic-ai": (partial(clients.pydantic_agent, capabilities=[pydantic_ai.Fairmark(fleet)]), AGENTS),
        "langgraph": (partial(clients.langchain_agent, create=langgraph.Fairmark(fleet).create_agent), AGENTS),
    }[framework]
    fleet.configure(mode="shadow")
    meet(provider, expected, call)
    assert blamed(expected, fleet.export_history()) == expected


@pytest.mark.parametrize(
    ("tracer", "call", "expected"),
    [
        ("agents-openinference", clients.openai_agents, AGENTS_SDK),
        # It puts invalid output and an invented tool on no span.
        ("agents-openllmetry", clients.openai_agents, AGENTS | blames("", "incomplete")),
        ("pydantic-ai", clients.pydantic_agent, AGENTS),
        ("langgraph-openinference", clients.langchain_agent, AGENTS),
        ("langgraph-openllmetry", clients.langchain_agent, AGENTS),
    ],
)
def test_a_frameworks_trace_blames_as_its_adapter_does(tracer, call, expected, provider, fleet, serve):
    traced = Traced(tracer, SimpleNamespace(fleet=fleet))
    with traced.instrumented():
        meet(provider, expected, call)
    assert blamed(expected, received(traced, serve(fleet))) == expected


@pytest.mark.parametrize(
    ("call", "trouble", "wait"),
    [
        (clients.openai_chat, "limited", 17),
        (clients.claude, "claude-overloaded", 17),
        (clients.bedrock, "aws-throttled", 17),
        (clients.plain_httpx, "limited", 17),
        (clients.plain_urllib, "limited", 17),
        (clients.lite, "limited", 17),
        (clients.pydantic_agent, "limited", 17),
        (clients.openai_chat, "bad-gateway", None),
        (clients.bedrock, "aws-invalid", None),
    ],
)
def test_the_wait_that_a_provider_asks_for_is_recorded(call, trouble, wait, provider, fleet):
    meet(provider, [trouble], fleet.watch("coder")(call))
    assert [report.retry_after_s for report in fleet.export_history()] == [wait]
