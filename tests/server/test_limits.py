"""No caller, peer or disk can use the server up, or keep it from stopping."""

import asyncio
import json
import resource
import signal
import socket
import subprocess
import sys
import time
import tracemalloc
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from litestar.testing import TestClient
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from fairmark.calls import OverloadedError, TooLargeError
from fairmark.client import Client
from fairmark.server import connections
from fairmark.server.api import streams, traces
from fairmark.server.bodies import check_values
from fairmark.server.rates import BURST_S, Rates
from serving import LOCAL, api_app


@pytest.fixture
def connect(url, monkeypatch):
    monkeypatch.setattr(connections, "STALL_S", 0.2)
    with ExitStack() as stack:
        yield lambda: stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=20))


def read_to_end(peer):
    heard = b""
    with suppress(ConnectionResetError):
        while more := peer.recv(1 << 20):
            heard += more
    return heard


@pytest.mark.parametrize(
    "sent", [b"", b"GET /healthz HTTP/1.1\r\n", b"POST /v1/outcomes HTTP/1.1\r\nContent-Length: 999999\r\n\r\n"]
)
def test_a_peer_that_stalls_or_only_trickles_is_hung_up_on(connect, sent):
    peer = connect()
    peer.sendall(sent)
    with pytest.raises(ConnectionError):
        for _ in range(400):
            peer.sendall(b"x" if sent else b"\r\n")
            time.sleep(0.05)
    assert read_to_end(connect()) == b""


def test_a_peer_that_reads_nothing_is_hung_up_on(connect):
    peer = connect()
    peer.sendall(b"GET /openapi.json HTTP/1.1\r\n\r\n" * 300)
    with pytest.raises(ConnectionError):
        for _ in range(400):
            peer.sendall(b"\r\n")
            time.sleep(0.05)


def test_a_quiet_stream_is_not_taken_for_a_stall(connect, fleet, sign):
    peer = connect()
    peer.sendall(f"GET /v1/events HTTP/1.1\r\nAuthorization: {sign('reviewer')['Authorization']}\r\n\r\n".encode())
    assert b"200 OK" in peer.recv(1000)
    for _ in range(3):
        read_to_end(connect())  # each lasts until the server has looked
    fleet.register("latecomer")
    assert any(b"latecomer" in peer.recv(1000) for _ in range(5))


def test_agents_can_take_neither_each_others_streams_nor_the_reviewers(url, fleet, sign, monkeypatch):
    monkeypatch.setattr(streams, "MOST_STREAMS", streams.MOST_STREAMS_AN_AGENT + 1)
    with ExitStack() as stack:
        http = stack.enter_context(httpx.Client(base_url=url, timeout=30, **LOCAL))

        def opens(role, name):
            fleet.register(name)
            return stack.enter_context(
                http.stream("GET", f"/v1/agents/{name}/events", headers=sign(role, name))
            ).is_success

        assert [opens("agent", "greedy") for _ in range(6)] == [True] * 4 + [False] * 2
        assert [opens("agent", "coder"), opens("agent", "writer"), opens("reviewer", "on-call")] == [True, False, True]


class TestRateLimit:
    @pytest.fixture
    def app(self, fleet, clock):
        return api_app(fleet, rates=Rates(1, lambda: clock().timestamp()))

    def test_a_token_over_its_rate_waits_and_others_do_not(self, http, fleet, clock, sign):
        hasty, outcome = sign("reporter", "hasty"), {"agent": "coder", "outcome": "success"}
        replies = [http.post("/v1/outcomes", json=outcome, headers=hasty) for _ in range(BURST_S + 5)]
        assert [reply.status_code for reply in replies] == [200] * (BURST_S + 1) + [429] * 4
        assert replies[-1].headers["Retry-After"] == "1"
        assert fleet.standing("coder").tasks == BURST_S + 1
        assert http.get("/v1/agents", headers=sign("reporter", "calm")).status_code == 200
        clock.advance(seconds=1)
        assert [http.get("/v1/agents", headers=hasty).status_code for _ in range(2)] == [200, 429]

    def test_over_the_rate_an_agent_is_told_no_and_pays_nothing(self, url, fleet, clock):
        fleet.register("coder", rate=100, burst=5)
        fleet.penalize("coder", 2)
        with Client(url, token=fleet.create_token("coder", "agent").token, spool=False) as client:
            with pytest.raises(OverloadedError, match="rate limit"):
                for _ in range(2 * BURST_S):
                    client.standing("coder")
            before = fleet.log()
            told = client.admit("coder")
            assert (told.allowed, told.offline, told.retry_after, told.level) == (False, False, 1, 2)
            assert fleet.log() == before
            clock.advance(seconds=told.retry_after)
            assert client.admit("coder").allowed


