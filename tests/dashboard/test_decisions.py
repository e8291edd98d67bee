"""Forms that are stale, repeated or typed in another zone, with no script running."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from html import unescape

import pytest

from scenario import START, work


def said(reply):
    return unescape(re.search(r'<p class="flash.*', reply.text)[0])


@pytest.mark.parametrize(
    ("path", "action", "fields"),
    [
        ("/agent?name=coder", "penalize", {"level": "3"}),
        ("/agent?name=coder", "set_trust", {"score": "70"}),
        ("/agent?name=coder", "rollout", {"version": "2"}),
        ("/agent?name=coder", "amend", {"id": "run-1", "outcome": "failure", "confirmed": "yes"}),
        ("/supervision", "grade", {"outcome": "success"}),
        ("/incidents?zone=UTC", "incident", {}),
        ("/policy", "configure", {"mode": "shadow"}),
    ],
)
def test_a_form_sent_several_times_at_once_counts_once(fleet, operator, path, action, fields):
    fleet.record("coder", "finished", id="run-1")
    send = operator.form(path, action)
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda _: send(reason="My reason.", **fields), range(4)))
    assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409]
    for reply in filter(lambda reply: reply.is_error, replies):
        assert "you did this" in said(reply)
        assert "My reason.</textarea>" in reply.text or action == "grade"


def test_a_lift_does_not_pass_over_a_colleagues_verdict_unseen(fleet, operator, convict):
    penalty_id = convict()
    lift = operator.form(f"/penalty?id={penalty_id}", "lift")
    fleet.review(penalty_id, "uphold", actor="night-shift", reason="It was fair.")
    reply = lift(reason="Long enough.")
    assert "night-shift did this: review closed: uphold · It was fair." in said(reply)
    assert fleet.standing("coder").level and "/do/review" not in reply.text

    page = operator.fill_in(f"/penalty?id={penalty_id}", "lift", reason="Long enough.").text
    assert "lifted by <bdi>on-call</bdi>" in page and "<blockquote>Long enough." in page


def test_a_leftover_verdict_does_not_decide_a_later_appeal_and_both_appeals_show(fleet, operator, convict):
    penalty_id = convict()
    fleet.appeal(penalty_id, reason="The first plea.")
    verdict = operator.form(f"/penalty?id={penalty_id}", "review")
    fleet.review(penalty_id, "uphold", actor="night-shift")
    fleet.appeal(penalty_id, reason="The second plea.", evidence="A new log.")
    reply = verdict(verdict="overturn", reason="Unfair.")
    assert fleet.penalty(penalty_id).appeal_status == "pending"
    assert "<blockquote>The first plea." in reply.text and "<blockquote>The second plea." in reply.text


def test_a_policy_edit_does_not_undo_anothers_and_a_preset_takes_effect(fleet, operator):
    page = operator.get("/policy").text
    assert unescape(re.search(r'name="policy"[^>]*>([^<]*)', page)[1]) == 'preset = "default"\n'
    edit = operator.form("/policy", "configure")
    fleet.configure(policy={"trust": {"start": 60}}, actor="night-shift")
    assert "trust.start from 50 to 60" in said(edit(policy='preset = "classic"', reason="A trial."))
    operator.fill_in("/policy", "configure", policy='preset = "classic"', reason="A trial.")
    assert fleet.settings().policy.detection.method == "windows"
    assert "already stands" in said(operator.fill_in("/policy", "configure", policy='preset = "classic"'))


def test_news_of_another_matter_leaves_a_form_good(fleet, operator):
    for task in ("task-1", "task-2"):
        fleet.record("coder", "finished", task_id=task)
    grade = operator.form("/supervision", "grade")
    fleet.grade("task-2", "failure")
    assert grade(outcome="success").is_success
    operator.fill_in("/supervision", "amend", outcome="rejected", reason="A slip.").raise_for_status()
    assert [report.outcome for report in fleet.export_history()] == ["rejected", "failure"]


def test_a_reason_of_spaces_and_feedback_on_no_task_are_refused(fleet, clock, operator):
    fleet.record("coder", "success", task_id="task-1")
    assert "reason is blank" in said(operator.fill_in("/agent?name=coder", "retire", reason="  "))
    fleet.retrain("coder")
    assert "/do/supervise" not in operator.get("/supervision").text
    clock.advance(minutes=20)
    assert "has had no task 'task-9'" in said(operator.fill_in("/supervision", "supervise", task_id="task-9"))
    assert operator.fill_in("/supervision", "supervise", task_id="task-1").is_success


def test_a_retired_agent_is_found_and_brought_back(fleet, operator):
    fleet.penalize(fleet.register("coder").agent, 2)
    page = operator.fill_in("/agent?name=coder", "retire", reason="Replaced.").text
    assert re.findall(r'action="/do/(\w+)', page) == ["register"]
    assert 'id="agent-coder"' in operator.get("/?show=retired").text
    operator.fill_in("/agent?name=coder", "register")
    assert not fleet.standing("coder").retired


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("provider=acm&zone=UTC", "Did you mean 'acme'?"),
        ("start=yesterday&zone=UTC", "start cannot be 'yesterday'"),
        ("start=2025-10-26T02:30&zone=Europe/Berlin", "comes twice or never"),
        ("start=2025-03-30T02:30&zone=Europe/Berlin", "comes twice or never"),
        ("zone=Mars/Olympus", "no time zone"),
    ],
)
def test_a_doubtful_incident_cannot_be_declared(fleet, operator, query, answer):
    fleet.register("coder", provider="acme")
    reply = operator.get(f"/incidents?{query}")
    assert answer in said(reply) and "/do/incident" not in reply.text


def test_a_chosen_zone_holds_in_fields_and_in_sentences(fleet, clock, operator):
    work(fleet, clock, "coder", ".")
    expires = fleet.penalize("coder", 2).expires_at + timedelta(hours=9)
    operator.post("/set-zone", data={"csrf": operator.csrf(), "zone": "Asia/Tokyo"})
    page = operator.get("/agent?name=coder").text
    assert f"term ends at {expires.day} {expires:%b %Y, %H:%M} JST" in page and " UTC" not in page
    assert "Start in Asia/Tokyo" in operator.get("/incidents").text
    operator.fill_in("/incidents?zone=Asia/Tokyo&start=2026-03-02T18:00", "incident", reason="Down.")
    assert fleet.incidents()[0].start == START
