"""One fleet's state in memory, kept in step with its store whoever else writes there."""

from contextlib import suppress

from fairmark.engine import checkpoints, codec, history, snapshots
from fairmark.engine.machine import Machine
from fairmark.model.events import Entry, Forgotten, Redacted
from fairmark.model.state import State
from fairmark.store.base import Search, Store


class Replica:
    """It takes no lock. `Engine` adds that, as a subclass so that no call pays for a further lookup."""

    def __init__(self, store: Store, seed: int) -> None:
        self.store = store
        self._seed = seed
        self._unwritten: list[Entry] = []
        self._chain = b""
        self._loaded_at = self._cut_seq = 0
        self._load(State())
        self._stored_seq = -1  # so that the first call loads the store

    @property
    def state(self) -> State:
        return self.machine.state

    def flush(self) -> None:
        """Within a command: hand its entries so far to the store, to be looked up. They commit with the rest."""
        if self._unwritten:
            rows = codec.to_rows(self._unwritten, self._chain)
            self.store.append(rows)
            self._stored_seq, self._chain = rows[-1][0], rows[-1][-1]
            self._unwritten.clear()

    def adopt(self, state: State) -> None:
        """Within a command that has rewritten the log: go on from the state that it now gives."""
        self._load(state, self._chain)

    def save_snapshot(self) -> None:
        self.flush()
        if self.store.durable:
            snapshot = snapshots.take(self.state)
            self.store.save_snapshot(snapshot)
            self._snapshot_seq, self._snapshot_bytes = snapshot.seq, len(snapshot.body)

    def _catch_up(self, *, writing: bool = False) -> None:
        head = self.store.head()
        ahead = self.state.seq != self._stored_seq
        if head == (self._stored_seq, self._chain) and not (ahead and writing):
            return
        try:
            is_of_use = not ahead and 0 < self._stored_seq < head.seq
            # Entries may be pruned or rewritten while they are read, so a fault counts only if it shows afresh.
            with suppress(codec.DamagedError):
                if is_of_use and self._apply_stored(head.seq):
                    return
            while not self._load_afresh():
                pass
        except BaseException:
            self._distrust()
            raise

    def _distrust(self) -> None:
        """Have the next catching up load the state again."""
        self._stored_seq = -1

    def _load_afresh(self) -> bool:
        """False if the log was rewritten meanwhile."""
        self._loaded_at = self.store.head().seq
        try:
            snapshot = self.store.snapshot()
            state = snapshots.restore(snapshot)
            last = self.store.search(Search.at(state.seq)) if state else []
            if snapshot and state and last:
                self._load(state, last[0].chain, len(snapshot.body))
            else:
                self._load(*checkpoints.start_of(self.store))
                self._cut_seq = self.state.seq
            return self._apply_stored(self._loaded_at)
        except codec.DamagedError:
            if history.was_rewritten_after(self.store, self._loaded_at):
                return False
            raise

    def _load(self, state: State, chain: bytes = b"", snapshot_bytes: int = 0) -> None:
        self._unwritten.clear()
        self.machine = Machine(state, self._seed, self._unwritten.append)
        self._stored_seq, self._chain = state.seq, chain
        self._snapshot_seq, self._snapshot_bytes = state.seq, snapshot_bytes

    def _apply_stored(self, head_seq: int) -> bool:
        """False if memory holds something that the log no longer does."""
        overlap = self._stored_seq != self._cut_seq
        rows = history.rows(self.store, Search(after=self._stored_seq - overlap))
        if overlap and next((row.chain for row in rows), None) != self._chain:
            return False  # after a restore or a failover, the store has gone on from an earlier entry
        for row in rows:
            entry = codec.to_entry(row)
            if entry.seq != self._stored_seq + 1:
                raise codec.DamagedError(self._stored_seq + 1, "is missing")
            if isinstance(entry.event, Redacted | Forgotten) and entry.seq > self._loaded_at:
                return False
            try:
                self.machine.apply(entry)
            except (LookupError, ValueError) as error:
                raise codec.DamagedError(entry.seq, "does not follow from the entries before it") from error
            self._stored_seq, self._chain = row.seq, row.chain
        if self._stored_seq < head_seq:
            raise codec.DamagedError(self._stored_seq + 1, "is missing")
        return True

    def _snapshot_is_older_than(self, entries: int) -> bool:
        return self.store.durable and self._stored_seq - self._snapshot_seq > entries

    def _save_snapshot_if_due(self) -> None:
        if self._snapshot_is_older_than(snapshots.entries_between(self._snapshot_bytes)):
            self.save_snapshot()
