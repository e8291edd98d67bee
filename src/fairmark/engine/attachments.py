"""JSON that is too large for an entry. It is kept beside the log under its digest, which the entry holds.

It is compressed with zlib, in base64. A `forgotten` entry's attachment lists the old and new digest of each body that
it changed, and a `pruned` entry's is the checkpoint.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection
from typing import Any, NamedTuple

from fairmark.engine import codec
from fairmark.store.base import Log, Store

_KIND = "attachment"


class Attachment(NamedTuple):
    digest: str
    stored: str

    def put(self, store: Store) -> None:
        store.put_record(_KIND, self.digest, self.stored)


def pack(value: object) -> Attachment:
    # The standard library's JSON, since it keeps infinities.
    packed = zlib.compress(json.dumps(value, separators=(",", ":")).encode())
    stored = json.dumps(b64encode(packed).decode())
    return Attachment(codec.digest(stored.encode()).hex(), stored)


def unpack(log: Log, digest: str, seq: int) -> Any:
    stored = log.record(_KIND, digest)
    if stored is None or codec.digest(str(stored).encode()).hex() != digest:
        raise codec.DamagedError(seq, "has an attachment that is missing or was changed")
    return json.loads(zlib.decompress(b64decode(json.loads(stored))))


def discard(store: Store, digests: Collection[str]) -> None:
    for digest in digests:
        store.delete_record(_KIND, digest)
