"""Waiting for what another thread or process brings about."""

import time


def until(condition, seconds=60):
    """The first true value of `condition()`. The limit is only there to end a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value
