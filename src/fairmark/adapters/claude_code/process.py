"""The hook as a process, which must never stand in Claude Code's way.

Status 2 would block the user's action, so no failure ends with it, and no wait outlasts the deadline. The process
starts for every subagent, so it reads its own flags and loads nothing that the event does not need.
"""

import json
import os
import sys
import threading
from collections.abc import Sequence

from fairmark import limits
from fairmark.adapters.claude_code import payloads
from fairmark.addresses import without_passwords
from fairmark.errors import FairmarkError, InputError, shown

DEADLINE_SECONDS = 4

_COMMAND = ["hook", "claude-code"]
_USAGE = "The hook is `fairmark hook claude-code`, with --store, --fleet and --token. See `fairmark hook --help`."
# Claude Code goes ahead after either, and shows the user what came with a 1.
_CARRY_ON, _NEEDS_MENDING = 0, 1


def main(arguments: Sequence[str]) -> int:
    try:
        flags = _flags(arguments)
    except InputError as error:
        _complain(str(error))
        return _NEEDS_MENDING
    return answer(flags["--store"], flags["--fleet"], flags["--token"])


def answer(store: str, fleet: str, token: str | None) -> int:
    """Reply to the payload on standard input. Work that is past the deadline is left for the process's end to stop."""
    replies: list[object] = []
    failures: list[Exception] = []

    def work() -> None:
        try:
            if event := _event():
                from fairmark.adapters.claude_code.hook import Hook

                for reply in Hook(store, fleet, token).replies_to(event):
                    replies.append(reply)
        except Exception as error:
            failures.append(error)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(DEADLINE_SECONDS)
    if worker.is_alive():
        _complain(f"gave up after {DEADLINE_SECONDS} seconds. The store may be locked or out of reach.")
    for error in failures:
        _complain(str(error) if isinstance(error, FairmarkError) else f"{type(error).__name__}: {error}")
    if replies:
        print(json.dumps(replies[-1]), flush=True)
    return _NEEDS_MENDING if failures and not replies else _CARRY_ON


def _event() -> payloads.Event | None:
    try:
        return payloads.read(sys.stdin.buffer.read(limits.REQUEST_BYTES + 1))
    except ValueError as error:
        _complain(f"standard input is not a hook's payload: {error}.")
        return None


def _flags(arguments: Sequence[str]) -> dict[str, str]:
    """A message names a flag but never a value, which may be a secret."""
    flags = {
        "--store": os.environ.get("FAIRMARK_STORE") or "fairmark.db",
        "--fleet": "default",
        "--token": os.environ.get("FAIRMARK_TOKEN", ""),
    }
    command, words = [], iter(arguments)
    for word in words:
        name, joined, given = word.partition("=")
        if not word.startswith("-"):
            command.append(word)
        elif name not in flags:
            raise InputError(f"{shown(name)} is not one of its flags", _USAGE)
        elif (value := given if joined else next(words, None)) is None:
            raise InputError(f"{name} lacks its value", _USAGE)
        else:
            flags[name] = value
    if command != _COMMAND:
        raise InputError("there is no such command", _USAGE)
    return flags


def _complain(text: str) -> None:
    print(f"fairmark hook: {without_passwords(text)}", file=sys.stderr, flush=True)
