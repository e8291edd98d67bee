import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/rabbitmq/team.py"


def run_example(url):
    return subprocess.run([sys.executable, EXAMPLE, url], capture_output=True, text=True, timeout=180)


def test_a_worker_degrades_is_throttled_appeals_and_recovers(rabbit):
    done = run_example(rabbit.url)
    assert done.returncode == 0, done.stderr
    story = ["starts to fail", "is throttled", "appeals", "reduces", "recovered"]
    places = [done.stdout.index(words) for words in story]
    assert places == sorted(places)


def test_the_example_leaves_a_virtual_host_that_is_in_use_alone(rabbit):
    rabbit.channel.queue_declare("agent.penalties.appeals", durable=True)
    assert "is in use" in run_example(rabbit.url).stderr
    assert rabbit.waiting("agent.penalties.appeals") == 0
