import pytest

from claude_code.samples import CALL, FOREGROUND, START


def penalize(fleet, agent, level):
    fleet.register(agent)
    return fleet.penalize(agent, level, reason="Pushed to main")


@pytest.fixture(params=["file", "server"])
def gated(request, monkeypatch):
    """A fleet that the hook finds: as a file, or on a server with no more than a reporter's token."""
    if request.param == "file":
        yield request.getfixturevalue("team")
    else:
        with request.getfixturevalue("served").up():
            yield request.getfixturevalue("site").fleet


@pytest.fixture
def served(site, monkeypatch):
    monkeypatch.setenv("FAIRMARK_STORE", site.url)
    monkeypatch.setenv("FAIRMARK_TOKEN", site.fleet.create_token("claude-code", "reporter").token)
    return site


def test_a_suspended_subagent_is_denied_with_the_reason_and_those_who_can_work(hook, gated):
    penalize(gated, "spark", 6)
    assert "Use another subagent" in hook(CALL).denial

    penalize(gated, "barred", 6)
    penalize(gated, "warned", 1)
    gated.register("steady")
    gated.register("spent", rate=1, burst=1)
    gated.admit("spent")
    denial = hook(CALL).denial
    assert gated.admit("spark").reason in denial
    assert 'the best first: "steady", "warned".' in denial


@pytest.mark.parametrize("asked", ["Code Reviewer", "code_reviewer", "CodeReviewer"])
def test_another_spelling_does_not_get_past_a_suspension(hook, gated, asked):
    gated.register("Code Reviewer")
    penalize(gated, "code-reviewer", 6)
    assert "code-reviewer" in hook(CALL | {"tool_input": {"subagent_type": asked}}).denial


def test_a_message_does_not_resume_a_suspended_subagent(hook, gated):
    def send(to, message="Carry on."):
        return hook(CALL | {"tool_name": "SendMessage", "tool_input": {"to": to, "message": message}})

    gated.register("spark", rate=1, burst=1)
    for payload in (CALL | {"tool_input": CALL["tool_input"] | {"name": "scout"}}, *FOREGROUND[1:]):
        hook(payload)
    assert send("scout").is_silent
    penalize(gated, "spark", 6)
    assert "suspended" in send("scout").denial
    assert "suspended" in send(START["agent_id"]).denial
    assert send("a stranger").is_silent
    assert send("scout", {"type": "shutdown_request"}).is_silent


def test_a_throttled_subagent_pays_once_a_run_and_is_told_when_to_come_back(hook, gated):
    gated.register("spark", rate=1, burst=2)
    assert all(hook(payload).is_silent for payload in FOREGROUND * 2)
    assert "throttled, and out of tokens. Ask again in " in hook(CALL).denial


def test_a_retraining_subagent_starts_with_its_brief(hook, gated):
    assert hook(START).is_silent
    penalize(gated, "spark", 5)
    assert hook(CALL).is_silent
    assert hook(START).reply == {"hookEventName": "SubagentStart", "additionalContext": gated.brief("spark").text}


def test_shadow_mode_denies_nobody_for_its_record(hook, team):
    team.configure(mode="shadow")
    team.record_many([{"agent": "spark", "outcome": outcome} for outcome in ["success"] * 60 + ["failure"] * 60])
    assert team.standing("spark").level
    assert hook(CALL).is_silent


def test_while_the_server_is_down_a_suspension_holds_and_outcomes_wait(hook, served, runs):
    penalize(served.fleet, "barred", 6)
    barred = CALL | {"tool_input": {"subagent_type": "barred"}}
    with served.up():
        assert hook(barred).denial
    assert "last seen suspended" in hook(barred).denial
    assert all(hook(payload).is_silent for payload in FOREGROUND * 2)
    with served.up():
        for payload in FOREGROUND[1:3]:
            hook(payload | {"agent_id": "a2", "agent_type": "steady"})
    assert runs(served.fleet) == [("spark", "finished", 4.2), ("steady", "finished", None)]


def test_a_hung_server_leaves_time_to_deny_from_memory(hook, spawned, served):
    penalize(served.fleet, "spark", 6)
    with served.up():
        assert hook(CALL).denial
    with served.hanging():
        assert "last seen suspended" in spawned(CALL).denial


@pytest.mark.parametrize("role", ["reviewer", None, "unknown"])
def test_a_token_that_will_not_do_is_reported_and_the_outcome_waits_for_a_better_one(hook, served, runs, role):
    token = served.fleet.create_token("other", role).token if role == "reviewer" else role or ""
    with served.up():
        status, out, err = hook(FOREGROUND[3], "--token", token)
        assert (status, out, runs(served.fleet)) == (1, "", [])
        assert err.startswith("fairmark hook: ")
        hook({"hook_event_name": "Stop"})
    assert runs(served.fleet) == [("spark", "finished", 4.2)]
