"""`fairmark serve` as a real process: its first start, its log, and its ends."""

import json
import re
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count

import httpx
import pytest

from fairmark import Fleet
from fairmark.cli.run import run


def from_scratch(arguments, log):
    with log.open("ab") as errors:
        return subprocess.Popen([sys.executable, "-m", "fairmark", *arguments], stderr=errors)


@pytest.fixture
def start_server(start_server):
    """Here nothing is imported beforehand, and the process ends as Python ends it."""
    return partial(start_server, launch=from_scratch)


def test_the_first_start_makes_a_store_and_says_how_to_sign_in_and_the_log_keeps_no_secret(start_server, capsys):
    server = start_server("--log-json", "--access-log")
    said = "\n".join(json.loads(line)["message"] for line in server.log.read_text().splitlines())
    assert f"Created {server.store} in enforce mode." in said
    assert run(shlex.split(re.search(r"fairmark (token create .*)", said)[1])) == 0
    token = capsys.readouterr().out.strip()

    with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as api:
        assert api.get("/v1/settings").json()["mode"] == "enforce"
        api.delete(f"/v1/tokens/{token}")
        api.get("/v1/log", params={"text": "private words"})
        assert run(["token", "revoke", "admin", "--store", str(server.store)]) == 0
        assert api.get("/v1/settings").status_code == 401
    log = server.log.read_text()
    requests = [line for line in map(json.loads, log.splitlines()) if line.get("actor") == "admin"]
    assert [(line["path"], line["status"]) for line in requests] == [
        ("/v1/settings", 200),
        ("/v1/tokens/[hidden]", 404),
        ("/v1/log", 200),
    ]
    assert token not in log and "private" not in log


def test_a_start_that_cannot_succeed_says_why_and_leaves_no_store(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("fairmark.server.logs.configure", lambda **_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert run(["serve", "--store", str(tmp_path / "fleet.db"), "--port", port]) == 1
        assert "cannot listen" in capsys.readouterr().err
        assert run(["serve", "--store", ":memory:", "--port", port]) == 1
        assert "needs a store" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_sigterm_ends_streams_and_answers_the_request_under_way(server):
    address, body = ("127.0.0.1", httpx.URL(server.url).port), b'{"agent": "coder", "outcome": "success"}'
    head = f"POST /v1/outcomes HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {server.token('reporter')}\r\n"
    with (
        server.client("reviewer") as reviewer,
        reviewer.stream("GET", "/v1/events") as stream,
        socket.create_connection(address, timeout=30) as slow,
        slow.makefile("rb") as reply,
    ):
        slow.sendall(f"{head}Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in reply.readline()
        server.process.send_signal(signal.SIGTERM)
        stream.read()  # raises unless the stream ends cleanly
        with pytest.raises(ConnectionError):
            for _ in range(3000):
                socket.create_connection(address, timeout=30).close()
                time.sleep(0.01)
        slow.sendall(body)
        assert b"200 OK" in reply.read()
    assert server.process.wait(30) == 0
    assert server.log.read_text().endswith("Stopped.\n")
    with Fleet(server.store) as fleet:
        assert fleet.standing("coder").tasks == 1


def test_sigkill_under_load_loses_no_acknowledged_outcome(start_server):
    server, numbers, sent, acknowledged, enough = start_server(), count(), [], [], threading.Event()

    def send(api):
        with suppress(httpx.TransportError):
            for number in numbers:
                sent.append(outcome := {"id": f"run-{number}", "agent": f"agent-{number % 7}", "outcome": "success"})
                acknowledged.append(api.post("/v1/outcomes", json=outcome).raise_for_status().json()["id"])
                if len(acknowledged) >= 400:
                    enough.set()

    with server.client("reporter") as api, ThreadPoolExecutor(16) as pool:
        senders = [pool.submit(send, api) for _ in range(16)]
        was_loaded = enough.wait(60)
        server.process.kill()
    assert was_loaded and [sender.exception() for sender in senders] == [None] * 16

    with start_server().client("operator") as api:
        receipts = api.post("/v1/outcomes", json=sent).json()
        assert {receipt["id"] for receipt in receipts if receipt["duplicate"]} >= set(acknowledged)
        assert sum(standing["tasks"] for standing in api.get("/v1/agents").json()) == len(sent)
        assert api.get("/v1/verification").json()["ok"]
