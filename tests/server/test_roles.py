"""Who may do what."""

import msgspec
import pytest
from litestar import get
from litestar.testing import TestClient

from fairmark import Fleet
from fairmark.calls import CALLS, LOCAL_ONLY, ForbiddenError
from fairmark.fleet.plumbing import Plumbing
from fairmark.model.inputs import Report
from fairmark.server.app import create_app
from scenario import work

pytestmark = pytest.mark.usefixtures("no_deliveries")

# Written by hand from the roles' promises. `self` is the agent that the path names, and `other` is another agent.
TABLE = """
GET    /healthz                             nobody other self reporter reviewer operator
GET    /readyz                              nobody other self reporter reviewer operator
GET    /docs                                nobody other self reporter reviewer operator
GET    /openapi.json                        nobody other self reporter reviewer operator
GET    /metrics                                                        reviewer operator
POST   /v1/agents/{agent}/erasure                                               operator
GET    /v1/me                                      other self reporter reviewer operator
GET    /v1/agents                                             reporter reviewer operator
GET    /v1/agents/{agent}                                self reporter reviewer operator
PUT    /v1/agents/{agent}                                     reporter          operator
POST   /v1/agents/{agent}/account                        self                   operator
POST   /v1/agents/{agent}/admissions                     self reporter          operator
PUT    /v1/agents/{agent}/affinity                                              operator
GET    /v1/agents/{agent}/brief                          self          reviewer operator
POST   /v1/agents/{agent}/check-ins                      self reporter          operator
POST   /v1/agents/{agent}/cross-training                               reviewer operator
GET    /v1/agents/{agent}/details                                      reviewer operator
GET    /v1/agents/{agent}/events                         self          reviewer operator
GET    /v1/agents/{agent}/explanation                    self          reviewer operator
POST   /v1/agents/{agent}/messages                       self                   operator
POST   /v1/agents/{agent}/notes                               reporter          operator
GET    /v1/agents/{agent}/notices                        self          reviewer operator
GET    /v1/agents/{agent}/peers                                        reviewer operator
GET    /v1/agents/{agent}/prediction                          reporter reviewer operator
GET    /v1/agents/{agent}/progress                       self          reviewer operator
POST   /v1/agents/{agent}/retirement                                            operator
POST   /v1/agents/{agent}/retraining                     self          reviewer operator
POST   /v1/agents/{agent}/rollout                                               operator
POST   /v1/agents/{agent}/rollout/pause                                         operator
POST   /v1/agents/{agent}/rollout/promotion                                     operator
POST   /v1/agents/{agent}/rollout/rollback                                      operator
GET    /v1/comparison                                         reviewer operator
GET    /v1/rollouts                                           reporter reviewer operator
POST   /v1/agents/{agent}/sign-off                                     reviewer operator
POST   /v1/agents/{agent}/supervision                                  reviewer operator
PUT    /v1/agents/{agent}/trust                                                 operator
GET    /v1/agents/{agent}/trust-history                                reviewer operator
GET    /v1/alerts                                                      reviewer operator
POST   /v1/assignments                                        reporter          operator
PUT    /v1/conditions                                         reporter          operator
GET    /v1/courses                                                     reviewer operator
GET    /v1/events                                                      reviewer operator
GET    /v1/fairness                                                    reviewer operator
GET    /v1/followers                                                   reviewer operator
GET    /v1/history                                                     reviewer operator
POST   /v1/history                                                              operator
GET    /v1/incidents                                                   reviewer operator
POST   /v1/incidents                                                   reviewer operator
POST   /v1/incidents/{incident_id}/end                                 reviewer operator
POST   /v1/incidents/{incident_id}/withdrawal                          reviewer operator
GET    /v1/incident-preview                                            reviewer operator
POST   /v1/inheritance                                                          operator
GET    /v1/ledger                                                      reviewer operator
GET    /v1/log                                                         reviewer operator
POST   /v1/log/{seq}/redaction                                                  operator
POST   /v1/logs                                               reporter          operator
POST   /v1/outcomes                                           reporter          operator
POST   /v1/outcomes/{id}/amendments                                    reviewer operator
POST   /v1/outcomes/{id}/grade                                reporter reviewer operator
GET    /v1/overview                                                    reviewer operator
GET    /v1/penalties                                                   reviewer operator
POST   /v1/penalties                                                   reviewer operator
GET    /v1/penalties/{penalty_id}                        self          reviewer operator
POST   /v1/penalties/{penalty_id}/appeals                self                   operator
POST   /v1/penalties/{penalty_id}/lift                                 reviewer operator
POST   /v1/penalties/{penalty_id}/restoration                          reviewer operator
POST   /v1/penalties/{penalty_id}/reviews                              reviewer operator
POST   /v1/prunings                                                             operator
GET    /v1/reviews                                                     reviewer operator
GET    /v1/settings                                                    reviewer operator
PATCH  /v1/settings                                                             operator
GET    /v1/statistics                                                  reviewer operator
POST   /v1/tick                                                                 operator
GET    /v1/tokens                                                               operator
POST   /v1/tokens                                                               operator
DELETE /v1/tokens/{token_id}                                                    operator
POST   /v1/traces                                             reporter          operator
GET    /v1/traces/status                                      reporter reviewer operator
GET    /v1/ungraded                                                    reviewer operator
GET    /v1/verification                                                reviewer operator
GET    /v1/webhooks                                                             operator
POST   /v1/webhooks                                                             operator
DELETE /v1/webhooks/{name}                                                      operator
"""
ALLOWED = {(method, path): who for method, path, *who in map(str.split, TABLE.strip().splitlines())}


