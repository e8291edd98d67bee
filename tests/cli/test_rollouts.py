def test_a_rollout_is_started_paused_resumed_promoted_and_undone(fairmark):
    fairmark("register coder --version v1")
    assert "no rollout" in fairmark("rollout list").out
    steps = ["coder v2", "pause coder", "coder v2", "promote coder", "roll-back coder"]
    states = [fairmark(f"rollout {step} --json").json["state"] for step in steps]
    assert states == ["running", "paused", "running", "promoted", "rolled_back"]
    assert "rolled back" in fairmark("rollout list coder").out
    assert "v1" in fairmark("admit coder").out


def test_an_agent_named_like_a_command_can_have_a_rollout(fairmark):
    fairmark("register list --version v1")
    assert fairmark("rollout --agent list --version v2 --json").json["agent"] == "list"


def test_an_unavailable_agent_is_shown_as_such(fairmark):
    fairmark("record coder success --cost-usd 0.25 --duration-s 12")
    assert "$0.25" in fairmark("predict coder").out
    assert "unavailable" not in fairmark("leaderboard").out
    for _ in range(5):
        fairmark("record coder system_error")
    for command in ("leaderboard", "agent show coder", "admit coder"):
        assert "unavailable" in fairmark(command).out
