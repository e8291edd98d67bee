"""Who gets in, and what they may do."""

import pytest

from fairmark.calls import CALLS
from fairmark.roles import EVERYONE, REVIEWERS
from fairmark.server.dashboard import session
from fairmark.server.dashboard.actions import ACTIONS
from fairmark.server.dashboard.rendering import assets
from fairmark.server.dashboard.views import PAGES

OPEN = {"/sign-in", "/sign-out", *(f"/assets/{name}" for name in assets())}
FOR_OPERATORS = {
    f"/do/{name}"
    for name in ("set_trust", "retire", "register", "configure", "rollout", "pause_rollout", "promote", "roll_back")
}


def dashboard_routes(app):
    return [
        (method, route.path)
        for route in app.routes
        for handler in route.route_handlers
        if handler.fn.__module__.startswith("fairmark.server.dashboard")
        for method in handler.http_methods
    ]


@pytest.mark.parametrize("role", [None, "revoked", *sorted(EVERYONE)])
def test_every_route_with_every_role(fleet, visitor, role):
    penalty_id = fleet.penalize(fleet.register("coder").agent, 2).id
    secret = fleet.create_token("coder", role if role in EVERYONE else "operator").token
    if role == "revoked":
        fleet.revoke_token("coder")
    routes = dashboard_routes(visitor.app)
    assert {path for _, path in routes} == OPEN | {"/set-zone", *PAGES} | {f"/do/{name}" for name in ACTIONS}

    for method, path in routes:
        visitor.cookies = {"fairmark-session": secret} if role else {}
        if method == "GET":
            reply = visitor.get(path, params={"name": "coder", "id": penalty_id}, follow_redirects=False)
        else:
            reply = visitor.post(path, data={"csrf": session.csrf(secret), "bad": "x"}, follow_redirects=False)
        if path in OPEN:
            expected = 200 if method == "GET" else {"/sign-in": 403, "/sign-out": 303}[path]
        elif role not in EVERYONE:
            expected = 303
            assert reply.headers["location"].startswith("/sign-in")
        elif role not in REVIEWERS or (role == "reviewer" and path in FOR_OPERATORS):
            expected = 403
        else:
            expected = 200 if method == "GET" else 400  # let in, and then refused for its unknown field
        assert reply.status_code == expected, (method, path)
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert "unsafe" not in reply.headers["content-security-policy"]


def test_pages_read_only_what_the_api_gives_a_reviewer(fleet, convict):
    query, made = {"name": "coder", "id": convict()}, set()

    class Spy:
        def __getattr__(self, name):
            made.add(name)
            return getattr(fleet, name)

    for _, view in PAGES.values():
        view(Spy(), fleet.overview(), query, "reviewer")
    made.remove("_engine")  # for `Plumbing.recent_work`, which gathers what `details` and `log` give
    assert all(name in CALLS and "reviewer" in CALLS[name].roles for name in made)


def test_a_reviewer_is_not_offered_an_operators_forms(fleet, visitor):
    fleet.register("coder")
    visitor.sign_in(fleet.create_token("on-call", "reviewer").token)
    shown = visitor.get("/agent?name=coder").text + visitor.get("/policy").text
    assert "/do/penalize" in shown
    assert not [path for path in FOR_OPERATORS if path in shown]


@pytest.mark.parametrize(
    ("role", "status", "said"),
    [("agent", 403, "agent role may not"), ("reporter", 403, "reporter role may not"), (None, 401, "not known")],
)
def test_sign_in_says_why_it_refuses(fleet, visitor, role, status, said):
    secret = fleet.create_token("someone", role).token if role else "fm_wrong"
    reply = visitor.sign_in(secret)
    assert (reply.status_code, said in reply.text, secret in reply.text) == (status, True, False)
    assert visitor.get("/").url.path == "/sign-in"


@pytest.mark.parametrize("back", ["/log?q=a", "//example.invalid", "/\\example.invalid", "https://a.invalid", "/\r\nx"])
def test_sign_in_leads_only_to_this_server(fleet, visitor, back):
    form = {"csrf": visitor.csrf("/sign-in"), "token": fleet.create_token("on-call", "reviewer").token, "back": back}
    reply = visitor.post("/sign-in", data=form, headers={"X-Forwarded-Proto": "https"}, follow_redirects=False)
    assert reply.headers["location"] == (back if back == "/log?q=a" else "/")
    assert {"httponly", "secure", "samesite=lax"} <= set(reply.headers["set-cookie"].lower().split("; "))


def test_a_forged_form_changes_nothing(fleet, operator):
    fleet.register("coder")
    good = operator.csrf()
    for csrf, site in (("", "none"), ("é", "none"), (session.csrf("other"), "same-origin"), (good, "same-site")):
        for path in ("/do/retire?agent=coder", "/sign-out"):
            assert operator.post(path, data={"csrf": csrf}, headers={"Sec-Fetch-Site": site}).status_code == 403
    assert not fleet.standing("coder").retired


def test_the_actor_cannot_be_chosen(fleet, operator):
    fleet.register("coder")
    assert operator.fill_in("/agent?name=coder", "retire", actor="somebody").status_code == 400
    assert not fleet.standing("coder").retired


def test_the_cookie_does_not_open_the_api(operator):
    assert operator.get("/v1/agents").status_code == 401


def test_a_session_ends_on_signing_out_and_when_its_token_expires(fleet, clock, visitor):
    secret = fleet.create_token("on-call", "reviewer", days=1).token
    assert visitor.sign_in(secret).url.path == "/"
    visitor.post("/sign-out", data={"csrf": visitor.csrf()})
    assert visitor.get("/").url.path == "/sign-in"

    assert visitor.sign_in(secret).url.path == "/"
    clock.advance(days=2)
    assert visitor.get("/").url.path == "/sign-in"


@pytest.mark.parametrize(("role", "shown"), [("reviewer", False), ("operator", True)])
def test_only_an_operator_finds_tokens_in_the_log(fleet, visitor, role, shown):
    fleet.create_token("night-shift", "reporter")
    visitor.sign_in(fleet.create_token("on-call", role).token).raise_for_status()
    for address in ("/log", "/log?kind=all", "/log?kind=token_created"):
        assert ("night-shift" in visitor.get(address).text) == shown
