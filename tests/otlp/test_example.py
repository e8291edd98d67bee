"""A real framework, through the real exporter, to a real server."""

import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "traced_agent.py"


def test_the_traced_agent_is_graded_and_its_providers_fault_is_not_its_own():
    printed = subprocess.check_output([sys.executable, EXAMPLE], text=True, timeout=120)
    assert [line.split()[:3] for line in printed.splitlines()] == [
        ["support", "orders", outcome] for outcome in ("success", "failure", "system_error")
    ]
