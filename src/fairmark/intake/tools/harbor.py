"""Harbor, which runs Terminal-Bench from its second version on. Each trial has a result.json of its own."""

from collections.abc import Iterable, Iterator

from fairmark.intake.formats.json_document import Record, text_at
from fairmark.intake.sources import Source
from fairmark.intake.tools.tool import Tool, having


def _trials(trials: Iterable[Record], _: Source) -> Iterator[Record]:
    for trial in trials:
        names = (text_at(trial, path) for path in ("agent_info.name", "agent_info.model_info.name"))
        yield trial | {"agent and model": " / ".join(filter(None, names))}


TRIAL = Tool(
    name="Harbor",
    wrote=having("task_name", "trial_name", "agent_info.name"),
    records=_trials,
    fields={
        "agent": "agent and model",
        "scores": "verifier_result.rewards",
        "error": "exception_info.exception_type",
        "id": "id",
        "task_id": "task_name",
        "version": "agent_info.version",
        "provider": "agent_info.model_info.provider",
        "at": "agent_execution.finished_at|finished_at",
        "started": "agent_execution.started_at|started_at",
        "cost_usd": "agent_result.cost_usd",
    },
)
