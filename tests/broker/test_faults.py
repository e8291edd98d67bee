"""The broker, the database or a node goes away, and at the end everything is counted."""

import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from fairmark import Fleet
from fairmark.broker.link import BrokerRefusedError
from fairmark.cli.run import run
from fairmark.server.followers import turns
from services import Relay
from waiting import until

APPLIED = "agent.penalties.applied"
BASIC_ACK = b"\x00\x00\x00\x0d\x00\x3c\x00\x50"  # a frame's size, class and method


def tasks(fleet):
    return sum(standing.tasks for standing in fleet.leaderboard())


def lag(fleet):
    [only] = fleet.followers()
    return only


def send_outcomes(rabbit, numbers):
    for number in numbers:
        rabbit.send({"agent": f"agent-{number % 5}", "outcome": "success"}, message_id=f"run-{number}")


def penalize(fleet, numbers):
    for number in numbers:
        fleet.register(f"slow-{number}")
        fleet.penalize(f"slow-{number}", 1)


def published(rabbit):
    """The penalised agents' numbers, in the order first heard. A repeat must be the very same message."""
    first = {}
    for _, sent, body in rabbit.take(APPLIED, rabbit.waiting(APPLIED)):
        assert first.setdefault(sent.message_id, body) == body
    return [int(body["penalty"]["agentId"].removeprefix("slow-")) for body in first.values()]


@pytest.fixture
def relay(rabbit):
    with Relay(rabbit.url, 5672) as relay:
        yield relay


def test_outcomes_count_once_when_the_connection_drops_between_commit_and_acknowledgement(fleet, node, rabbit, relay):
    with node(fleet, relay.url):
        for round, delivered in enumerate([False, True, False]):
            relay.cut_at(BASIC_ACK, delivered=delivered)
            send_outcomes(rabbit, range(200 * round, 200 * round + 200))
            until(lambda: relay.cuts == round + 1 and tasks(fleet) >= 200 * round + 200)  # noqa: B023
        send_outcomes(rabbit, [600])
        until(lambda: fleet.log(text="run-600"))
    assert tasks(fleet) == 601 and fleet.verify().ok
    assert rabbit.waiting("fairmark.outcomes") == rabbit.waiting("fairmark.dead") == 0


def test_every_penalty_is_published_in_order_when_the_connection_drops_before_its_confirm(fleet, node, rabbit, relay):
    penalize(fleet, range(60))
    relay.cut_at(b"level1.slow-10", delivered=True)
    relay.cut_at(b"level1.slow-40", delivered=False)
    with node(fleet, relay.url):
        until(lambda: relay.cuts == 2 and lag(fleet).entries == 0)
    assert published(rabbit) == list(range(60))


def test_a_database_outage_dead_letters_nothing(postgres, node, rabbit):
    with Relay(postgres, 5432) as database, Fleet(database.url) as fleet, node(fleet) as http:
        penalize(fleet, [0])
        database.down = True
        database.cut()
        send_outcomes(rabbit, range(100))
        rabbit.send({"agent": "no-id", "outcome": "success"})
        rabbit.appeal({"agentId": "slow-0"})
        until(lambda: rabbit.waiting("fairmark.outcomes") == rabbit.waiting("fairmark.appeals") == 0)
        assert http.get("/readyz").status_code == 503
        database.down = False
        until(lambda: http.get("/readyz").is_success)
        until(lambda: tasks(fleet) >= 101 and fleet.reviews() and lag(fleet).entries == 0)
        assert tasks(fleet) == 101 and fleet.verify().ok
    assert published(rabbit) == [0]
    assert rabbit.waiting("fairmark.outcomes") == rabbit.waiting("fairmark.dead") == 0


def test_two_nodes_count_each_outcome_once_and_publish_every_penalty_in_order(postgres, node, rabbit, relay):
    with Fleet(postgres) as one, Fleet(postgres) as other, ExitStack() as first:
        first.enter_context(node(one, relay.url))
        penalize(other, [0])
        until(lambda: lag(one).entries == 0)  # so the first node has the lease
        with node(other):
            for number in range(1, 40):
                penalize([one, other][number % 2], [number])
                send_outcomes(rabbit, [*range(5 * number, 5 * number + 5)] * 2)
                if number == 15:
                    relay.down = True
                    relay.cut()
                if number == 25:
                    first.close()
            send_outcomes(rabbit, range(5))
            until(lambda: tasks(other) >= 200 and lag(other).entries == rabbit.waiting("fairmark.outcomes") == 0)
        assert tasks(one) == tasks(other) == 200 and one.verify().ok
    assert published(rabbit) == list(range(40))
    assert rabbit.waiting("fairmark.dead") == 0


def test_what_a_killed_server_had_not_acknowledged_counts_once(tmp_path, node, rabbit):
    with Fleet(store := tmp_path / "fleet.db") as fleet:
        with node(fleet):
            pass
        for number in range(300):
            rabbit.send([{"agent": "coder", "outcome": "success"}] * 20, message_id=f"list-{number}")
        command = [sys.executable, "-m", "fairmark", "serve", "--store", store, "--port", "0", "--broker", rabbit.url]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                until(lambda: fleet.log(after=10, limit=1))
            finally:
                server.kill()
        with node(fleet):
            until(lambda: tasks(fleet) >= 6000 and rabbit.waiting("fairmark.outcomes") == 0)
        assert tasks(fleet) == 6000 and fleet.verify().ok


