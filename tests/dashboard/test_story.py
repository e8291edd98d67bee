"""An agent's story beside an audit of the same work, and the pages that are for reading."""

import json
import re
from datetime import timedelta
from html import unescape
from random import Random

import pytest
from litestar.testing import TestClient

from fairmark.audit import story
from fairmark.cli.run import run
from fairmark.server.app import create_app
from fairmark.server.dashboard.routes import TRACE_URL
from scenario import START, work


def late_rows(seed):
    """Eight hours of work, in which coder gets worse with a new version."""
    luck = Random(seed)
    for turn in range(240):
        at = (START - timedelta(hours=9) + timedelta(minutes=2 * turn)).isoformat()
        for agent in ("coder", "a", "b", "c"):
            is_new = agent == "coder" and turn >= 160
            outcome = "failure" if luck.random() < (0.6 if is_new else 0.05) else "success"
            yield {
                "agent": agent,
                "outcome": outcome,
                "at": at,
                "version": "2" if is_new else "1",
                "trace_id": f"t/{turn}",
            }


@pytest.mark.parametrize(("seed", "most_entries"), [(0, 5000), (1, 5000), (2, 5000), (0, 200)])
def test_the_story_is_the_one_that_an_audit_tells(fleet, tmp_path, capsys, monkeypatch, seed, most_entries):
    monkeypatch.setattr(story, "_MOST_ENTRIES", most_entries)
    rows = list(late_rows(seed))
    (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run(["audit", str(path), "--json"])
    audited = next(found for found in json.loads(capsys.readouterr().out)["findings"] if found["agent"] == "coder")
    fleet.import_history(rows)
    [told] = story.story_of(fleet, fleet.details("coder")).findings
    assert (told.began.task, told.noticed.task) == (audited["began"]["task"], audited["noticed"]["task"])
    assert (told.kind, told.headline) == (audited["kind"], audited["headline"])
    assert (told.headline, told.during.rate) == ("coder@2 is worse than coder@1", audited["during"]["rate"])
    if most_entries > len(rows):  # a penalty may rise further, as the fleet's clock runs on past the last row
        assert told.text.startswith(audited["text"].replace("would have ", "").partition(", rising to")[0])


def test_a_penalty_that_was_overturned_and_restored_is_told_as_before(fleet, clock):
    work(fleet, clock, "coder a b c", "." * 100)
    for letter in "x.xxx.xxxxxx":
        work(fleet, clock, "a b c", ".")
        work(fleet, clock, "coder", letter)
    before = story.story_of(fleet, fleet.details("coder"))

    fleet.withdraw_overturn(fleet.review(fleet.standing("coder").penalty_id, "overturn").id)

    after = story.story_of(fleet, fleet.details("coder"))
    assert before.penalised and (after.penalised, after.findings) == (before.penalised, before.findings)


def test_work_that_comes_late_is_told_on_its_own_time_with_links_to_its_traces(fleet, operator):
    fleet.record_many(late_rows(0))
    operator.app.state[TRACE_URL] = "https://traces.example.com/{trace_id}"
    page = unescape(operator.get("/agent?name=coder").text)
    assert re.search(r'"axis"><span>2 Mar 2026, 00:00 UTC.*2 Mar 2026, 07:58 UTC', page)
    assert re.search(r"worse than coder@1, from 2 Mar 2026, 05:\d\d UTC", page) and "version 2</text>" in page
    assert "coder@2 is worse than coder@1" in page and "would have" not in page
    accusation, *_, since = fleet.explain("coder").summary.removeprefix("coder ").split(". ")
    told = re.search(r'id="story".*?</section>', page, re.DOTALL)[0]
    assert told.count(accusation) == 1 and since in told
    assert 'href="https://traces.example.com/t%2F2' in page


def test_a_penalty_that_is_only_shown_is_not_told_as_done(fleet, operator, convict):
    fleet.configure(mode="shadow")
    convict()
    assert "Fairmark would have restricted it" in operator.get("/agent?name=coder").text


def test_a_milestone_is_not_ticked_beside_figures_that_got_worse(fleet, clock):
    def is_better():
        return {one.name: one.reached for one in fleet.progress("coder").milestones}["30% better"]

    work(fleet, clock, "coder a b c", "." * 100)
    while fleet.standing("coder").level < 2:
        work(fleet, clock, "a b c", "...")
        work(fleet, clock, "coder", "..x")
    work(fleet, clock, "coder", "...x....." * 2)
    clock.advance(minutes=fleet.settings().policy.discipline.evaluate_minutes)
    assert is_better()
    work(fleet, clock, "coder", ".x" * 10, seconds=0)
    assert not is_better()


def test_the_first_page_puts_decisions_first_and_prices_only_graded_work(fleet, clock, operator):
    for name, pattern, cost in (("cheap", "...x", 0.01), ("dear", "....", 0.5), ("unknown", "ffff", 0.001)):
        work(fleet, clock, name, pattern * 6, cost_usd=cost)
    fleet.penalize("cheap", 3)
    fleet.incident(reason="Down.")
    fleet.appeal(fleet.penalize("dear", 1).id)
    page = operator.get("/").text
    assert re.findall("has appealed|Outage across|is penalised", page) == [
        "has appealed",
        "Outage across",
        "is penalised",
    ]
    assert re.findall(r'class="dot[^>]*><title>(\w+)', page) == ["cheap", "dear"]


def test_the_leaderboard_keeps_its_sort_and_shows_the_chosen_task_type(fleet, clock, operator):
    work(fleet, clock, "coder", "....", task_type="api")
    work(fleet, clock, "coder", ".x", task_type="sql")
    fleet.set_trust("coder", 49.6)
    page = operator.get("/?type=sql&sort=-trust").text
    assert '"record">50% right, of 2 graded' in page and ">49.6<" in page
    assert 'name="sort" value="-trust"' in page


@pytest.mark.parametrize(
    "text", ["Penalty applied", " leaked  ", "key LEAKED", "level 1 (warning)", "by on-call", "şema"]
)
def test_the_log_is_searched_for_the_words_on_its_lines(fleet, operator, text):
    fleet.penalize(fleet.register("coder").agent, 1, reason="Şema: it leaked a key.", actor="on-call")
    assert "<b>Penalty applied" in operator.get("/log", params={"q": text, "agent": "coder "}).text


def test_a_wrong_address_is_a_page_for_a_browser_and_json_for_the_rest(fleet):
    with TestClient(create_app(fleet)) as client:
        assert "No page has this address" in client.get("/agnet", headers={"Accept": "text/html"}).text
        assert client.get("/agnet").json()["code"] == "not_found"
