"""Real servers on one PostgreSQL database, while nodes die and connections break. Each story ends with a count."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count, product
from threading import Event

import httpx

from fairmark import Fleet
from services import sql
from waiting import until

SENDERS = 8


def outcome(number):
    """One agent of the five goes bad, so that the nodes have penalties to agree on."""
    failed = number % 5 == 0 and number > 100
    return {"id": f"run-{number}", "agent": f"agent-{number % 5}", "outcome": "failure" if failed else "success"}


class Load:
    """Senders behind a load balancer: each tries the nodes in turn with an outcome, until one acknowledges it."""

    def __init__(self, nodes):
        self.acknowledged, self.setbacks = [], []
        self._nodes, self._numbers, self._enough = nodes, count(), Event()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(SENDERS)
        self._senders = [self._pool.submit(self._keep_sending) for _ in range(SENDERS)]
        return self

    def __exit__(self, *_):
        self._enough.set()
        self._pool.shutdown()
        for sender in self._senders:
            sender.result()

    def wait_for(self, more):
        goal = len(self.acknowledged) + more
        until(lambda: len(self.acknowledged) >= goal)

    def _keep_sending(self):
        while not self._enough.is_set():
            number = next(self._numbers)
            turns = count(number)
            until(lambda: self._is_taken(self._nodes[next(turns) % len(self._nodes)], outcome(number)))  # noqa: B023

    def _is_taken(self, node, outcome):
        try:
            reply = node.api.post("/v1/outcomes", json=outcome)
        except httpx.TransportError:
            self.setbacks.append("no reply")
            return False
        if reply.status_code == 503:
            self.setbacks.append(503)
            return False
        self.acknowledged.append(reply.raise_for_status().json()["id"])
        return True


def assert_counted_once(acknowledged, nodes, postgres):
    stored = sql(postgres, "SELECT key FROM fairmark_entries WHERE kind = 'recorded'")
    assert sorted(key for (key,) in stored) == sorted(set(acknowledged))

    def view(standings):  # reputation fades by the second, so it is left out
        return {each["agent"]: (each["tasks"], each["trust"], each["level"], each["penalty_id"]) for each in standings}

    views = [view(node.api.get("/v1/agents").json()) for node in nodes]
    sql(postgres, "DELETE FROM fairmark_snapshots")
    with Fleet(postgres) as replayed:
        expected = {s.agent: (s.tasks, s.trust, s.level, s.penalty_id) for s in replayed.leaderboard()}
    assert views == [expected] * len(nodes)
    assert sum(tasks for tasks, *_ in expected.values()) == len(stored)
    assert all(node.api.get("/v1/verification").json()["ok"] for node in nodes)


def test_two_nodes_are_each_sent_every_outcome(start_nodes, postgres):
    nodes, outcomes = start_nodes(postgres, postgres), [outcome(number) for number in range(300)]

    def send(pair):
        sent, node = pair
        return node.api.post("/v1/outcomes", json=sent).raise_for_status().json()

    with ThreadPoolExecutor(SENDERS) as pool:
        receipts = list(pool.map(send, product(outcomes, nodes)))

    firsts = Counter(receipt["id"] for receipt in receipts if not receipt["duplicate"])
    assert firsts == {sent["id"]: 1 for sent in outcomes}
    assert [penalty["agent"] for penalty in nodes[0].api.get("/v1/penalties").json()] == ["agent-0"]
    assert_counted_once(firsts, nodes, postgres)


def test_a_node_is_killed_under_load_and_another_takes_its_place(start_nodes, postgres):
    nodes = start_nodes(postgres, postgres)
    with Load(nodes) as load:
        load.wait_for(150)
        nodes[0].process.kill()
        load.wait_for(100)
        nodes[:1] = start_nodes(postgres)
        load.wait_for(100)
    assert "no reply" in load.setbacks
    assert_counted_once(load.acknowledged, nodes, postgres)


def test_connections_to_the_database_are_cut_in_the_middle_of_commits(start_nodes, relay, postgres):
    nodes = start_nodes(relay.url, relay.url)
    # As a node takes the lock, looks up the ids, and commits.
    moments = product([b"BEGIN", b"unnest", b"; COMMIT"] * 3, [True, False])
    with Load(nodes) as load:
        for cuts, (statement, delivered) in enumerate(moments, 1):
            relay.cut_at(statement, delivered=delivered)
            until(lambda: relay.cuts == cuts)  # noqa: B023
            load.wait_for(10)
    assert_counted_once(load.acknowledged, nodes, postgres)


def test_the_database_goes_away_and_the_nodes_come_back_with_it(start_nodes, relay, postgres):
    nodes = start_nodes(*[f"{relay.url}&sslpassword=hunter2"] * 2)
    with Load(nodes) as load:
        load.wait_for(150)
        relay.down = True
        relay.cut()
        for node in nodes:
            assert node.api.get("/readyz").status_code == 503
            assert node.api.get("/healthz").status_code == 200
            for refusal in (node.api.get("/v1/agents"), node.api.post("/v1/outcomes", json=outcome(-1))):
                assert (refusal.status_code, refusal.json()["code"]) == (503, "store_unavailable")
                assert (
                    refusal.headers["Retry-After"] and "hunter2" not in refusal.text and "127.0.0.1" not in refusal.text
                )
        relay.down = False
        load.wait_for(100)

    assert 503 in load.setbacks
    for node in nodes:
        assert node.api.get("/readyz").status_code == 200
        log = [json.loads(line) for line in node.log.read_text().splitlines()]
        assert any(line["level"] == "error" and "The store failed" in line["message"] for line in log)
        assert "hunter2" not in str(log) and not any("trace" in line for line in log)
    assert_counted_once(load.acknowledged, nodes, postgres)