def test_a_broker_that_is_down_at_the_start_delays_messages_and_nothing_else(fleet, clock, node, rabbit, relay, caplog):
    relay.down = True
    with node(fleet, relay.url) as http:
        assert http.get("/readyz").status_code == 503  # nobody has ever declared the queues
        relay.down = False
        until(lambda: http.get("/readyz").is_success)
        assert rabbit.waiting("fairmark.outcomes") == 0
    relay.down = True
    with node(fleet, relay.url) as http:
        assert http.get("/readyz").is_success
        penalize(fleet, range(3))
        clock.advance(seconds=90)
        reviewer = {"Authorization": f"Bearer {fleet.create_token('prometheus', 'reviewer').token}"}
        assert 'fairmark_follower_lag_seconds{follower="broker"} 90.0' in http.get("/metrics", headers=reviewer).text
        relay.down = False
        until(lambda: lag(fleet).entries == 0)
    assert published(rabbit) == [0, 1, 2]
    assert "cannot be reached" in caplog.text and "guest:guest" not in caplog.text


class Alarm(Relay):
    """As under a memory alarm, nothing more is read from a connection once it publishes."""

    def __init__(self, url):
        self.blocking, self.over = threading.Event(), threading.Event()
        super().__init__(url, 5672)

    def _pass_requests(self, client, server):
        alarm = self

        class Held:
            def recv(self, size):
                data = client.recv(size)
                if b"x-fairmark-" in data:
                    alarm.blocking.set()
                    alarm.over.wait(60)
                return data

        super()._pass_requests(Held(), server)


def test_while_publishers_are_blocked_outcomes_still_drain_and_nothing_is_sent_twice(fleet, node, rabbit, monkeypatch):
    monkeypatch.setattr(turns, "RENEW_S", 0.02)
    monkeypatch.setattr("fairmark.broker.consumer.PREFETCH", 10)
    with Alarm(rabbit.url) as alarm, node(fleet, alarm.url):
        penalize(fleet, range(3))
        assert alarm.blocking.wait(60)
        rabbit.send(b"junk")
        send_outcomes(rabbit, range(100))
        until(lambda: tasks(fleet) == 100)
        assert lag(fleet).entries and rabbit.waiting(APPLIED) == rabbit.waiting("fairmark.dead") == 0
        alarm.over.set()
        until(lambda: lag(fleet).entries == 0 and rabbit.waiting("fairmark.dead") == 1)
    assert rabbit.waiting(APPLIED) == 3


def test_a_full_queue_holds_back_what_follows_and_loses_nothing(served, rabbit):
    full = {"x-max-length": 2, "x-overflow": "reject-publish"}
    queue = rabbit.channel.queue_declare("", exclusive=True, arguments=full).method.queue
    rabbit.channel.queue_bind(queue, "agent.penalties", "penalty.applied.#")
    penalize(served, range(5))
    until(lambda: lag(served).failures >= 2)
    rabbit.channel.queue_delete(queue)
    until(lambda: lag(served).entries == 0)
    assert published(rabbit) == list(range(5))


def test_deleted_queues_are_made_again(served, rabbit):
    send_outcomes(rabbit, [0])
    until(lambda: tasks(served) == 1)
    rabbit.listen("agent.penalties", "#")  # so that the broker returns nothing as unroutable
    rabbit.channel.queue_delete(APPLIED)
    penalize(served, [0])
    until(lambda: lag(served).entries == 0)
    assert published(rabbit) == [0]

    rabbit.channel.queue_delete("fairmark.dead")
    rabbit.channel.queue_delete("fairmark.outcomes")
    until(lambda: rabbit.is_routed([{"agent": "coder", "outcome": "success"}]))
    rabbit.send(b"junk")
    until(lambda: tasks(served) == 2 and rabbit.waiting("fairmark.dead") == 1)


def test_a_second_fleet_is_refused_even_under_the_same_name(served, rabbit, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("fairmark.server.logs.configure", lambda **_: None)
    monkeypatch.setenv("FAIRMARK_BROKER", rabbit.url)
    assert run(["serve", "--store", str(tmp_path / "other.db"), "--port", "0"]) == 1
    assert "already serves another fleet" in capsys.readouterr().err


def test_a_queue_with_other_arguments_is_named(fleet, node, rabbit):
    rabbit.channel.queue_declare(APPLIED, durable=True)
    with pytest.raises(BrokerRefusedError, match=r"x-message-ttl.*agent\.penalties\.applied"), node(fleet):
        pass


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda url: url.replace("@", "s3cret@"), "refused the user or password"),
        (lambda url: f"{url}-missing", "virtual host is missing"),
        (lambda url: url.replace("@", "s3cret/s3cret@"), "not usable"),
        (lambda url: url.replace("@", "s3cret#@"), "not usable"),
        (lambda url: url.replace("amqp", "http", 1), "not usable"),
        (lambda url: url, "there is no queue fairmark.dead"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(rabbit, capsys, caplog, change, words):
    assert run(["dead-letters", "list", "--broker", change(rabbit.url)]) == 1
    said = capsys.readouterr().err
    assert words in said and "s3cret" not in said + caplog.text
