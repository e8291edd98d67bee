"""The dashboard in real Chromium."""

import re
import signal
import subprocess
import sys
from datetime import timedelta
from random import Random
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from fairmark.server.dashboard.views import PAGES
from fairmark.server.dashboard.wording import link
from scenario import START, work

NAME = "<img src=x onerror=alert(1)>"
REASON = '</textarea><script>alert(2)</script> & "quotes"'


# axe is slow to load and to warm up, so one document shows each page in turn. They all have the same style sheets.
SHOW = """async (address) => {
    const reply = await fetch(address, { headers: { Accept: "text/html" } });
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    [document.title, document.body] = [fresh.title, fresh.body];
    document.querySelectorAll(".fold").forEach((fold) => (fold.open = true));
}"""
VIOLATIONS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations.flatMap((rule) => rule.nodes.map((node) => [rule.id, node.html.slice(0, 200)]));
}"""


@pytest.fixture
def enter(request, url, fleet):
    """Opens a page with a session's cookie, or by way of the sign-in form."""

    def sign_in(path="/", role="reviewer", name="on-call", page=None, *, by_form=False):
        page, token = page or request.getfixturevalue("page"), fleet.create_token(name, role).token
        if by_form:
            page.goto(url + link("/sign-in", back=path))
            page.get_by_label("token").fill(token)
            page.keyboard.press("Enter")
            page.wait_for_url(url + path)
        else:
            page.context.add_cookies([{"name": f"fairmark-session-{urlsplit(url).port}", "value": token, "url": url}])
            page.goto(url + path)
        return page

    return sign_in


def test_a_reviewer_finds_a_restricted_agent_reads_the_evidence_and_overturns(page, enter, fleet, convict):
    penalty_id = convict(NAME, error_class="<b>DiskFull</b>")
    fleet.appeal(penalty_id, reason=REASON)
    trust = fleet.standing(NAME).trust
    enter()

    page.get_by_label("Show").select_option("penalised")
    page.get_by_role("button", name="Filter").click()
    rows = page.locator("#leaderboard tbody tr")
    expect(rows).to_have_count(1)
    rows.get_by_role("link", name=NAME).click()
    expect(page.locator("h1")).to_have_text(NAME)
    page.get_by_role("link", name="Read the evidence and decide").click()

    expect(page.locator(".lead")).to_contain_text(f"{NAME} failed")
    expect(page.locator("#appeal blockquote")).to_have_text(REASON)
    expect(page.locator("#peers .all")).to_contain_text(re.compile(r"4 peers together\s*100%"))
    page.get_by_text("tasks behind it").click()
    expect(page.get_by_role("cell", name="<b>DiskFull</b>").first).to_be_visible()

    page.get_by_label("Reason, for the record").fill(REASON)
    page.get_by_role("button", name="Overturn").click()
    expect(page.locator("#asking")).to_contain_text(re.compile(rf"{re.escape(NAME)}: .* failures excused"))
    expect(page.locator("#asking")).to_be_focused()
    page.get_by_role("button", name="Confirm").press("Enter")
    expect(page.locator("#ending")).to_contain_text("overturned")
    expect(page.locator("#appeal blockquote, #verdicts blockquote")).to_have_text([REASON, REASON])
    expect(page.get_by_role("button", name="Overturn")).to_have_count(0)

    page.locator("h1 a").click()
    expect(page.locator("#marks b").last).to_have_text("None")
    review = fleet.penalty(penalty_id).reviews[-1]
    assert (review.verdict, review.actor, review.reason) == ("overturn", "on-call", REASON)
    assert fleet.standing(NAME).level == 0
    assert fleet.standing(NAME).trust > trust


def test_an_empty_fleet_says_what_to_send_and_comes_to_life_without_a_reload(page, enter, url, fleet):
    enter()
    expect(page.locator("#welcome")).to_contain_text(f"curl {url}/v1/outcomes")
    fleet.record("coder", "success")
    expect(page.locator("#leaderboard")).to_contain_text("coder")

    fleet.revoke_token("on-call")
    expect(page.locator("#pulse")).to_have_text("Signed out")


