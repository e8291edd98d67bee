"""Rollouts and availability on the pages."""

import re

from scenario import work


def test_an_operator_starts_pauses_resumes_promotes_and_undoes_a_rollout(fleet, operator):
    fleet.register("coder", version="1")
    steps = (
        ("rollout", {"agent": "coder", "version": "2"}, "running"),
        ("pause_rollout", {}, "paused"),
        (r"rollout\?", {}, "running"),
        ("promote", {}, "promoted"),
        ("roll_back", {}, "rolled_back"),
    )
    for action, fields, state in steps:
        page = operator.fill_in("/rollouts", action, reason="As planned.", **fields).raise_for_status().text
        assert fleet.rollouts("coder")[0].state == state
        assert f'class="item rollout {state}"' in page
    assert "/do/roll_back" not in page


def test_a_rollout_shows_both_rates_with_what_they_rest_on_and_a_reviewer_only_looks(fleet, clock, visitor):
    fleet.register("coder", version="1")
    fleet.rollout("coder", "2")
    work(fleet, clock, "coder", "...x" * 5, version="1")
    work(fleet, clock, "coder", "ffff", version="2")
    visitor.sign_in(fleet.create_token("on-call", "reviewer").token)
    for path in ("/", "/rollouts", "/agent?name=coder"):
        page = visitor.get(path).text
        assert "<b>75%</b> right (53% to 89%), of 20 graded in 20" in page
        assert "none graded in 4" in page and "Share of low-risk work: 10%" in page
        assert "/do/promote" not in page


def test_an_unavailable_agent_is_shown_with_its_next_try(fleet, clock, operator):
    work(fleet, clock, "coder tester", "..")
    work(fleet, clock, "coder", "e" * 8, seconds=1)
    page = operator.get("/?show=unavailable").text
    assert re.search(r'id="unavailable".*coder.*Next tried <time', page, re.DOTALL)
    assert re.findall(r'<tr id="agent-([^"]+)"', page) == ["coder"]
    assert "next tried" in operator.get("/agent?name=coder").text
    assert "next tried" not in operator.get("/agent?name=tester").text
