"""The live streams."""

import json
from contextlib import ExitStack
from itertools import islice

import httpx
import pytest

from fairmark.server.api import streams
from serving import LOCAL


def messages(lines):
    """Each message's fields, as a browser would gather them."""
    fields = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = json.loads(value) if name in ("data", "id") else value
        else:
            yield fields
            fields = {}


@pytest.fixture
def listen(url):
    with ExitStack() as stack:

        def listen(path, headers):
            reply = stack.enter_context(httpx.stream("GET", url + path, headers=headers, timeout=30, **LOCAL))
            assert reply.headers["content-type"].startswith("text/event-stream"), reply.read()
            stream = messages(reply.iter_lines())
            return next(stream)["id"], stream, reply

        yield listen


def test_a_stream_starts_from_now_and_resumes_without_a_gap_or_a_repeat(listen, fleet, sign):
    fleet.register("coder")
    reviewer = sign("reviewer")
    start, stream, reply = listen("/v1/events", reviewer)
    fleet.record("coder", "success", lesson="One line.\n\ndata: and another")
    first = next(stream)
    assert first["id"] == first["data"]["seq"] == start + 1
    assert first["data"]["data"]["report"]["lesson"] == "One line.\n\ndata: and another"
    reply.close()

    fleet.record_many([{"agent": "coder", "outcome": "success"}] * 2500)
    _, stream, _ = listen("/v1/events?after=0", reviewer | {"Last-Event-ID": str(first["id"])})
    assert [message["id"] for message in islice(stream, 2500)] == list(range(start + 2, start + 2502))


def test_filters_leave_out_the_rest(listen, fleet, sign):
    _, stream, _ = listen("/v1/events?after=0&agent=coder&kinds=penalty_applied", sign("reviewer"))
    for agent in ("writer", "coder"):
        fleet.record(agent, "failure")
        fleet.penalize(agent, 1)
    entry = next(stream)["data"]
    assert (entry["agent"], entry["kind"]) == ("coder", "penalty_applied")


def test_an_agent_hears_its_own_notices_alone(listen, fleet, sign):
    for agent in ("writer", "coder"):
        fleet.register(agent)
    _, stream, _ = listen("/v1/agents/coder/events?after=0", sign("agent", "coder"))
    for agent in ("writer", "coder"):
        fleet.penalize(agent, 2)
    notice = next(stream)["data"]
    assert (notice["agent"], notice["text"][:18]) == ("coder", "You are at level 2")


def test_nothing_that_follows_a_revocation_is_sent(listen, fleet, sign):
    _, stream, _ = listen("/v1/events", sign("reviewer", "leaver"))
    fleet.revoke_token("leaver")
    fleet.record("coder", "success")
    assert [(message["event"], message["data"]["status"]) for message in stream] == [("problem", 401)]


def test_a_quiet_stream_is_kept_alive_until_its_token_expires(listen, fleet, clock, monkeypatch):
    monkeypatch.setattr(streams, "QUIET_S", 0.02)
    token = fleet.create_token("visitor", "reviewer", days=1).token
    _, stream, _ = listen("/v1/events", {"Authorization": f"Bearer {token}"})
    assert next(stream) == {"": "alive"}
    clock.advance(days=1)
    assert "expired" in list(stream)[-1]["data"]["cause"]


def test_one_token_cannot_take_every_stream_and_a_closed_one_frees_its_place(listen, url, sign, monkeypatch):
    monkeypatch.setattr(streams, "MOST_STREAMS_A_TOKEN", 1)
    greedy = sign("reviewer", "greedy")

    def status():
        with httpx.stream("GET", f"{url}/v1/events", headers=greedy, timeout=30, **LOCAL) as reply:
            return reply.status_code

    _, _, first = listen("/v1/events", greedy)
    assert status() == 429
    listen("/v1/events", sign("reviewer", "another"))
    first.close()
    assert any(status() == 200 for _ in range(200))


@pytest.mark.parametrize(
    ("query", "last_seen", "status", "words"),
    [
        ("after=999", "", 409, "past the log's last entry"),
        ("after=-1", "", 400, "after cannot be"),
        ("", "latest", 400, "Last-Event-ID cannot be"),
        ("kinds=penalty", "", 400, "not a kind of entry"),
    ],
)
def test_a_bad_cursor_or_filter_is_refused_before_the_stream_begins(http, sign, query, last_seen, status, words):
    reply = http.get(f"/v1/events?{query}", headers=sign("reviewer") | {"Last-Event-ID": last_seen})
    assert (reply.status_code, words in reply.json()["detail"]) == (status, True)