def test_updates_keep_what_is_typed_and_a_late_verdict_is_not_lost(page, enter, fleet, convict):
    penalty_id = convict()
    enter(f"/penalty?id={penalty_id}")
    page.get_by_text("tasks behind it").click()
    reason = page.get_by_label("Reason, for the record")
    reason.fill("Half a thought")

    fleet.appeal(penalty_id, reason="It was the disk.")
    expect(page.locator("#appeal")).to_contain_text("It was the disk.")
    expect(reason).to_be_focused()
    expect(page.locator("#exhibits table")).to_be_visible()

    fleet.review(penalty_id, "overturn", actor="another")
    expect(page.locator("#ending")).to_contain_text("overturned")
    page.get_by_role("button", name="Uphold").click()
    expect(page.locator("#toast")).to_contain_text("another did this")
    expect(reason).to_have_value("Half a thought")


def test_a_task_is_graded_by_keyboard_alone(page, enter, fleet):
    fleet.record("coder", "finished", task_id="task-1")
    enter("/supervision")
    # Past the header to the lesson, where Enter must not pass the task.
    for key in ("Tab", "Enter", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("Run the tests.")
    for key in ("Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)

    expect(page.locator("#grading")).to_contain_text("Nothing to grade")
    [report] = fleet.export_history()
    assert report.outcome == "failure"
    assert "Run the tests." in fleet.brief("coder").text


def test_two_people_in_two_zones_see_one_outage_and_one_undoes_it(tab, enter, fleet, clock):
    fleet.register("coder", provider="acme")
    work(fleet, clock, "coder", ".x.x", seconds=1800)
    tokyo = enter("/incidents", name="day-shift", page=tab(zone="Asia/Tokyo"), by_form=True)
    tokyo.get_by_text("Declare an incident").click()
    tokyo.get_by_label("Start in Asia/Tokyo").fill("2026-03-02T18:45")
    tokyo.get_by_label("End in Asia/Tokyo").fill("2026-03-02T19:15")
    tokyo.keyboard.press("Enter")
    expect(tokyo.locator("#preview h2")).to_have_text("It would excuse 1 failure")
    tokyo.get_by_label("Reason").fill("The API was down.")
    tokyo.get_by_role("button", name="Declare, and").dblclick()
    expect(tokyo.locator("#incidents")).to_contain_text("From 2 Mar 2026, 18:45 JST")
    expect(tokyo.locator("#preview")).to_have_count(0)
    assert [incident.start for incident in fleet.incidents()] == [START + timedelta(minutes=45)]

    new_york = enter("/incidents", name="night-shift", page=tab(zone="America/New_York"), by_form=True)
    expect(new_york.locator("#incidents")).to_contain_text("From 2 Mar 2026, 04:45 EST")
    for person in (tokyo, new_york):
        person.get_by_text("Withdraw it", exact=True).click()
        person.get_by_label("Why withdraw it").fill("Wrong hours.")
    new_york.get_by_role("button", name="Withdraw").click()
    expect(new_york.locator("#asking")).to_contain_text("coder: 1 failure counted again")
    new_york.get_by_role("button", name="Confirm").press("Enter")
    expect(new_york.locator("#incidents .key")).to_have_text("withdrawn")
    tokyo.get_by_role("button", name="Withdraw").click()
    expect(tokyo.locator("#toast")).to_contain_text("20:00 JST, night-shift did this: incident withdrawn")
    expect(tokyo.get_by_label("Why withdraw it")).to_have_value("Wrong hours.")
    assert fleet.details("coder").figures.excused == 0


def test_with_no_script_a_zone_is_chosen_and_a_refused_verdict_keeps_its_text(tab, enter, fleet, convict):
    penalty_id = convict()
    page = enter(f"/penalty?id={penalty_id}", page=tab(scripts=False), by_form=True)
    page.get_by_role("link", name="Time zone").click()
    page.wait_for_url("**/zone*")  # a choice made while the long list still loads would be lost
    page.get_by_label("Your time zone").select_option("Asia/Kolkata")
    page.get_by_role("button", name="Use this zone").click()
    expect(page.locator(".axis")).to_contain_text("14:30 IST")
    page.get_by_label("Reason, for the record").fill(REASON)
    fleet.lift(penalty_id, actor="another")
    page.get_by_role("button", name="Uphold").click()
    expect(page.locator("#kept textarea")).to_have_value(REASON)


def test_a_second_click_does_not_grade_the_next_task(page, enter, fleet):
    for task in ("task-1", "task-2"):
        fleet.record("coder", "finished", task_id=task)
    enter("/supervision")
    page.get_by_role("button", name="Pass").first.click()
    expect(page.locator("#graded")).to_contain_text("task-1")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_text("Amend it").click()
    page.get_by_label("Reason").fill("A slip.")
    page.get_by_role("button", name="Amend").click()
    page.get_by_role("button", name="Confirm").press("Enter")
    expect(page.locator("#graded .key")).to_have_text("failure")
    assert [report.outcome for report in fleet.export_history()] == ["failure", "finished"]


def test_an_open_entry_stays_and_a_tab_names_whoever_is_signed_in(page, enter, url, fleet):
    enter("/log")
    page.get_by_text("Policy set").last.click()
    for number in range(60):
        fleet.register(f"agent-{number}")
    csrf = re.search(r'name="csrf" value="(\w+)"', page.request.get(f"{url}/sign-in").text())[1]
    page.request.post(f"{url}/sign-in", form={"csrf": csrf, "token": fleet.create_token("another", "reviewer").token})
    expect(page.locator("#holder")).to_have_text("another")
    expect(page.locator("#found")).to_contain_text("agent-59")
    expect(page.locator("#entry-1 pre")).to_be_visible()


def test_an_operator_watches_a_bad_version_go_back_and_a_good_one_go_ahead(page, enter, fleet, clock):
    luck = Random(1)
    enter("/rollouts", role="operator")
    for name in ("bad", "good"):
        fleet.register(name, version="1")
        page.get_by_text("Start a rollout").click()
        for label, text in (("Agent", name), ("New version", "2"), ("What is new", "A prompt.")):
            page.get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name="Start").click()
        expect(page.locator(".rollout.running", has_text=name)).to_be_visible()
    for batch in range(150):
        clock.advance(minutes=10)
        for name in [rollout.agent for rollout in fleet.rollouts() if not rollout.ended_at]:
            for task in (f"{name}-{batch}-{number}" for number in range(20)):
                version = fleet.admit(name, task_id=task).version
                failed = luck.random() < (0.5 if (name, version) == ("bad", "2") else 0.05)
                fleet.record(name, "failure" if failed else "success", task_id=task, version=version)
    expect(page.locator(".rolled_back")).to_contain_text("Version 2 of bad was rolled back")
    expect(page.locator(".promoted")).to_contain_text("Version 2 of good was promoted")
    expect(page.locator(".promoted polygon")).to_have_count(2)


def test_every_page_fits_a_phone_passes_axe_and_follows_its_colour_scheme(tab, enter, fleet, clock, convict):
    name = "W" * 200
    penalty_id = convict(name, error_class=name)
    fleet.appeal(penalty_id, reason=name)
    fleet.retrain("a")
    fleet.record(name, "finished", task_id=name, task_type=name)
    fleet.incident(provider=name, reason=name)
    fleet.rollout("b", name)
    work(fleet, clock, "b c", "." * 6, version=name, cost_usd=0.1)
    page = enter(role="operator", page=tab(refresh_ms=10**9, width=360))
    expect(page.locator("#leaderboard").get_by_role("link", name="Success")).to_be_visible()
    assert page.locator("#leaderboard .scroll").evaluate("(table) => table.scrollWidth <= table.clientWidth")
    page.evaluate(Axe().axe_script)
    for path in (*PAGES, "/sign-in", "/nowhere"):
        page.evaluate(SHOW, link(path, name=name, id=penalty_id, zone="UTC", start=START.isoformat()))
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert page.evaluate(VIOLATIONS) == [], path

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_the_live_demo_takes_one_click_and_leaves_nothing_behind(page, tmp_path):
    command = [sys.executable, "-m", "fairmark", "demo", "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as demo:
        try:
            page.goto(next(line for line in demo.stdout if "#token=" in line).strip(), wait_until="commit")
            expect(page.locator(".banner")).to_contain_text("simulated")
            assert "token" not in page.url
            for waiting in ("harbor has appealed", "flint", "Outage"):
                expect(page.locator("#attention")).to_contain_text(waiting)
            expect(page.locator("#rollouts")).to_contain_text("cedar")
            tasks = page.locator("#figures span").first
            expect(tasks).not_to_have_text(tasks.inner_text())
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 0
        finally:
            demo.kill()
    assert list(tmp_path.iterdir()) == []
