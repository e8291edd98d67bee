"""The API as its callers meet it: results, errors, limits, repeats and pages."""

import gzip
import json
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from litestar.testing import TestClient

from fairmark import Fleet, StoreError
from fairmark.calls import segment
from fairmark.fleet.plumbing import Plumbing
from fairmark.server import service
from fairmark.store.sqlite import SqliteStore
from serving import intake_app

OUTCOME = {"agent": "coder", "outcome": "success"}
MEGABYTE = 10**6


@pytest.fixture
def fleet(clock, tmp_path):
    with Fleet(tmp_path / "fleet.db", clock=clock, seed=1) as fleet:
        yield fleet


@pytest.fixture
def api(http, sign):
    http.headers.update(sign("operator"))
    return http


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def pages(api, path):
    found = []
    while path:
        reply = api.get(path).raise_for_status()
        found.append(reply.json())
        path = reply.links.get("next", {}).get("url")
    return found


def test_a_task_is_assigned_recorded_and_shows_in_the_standing(api):
    api.put("/v1/agents/coder", json={"provider": "acme"}).raise_for_status()
    job = api.post("/v1/assignments", json={"task_type": "api", "priority": "P1"}).json()
    receipt = api.post("/v1/outcomes", json=OUTCOME | {"task_id": job["task_id"]}).json()
    standing = api.get("/v1/agents/coder").json()
    assert (job["agent"], receipt["duplicate"], standing["trust"], standing["tasks"]) == ("coder", False, 53, 1)


@pytest.mark.parametrize("name", ["team/coder", "a b+c", "100%", "%2F", "é☃", "..", "null", "a?b#c", " x ", "<b>"])
def test_any_name_can_be_put_in_a_path(api, name):
    api.post("/v1/outcomes", json=OUTCOME | {"agent": name}).raise_for_status()
    assert api.get(f"/v1/agents/{segment(name)}").json()["agent"] == name
    assert {entry["agent"] for entry in api.get("/v1/log", params={"agent": name}).json()} == {name}


def test_a_caller_cannot_have_the_server_write_an_archive(api, tmp_path):
    reply = api.post("/v1/prunings", json={"before": "2026-01-01T00:00:00Z", "archive": str(tmp_path / "copy.db")})
    assert (reply.status_code, reply.json()["cause"]) == (400, "a server writes no archive")


def test_history_goes_out_as_lines_and_comes_back_as_repeats(api):
    api.post("/v1/outcomes", json=[OUTCOME | {"id": f"run-{number}"} for number in range(1500)]).raise_for_status()
    lines = [json.loads(line) for line in api.get("/v1/history").text.splitlines()]
    assert api.post("/v1/history", json={"reports": lines}).json() == {"recorded": 0, "duplicates": 1500}


