"""What the pages show and what their forms do, with no script running."""

import re
from contextlib import suppress
from datetime import timedelta
from html import unescape
from random import Random

import pytest

from fairmark import ConflictError, NotFoundError
from fairmark.server.dashboard.views import PAGES
from fairmark.server.dashboard.wording import link
from scenario import work

MARKUP = "<i x='\"'>{{7*7}}\u202e"


def board(visitor, **query):
    return re.findall(r'<tr id="agent-([^"]+)"', visitor.get("/", params=query).text)


def test_the_leaderboard_sorts_filters_and_pages(fleet, operator):
    names = [f"agent-{number:02}" for number in range(60)]
    fleet.record_many({"agent": name, "outcome": "success"} for name in names)
    fleet.set_trust("agent-41", 99)
    fleet.penalize("agent-17", 3)

    assert [name for page in (1, 2, 3) for name in board(operator, sort="agent", page=page)] == names
    assert board(operator, sort="agent", page=99) == names[50:]
    assert board(operator, sort="-trust")[0] == "agent-41"
    assert board(operator, show="penalised") == ["agent-17"]
    assert board(operator, q="ENT-5", sort="agent") == names[50:]


def test_the_log_is_searched_and_paged_without_a_gap(fleet, clock, operator):
    work(fleet, clock, "coder", "." * 120)
    fleet.penalize("coder", 1, reason="It leaked a key.")
    seen, address = [], "/log?kind=all"
    while address:
        page = operator.get(address).text
        seen += map(int, re.findall(r'id="entry-(\d+)"', page))
        address = (older := re.search(r'rel="next" href="([^"]+)"', page)) and unescape(older[1])
    assert seen == list(range(fleet.overview().seq, 0, -1))
    assert "Penalty applied" in operator.get("/log?q=leaked").text
    assert "Nothing found" in operator.get("/log?q=absent").text


def test_users_text_stays_text_on_every_page(fleet, operator, convict):
    penalty_id = convict(MARKUP, error_class=MARKUP, lesson=MARKUP, provider=MARKUP, version=MARKUP)
    fleet.appeal(penalty_id, reason=MARKUP, evidence=MARKUP, actor=MARKUP)
    fleet.penalize(MARKUP, 5, reason=MARKUP)
    fleet.record(MARKUP, "finished", task_id=MARKUP, task_type=MARKUP)
    fleet.incident(provider=f"{MARKUP}2", reason=MARKUP, id=MARKUP)
    fleet.rollout(MARKUP, f"{MARKUP}2", reason=MARKUP)
    fleet.configure(mode="shadow", reason=MARKUP)
    for path in PAGES.keys() - {"/zone"}:
        page = operator.get(path, params={"name": MARKUP, "id": penalty_id}).raise_for_status().text
        assert "&lt;i x=" in page, path
        assert "<i x" not in page and "\u202e" not in page, path


@pytest.mark.parametrize("name", ["..", "a/b?c=d&e#f", " two\nlines ", MARKUP])
def test_a_form_reaches_an_agent_of_any_name(fleet, operator, name):
    fleet.register(name)
    assert "Its trust is set" in operator.fill_in(link("/agent", name=name), "set_trust", score=".5").text
    assert fleet.standing(name).trust == 0.5


def test_each_form_makes_its_call_as_the_tokens_holder(fleet, clock, operator):
    fleet.record("coder", "finished", task_id="task-1")
    agent = "/agent?name=coder"

    def send(path, action, **fields):
        before = fleet.overview().seq
        operator.fill_in(path, action, **fields).raise_for_status()
        assert "on-call" in {entry.actor for entry in fleet.log(after=before)}, action

    send("/supervision", "grade", outcome="success", lesson="")
    assert fleet.standing("coder").success_rate == 1
    send(agent, "penalize", level="3", reason="One\r\nTwo")
    [penalty] = fleet.penalties()
    assert penalty.level == 3 and "One\nTwo" in penalty.reason
    send(f"/penalty?id={penalty.id}", "review", verdict="reduce", reason="Too harsh.")
    assert fleet.standing("coder").level == 2
    send(f"/penalty?id={penalty.id}", "lift", reason="Enough.")
    assert fleet.standing("coder").level == 0

    fleet.register("coder", provider="acme")
    send("/incidents?provider=acme&start=2026-03-02T08:00&zone=UTC", "incident", reason="Down.")
    send("/incidents", "end_incident")
    [incident] = fleet.incidents()
    assert (incident.provider, incident.task_type, incident.end - incident.start) == ("acme", None, timedelta(hours=1))

    send("/policy", "configure", mode="shadow", policy="[trust]\r\nstart = 60", reason="A trial.")
    assert (fleet.settings().mode, fleet.settings().policy.trust.start) == ("shadow", 60)
    send(agent, "retire", reason="Replaced.")
    assert fleet.standing("coder").retired


def test_a_supervisor_takes_an_agent_through_its_course(fleet, clock, operator):
    fleet.register("coder", supervisor="on-call")
    operator.fill_in("/agent?name=coder", "retrain", reason="Rusty.").raise_for_status()
    for number in range(200):
        if fleet.progress("coder").course.stage == "approval":
            break
        work(fleet, clock, "coder", ".", seconds=300, task_id=f"task-{number}")
        if number == 4:
            given = {"task_id": "task-4", "feedback": "Read it twice.", "interventions": "1", "rating": "4.5"}
            assert (
                "1 intervention, rated 4.5. Read it twice."
                in operator.fill_in("/supervision", "supervise", **given).text
            )
    operator.fill_in("/supervision", "sign_off", approve="true", reason="Good work.").raise_for_status()
    assert fleet.statistics().courses_graduated == 1


