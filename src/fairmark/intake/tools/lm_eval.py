"""The samples that lm-evaluation-harness logs."""

import re
from collections.abc import Iterable, Iterator

from fairmark.intake.formats.json_document import Record, list_of, text_at
from fairmark.intake.sources import Source
from fairmark.intake.tools.tool import Tool, having, with_keys

# The harness names the folder for the model, and the file for the task.
_FILE_NAME = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[\d.-]+\.jsonl.*")
_NOT_METRICS = ("doc_id", "target", "filter", "doc_hash", "prompt_hash", "target_hash")


def _samples(samples: Iterable[Record], source: Source) -> Iterator[Record]:
    named = _FILE_NAME.fullmatch(source.origin.name) if source.origin else None
    place = (
        {"folder": source.origin.parent.name.replace("__", "/"), "file": named[1]} if named and source.origin else {}
    )
    for sample in samples:
        metrics = list_of(sample.get("metrics")) or [key for key in sample if key not in _NOT_METRICS]
        applied = "" if text_at(sample, "filter") in ("", "none") else f",{sample['filter']}"
        yield sample | {
            "the folder's name": place.get("folder"),
            "the file's name": place.get("file"),
            "metrics": {f"{metric}{applied}": sample.get(metric) for metric in metrics if isinstance(metric, str)},
            "doc_id": "/".join(filter(None, [place.get("file"), text_at(sample, "doc_id")])),
        }


SAMPLES = Tool(
    name="lm-evaluation-harness",
    wrote=with_keys("doc_id", "doc", "filtered_resps"),
    records=_samples,
    fields={"agent": "the folder's name", "scores": "metrics", "task_id": "doc_id", "task_type": "the file's name"},
    repeats_for_scorers=True,
)
TOTALS = Tool(
    name="lm-evaluation-harness",
    wrote=having("results", "versions", "n-shot|config.num_fewshot"),
    records=lambda *_: (),
    only_totals="Run it with --log_samples, and give the samples_*.jsonl files or their folder.",
)