@pytest.fixture
def app(fleet):
    """The whole application, so that no route is overlooked."""
    return create_app(fleet)


def test_every_route_with_every_role_and_with_no_token(http, fleet, sign):
    fleet.record("coder", "finished", id="run-1")
    fleet.register("writer")
    names = {"agent": "coder", "penalty_id": fleet.penalize("coder", 2).id, "id": "run-1", "seq": 999}
    names |= dict.fromkeys(["incident_id", "token_id", "name"], "missing")
    callers = {"nobody": {}, "other": sign("agent", "writer"), "self": sign("agent", "coder")}
    callers |= {role: sign(role) for role in ("reporter", "reviewer", "operator")}

    let_in = {route: [] for route in ALLOWED}
    for method, path in sorted(ALLOWED, key=lambda route: route[1].endswith("erasure")):  # it revokes a token
        for caller, headers in callers.items():
            before = fleet.log(newest_first=True, limit=1)
            # A cursor past the log's end keeps a stream that is let in from staying open.
            reply = http.request(method, path.format_map(names), headers=headers | {"Last-Event-ID": "999"})
            assert reply.status_code in (200, 400, 401, 403, 404, 409, 415), (method, path, reply.text)
            assert "there is no route" not in reply.text
            if reply.status_code in (401, 403):
                assert reply.status_code == (401 if caller == "nobody" else 403)
                assert fleet.log(newest_first=True, limit=1) == before
            else:
                let_in[method, path].append(caller)
    assert let_in == ALLOWED


def test_the_table_holds_every_route_of_the_api(app, http):
    served = {(method, route.path_format) for route in app.routes for method in route.methods if method != "OPTIONS"}
    assert {route for route in served if route[1].startswith("/v1/")} <= set(ALLOWED) <= served
    paths = http.get("/openapi.json").json()["paths"]
    described = {(method.upper(), path): each["x-roles"] for path in paths for method, each in paths[path].items()}
    assert described == {
        route: None if "nobody" in who else [role.replace("self", "agent") for role in who if role != "other"]
        for route, who in ALLOWED.items()
        if route[1] not in ("/docs", "/openapi.json")
    }


def test_every_call_of_the_library_is_served_or_has_a_reason_not_to_be():
    assert sorted([*CALLS, *LOCAL_ONLY]) == sorted(name for name in dir(Fleet) if not name.startswith("_"))


def test_a_route_that_says_nothing_of_roles_is_closed_to_all(fleet, sign):
    @get("/forgotten")
    async def forgotten() -> str:
        return "open"

    with TestClient(create_app(fleet, parts=[lambda service: [forgotten]])) as http:
        assert http.get("/forgotten").status_code == 401
        assert http.get("/forgotten", headers=sign("operator")).status_code == 403