@pytest.mark.parametrize(
    ("path", "action", "fields", "said"),
    [
        ("/agent?name=coder", "set_trust", {"score": "nan"}, "score"),
        ("/agent?name=coder", "penalize", {"level": "seven"}, "level"),
        ("/policy", "configure", {"policy": " \r\n "}, "policy is blank"),
        ("/policy", "configure", {"policy": "/a/path.toml"}, "not valid TOML"),
    ],
)
def test_a_refused_form_says_why_and_keeps_its_text(fleet, operator, path, action, fields, said):
    fleet.register("coder")
    before = fleet.overview().seq
    reply = operator.fill_in(path, action, reason="A long thought.", **fields)
    assert reply.status_code == 400
    assert said in re.search("Nothing was changed.*", reply.text)[0]
    assert "A long thought.</textarea>" in reply.text
    assert fleet.overview().seq == before


def test_no_address_breaks_a_page(fleet, operator):
    fleet.record("coder", "success", task_type="api")
    names = ("page", "sort", "q", "show", "type", "name", "id", "hours", "kind", "agent", "before", "done", "zone")
    for value in ("", "0", "-1", "9" * 18, "9" * 30, "%C2%B2", "%00", "%FF", "+", "x" * 5000):
        for path in PAGES:
            for query in ("&".join(f"{name}={value}" for name in names), f"before={value}&page={value}&q={value}"):
                reply = operator.get(f"{path}?{query}")
                assert reply.status_code in (200, 400, 404), (path, value[:30])
                assert reply.headers["content-type"].startswith("text/html")


@pytest.mark.parametrize(("policy", "mode"), [("default", "enforce"), ("default", "shadow"), ("classic", "enforce")])
def test_every_page_can_be_made_whatever_has_happened(fleet, clock, operator, policy, mode):
    fleet.configure(policy=policy, mode=mode)
    luck, names = Random(f"{policy} {mode}"), ["a", "b", "c", "d"]
    work(fleet, clock, "a b c d", "." * 30, task_type="api")
    moves = (
        lambda name, _: work(fleet, clock, name, luck.choice("xtr") * 15, error_class=luck.choice([None, "Oops"])),
        lambda name, _: work(fleet, clock, name, ".f.e" * 5, seconds=200, version=str(luck.randrange(3)), quality=0.3),
        lambda name, _: fleet.record(name, "failure", severity="critical"),
        lambda name, _: [fleet.note(name, "collaboration", result="consensus_failure") for _ in range(12)],
        lambda name, _: fleet.penalize(name, luck.randint(1, 6)),
        lambda name, _: luck.choice([fleet.retrain, fleet.cross_train, fleet.retire, fleet.register])(name),
        lambda _, penalty_id: fleet.appeal(penalty_id),
        lambda _, penalty_id: fleet.review(penalty_id, luck.choice(["uphold", "reduce", "overturn"]), actor="on-call"),
        lambda *_: fleet.incident(start=clock() - timedelta(minutes=5), end=clock() + timedelta(minutes=1)),
        lambda *_: clock.advance(hours=luck.choice([1, 30])),
    )
    made = set()
    for step in range(60):
        # Every third step tries a move that has yet to be made, on an agent that is in trouble.
        waiting = [move for move in moves if move not in made] if step % 3 == 0 else []
        accused = [each.agent for each in fleet.reviews() or fleet.penalties()] if waiting else []
        name, move = luck.choice(accused or names), luck.choice(waiting or moves)
        # The rules may forbid a move at this point, but one that is invalid in itself is this test's own mistake.
        with suppress(ConflictError, NotFoundError):
            move(name, fleet.standing(name).penalty_id or "none")
            made.add(move)
        addresses = [link("/agent", name=name), *(link("/penalty", id=p.id) for p in fleet.penalties(name, past=True))]
        for address in addresses[:2] + ([p for p in PAGES if p not in ("/agent", "/penalty")] if step % 6 == 0 else []):
            operator.get(address).raise_for_status()
    assert made == set(moves)


def test_a_page_is_sent_again_only_when_it_may_have_changed(fleet, operator, monkeypatch):
    monkeypatch.setattr("fairmark.server.dashboard.routes.time", lambda: 0)
    service = operator.app.service
    version = {"Fairmark-Version": re.search(r'data-version="([^"]+)"', operator.get("/").text)[1]}
    operator.blocking_portal.call(service.wait_past, fleet.overview().seq - 1)
    assert operator.get("/", headers=version).status_code == 204

    fleet.register("coder")
    operator.blocking_portal.call(service.wait_past, fleet.overview().seq - 1)
    assert operator.get("/", headers=version).status_code == 200


def test_ungraded_work_is_never_shown_as_success(fleet, operator):
    for _ in range(3):
        fleet.record("coder", "finished", task_type="api", duration_s=2)
    for path in ("/", "/agent?name=coder"):
        assert "none graded; all of 3 ran to the end" in operator.get(path).text
    assert "Who is good at what" not in operator.get("/").text

    operator.fill_in("/supervision", "grade", outcome="success")
    assert "100% right, of 1 graded in 3" in operator.get("/").text
    assert "<dt>reviewer</dt><dd>1 passed, 0 failed" in operator.get("/supervision").text


def test_a_review_card_says_when_its_level_is_not_enforced(fleet, operator, convict):
    fleet.configure(mode="shadow")
    fleet.appeal(convict(), grounds="unfair_metrics", reason="The tasks were hard")
    assert "<small>not enforced</small>" in operator.get("/reviews").text
