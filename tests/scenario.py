"""What the scenarios share: a clock that the test moves, and a short way to write down work."""

from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
OUTCOMES = {".": "success", "x": "failure", "t": "timeout", "r": "rejected", "f": "finished", "e": "system_error"}


class Clock:
    def __init__(self, now=START):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


def work(fleet, clock, agents, pattern, *, seconds=10, **fields):
    """Each of `agents` (names split by spaces) records the outcomes that `pattern` spells, in turns."""
    for letter in pattern:
        clock.advance(seconds=seconds)
        for agent in agents.split():
            fleet.record(agent, OUTCOMES[letter], **fields)
