"""The live demo's story, and its start."""

import subprocess
import sys

import pytest

from fairmark.simulation.live import LiveFleet


@pytest.mark.parametrize("seed", range(3))
def test_a_regression_an_outage_and_an_appeal_are_waiting(seed, clock):
    with LiveFleet(seed, clock).fleet as fleet:
        assert {penalty.agent for penalty in fleet.penalties()} == {"flint", "harbor", "birch"}
        assert fleet.standing("birch").scope == ("sql",)
        assert [alert.agent for alert in fleet.alerts() if alert.kind == "dearer"] == ["ember"]
        assert 0.4 < fleet.standing("atlas").ungraded_share < 0.6
        assert fleet.details("flint").versions[-1].significant
        assert [(incident.detected, incident.end) for incident in fleet.incidents()] == [(True, None)]
        assert fleet.penalties("harbor")[0].appeal_status == "pending"
        assert {one.agent: one.state for one in fleet.rollouts()} == {"delta": "rolled_back", "cedar": "running"}


def test_without_the_server_extra_it_gives_the_install_command():
    script = "import sys; sys.modules['uvicorn'] = None; from fairmark.__main__ import main; sys.exit(main())"
    ran = subprocess.run([sys.executable, "-c", script, "demo", "--serve"], capture_output=True, text=True, timeout=60)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "pip install '.[server]'" in ran.stderr
