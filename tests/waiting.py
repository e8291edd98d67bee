"""Waiting for what another thread or process brings about."""

import time


def until(condition, seconds=60):
    """The first true value of `condition()`. The limit is only there to end a test that has failed."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < seconds, "it never happened"
        time.sleep(min(0.002 + waited / 5, 0.05))  # asking often would slow down what is being waited for
    return value
