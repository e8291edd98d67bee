"""Ids for rows that have none, so that importing a file again counts each row once."""

from collections.abc import Collection, Mapping
from hashlib import blake2b
from typing import Any

import msgspec

from fairmark.model.inputs import Report

# Stores hold these ids: a change to what is hashed would count every old file again. Sorted keys and omitted
# defaults let `Report` gain fields and reorder them.
_content = msgspec.msgpack.Encoder(order="sorted").encode
_DIGEST_BYTES = 16

ADDED_FIELDS = frozenset({"source", "trace_id", "crashed"})
_NOT_HASHED = ADDED_FIELDS | {"started", "error"}
_FIRST_MEANINGS = {"completed": "success", "crashed": "failure"}


def as_first_read(values: Mapping[str, Any], guessed: Collection[str]) -> dict[str, Any]:
    """What is hashed of a row: the cells under the usual names, taken at their word as the first release took them."""
    kept = {name: value for name, value in values.items() if name not in _NOT_HASHED and name not in guessed}
    outcome = kept.get("outcome", "finished")
    kept["outcome"] = "failure" if outcome.isdigit() else _FIRST_MEANINGS.get(outcome, outcome)
    if isinstance(kept.get("quality"), bool):
        kept["quality"] = float(kept["quality"])
    return kept


class RowIds:
    """Sees every row of one file, in order."""

    def __init__(self, run: bytes = b"") -> None:
        """`run` tells apart files that never grow, so that two runs of an eval that begin alike share no rows."""
        self._rows_so_far = blake2b(run, digest_size=_DIGEST_BYTES)

    def derive(self, report: Report) -> str | None:
        """Rows with the same time and content get the same id here; the spool numbers the repeats."""
        content = _content(report)
        self._rows_so_far.update(content)
        if report.id is not None:
            return None
        if report.at is None:
            return f"seq-{self._rows_so_far.hexdigest()}"
        return f"row-{blake2b(content, digest_size=_DIGEST_BYTES).hexdigest()}"
