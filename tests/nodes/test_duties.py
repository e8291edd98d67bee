"""What must hold on every node at once, and what only one of them may do."""

from datetime import UTC, datetime, timedelta

from fairmark import Fleet
from server.conftest import bearer
from server.test_webhooks import receive  # noqa: F401
from services import sql
from waiting import until


def test_a_token_revoked_on_one_node_stops_working_on_the_other(start_nodes, postgres):
    one, other = start_nodes(postgres, postgres)
    headers = bearer(one.api.post("/v1/tokens", json={"name": "ci", "role": "reporter"}).json()["token"])

    def statuses():
        written = other.api.post("/v1/outcomes", json={"agent": "coder", "outcome": "success"}, headers=headers)
        return written.status_code, other.api.get("/v1/agents/coder", headers=headers).status_code

    assert statuses() == (200, 200)
    one.api.delete("/v1/tokens/ci").raise_for_status()
    assert statuses() == (401, 401)
    assert one.api.get("/v1/agents/coder").json()["tasks"] == 1


def test_timers_fire_once_and_webhooks_are_sent_once(start_nodes, relay, postgres, receive, monkeypatch):  # noqa: F811
    monkeypatch.setenv("no_proxy", "*")
    nodes = start_nodes(relay.url, relay.url)
    receiver, agents = receive(), [f"agent-{number:02}" for number in range(20)]

    # While the nodes are cut off, penalties are made that ran out an hour ago. Then both find them due at once.
    relay.down = True
    relay.cut()
    earlier = datetime.now(UTC) - timedelta(hours=2)
    with Fleet(postgres, clock=lambda: earlier) as past:
        past.add_webhook("pager", receiver.url, kinds=["penalty_ended"])
        for agent in agents:
            past.register(agent)
            past.penalize(agent, 1)
    relay.down = False

    receiver.wait_for(len(agents))
    until(lambda: all(node.api.get("/v1/followers").json()[0]["entries"] == 0 for node in nodes))
    ended = sql(postgres, "SELECT agent FROM fairmark_entries WHERE kind = 'penalty_ended' ORDER BY seq")
    assert [agent for (agent,) in ended] == receiver.agents() == agents
    assert all(node.api.get("/v1/verification").json()["ok"] for node in nodes)
