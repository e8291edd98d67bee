"""Checking the log against its hash chain, and removing text from it without breaking the chain."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import msgspec

from fairmark.core.recording.apply import evolve
from fairmark.engine import codec, history, snapshots
from fairmark.engine.engine import Engine
from fairmark.errors import ConflictError, NotFoundError, StoreError
from fairmark.model.events import FREE_TEXT, Redacted
from fairmark.model.state import State
from fairmark.model.views import Verification
from fairmark.store.base import Row, Search, Store

REMOVED = "[redacted]"


def verify(store: Store) -> Verification:
    while True:
        redactions = dict(_redactions(store))
        found = _walk(store, redactions)
        # An entry that another process redacted during the walk looks changed.
        if found.ok or redactions == dict(_redactions(store)):
            return found


def _walk(store: Store, redactions: Mapping[int, Redacted]) -> Verification:
    # In this order, so that writers who carry on meanwhile cannot leave the snapshot ahead of the head.
    saved, head = snapshots.restore(store.snapshot()), store.head()
    state, chain, seq = State(), b"", 0

    def fault(bad_seq: int, problem: str) -> Verification:
        return Verification(False, seq, chain.hex(), bad_seq, f"Entry {bad_seq} {problem}.")

    for row in history.rows(store, Search(before=head.seq + 1)):
        if row.seq != seq + 1:
            return fault(seq + 1, "is missing")
        if problem := _problem(row, chain, redactions.get(row.seq)):
            return fault(row.seq, problem)
        if saved and row.seq <= saved.seq:
            try:
                evolve(state, codec.to_entry(row))
            except (LookupError, ValueError):
                return fault(row.seq, "does not follow from the entries before it")
            if row.seq == saved.seq and state != saved:
                return fault(
                    row.seq, "has a snapshot that the log does not bear out. Delete the snapshot to rebuild it"
                )
        seq, chain = row.seq, row.chain
    if seq < max(head.seq, saved.seq if saved else 0):
        return fault(seq + 1, "is missing")
    if chain != head.chain or (store.search(Search(after=seq, limit=1)) and store.head() == head):
        return fault(seq, "is not the last entry that the store wrote")
    return Verification(True, seq, chain.hex())


def redact(engine: Engine, seq: int, now: datetime, reason: str | None, actor: str | None) -> None:
    store = engine.store
    found = store.search(Search(after=seq - 2, before=seq + 1))
    if not found or found[-1].seq != seq:
        raise NotFoundError(f"the log has no entry {seq}", "Search the log for the text to find its number.")
    earlier = dict(_redactions(store)).get(seq)
    if problem := _problem(found[-1], found[0].chain if len(found) > 1 else b"", earlier):
        raise codec.damaged(seq, problem)  # redacting it would vouch for the change
    entry = json.loads(found[-1].body)
    if (cleaned := _without_free_text(entry)) == entry:
        raise ConflictError(f"entry {seq} holds no free text", "Only reasons, lessons and notes' text can be redacted.")
    body = msgspec.json.encode(cleaned)
    event = Redacted(
        seq=seq,
        chained_digest=earlier.chained_digest if earlier else codec.digest(found[-1].body.encode()).hex(),
        new_digest=codec.digest(body).hex(),
        reason=reason,
        actor=actor,
    )
    engine.machine.run([event], now)
    store.rewrite(seq, body.decode())
    engine.rebuild()


def _redactions(store: Store) -> Iterator[tuple[int, Redacted]]:
    for row in history.rows(store, Search(kinds=["redacted"], notable_only=True)):
        try:
            event = codec.to_entry(row).event
        except StoreError:
            continue  # the walk along the chain names it
        if isinstance(event, Redacted):
            yield event.seq, event


def _problem(row: Row, chain: bytes, redaction: Redacted | None) -> str | None:
    digest = codec.digest(str(row.body).encode())
    if redaction and digest.hex() == redaction.new_digest:
        digest = bytes.fromhex(redaction.chained_digest)
    if codec.link(chain, digest) != row.chain:
        return "was changed after it was written"
    try:
        entry = codec.to_entry(row)
    except StoreError:
        return "cannot be read by this version of Fairmark"
    if (entry.seq, *codec.columns(entry.event)) != row[:6]:
        return "is filed under another kind, agent or id than it was written with"
    return None


def _without_free_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            k: REMOVED if k in FREE_TEXT and isinstance(v, str) else _without_free_text(v) for k, v in value.items()
        }
    return value
