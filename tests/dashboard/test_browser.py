"""The dashboard in real Chromium."""

import re
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from fairmark.server.dashboard.views import PAGES
from fairmark.server.dashboard.wording import link

NAME = "<img src=x onerror=alert(1)>"
REASON = '</textarea><script>alert(2)</script> & "quotes"'


@pytest.fixture
def enter(page, url, fleet):
    """Opens a page, by way of the sign-in form."""

    def sign_in(path="/", role="reviewer"):
        page.goto(url + path)
        page.get_by_label("token").fill(fleet.create_token("on-call", role).token)
        page.keyboard.press("Enter")
        page.wait_for_url(url + path)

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
    expect(page.locator("#toast")).to_contain_text("Nothing was changed")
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


def test_every_page_fits_a_phone_and_follows_its_colour_scheme(page, enter, url, fleet, convict):
    name = "W" * 200
    penalty_id = convict(name, error_class=name)
    fleet.appeal(penalty_id, reason=name)
    fleet.retrain("a")
    fleet.record(name, "finished", task_id=name, task_type=name)
    fleet.incident(provider=name, reason=name)
    page.set_viewport_size({"width": 360, "height": 700})
    enter(role="operator")
    for path in PAGES:
        page.goto(url + link(path, name=name, id=penalty_id))
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path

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
            tasks = page.locator("#figures span").first
            expect(tasks).not_to_have_text(tasks.inner_text())
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 0
        finally:
            demo.kill()
    assert list(tmp_path.iterdir()) == []