GZIP = {"Content-Encoding": "gzip"}
REFUSALS = {
    "not JSON": (lambda: b"{agent", {}, 400, "not valid JSON"),
    "not UTF-8": (lambda: b'{"agent": "\xff"}', {}, 400, "not valid JSON"),
    "NaN": (lambda: b'{"agent": "a", "outcome": "success", "cost_usd": NaN}', {}, 400, "not valid JSON"),
    "a lone surrogate": (lambda: b'{"agent": "\\ud800", "outcome": "success"}', {}, 400, "not valid JSON"),
    "no object": (lambda: b"7", {}, 400, "cannot be 7"),
    "a missing field": (lambda: b'{"agent": "a"}', {}, 400, "outcome is missing"),
    "a misspelt field": (lambda: json.dumps(OUTCOME | {"cost": 1}), {}, 400, "cost_usd"),
    "a long name": (lambda: json.dumps(OUTCOME | {"agent": "a" * 201}), {}, 400, "1 to 200 characters"),
    "one bad item": (lambda: json.dumps([OUTCOME, OUTCOME | {"cost_usd": -1}]), {}, 400, "outcome 2: cost_usd"),
    "a long batch": (lambda: json.dumps([OUTCOME] * 10_001), {}, 400, "limit of 10,000"),
    "nested to the limit": (lambda: "[" * 64 + "]" * 64, {}, 400, "outcome 1"),
    "nested past it": (lambda: "[" * 65 + "]" * 65, {}, 400, "limit of 64"),
    "nested far past it": (lambda: '{"a":' * 100_000, {}, 400, "limit of 64"),
    "large": (lambda: b" " * (10 * MEGABYTE + 1), {}, 413, "limit of 10 MB"),
    "large, in chunks": (lambda: iter([b" " * MEGABYTE] * 11), {}, 413, "limit of 10 MB"),
    "large once unzipped": (lambda: gzip.compress(b" " * (10 * MEGABYTE + 1)), GZIP, 413, "decompressed"),
    "large in many members": (lambda: gzip.compress(b" " * MEGABYTE) * 11, GZIP, 413, "decompressed"),
    "cut short": (lambda: gzip.compress(json.dumps(OUTCOME).encode())[:-4], GZIP, 400, "one whole gzip"),
    "another encoding": (lambda: b"{}", {"Content-Encoding": "br"}, 400, "Content-Encoding"),
    "a long key": (lambda: json.dumps(OUTCOME), {"Idempotency-Key": "k" * 201}, 400, "Idempotency-Key"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_bad_body_is_refused_by_name_and_nothing_is_stored(api, fleet, case):
    body, headers, status, words = REFUSALS[case]
    reply = api.post("/v1/outcomes", content=body(), headers=headers)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert words in reply.json()["detail"]
    assert fleet.leaderboard() == ()


@pytest.mark.parametrize(
    ("encoding", "compress"), [("identity", bytes), ("gzip", gzip.compress), ("deflate", zlib.compress)]
)
def test_a_body_at_the_limit_is_taken(api, encoding, compress):
    body = json.dumps(OUTCOME | {"lesson": "[" * 100}).encode().ljust(10 * MEGABYTE)
    assert api.post("/v1/outcomes", content=compress(body), headers={"Content-Encoding": encoding}).status_code == 200


@pytest.mark.parametrize(
    ("line", "body", "status", "words"),
    [
        ("GET /v1/agent", None, 404, "/docs lists the routes"),
        ("GET /v1/outcomes", None, 405, "Method Not Allowed"),
        ("GET /v1/agents/%ff", None, 400, "not UTF-8"),
        ("GET /v1/log?limit=1001", None, 400, "1 to 1,000"),
        ("GET /v1/log?limit=1&limit=2", None, 400, "given 2 times"),
        ("GET /v1/log?before=null", None, 400, "before cannot be"),
        ("GET /v1/log?limt=1", None, 400, "Did you mean 'limit'"),
        ("GET /v1/agents?cursor=-1", None, 400, "cursor cannot be"),
        ("GET /v1/fairness?hours=nan", None, 400, "hours cannot be"),
        ("POST /v1/assignments?task_type=api", {}, 400, "takes no query"),
        ("POST /v1/penalties", {"agent": "coder"}, 400, "level is missing"),
        ("POST /v1/penalties", {"agent": "coder", "level": 2}, 404, "no agent 'coder'"),
        ("POST /v1/history", {"reports": [OUTCOME] * 10_001}, 400, "limit of 10,000"),
        ("PATCH /v1/settings", {"policy": "policy.toml"}, 400, "or a preset"),
    ],
)
def test_a_mistake_is_named(api, line, body, status, words):
    reply = api.request(*line.split(), json=body)
    assert reply.status_code == reply.json()["status"] == status
    assert words in reply.json()["detail"]


@pytest.mark.parametrize(
    ("path", "body", "other"),
    [
        ("/v1/outcomes", OUTCOME, OUTCOME | {"outcome": "failure"}),
        ("/v1/outcomes", [OUTCOME, OUTCOME], [OUTCOME | {"outcome": "failure"}]),
        ("/v1/agents/coder/notes", {"kind": "positive_review"}, {"kind": "restart"}),
        ("/v1/incidents", {"reason": "Down."}, {"provider": "acme"}),
        ("/v1/assignments", {"task_type": "api"}, {"task_type": "docs"}),
        ("/v1/penalties", {"agent": "coder", "level": 2}, {"agent": "coder", "level": 3}),
        ("/v1/tokens", {"name": "ci", "role": "reporter"}, {"name": "ci", "role": "operator"}),
    ],
)
def test_a_write_that_is_sent_again_with_its_key_counts_once(api, fleet, clock, path, body, other):
    fleet.register("coder")
    key, before = {"Idempotency-Key": "write-1"}, fleet.log()
    api.post(path, json=body, headers=key).raise_for_status()
    written = fleet.log()
    clock.advance(seconds=1)
    api.post(path, json=body, headers=key).raise_for_status()
    assert api.post(path, json=other, headers=key).status_code == 409
    assert before != written == fleet.log()


def test_a_remembered_reply_goes_to_its_own_token_alone_and_a_failure_is_not_remembered(api, fleet, sign):
    key, order = {"Idempotency-Key": "write-1"}, {"agent": "coder", "level": 1}
    assert api.post("/v1/penalties", json=order, headers=key).status_code == 404
    fleet.register("coder")
    assert api.post("/v1/penalties", json=order, headers=key).status_code == 200
    ours, theirs = key | sign("reporter", "ours"), key | sign("reporter", "theirs")
    first, again, other = (api.post("/v1/assignments", headers=each).json() for each in (ours, ours, theirs))
    assert first == again != other


def test_links_lead_through_a_list_and_through_the_log_both_ways(api, fleet):
    fleet.record_many(OUTCOME | {"agent": f"agent {number}"} for number in range(5))
    board = pages(api, "/v1/agents?limit=2")
    assert [len(page) for page in board] == [2, 2, 1]
    assert [line for page in board for line in page] == api.get("/v1/agents").json()
    recorded = [entry.seq for entry in fleet.log(kinds=["recorded"])]
    for order, expected in [("false", recorded), ("true", recorded[::-1])]:
        log = pages(api, f"/v1/log?kinds=recorded&kinds=retired&limit=2&newest_first={order}")
        assert [entry["seq"] for page in log for entry in page] == expected


@pytest.fixture
def slow_disk(monkeypatch):
    """Holds up each write of entries until it is released."""
    entered, released, append = threading.Event(), threading.Event(), SqliteStore.append

    def held(store, rows):
        entered.set()
        released.wait(30)
        append(store, rows)

    def hold():
        monkeypatch.setattr(SqliteStore, "append", held)
        return entered, released

    yield hold
    released.set()


def test_concurrent_requests_share_a_commit_but_not_a_fault(api, app, fleet, slow_disk, monkeypatch):
    fleet.record(**OUTCOME, id="taken")
    bodies = [OUTCOME] * 10 + [OUTCOME | {"id": "taken", "outcome": "failure"}]
    arrived, record = [], app.service.record
    monkeypatch.setattr(app.service, "record", lambda *sent: arrived.append(sent) or record(*sent))
    commits, (entered, released) = Plumbing(fleet).commits().done, slow_disk()
    with ThreadPoolExecutor(12) as senders:
        first = senders.submit(api.post, "/v1/outcomes", json=OUTCOME)
        entered.wait(30)
        others = [senders.submit(api.post, "/v1/outcomes", json=body) for body in bodies]
        wait_until(lambda: len(arrived) == 12)
        assert not first.done()
        released.set()
    assert [sent.result().status_code for sent in [first, *others]] == [200] * 11 + [409]
    assert fleet.standing("coder").tasks == 12
    assert (
        Plumbing(fleet).commits().done - commits <= 3
    )  # the first alone, the others together, and those again to find the fault


def test_too_much_waiting_work_gets_429_and_stores_nothing(api, fleet, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(service, "CALLS_WAITING", 0)
        reply = api.post("/v1/outcomes", json=OUTCOME)
    assert (reply.status_code, reply.headers["retry-after"], reply.json()["code"]) == (429, "1", "overloaded")
    assert not api.post("/v1/outcomes", json=OUTCOME | {"id": "run-1"}).json()["duplicate"]
    assert fleet.standing("coder").tasks == 1


def test_a_store_that_does_not_answer_gets_503_and_the_retry_counts_once(api, fleet, slow_disk, monkeypatch):
    _, released = slow_disk()
    with monkeypatch.context() as patch:
        patch.setattr(service, "PATIENCE_S", 0.2)
        reply = api.post("/v1/outcomes", json=OUTCOME | {"id": "run-1"})
    released.set()
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
    api.post("/v1/outcomes", json=OUTCOME | {"id": "run-1"}).raise_for_status()
    assert fleet.standing("coder").tasks == 1


def test_a_store_that_is_down_gets_503_until_it_is_back(api, monkeypatch, caplog):
    def down(store):
        raise StoreError("the disk is gone")

    with monkeypatch.context() as patch:
        patch.setattr(SqliteStore, "head", down)
        replies = [api.post("/v1/outcomes", json=OUTCOME), api.get("/v1/agents"), api.get("/readyz")]
        assert {(reply.status_code, reply.headers["retry-after"]) for reply in replies} == {(503, "1")}
        assert "disk" not in replies[-1].text
        assert api.get("/healthz").status_code == api.head("/healthz").status_code == 200
    assert caplog.text.count("The store failed: the disk is gone") == 1
    assert api.post("/v1/outcomes", json=OUTCOME).status_code == api.get("/readyz").status_code == 200


def test_a_fault_in_the_server_shows_its_details_to_the_log_alone(api, monkeypatch, caplog):
    monkeypatch.setattr(Fleet, "_page", lambda *_: 1 / 0)
    reply = api.get("/v1/log")
    assert (reply.status_code, "division" in reply.text, "division" in caplog.text) == (500, False, True)


def test_timers_fire_with_no_traffic(http, app, fleet, clock):
    fleet.register("coder")
    fleet.penalize("coder", 1)
    commits = Plumbing(fleet).commits().done
    clock.advance(days=2)
    wait_until(lambda: Plumbing(fleet).commits().done > commits)  # unlike other calls, this one fires no timer itself
    assert fleet.standing("coder").level == 0


def test_a_part_adds_a_task_that_is_kept_running_and_a_check_of_readiness(fleet, monkeypatch):
    monkeypatch.setattr(service, "_RESTART_S", 0)
    starts, is_up = [], threading.Event()

    async def connect():
        starts.append("started")
        if len(starts) < 3:
            raise OSError("refused")

    async def check():
        if not is_up.is_set():
            raise StoreError("no connection")

    def part(service):
        service.tasks.append(connect)
        service.checks["broker"] = check
        return []

    with TestClient(intake_app(fleet, parts=[part])) as http:
        wait_until(lambda: len(starts) == 3)
        assert http.get("/readyz").json()["cause"] == "the broker is not ready"
        is_up.set()
        assert http.get("/readyz").json() == {"status": "ready"}