def test_the_actor_is_the_tokens_holder_and_cannot_be_given(http, fleet, sign):
    reporter, reviewer = sign("reporter", "orchestrator"), sign("reviewer", "on-call")
    outcome, penalty = {"agent": "coder", "outcome": "failure"}, {"agent": "coder", "level": 2}
    for path, body, headers in [("/v1/outcomes", outcome, reporter), ("/v1/penalties", penalty, reviewer)]:
        assert http.post(path, json=body | {"actor": "someone else"}, headers=headers).status_code == 400
        assert http.post(path, json=body, headers=headers).status_code == 200
    assert [entry.actor for entry in fleet.log(kinds=["recorded", "penalty_applied"])] == ["orchestrator", "on-call"]


def test_nothing_that_an_agent_may_do_moves_a_mark_or_shows_another_agent(http, fleet, clock, sign):
    work(fleet, clock, "coder rival-1 rival-2 rival-3", "." * 60, task_type="api")
    while not fleet.standing("coder").level:
        work(fleet, clock, "coder", "x.", task_type="api")
        work(fleet, clock, "rival-1 rival-2 rival-3", "..", task_type="api", lesson="Run the tests first.")
    theirs = fleet.assign(among=["rival-1"]).task_id
    names, coder = {"agent": "coder", "penalty_id": fleet.standing("coder").penalty_id}, sign("agent", "coder")
    fleet.penalize("rival-2", 1)
    marks, rival = fleet.leaderboard(), fleet.details("rival-1")

    bodies = {"account": {"text": "I am well."}, "admissions": {"task_id": theirs}, "check-ins": {"task_id": theirs}}
    bodies["messages"] = {"kind": "escalated", "text": "No access.", "task_id": theirs}
    own = [route for route, who in ALLOWED.items() if "self" in who and "other" not in who and "events" not in route[1]]
    succeeded = set()
    for method, path in own * 3:
        body = bodies.get(path.rpartition("/")[2])
        reply = http.request(method, path.format_map(names), json=body, headers=coder)
        assert "rival" not in reply.text
        if reply.is_success:
            succeeded.add((method, path))
    assert succeeded == set(own)
    assert (fleet.leaderboard(), fleet.details("rival-1")) == (marks, rival)


def test_an_agent_cannot_name_another_in_the_body_or_the_query(http, fleet, sign):
    for agent in ("coder", "writer"):
        fleet.register(agent)
    mine, theirs, coder = fleet.penalize("coder", 2).id, fleet.penalize("writer", 2).id, sign("agent", "coder")
    before = fleet.log()
    replies = [
        http.post("/v1/agents/coder/retraining", json={"agent": "writer"}, headers=coder),
        http.post("/v1/agents/coder/check-ins", json={"kind": "positive_review"}, headers=coder),
        http.post(f"/v1/penalties/{mine}/appeals", json={"penalty_id": theirs}, headers=coder),
        http.get("/v1/agents/coder/notices?agent=writer", headers=coder),
        http.get("/v1/agents/coder/events?agent=writer", headers=coder),
        http.post(f"/v1/penalties/{theirs}/appeals", json={"agent": "coder"}, headers=coder),
    ]
    assert [reply.status_code for reply in replies] == [400, 400, 400, 400, 400, 403]
    assert fleet.log() == before


def test_an_agent_cannot_tell_whether_another_exists(http, fleet, sign):
    fleet.register("writer")
    penalty, coder = fleet.penalize("writer", 2).id, sign("agent", "coder")
    paths = ["/v1/agents/writer", "/v1/agents/nobody", f"/v1/penalties/{penalty}", "/v1/penalties/penalty-999"]
    assert len({(reply.status_code, reply.text) for reply in (http.get(path, headers=coder) for path in paths)}) == 1


