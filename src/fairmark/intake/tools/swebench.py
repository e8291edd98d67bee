"""SWE-bench's report of a run, which lists ids by how they ended."""

from collections.abc import Iterable, Iterator

from fairmark.intake.formats.json_document import Record, list_of
from fairmark.intake.sources import Source
from fairmark.intake.tools.tool import Tool, with_keys

# An id takes the last list that holds it. The benchmark counts an error against the model: mostly its patch did not
# apply. Ids that were never submitted are no attempts.
_LISTS = {
    "unresolved_ids": ("failure", None),
    "empty_patch_ids": ("failure", "empty_patch"),
    "error_ids": ("crashed", "not_evaluated"),
    "infra_failure_ids": ("system_error", "infra_failure"),
    "resolved_ids": ("success", None),
}


def _instances(reports: Iterable[Record], _: Source) -> Iterator[Record]:
    for report in reports:
        listed = ((name, ending) for key, ending in _LISTS.items() for name in list_of(report.get(key)))
        for name, (outcome, label) in sorted({name: end for name, end in listed if isinstance(name, str)}.items()):
            repository = name.rpartition("-")[0].replace("__", "/")
            yield {"the lists of ids": outcome, "id": name, "its list": label, "its repository": repository}


REPORT = Tool(
    name="SWE-bench",
    wrote=with_keys("resolved_ids", "unresolved_ids", "error_ids"),
    records=_instances,
    fields={"outcome": "the lists of ids", "task_id": "id", "task_type": "its repository", "error_class": "its list"},
)
