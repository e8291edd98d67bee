import subprocess
import sys
from contextlib import ExitStack

import pytest

from fairmark import Fleet


@pytest.fixture
def path(tmp_path):
    """A SQLite file that does not exist yet, for the tests that only SQLite can pass."""
    return tmp_path / "fleet.db"


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, path):
    """An empty store of each kind. A test that uses nothing else holds for every kind."""
    return str(path) if request.param == "sqlite" else request.getfixturevalue("postgres")


@pytest.fixture
def opened(clock):
    """Opens a Fleet on the test's clock, and closes it afterwards."""
    with ExitStack() as stack:
        yield lambda store, **options: stack.enter_context(Fleet(store, **{"clock": clock, "seed": 1, **options}))


@pytest.fixture
def spawn():
    """Runs a script in another process, with pipes to talk over."""
    with ExitStack() as stack:

        def start(script, *arguments, **options):
            command = [sys.executable, "-c", script, *map(str, arguments)]
            child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options)
            stack.enter_context(child)
            stack.callback(child.kill)
            return child

        yield start
