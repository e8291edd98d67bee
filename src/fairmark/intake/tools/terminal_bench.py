"""Terminal-Bench's results."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from fairmark import limits
from fairmark.intake.formats.json_document import Record, text_at
from fairmark.intake.sources import Source
from fairmark.intake.tools.tool import Tool, each, having

# How a trial that is not resolved ended. Any other is a failure, as the benchmark counts it, even with no verdict.
_ENDINGS = {
    "agent_timeout": "timeout",
    "agent_installation_failed": "system_error",
    "unknown_agent_error": "crashed",
    "fatal_llm_parse_error": "crashed",
    "context_length_exceeded": "crashed",
    "output_length_exceeded": "crashed",
}


def _agent_beside(source: Source) -> str:
    with suppress(OSError, ValueError, RecursionError):
        if source.origin and (path := source.origin.with_name("run_metadata.json")).is_file():
            with path.open("rb") as file:
                run = json.loads(file.read(limits.LINE_BYTES))
            return " / ".join(filter(None, [text_at(run, "agent_name"), text_at(run, "model_name")]))
    return ""


def _trials(runs: Iterable[Record], source: Source) -> Iterator[Record]:
    agent = _agent_beside(source)
    for trial in each("results", runs):
        mode, is_resolved = text_at(trial, "failure_mode"), trial.get("is_resolved") is True
        yield trial | {
            "run_metadata.json": agent,
            "is_resolved": is_resolved or _ENDINGS.get(mode, False),
            "failure_mode": None if is_resolved or mode in ("unset", "none") else mode,
        }


RESULTS = Tool(
    name="Terminal-Bench",
    wrote=having("results.0.trial_name", "results.0.failure_mode"),
    records=_trials,
    fields={
        "agent": "run_metadata.json",
        "outcome": "is_resolved",
        "error_class": "failure_mode",
        "id": "id",
        "task_id": "task_id",
        "at": "agent_ended_at|trial_ended_at",
        "started": "agent_started_at",
    },
)
