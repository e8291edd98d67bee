"""What Prometheus and a webhook are told of a rollout."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue

import pytest
from prometheus_client.parser import text_string_to_metric_families

from scenario import work


@pytest.fixture
def delivered(fleet, monkeypatch):
    """The messages of a webhook that names no kinds."""
    messages = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Handler) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.01,)).start()
        fleet.add_webhook("pager", f"http://127.0.0.1:{receiver.server_port}/")
        yield messages
        receiver.shutdown()


def test_metrics_follow_a_rollout_and_drop_its_series_at_the_end(fleet, clock, http, sign):
    headers = sign("reviewer")

    def scrape():
        families = text_string_to_metric_families(http.get("/metrics", headers=headers).raise_for_status().text)
        samples = (sample for family in families for sample in family.samples if "rollout" in sample.name)
        return {(s.name.removeprefix("fairmark_"), *s.labels.values()): s.value for s in samples if s.value}

    fleet.register("coder", version="1")
    fleet.rollout("coder", "2")
    work(fleet, clock, "coder", "....x" * 6, version="1")
    work(fleet, clock, "coder", "x.x", version="2")
    [rollout] = fleet.rollouts()
    assert scrape() == {
        ("rollouts", "running"): 1,
        ("rollout_share_ratio", "coder", "2"): 0.1,
        ("rollout_rollback_ratio", "coder", "2"): pytest.approx(rollout.evidence.towards_rollback),
    }
    fleet.roll_back("coder")
    fleet.rollout("coder", "3")
    work(fleet, clock, "coder", "." * 10, version="3")
    work(fleet, clock, "coder", "." * 10, version="1")
    assert 0 < scrape()["rollout_promotion_ratio", "coder", "3"] < 1
    fleet.promote("coder")
    assert scrape() == {("rollouts", "rolled_back"): 1, ("rollouts", "promoted"): 1}


def test_a_webhook_hears_each_step_of_a_rollout_unasked(fleet, delivered, http):
    fleet.register("coder", version="1")
    fleet.rollout("coder", "2", reason="A new prompt.")
    fleet.pause_rollout("coder")
    fleet.promote("coder", actor="on-call")
    started, paused, promoted = (delivered.get(timeout=30) for _ in range(3))
    assert [each["type"] for each in (started, paused, promoted)] == ["rollout_started", *["rollout_moved"] * 2]
    assert "Version 2 of coder is being tried on 10%" in started["text"] and "A new prompt." in started["text"]
    assert paused["data"]["data"]["state"] == "paused"
    assert "Version 2 of coder was promoted" in promoted["text"] and promoted["data"]["actor"] == "on-call"
