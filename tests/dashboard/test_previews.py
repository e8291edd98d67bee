"""An action that rewrites the past says what it would change, and can be undone. These run on PostgreSQL."""

import re
from html import unescape

import pytest

from fairmark import Fleet
from scenario import START, work


@pytest.fixture
def fleet(postgres, clock):
    with Fleet(postgres, clock=clock, seed=1) as fleet:
        yield fleet


@pytest.fixture
def previewed(fleet, operator):
    """Sends a form, checks that this changed nothing, confirms it twice, and gives what it said it would change."""

    def send(path, action, **fields):
        seq = fleet.overview().seq
        preview = operator.form(path, action)(reason="My reason.", **fields)
        assert fleet.overview().seq == seq
        confirm = operator.confirm(preview)
        assert [confirm().status_code, confirm().status_code] == [200, 409]
        return unescape(re.search(r'id="asking".*?<li>(.*?)</li>', preview.text, re.DOTALL)[1])

    return send


def test_an_overturn_is_previewed_and_withdrawn(fleet, convict, previewed):
    page, before = f"/penalty?id={convict()}", fleet.standing("coder")
    said = previewed(page, "review", verdict="overturn")
    after, excused = fleet.standing("coder"), fleet.details("coder").figures.excused
    assert said.startswith(f"coder: {before.penalty_id} overturned; {excused} failures excused; penalty from level ")
    assert f"to none; trust from {before.trust:g} to {after.trust:g}" in said

    assert f"{excused} failures counted again; penalty from none to level" in previewed(page, "withdraw_overturn")
    back = fleet.standing("coder")
    assert (back.penalty_id, back.trust, back.record) == (before.penalty_id, before.trust, before.record)
    assert back.level == before.level
    assert fleet.verify().ok


def test_the_other_actions_that_reach_backwards(fleet, clock, operator, previewed):
    fleet.register("coder", version="1")
    fleet.record("coder", "finished", task_id="task-1")
    operator.fill_in("/supervision", "grade", outcome="success").raise_for_status()
    assert "task task-1 from success to failure; trust from" in previewed("/supervision", "amend", outcome="failure")

    operator.fill_in(f"/incidents?zone=UTC&start={START:%Y-%m-%dT%H:%M}", "incident", reason="Down.")
    assert "coder: 1 failure counted again; trust from" in previewed("/incidents", "withdraw_incident")

    clock.advance(minutes=1)
    operator.fill_in("/rollouts", "rollout", agent="coder", version="2", reason="A prompt.")
    for action in ("pause_rollout", r"rollout\?", "promote"):
        operator.fill_in("/rollouts", action, reason="As planned.").raise_for_status()
    work(fleet, clock, "coder", ".xx", version="2")
    assert "coder: version 2 rolled back; 2 failures excused" in previewed("/rollouts", "roll_back")

    for action, fields in (("retire", {"reason": "Replaced."}), ("register", {})):
        operator.fill_in("/agent?name=coder", action, **fields).raise_for_status()
    assert (fleet.standing("coder").record, fleet.verify().ok) == ("50% right, of 2 graded", True)