@pytest.mark.parametrize("value", [b"[]", b"{}", b"1.5", b'"ab"'], ids=str)
def test_a_body_of_tiny_values_is_refused_before_it_is_built(http, sign, value):
    body = b"[" + (value + b",") * (9_999_000 // (len(value) + 1)) + b"0]"
    reporter = sign("reporter")
    tracemalloc.start()
    reply = http.post("/v1/outcomes", content=body, headers=reporter)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (reply.status_code, "values" in reply.json()["cause"]) == (413, True)
    assert peak < 10 * len(body)


@given(st.lists(st.text('[{,"\\ x'), min_size=2))
def test_what_is_inside_text_is_not_counted_as_values(texts):
    check_values(json.dumps(texts).encode(), len(texts))
    with pytest.raises(TooLargeError):
        check_values(json.dumps(texts).encode(), len(texts) - 1)


def test_a_large_batch_of_traces_counts_and_a_refused_one_shows(http, fleet, sign, monkeypatch, caplog):
    batch, now = ExportTraceServiceRequest(), int(fleet.overview().at.timestamp()) * 10**9
    span = batch.resource_spans.add().scope_spans.add().spans.add(trace_id=b"t" * 16, span_id=b"s" * 8)
    span.start_time_unix_nano, span.end_time_unix_nano = now - 10**9, now
    said = {"operation.name": "invoke_agent", "agent.name": "coder", "input.messages": "x" * 12_000_000}
    for name, text in said.items():
        span.attributes.add(key=f"gen_ai.{name}").value.string_value = text
    headers = sign("reporter") | {"Content-Type": traces.PROTOBUF}

    assert http.post("/v1/traces", content=batch.SerializeToString(), headers=headers).status_code == 200
    assert fleet.standing("coder").tasks == 1

    monkeypatch.setattr(traces, "MOST_BYTES", 11_000_000)
    assert http.post("/v1/traces", content=batch.SerializeToString(), headers=headers).status_code == 413
    status = http.get("/v1/traces/status", headers=headers).json()
    assert (status["refused_batches"], "11 MB" in status["last_problem"]) == (1, True)
    assert "was refused" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit the files of a running process.")
def test_a_server_that_cannot_write_is_not_ready_until_it_can(server):
    with server.client("reporter") as http:
        usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (300_000, usual[1]))
        outcome = {"agent": "coder", "outcome": "success"}
        assert any(http.post("/v1/outcomes", json=outcome).status_code == 503 for _ in range(500))
        assert [http.get(path).status_code for path in ("/readyz", "/readyz", "/healthz")] == [503, 503, 200]

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
        assert http.get("/readyz").status_code == 200


STUCK = """
import threading
from fairmark import Fleet
from fairmark.server import running
from fairmark.server.app import create_app

def never_answer():
    print("stuck", flush=True)
    threading.Event().wait()

running._STOP_S = 0.5
app = create_app(Fleet(":memory:"))
app.service.tasks.append(lambda: app.service.run(never_answer))
running.run(app, running.listen("127.0.0.1", 0))
"""


def test_sigterm_ends_a_server_whose_store_never_answers():
    with subprocess.Popen([sys.executable, "-c", STUCK], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"stuck\n"
            process.send_signal(signal.SIGTERM)
            assert process.wait(30) == 0
            assert b"without closing the store" in process.stderr.read()
        finally:
            process.kill()


def test_a_task_that_misses_its_cancellation_does_not_hold_up_the_stop(app, monkeypatch):
    monkeypatch.setattr("fairmark.server.service._WIND_UP_S", 0.05)
    missed = []

    async def deaf():
        for _ in range(2):
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(10)
                return
            missed.append(True)

    app.service.tasks.append(deaf)
    with TestClient(app) as http:
        http.get("/healthz")
    assert len(missed) == 2
