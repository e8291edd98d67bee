"""Checking the log against its hash chain."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeVar

from fairmark.core.recording.apply import evolve
from fairmark.engine import attachments, checkpoints, codec, history, snapshots
from fairmark.engine.codec import DamagedError
from fairmark.model.events import Entry, Forgotten, Redacted
from fairmark.model.state import State
from fairmark.model.views import Verification
from fairmark.store.base import Log, Row, Search

T = TypeVar("T")


class Voucher(NamedTuple):
    """A later entry's word that a body was changed on purpose: the digest that the chain has, and the new one."""

    chained: str
    new: str


def verify(log: Log) -> Verification:
    while True:
        started = log.head().seq
        found = _verify(log)
        if found.ok or not history.was_rewritten_after(log, started):
            return found


def undisturbed(log: Log, attempt: Callable[[int], T | None]) -> T:
    """Repeat upkeep that other upkeep got in the way of. It is given the head at its start, and gives None if so."""
    while True:
        started = log.head().seq
        try:
            if (result := attempt(started)) is not None:
                return result
        except DamagedError:
            if not history.was_rewritten_after(log, started):
                raise


def vouchers(log: Log) -> dict[int, Voucher]:
    found = {}
    for row in history.rows(log, Search(kinds=["redacted", "forgotten"], notable_only=True)):
        with suppress(DamagedError):  # the walk along the chain then names an entry
            match codec.to_entry(row).event:
                case Redacted(seq=seq, chained_digest=chained, new_digest=new):
                    found[seq] = Voucher(chained, new)
                case Forgotten(vouchers=digest):
                    found |= {seq: Voucher(*pair) for seq, pair in attachments.unpack(log, digest, row.seq)}
    return found


def checked(log: Log, search: Search, chain: bytes, known: Mapping[int, Voucher]) -> Iterator[tuple[Row, Entry]]:
    """Every entry within the search's bounds, each checked against the one before. The first follows `chain`."""
    for seq, row in enumerate(history.scan(log, search), search.after + 1):
        if row.seq != seq:
            raise DamagedError(seq, "is missing")
        yield row, check(row, chain, known.get(seq))
        chain = row.chain


def check(row: Row, chain: bytes, voucher: Voucher | None) -> Entry:
    digest = codec.digest(str(row.body).encode())
    if voucher and digest.hex() == voucher.new:
        digest = bytes.fromhex(voucher.chained)
    if codec.link(chain, digest) != row.chain:
        raise DamagedError(row.seq, "was changed after it was written")
    try:
        entry = codec.to_entry(row)
    except DamagedError:
        raise DamagedError(row.seq, "cannot be read by this version of Fairmark") from None
    if (entry.seq, *codec.columns(entry.event)) != row[:6]:
        raise DamagedError(row.seq, "is filed under another kind, agent or id than it was written with")
    return entry


def apply(state: State, entry: Entry) -> None:
    try:
        evolve(state, entry)
    except (LookupError, ValueError) as error:
        raise DamagedError(entry.seq, "does not follow from the entries before it") from error


def _verify(log: Log) -> Verification:
    # In this order, so that writers who carry on meanwhile cannot leave the snapshot ahead of the head.
    saved, head = snapshots.restore(log.snapshot()), log.head()
    first, seq, chain = 1, 0, b""
    try:
        state, chain = checkpoints.start_of(log)
        first, seq = state.seq + 1, state.seq
        for row, entry in checked(log, Search(after=seq, before=head.seq + 1), chain, vouchers(log)):
            if saved and row.seq <= saved.seq:
                apply(state, entry)
                if row.seq == saved.seq and state != saved:
                    how = "has a snapshot that the log does not bear out. Delete the snapshot to rebuild it"
                    raise DamagedError(row.seq, how)
            seq, chain = row.seq, row.chain
        if seq < max(head.seq, saved.seq if saved else 0):
            raise DamagedError(seq + 1, "is missing")
        if chain != head.chain or (log.search(Search(after=seq, limit=1)) and log.head() == head):
            raise DamagedError(seq, "is not the last entry that the store wrote")
    except DamagedError as error:
        return Verification(False, seq, chain.hex(), error.seq, f"Entry {error.seq} {error.how}.", first)
    return Verification(True, seq, chain.hex(), first_entry=first)
