import json
import re
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import msgspec
import pytest
from litestar.testing import TestClient
from standardwebhooks import Webhook, WebhookVerificationError

from fairmark import ConflictError, Fleet, InputError, NotFoundError
from fairmark.engine.followers import LEASE
from fairmark.fleet.plumbing import Plumbing
from fairmark.model.events import KINDS
from fairmark.server.followers import webhooks
from scenario import Clock, work
from serving import intake_app
from waiting import until


class Delivery(NamedTuple):
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """Gives the `answers` in turn, and then 200. While `awake` is clear, it takes a request and keeps it waiting."""

    def __init__(self, *answers):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/secret-path"
        self.answers, self.got, self.awake = list(answers), [], threading.Event()
        self.awake.set()

    def wait_for(self, count):
        until(lambda: len(self.got) >= count)
        return self.got

    def agents(self):
        return [delivery.json["data"]["agent"] for delivery in self.got]

    def handle_error(self, *_):
        """A sender that was killed or gave up is no longer there for its answer."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.got.append(Delivery(dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.awake.wait()
        status, *headers = self.server.answers.pop(0) if self.server.answers else (200,)
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def quick_and_direct(monkeypatch):
    monkeypatch.setattr(webhooks, "POLL_SECONDS", 0.02)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def receive():
    with ExitStack() as stack:

        def start(*answers):
            receiver = stack.enter_context(Receiver(*answers))
            threading.Thread(target=receiver.serve_forever, args=(0.01,)).start()
            stack.callback(receiver.shutdown)
            stack.callback(receiver.awake.set)
            return receiver

        yield start


def penalize(fleet, *agents, reason=None):
    for agent in agents:
        fleet.register(agent)
        fleet.penalize(agent, 2, reason=reason)


def add(fleet, receiver, name="pager", **options):
    return fleet.add_webhook(name, receiver.url, **{"kinds": ["penalty_applied"]} | options)


def view(fleet, name="pager"):
    return next(webhook for webhook in fleet.webhooks() if webhook.name == name)


def test_standardwebhooks_verifies_what_a_real_server_sends(server, receive):
    receiver = receive()
    with server.client("operator") as operator:
        secret = operator.post("/v1/webhooks", json={"name": "pager", "url": receiver.url}).json()["secret"]
        operator.put("/v1/agents/Zoë", json={})
        operator.post("/v1/penalties", json={"agent": "Zoë", "level": 3, "reason": "Pushed to main"})
        delivery = receiver.wait_for(1)[0]
        told = operator.get("/v1/webhooks").text + operator.get("/v1/log").text + server.log.read_text()

    message = Webhook(secret).verify(delivery.body, delivery.headers)
    assert (message["type"], message["data"]["agent"]) == ("penalty_applied", "Zoë")
    assert "Pushed to main" in message["text"]
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(delivery.body.replace(b"main", b"mine"), delivery.headers)
    assert secret not in told and "secret-path" not in told


def test_a_delivery_that_a_kill_cut_short_is_repeated_under_the_same_id(server, receive):
    receiver, clock = receive(), Clock(datetime.now(UTC))
    with Fleet(server.store) as fleet:
        add(fleet, receiver)
        penalize(fleet, "done")
        receiver.wait_for(1)
        until(lambda: not fleet.followers()[0].entries)
        receiver.awake.clear()
        penalize(fleet, "cut short")
        receiver.wait_for(2)
        server.process.kill()
        server.process.wait()
        penalize(fleet, "while down")
    receiver.awake.set()

    clock.now = datetime.now(UTC) + LEASE
    with Fleet(server.store, clock=clock) as fleet, TestClient(intake_app(fleet)):
        ids = [delivery.headers["webhook-id"] for delivery in receiver.wait_for(4)]
    assert receiver.agents() == ["done", "cut short", "cut short", "while down"]
    assert ids[1] == ids[2] and len(set(ids)) == 3


def test_failures_are_retried_after_growing_pauses_and_nothing_overtakes(fleet, clock, http, receive, caplog):
    receiver = receive((500,), (404,), (307, ("Location", "/elsewhere")), (429, ("Retry-After", "120")))
    add(fleet, receiver)
    penalize(fleet, "first", "second")
    for failures, pause in enumerate([1, 2, 4, 120], 1):
        until(lambda: view(fleet).failures == failures)  # noqa: B023
        assert view(fleet).status == "failing"
        clock.advance(seconds=0.99 * pause)
        assert Plumbing(fleet).outboxes()["pager"].take() == []
        clock.advance(seconds=0.27 * pause)
    receiver.wait_for(6)
    assert receiver.agents() == ["first"] * 5 + ["second"]
    assert (view(fleet).status, view(fleet).problem) == ("ok", None)
    assert "answered 500" in caplog.text and "secret-path" not in caplog.text


def test_a_hung_and_a_dead_receiver_hold_up_neither_writes_nor_another_webhook(fleet, http, sign, receive, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 600)
    hung, dead, well = receive(), receive(), receive()
    hung.awake.clear()
    dead.verify_request = lambda *_: False
    for name, receiver in {"hung": hung, "dead": dead, "well": well}.items():
        add(fleet, receiver, name, kinds=["recorded"])
    headers = sign("reporter")
    for agent in "abc":
        http.post("/v1/outcomes", json={"agent": agent, "outcome": "success"}, headers=headers).raise_for_status()
        hung.wait_for(1)
    well.wait_for(3)
    assert (well.agents(), hung.agents()) == (["a", "b", "c"], ["a"])
    assert "could not be reached" in until(lambda: view(fleet, "dead").problem)


def test_a_receiver_that_never_answers_is_given_up_on(fleet, http, receive, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 0.05)
    receiver = receive()
    receiver.awake.clear()
    add(fleet, receiver)
    penalize(fleet, "coder")
    assert "did not answer" in until(lambda: view(fleet).problem)


def test_two_servers_on_one_store_send_each_entry_once_and_one_takes_over(tmp_path, clock, receive):
    receiver, agents = receive(), [f"agent-{number}" for number in range(30)]
    with Fleet(tmp_path / "f.db", clock=clock) as one, Fleet(tmp_path / "f.db", clock=clock) as other:
        add(one, receiver)
        with TestClient(intake_app(other)):
            penalize(one, *agents[:10])
            receiver.wait_for(10)
            with TestClient(intake_app(one)):
                penalize(one, *agents[10:20])
                receiver.wait_for(20)
            until(lambda: not one.followers()[0].entries)
        # The clock stands still, so the lease passes on only if its holder gave it up.
        with TestClient(intake_app(one)), TestClient(intake_app(other)):
            penalize(other, *agents[20:])
            receiver.wait_for(30)
    assert receiver.agents() == agents


def test_a_sender_that_lost_its_lease_cannot_move_the_cursor(fleet, clock):
    slow, quick = (
        Plumbing(fleet).follow("archive", kinds=["penalty_applied"]),
        Plumbing(fleet).follow("archive", kinds=["penalty_applied"]),
    )
    penalize(fleet, "first", "second")
    first, second = slow.take()
    assert quick.take() == []
    clock.now += LEASE
    assert quick.take() == [first, second]
    assert not slow.done(second.seq)
    assert quick.done(first.seq) and quick.take() == [second]


def test_in_slack_users_text_stays_text(fleet, http, receive):
    receiver = receive()
    add(fleet, receiver, format="slack")
    penalize(fleet, "<!channel>", reason="<https://example.com|Click> & *now* <@U123>")
    message = receiver.wait_for(1)[0].json
    assert "&lt;!channel&gt;" in message["text"] and "|Click&gt; &amp; *now*" in message["text"]
    assert not set("<>") & set(message["text"])
    assert message["mrkdwn"] is message["unfurl_links"] is False


def test_every_entry_of_an_eventful_log_can_be_sent(fleet, clock, http, receive):
    receiver = receive()
    fleet.configure(policy="classic")
    work(fleet, clock, "coder writer", "x.xxxxxxxxxx")
    penalty = fleet.penalize("writer", 6)
    fleet.appeal(penalty.id, reason="Unfair")
    fleet.review(penalty.id, "overturn", actor="reviewer")
    fleet.end_incident(fleet.incident(provider="acme").id)
    fleet.revoke_token(fleet.create_token("ci", "reporter").token_id)
    fleet.register("tester")
    fleet.retrain("tester")
    fleet.retire("coder")
    add(fleet, receiver, kinds=list(KINDS), after=0)
    log = fleet.log(limit=1000)
    sent = [delivery.json for delivery in receiver.wait_for(len(log))]
    assert [(m["type"], m["data"]["seq"]) for m in sent] == [(entry.kind, entry.seq) for entry in log]
    assert all(message["text"] for message in sent)
    assert [message["data"]["data"] for message in sent] == [json.loads(msgspec.json.encode(e.data)) for e in log]


def test_410_stops_a_webhook_and_its_name_can_go_to_another_address(fleet, http, receive):
    old, new = receive((410,)), receive()
    add(fleet, old)
    penalize(fleet, "first", "second")
    until(lambda: view(fleet).status == "stopped")
    fleet.remove_webhook("pager")
    add(fleet, new)
    penalize(fleet, "third")
    new.wait_for(1)
    assert (old.agents(), new.agents()) == (["first"], ["third"])


def test_a_mistake_in_a_webhook_is_refused(fleet):
    url = "http://localhost/hook"
    for bad in ("file:///hook", "localhost/hook", "http://me:hunter2@localhost/", "http://localhost:99999/", None):
        with pytest.raises(InputError, match="not a usable address") as refusal:
            fleet.add_webhook("pager", bad)
        assert "hunter2" not in str(refusal.value)
    for options in ({"kinds": []}, {"kinds": ["penalty"]}, {"format": "xml"}, {"after": -1}):
        with pytest.raises(InputError):
            fleet.add_webhook("pager", url, **options)
    with pytest.raises(NotFoundError):
        fleet.remove_webhook("pager")
    fleet.add_webhook("pager", url)
    with pytest.raises(ConflictError):
        fleet.add_webhook("pager", url)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_may_be_seconds_or_a_date(fleet, http, clock, receive, caplog, as_date):
    asked = format_datetime(datetime.now(UTC) + timedelta(seconds=600), usegmt=True) if as_date else "600"
    add(fleet, receive((503, ("Retry-After", asked))))
    penalize(fleet, "coder")
    assert 500 < int(until(lambda: re.search(r"next try is in (\d+) s", caplog.text))[1]) <= 600


def test_a_slow_receiver_keeps_its_senders_lease(fleet, http, clock, receive, monkeypatch):
    monkeypatch.setattr("fairmark.server.followers.turns.RENEW_S", 0.01)
    receiver, plumbing = receive(), Plumbing(fleet)
    receiver.awake.clear()
    add(fleet, receiver)
    penalize(fleet, "coder")
    receiver.wait_for(1)
    clock.now += 2 * LEASE
    renewed = plumbing.commits().done + 2
    until(lambda: plumbing.commits().done >= renewed)
    assert [outbox.take() for outbox in plumbing.outboxes().values()] == [[]]
