"""Ids for rows that have none, so that importing a file again counts each row once."""

from hashlib import blake2b

import msgspec

from fairmark.model.inputs import Report

# Stores hold these ids: a change to what is hashed would count every old file again. Sorted keys and omitted
# defaults let `Report` gain fields and reorder them.
_content = msgspec.msgpack.Encoder(order="sorted").encode
_DIGEST_BYTES = 16


class RowIds:
    """Sees every row of one file, in order."""

    def __init__(self) -> None:
        self._rows_so_far = blake2b(digest_size=_DIGEST_BYTES)

    def derive(self, report: Report) -> str | None:
        """Rows with the same time and content get the same id here; the spool numbers the repeats."""
        content = _content(report)
        self._rows_so_far.update(content)
        if report.id is not None:
            return None
        if report.at is None:
            return f"seq-{self._rows_so_far.hexdigest()}"
        return f"row-{blake2b(content, digest_size=_DIGEST_BYTES).hexdigest()}"
