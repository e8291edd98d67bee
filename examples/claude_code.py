"""Play Claude Code's part: send the hook the events of a few subagent runs. It needs no API key."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from fairmark import Fleet


def send(store: Path, event: str, **fields: object) -> dict[str, str]:
    done = subprocess.run(
        [sys.executable, "-m", "fairmark", "hook", "claude-code", "--store", store],
        input=json.dumps({"hook_event_name": event, "session_id": "example", **fields}),
        env=os.environ | {"XDG_STATE_HOME": str(store.parent)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}


def run_subagent(store: Path, agent: str, run_id: str) -> None:
    call = {"tool_name": "Agent", "tool_use_id": f"call-{run_id}", "tool_input": {"subagent_type": agent}}
    if denial := send(store, "PreToolUse", **call):
        print(f"{agent} is denied. {denial['permissionDecisionReason']}\n")
        return
    if briefing := send(store, "SubagentStart", agent_type=agent, agent_id=run_id):
        print(briefing["additionalContext"])
    send(store, "SubagentStop", agent_type=agent, agent_id=run_id)
    send(store, "PostToolUse", **call, tool_response={"status": "completed", "agentId": run_id, "totalDurationMs": 900})
    print(f"{agent} ran.\n")


with tempfile.TemporaryDirectory() as folder, Fleet(store := Path(folder, "fleet.db")) as fleet:
    run_subagent(store, "coder", "run-1")
    run_subagent(store, "fixer", "run-2")
    fleet.grade("run-1", "success")
    fleet.grade("run-2", "failure", error_class="broke the build", lesson="Run the tests before you answer.")

    fleet.penalize("fixer", 5, reason="It broke the build")
    run_subagent(store, "fixer", "run-3")

    fleet.penalize("fixer", 6, reason="It deleted the tests")
    run_subagent(store, "fixer", "run-4")
