"""Acting on one event. The fleet is opened, and its code loaded, only if the event needs it.

- `PreToolUse` of `Agent` or `Task` asks admission, which spends a token. Of `SendMessage`, it denies a message that
  would resume a subagent that may not work.
- `SubagentStart` gives a retraining subagent its brief.
- `SubagentStop` records `finished`, unless the only answer is an API error. Claude Code's own helpers stop without
  having started, and are ignored.
- `PostToolUse` records `finished` with its duration, if the run is complete. A background launch is no outcome.
- `PostToolUseFailure` records `cancelled` for an interrupt, nothing if no subagent started, and otherwise as blamed.
- `Stop`, `StopFailure`, `UserPromptSubmit` and `SessionEnd` record the outcomes that still wait.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fairmark.adapters.claude_code import replies
from fairmark.adapters.claude_code.payloads import Event, spelling
from fairmark.adapters.claude_code.runs import Due, Runs
from fairmark.addresses import is_server, without_password
from fairmark.errors import ConflictError, InputError, StoreError
from fairmark.folders import state_folder

if TYPE_CHECKING:
    from fairmark import Fleet

# For the connection and again for the reply, which leaves time to answer in the server's place.
_SERVER_SECONDS = 1.5


class Hook:
    def __init__(self, store: str, fleet: str, token: str | None) -> None:
        self._store, self._fleet, self._token = _anchored(store), fleet, token
        self._runs = Runs(state_folder(f"claude-code {fleet} {without_password(self._store)}"))

    def replies_to(self, event: Event) -> Iterator[replies.Reply]:
        """Each reply improves on the one before, so that a denial stands even if the search for a choice hangs."""
        if event.kind == "called":
            yield from self._admit(event)
        elif event.kind == "messaged":
            if agent := self._runs.agent_of(event):
                yield from self._admit(event._replace(agent=agent))
        elif event.kind == "started":
            with suppress(OSError):
                self._runs.note(event)
            with self._open() as fleet:
                if brief := fleet.admit(event.agent, tokens=0).brief:
                    yield replies.briefing(brief)
        else:
            self._record(event)

    def _admit(self, event: Event) -> Iterator[replies.Reply]:
        with self._open() as fleet:
            admission = fleet.admit(event.agent, tokens=0)  # first, so that a denial waits for no list of names
            if admission.allowed:
                event = event._replace(agent=_meant(fleet, event.agent))
                admission = fleet.admit(event.agent, tokens=1 if event.kind == "called" else 0)
            if admission.allowed:
                with suppress(OSError):  # the run will lack only its duration
                    self._runs.note(event)
                return
            yield replies.denial(admission, [])
            with suppress(StoreError):
                yield replies.denial(admission, replies.better_choices(fleet, event.agent))

    def _record(self, event: Event) -> None:
        try:
            self._runs.note(event)
            outcomes = self._runs.due()
        except OSError:  # nothing can wait on this disk
            outcomes = [Due(report)] if (report := event.report()) else []
        if not outcomes:
            return
        with self._open() as fleet:
            for due in outcomes:
                if event.kind == "failed" and due.report["task_id"] == event.call_id:  # named only as it was asked for
                    due.report["agent"] = _meant(fleet, event.agent)
                try:
                    fleet.record(**due.report)
                except ConflictError:
                    pass  # the run's other report came first
                except InputError:
                    due.settle()  # it would be refused every time, and hold up the rest
                    raise
                due.settle()

    def _open(self) -> "Fleet":
        if is_server(self._store):
            from fairmark.client import Client

            if not self._token:
                raise InputError("a server needs a token", "Set FAIRMARK_TOKEN to a reporter's, or give --token.")
            if self._fleet != "default":
                raise InputError("--fleet cannot be used with a server", "Leave it out: a server has one fleet.")
            return Client(self._store, token=self._token, timeout=_SERVER_SECONDS)

        from fairmark import Fleet

        fleet = Fleet(self._store, fleet=self._fleet)
        if fleet.is_new:
            print(f"Created {without_password(self._store)} in enforce mode.", file=sys.stderr)
        return fleet


def _meant(fleet: "Fleet", asked: str) -> str:
    """The fleet's name for a subagent. Of several spellings, the most restricted, so that none is a way round."""
    try:
        alike = [standing for standing in fleet.leaderboard() if spelling(standing.agent) == spelling(asked)]
    except StoreError:
        return asked
    found = max(alike, key=lambda known: (known.enforced_level, known.tasks, known.agent == asked), default=None)
    return found.agent if found else asked


def _anchored(store: str) -> str:
    """A hook runs wherever Claude last changed directory to, so a relative path starts at the project's root."""
    if not store or ":" in store or "=" in store:  # no plain path: the store opens it, or says why not
        return store
    return str(Path(os.environ.get("CLAUDE_PROJECT_DIR", ""), store).absolute())
