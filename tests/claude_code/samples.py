"""Payloads written from Claude Code's hooks reference, with invented values. None was captured from a session."""

import json
from pathlib import Path


def sample(name):
    return [
        json.loads(line) for line in (Path(__file__).with_name("payloads") / f"{name}.jsonl").read_text().splitlines()
    ]


def of_run(payloads, number):
    """The same events, for another run in the same session."""
    text = json.dumps(payloads).replace("toolu_example", f"toolu_{number}").replace('"a0000', f'"a{number}000')
    return json.loads(text)


FOREGROUND, BACKGROUND, FAILURE = map(sample, ("foreground", "background", "failure"))
CALL, START, STOP, COMPLETED = FOREGROUND
TURN_ENDS = {"hook_event_name": "Stop", "session_id": CALL["session_id"]}
PRIVATE = ("parser", "Rate limit", "Aborted", "/example/")