def test_an_agents_token_may_be_made_before_the_agent(http, fleet):
    coder = {"Authorization": f"bearer {fleet.create_token('laptop', 'agent', agent='coder').token}"}
    assert http.get("/v1/agents/coder", headers=coder).status_code == 404
    assert http.get("/v1/agents/laptop", headers=coder).status_code == 403
    fleet.record("coder", "success")
    standing = msgspec.json.encode(fleet.standing("coder"))
    assert http.get("/v1/agents/coder", headers=coder).json() == msgspec.json.decode(standing)


def test_a_token_is_shown_once_and_stops_working_when_it_is_revoked_or_expires(http, clock, sign):
    operator = sign("operator")
    made = [
        http.post("/v1/tokens", json={"name": name, "role": "reporter", "days": 1}, headers=operator).json()
        for name in ("revoked", "expiring")
    ]

    def statuses():
        headers = ({"Authorization": f"Bearer {each['token']}"} for each in made)
        return [http.post("/v1/outcomes", json=[], headers=each).status_code for each in headers]

    assert statuses() == [200, 200]
    assert not any(made[0]["token"] in http.get(path, headers=operator).text for path in ("/v1/tokens", "/v1/log"))
    assert http.delete("/v1/tokens/revoked", headers=operator).status_code == 200
    assert statuses() == [401, 200]
    clock.advance(days=1)
    assert statuses() == [401, 401]


@pytest.mark.parametrize("body", [{"agent": "coder", "outcome": "success"}, {"agent": "coder"}])
def test_a_token_that_has_been_recording_is_refused_from_the_moment_it_is_revoked(http, fleet, sign, body):
    reporter = sign("reporter", "leaver")
    assert http.post("/v1/outcomes", json=[], headers=reporter).status_code == 200
    fleet.revoke_token("leaver")
    assert http.post("/v1/outcomes", json=body, headers=reporter).status_code == 401
    assert fleet.leaderboard() == ()


def test_recording_checks_the_role_itself_whatever_route_asks(app, http, fleet):
    secret = fleet.create_token("coder", "agent").token
    with pytest.raises(ForbiddenError):
        http.blocking_portal.call(app.service.record, secret, [Report(agent="coder", outcome="success")])
    assert fleet.leaderboard() == ()


def test_the_store_holds_no_secret_and_the_log_shows_no_hash(tmp_path):
    with Fleet(tmp_path / "fleet.db") as fleet:
        made = fleet.create_token("admin", "operator")
        assert Plumbing(fleet).authenticate(made.token).name == "admin"
        assert [list(entry.data) for entry in fleet.log(kinds=["token_created"])] == [["token"]]
        assert not any(made.token[3:].encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_only_who_may_retire_an_agent_may_bring_it_back(http, fleet, sign):
    fleet.register("rogue", provider="acme")
    fleet.retire("rogue")
    reporter = sign("reporter")
    assert http.put("/v1/agents/rogue", json={}, headers=reporter).status_code == 403
    for path, body in [
        ("/v1/outcomes", {"agent": "rogue", "outcome": "success", "provider": "other", "version": "2"}),
        ("/v1/agents/rogue/notes", {"kind": "positive_review"}),
        ("/v1/agents/rogue/admissions", {}),
        ("/v1/assignments", {"among": ["rogue"]}),
    ]:
        assert http.post(path, json=body, headers=reporter).status_code != 400
        assert fleet.standing("rogue").retired
    assert http.put("/v1/agents/rogue", json={}, headers=sign("operator")).json()["retired"] is False


def test_a_reviewer_learns_nothing_of_tokens_from_the_log(http, fleet, sign):
    reviewer, operator = sign("reviewer"), sign("operator")
    fleet.revoke_token(fleet.create_token("night-shift", "reporter").token_id)
    fleet.register("coder")

    for query in ("", "text=night-shift", "decisions_only=true", "newest_first=true", "after=1&limit=4"):
        assert "night-shift" in http.get(f"/v1/log?{query}", headers=operator).text
        assert "night-shift" not in http.get(f"/v1/log?{query}", headers=reviewer).text
    assert [entry["agent"] for entry in http.get("/v1/log?after=1&limit=1", headers=reviewer).json()] == ["coder"]
    for path in ("/v1/log?kinds=token_created", "/v1/events?kinds=registered&kinds=token_revoked"):
        assert http.get(path, headers=reviewer).status_code == 403
