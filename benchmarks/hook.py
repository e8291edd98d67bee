"""How long the Claude Code hook and the client take as new processes, beside Python's own start."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import print_table
from fairmark import Fleet

ROUNDS = 30
FAIRMARK = str(Path(sys.executable).with_name("fairmark"))
CLIENT = "import os; from fairmark.client import Client; client = Client(os.environ['FAIRMARK_STORE']); "


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "fleet.db")
        with Fleet(store) as fleet:
            token = fleet.create_token("benchmark", "reporter").token
            for agent in ("coder", "writer", "tester", "barred", "learner"):
                fleet.register(agent)
            fleet.penalize("barred", 6)
            fleet.penalize("learner", 5)
        # An installed package has its bytecode, so the runs keep theirs whatever the environment says.
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder, "XDG_STATE_HOME": folder}
        serve = [FAIRMARK, "serve", "--store", str(store), "--port", "0"]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(found[0] for line in server.stderr or () if (found := re.search(r"http://[\d.:]+", line)))
                env |= {"FAIRMARK_STORE": url, "FAIRMARK_TOKEN": token}
                rounds = [dict(_round(number, env, Path(folder, "own.db"))) for number in range(ROUNDS)]
            finally:
                server.terminate()
        for path in (store, Path(folder, "own.db")):
            with Fleet(path) as fleet:
                assert fleet.standing("coder").tasks == ROUNDS
    medians = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
    python = next(iter(medians.values()))
    rows = ([name, f"{1000 * median:.0f}", f"{median / python:.1f}"] for name, median in medians.items())
    print_table(f"Median of {ROUNDS} new processes each", ["process", "ms", "times Python's start"], rows)


def _round(number: int, env: dict[str, str], own_store: Path) -> Iterator[tuple[str, float]]:
    def timed(command: list[str], given: str = "", expected: str = "") -> float:
        began = time.perf_counter()
        done = subprocess.run(command, input=given, env=env, check=True, capture_output=True, text=True)
        seconds = time.perf_counter() - began
        assert expected in done.stdout and "fairmark hook:" not in done.stderr and "Carrying on" not in done.stderr
        return seconds

    def python(code: str) -> float:
        return timed([sys.executable, "-c", code])

    def hook(event: str, agent: str, *flags: str, expected: str = "", **fields: object) -> float:
        payload = {"hook_event_name": event, "session_id": "benchmark", "agent_type": agent, "agent_id": f"a{number}"}
        payload |= {"tool_name": "Agent", "tool_input": {"subagent_type": agent}} if "Tool" in event else {}
        return timed([FAIRMARK, "hook", "claude-code", *flags], json.dumps(payload | fields), expected)

    completed = {"status": "completed", "agentId": f"a{number}", "totalDurationMs": 4200}
    yield "`python -c pass`", python("pass")
    yield "hook: another tool's event", hook("PreToolUse", "coder", tool_name="Bash")
    yield "hook: admits", hook("PreToolUse", "coder")
    yield "hook: denies, with three choices", hook("PreToolUse", "barred", expected="best first")
    yield "hook: gives a brief", hook("SubagentStart", "learner", expected="additionalContext")
    yield "hook: records", hook("PostToolUse", "coder", tool_response=completed)
    in_a_file = hook("PostToolUse", "coder", "--store", str(own_store), tool_response=completed)
    yield "hook: records in a SQLite file, with no server", in_a_file
    yield "client: `admit`", python(CLIENT + "assert not client.admit('writer').offline")
    yield "client: `record`", python(CLIENT + "assert not client.record('writer', 'success').offline")


if __name__ == "__main__":
    main()
