import io
import json
import subprocess
import sys
from typing import NamedTuple

import pytest

from cli.conftest import fairmark  # noqa: F401
from client.conftest import own_surroundings, site  # noqa: F401
from fairmark import Fleet
from fairmark.adapters.claude_code import process

# The real entry point, with time to spare on a busy machine.
PATIENT = (
    "from fairmark.adapters.claude_code import process; process.DEADLINE_SECONDS = {}; "
    "from fairmark.__main__ import main; raise SystemExit(main())"
)


class Answer(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def reply(self):
        return json.loads(self.out)["hookSpecificOutput"]

    @property
    def denial(self):
        assert (self.status, self.reply["hookEventName"], self.reply["permissionDecision"]) == (0, "PreToolUse", "deny")
        return self.reply["permissionDecisionReason"]

    @property
    def is_silent(self):
        return (self.status, self.out) == (0, "")


def as_bytes(payload):
    return payload if isinstance(payload, bytes) else json.dumps(payload).encode()


@pytest.fixture(autouse=True)
def outside_claude_code(monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)


@pytest.fixture
def hook(monkeypatch, capsys):
    """The hook within this process, which is quicker. It keeps nothing in memory from one call to the next."""
    monkeypatch.setattr(process, "DEADLINE_SECONDS", 60)
    monkeypatch.setattr("fairmark.adapters.claude_code.hook._SERVER_SECONDS", 30)

    def answer(payload, *flags):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(as_bytes(payload))))
        return Answer(process.main(["hook", "claude-code", *flags]), *capsys.readouterr())

    return answer


@pytest.fixture
def spawned():
    def answer(payload, line="hook claude-code", *, deadline=60):
        command = [sys.executable, "-c", PATIENT.format(deadline), *line.split()]
        done = subprocess.run(command, input=as_bytes(payload), capture_output=True, timeout=50)
        return Answer(done.returncode, done.stdout.decode(), done.stderr.decode())

    return answer


@pytest.fixture
def team():
    """The fleet in ./fairmark.db, on the real clock as the hook is."""
    with Fleet("fairmark.db") as fleet:
        yield fleet


@pytest.fixture
def runs(team):
    return lambda fleet=team: [(run.agent, run.outcome, run.duration_s) for run in fleet.export_history()]
