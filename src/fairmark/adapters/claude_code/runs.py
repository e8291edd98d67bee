"""What one process of the hook leaves for the next: a small file for each call, subagent and unrecorded outcome.

A foreground run is reported twice: by SubagentStop, and then, with its duration, by the call that returns. The log
keeps the first report of an id. So a stop waits while a call that may be its own is open, and the call's report takes
its place. It is the id that makes a run count once: losing these files costs durations, and outcomes that still wait.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fairmark.adapters.claude_code.payloads import Event, spelling
from fairmark.folders import digest

# A call that is denied or cancelled never returns, so a stop does not wait for ever.
_WAIT_SECONDS = 600
_FORGET_SECONDS = 24 * 3600
_LATE_SECONDS = 60

_Kind = Literal["call", "started", "background", "stop", "outcome"]


class Due(NamedTuple):
    """An outcome to record, and the file that keeps it until then."""

    report: dict[str, Any]
    file: Path | None = None

    def settle(self) -> None:
        if self.file:
            self.file.unlink(missing_ok=True)


class Runs:
    """Files are named KIND.SESSION.AGENT.ID. Processes need no lock: at worst, two record the same id."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def note(self, event: Event) -> None:
        report = event.report()
        if event.kind == "called":
            self._write(self._file("call", event, event.call_id))
            if event.nickname:
                self._write(self._start_of(event, event.nickname), {"agent": event.agent})
        elif event.kind == "started":
            self._write(self._start_of(event, event.run_id), {"agent": event.agent})
        elif event.kind == "turn_ended":
            self._remove(f"call.{digest(event.session)}.*")
        elif event.kind == "stopped":
            alone = self._file("background", event, event.run_id).exists()
            # Claude Code's own helpers stop under the main agent's type, though nobody called or started them.
            if report and (alone or self.agent_of(event) or self._is_called(event)):
                self._write(self._file("outcome" if alone else "stop", event, event.run_id), report)
        elif event.kind != "messaged":
            self._note_return(event, report)

    def agent_of(self, event: Event) -> str | None:
        """The type of the subagent with the event's `run_id`, if it was seen to start."""
        return next((str(start.report["agent"]) for start in _read(self._start_of(event, event.run_id), 0)), None)

    def due(self) -> list[Due]:
        """Those with a duration first, since a stop may repeat one. Otherwise the oldest first."""
        files = sorted(self._aged(), key=lambda aged: (aged[0].name.startswith("stop"), -aged[1]))
        open_calls = {file.stem.removeprefix("call.") for file, _ in files if file.name.startswith("call.")}
        found = []
        for file, age in files:
            kind, _, caller = file.stem.partition(".")
            if kind == "outcome" or (kind == "stop" and (caller not in open_calls or age > _WAIT_SECONDS)):
                found += _read(file, age)
            elif age > _FORGET_SECONDS:
                file.unlink(missing_ok=True)
        return found

    def _note_return(self, event: Event, report: dict[str, Any] | None) -> None:
        stop = self._file("stop", event, event.run_id)
        if event.kind == "launched":
            self._write(self._file("background", event, event.run_id))
        elif report:
            self._write(self._file("outcome", event, event.task_id), report)
            # A failed call names no run, so any waiting stop may be its own. The others' calls will report them.
            self._remove(f"{stop.stem}.*" if event.kind == "failed" else stop.name)
        self._remove(f"call.{digest(event.session)}.*.{digest(event.call_id)}")

    def _is_called(self, event: Event) -> bool:
        return any(self._folder.glob(f"{self._file('call', event, '').stem}.*"))

    def _start_of(self, event: Event, name: str) -> Path:
        return self._file("started", event._replace(agent=""), name)

    def _file(self, kind: _Kind, event: Event, name: str) -> Path:
        return self._folder / ".".join([kind, *map(digest, (event.session, spelling(event.agent), name))])

    def _write(self, file: Path, report: dict[str, Any] | None = None) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._folder / f"draft.{os.urandom(8).hex()}"
        draft.write_text(json.dumps(report), encoding="ascii")
        draft.replace(file)

    def _remove(self, pattern: str) -> None:
        for file in self._folder.glob(pattern):
            file.unlink(missing_ok=True)

    def _aged(self) -> Iterator[tuple[Path, float]]:
        now = time.time()
        for file in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                yield file, now - file.stat().st_mtime


def _read(file: Path, age: float) -> list[Due]:
    try:
        report = dict(json.loads(file.read_bytes()))
    except FileNotFoundError:  # another process has just recorded it
        return []
    except (ValueError, TypeError):  # a power cut left it empty
        file.unlink(missing_ok=True)
        return []
    if age > _LATE_SECONDS:
        report["at"] = datetime.fromtimestamp(time.time() - age, UTC)
    return [Due(report, file)]
