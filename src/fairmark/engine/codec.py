"""Entries as rows. Each row's chain is the hash of the chain before it and its own body's digest.

That is `SHA-256(previous chain + SHA-256(body))`, starting from no bytes. For a redacted entry, the body's digest is
the `chained_digest` of its `redacted` entry. A pruned log goes on from the `chain` of its last `pruned` entry.
"""

from collections.abc import Iterable
from hashlib import blake2b, sha256

import msgspec
from msgspec.structs import replace

from fairmark.errors import InputError, StoreError, shown
from fairmark.model.events import KINDS, Corrected, Entry, Event, FailureInherited, Noted, PolicySet, Recorded, kind_of
from fairmark.model.inputs import Note, Report
from fairmark.model.presets import policy_from
from fairmark.store.base import NewRow, Row

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="deterministic").encode
_decode = msgspec.json.Decoder(Entry).decode


class DamagedError(StoreError):
    def __init__(self, seq: int, how: str) -> None:
        remedy = "If a newer Fairmark wrote it, upgrade. Otherwise run `fairmark verify`, and restore a backup."
        super().__init__(f"entry {seq} of the log {how}", remedy)
        self.seq, self.how = seq, how

    def __reduce__(self) -> tuple[type, tuple[int, str]]:
        """So that a pool of processes can hand it back."""
        return type(self), (self.seq, self.how)


def digest(body: bytes) -> bytes:
    return sha256(body).digest()


def link(chain: bytes, body_digest: bytes) -> bytes:
    return sha256(chain + body_digest).digest()


def columns(event: Event) -> tuple[str, str | None, str | None, str | None, bool]:
    """Kind, agent, key, task and notable: what an entry can be looked up by."""
    if type(event) is Recorded:
        return "recorded", event.agent, event.report.id, event.report.task_id, False
    if type(event) is Corrected and event.indexed:
        task = correction_key(event.changes[0][0].seq) if len(event.changes) == 1 else correction_key(None)
        return "corrected", event.agent, None, task, True
    key = event.note.id if type(event) is Noted else event.failure.id if type(event) is FailureInherited else None
    return kind_of(event), event.agent, key, None, not event.routine


def correction_key(seq: int | None) -> str:
    """What the corrections of one outcome are filed under, or with None those of several at once."""
    return f" #{seq or '*'}"


def to_rows(entries: Iterable[Entry], chain: bytes) -> list[NewRow]:
    rows: list[NewRow] = []
    for entry in entries:
        body = _encode(entry)
        chain = link(chain, digest(body))
        kind, agent, key, task, notable = columns(entry.event)
        rows.append((entry.seq, kind, agent, key, task, notable, body.decode(), chain))
    return rows


def to_entry(row: Row) -> Entry:
    try:
        return _with_later_keys(row.body) if row.kind == "policy_set" else _decode(row.body)
    except (msgspec.DecodeError, TypeError, InputError) as error:
        if row.kind not in KINDS:
            raise DamagedError(row.seq, f"is of a kind that this Fairmark does not know, {shown(row.kind)}") from None
        raise DamagedError(row.seq, f"cannot be read ({error})") from None


def _with_later_keys(body: str) -> Entry:
    """A stored policy lacks the keys that have been added since, and takes them from its own preset."""
    entry, stored = _decode(body), msgspec.json.decode(body)["event"]
    if isinstance(entry.event, PolicySet):
        return replace(entry, event=replace(entry.event, policy=policy_from(stored["policy"])))
    return entry


def as_stored(text: str) -> str:
    """How text is spelt inside a body, where quotes, backslashes and line breaks are escaped."""
    return _encode(text).decode()[1:-1]


def fingerprint(given: Report | Note) -> str:
    """Tells a repeat from another use of the same id, even after the text has been redacted."""
    if isinstance(given, Report) and given.error_signs:  # which an export lacks, and a client's new release may change
        given = msgspec.structs.replace(given, error_signs=None)
    if isinstance(given, Report) and given.timing != "clock":
        # A nominal time, and how far the order can be believed, both change as a file grows.
        given = msgspec.structs.replace(given, at=None, timing="clock")
    return blake2b(_encode_sorted(given), digest_size=12).hexdigest()
