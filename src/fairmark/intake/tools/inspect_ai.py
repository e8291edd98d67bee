"""Inspect AI's logs, as .json and as .eval archives."""

from collections.abc import Iterable, Iterator
from typing import Any

from fairmark.intake.formats.json_document import Record, object_at, text_at
from fairmark.intake.names import without_prose
from fairmark.intake.sources import Source
from fairmark.intake.tools.tool import Tool, each, having
from fairmark.intake.values.scores import number_in

_GRADES = {"C": "1", "P": "0.5", "I": "0", "N": "0"}


def as_json(members: list[str]) -> list[bytes | str]:
    """The bytes and members that make an archive's log into the .json one. Empty for any other archive."""
    header = next((name for name in ("header.json", "_journal/start.json") if name in members), None)
    if header is None:
        return []
    # The summaries hold all that is needed, and no transcripts. A run that was cut short has only its samples.
    samples: list[bytes | str] = ["summaries.json"]
    if "summaries.json" not in members:
        names = (name for name in members if name.startswith("samples/") and name.endswith(".json"))
        samples = [b"[", *(part for name in names for part in (name, b",")), b"null]"]
    return [b'{"header":', header, b',"samples":', *samples, b"}"]


def _samples(logs: Iterable[Record], _: Source) -> Iterator[Record]:
    for sample in each("samples", (object_at(log, "header") | log for log in logs)):
        task, model = text_at(sample, "eval.task"), text_at(sample, "eval.model")
        scores = dict(_scores(object_at(sample, "scores")))
        headline = text_at(sample, "results.headline.scorer")
        costs = [number_in(text_at(usage, "total_cost")) for usage in object_at(sample, "model_usage").values()]
        yield sample | {
            "task and id": f"{task.rpartition('/')[2]}/{without_prose(text_at(sample, 'id'))}",
            "model's prefix": model.partition("/")[0] if "/" in model else None,
            "scores by name": dict(sorted(scores.items(), key=lambda score: score[0] != headline)),
            "model_usage.total_cost": repr(sum(filter(None, costs))) if any(costs) else None,
        }


def _scores(scores: Record) -> Iterator[tuple[str, Any]]:
    for scorer, score in scores.items():
        value = score.get("value") if isinstance(score, dict) else None
        parts = {f"{scorer}.{key}": part for key, part in value.items()} if isinstance(value, dict) else {scorer: value}
        yield from ((name, _GRADES.get(part, part) if isinstance(part, str) else part) for name, part in parts.items())


LOG = Tool(
    name="Inspect AI",
    wrote=having("eval.task|header.eval.task", "eval.model|header.eval.model", "eval.run_id|header.eval.run_id"),
    records=_samples,
    fields={
        "agent": "eval.model",
        "scores": "scores by name",
        "error": "error.message|error",
        "id": "uuid",
        "task_id": "task and id",
        "task_type": "metadata.task_type|metadata.category|metadata.subject|eval.task",
        "version": "eval.metadata.version",
        "provider": "model's prefix",
        "at": "completed_at|events.0.timestamp",
        "duration_s": "total_time",
        "cost_usd": "model_usage.total_cost",
    },
    only_totals="Run the eval again without --no-log-samples.",
)
LISTING = Tool(
    name="Inspect AI",
    wrote=lambda listing: (
        any(map(having("run_id|eval.run_id", "task_id|eval.task_id"), [*listing.values()][:1]))
        and next(iter(listing)).endswith((".eval", ".json"))
    ),
    records=lambda *_: (),
    only_totals="It lists logs, and their status says only that each ran. Give the logs, or their folder.",
)
