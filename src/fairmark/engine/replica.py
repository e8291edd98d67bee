"""One fleet's state in memory, kept in step with its store whoever else writes there."""

from fairmark.engine import codec, history, snapshots
from fairmark.engine.machine import Machine
from fairmark.model.events import Entry, Redacted
from fairmark.model.state import State
from fairmark.store.base import Search, Store


class Replica:
    """It takes no lock. `Engine` adds that, as a subclass so that no call pays for a further lookup."""

    def __init__(self, store: Store, seed: int) -> None:
        self.store = store
        self._seed = seed
        self._unwritten: list[Entry] = []
        self._chain = b""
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

    def rebuild(self) -> None:
        """Within a command: build the state again from the whole log."""
        self.flush()
        self._load(State())
        self._apply_stored(self.store.head().seq)

    def _catch_up(self, *, writing: bool = False) -> None:
        head = self.store.head()
        ahead = self.state.seq != self._stored_seq
        if head == (self._stored_seq, self._chain) and not (ahead and writing):
            return
        try:
            if ahead or head.seq <= self._stored_seq or not self._stored_seq:
                self._load_snapshot()
            self._apply_stored(head.seq)
        except BaseException:
            self._distrust()
            raise

    def _distrust(self) -> None:
        """Have the next catching up load the state again."""
        self._stored_seq = -1

    def _load_snapshot(self) -> None:
        snapshot = self.store.snapshot()
        state = snapshots.restore(snapshot)
        last = self.store.search(Search.at(state.seq)) if state else []
        if snapshot and state and last:
            self._load(state, last[0].chain, len(snapshot.body))
        else:
            self._load(State())

    def _load(self, state: State, chain: bytes = b"", snapshot_bytes: int = 0) -> None:
        self._unwritten.clear()
        self.machine = Machine(state, self._seed, self._unwritten.append)
        self._stored_seq, self._chain = state.seq, chain
        self._snapshot_seq, self._snapshot_bytes = state.seq, snapshot_bytes

    def _apply_stored(self, head_seq: int) -> None:
        held_seq = self._stored_seq
        rows = history.rows(self.store, Search(after=max(0, held_seq - 1)))
        if held_seq and next((row.chain for row in rows), None) != self._chain:
            # After a restore or a failover, the store has gone on from an earlier entry than memory has.
            self._load_snapshot()
            self._apply_stored(head_seq)
            return
        for row in rows:
            entry = codec.to_entry(row)
            if entry.seq != self._stored_seq + 1:
                raise codec.damaged(self._stored_seq + 1, "is missing")
            if isinstance(entry.event, Redacted) and (entry.event.seq <= held_seq or entry.seq > head_seq):
                # Memory may hold the removed text: from earlier, or from a page read just before it was redacted.
                self._load(State())
                self._apply_stored(max(head_seq, entry.seq))
                return
            try:
                self.machine.apply(entry)
            except (LookupError, ValueError) as error:
                raise codec.damaged(entry.seq, "does not follow from the entries before it") from error
            self._stored_seq, self._chain = row.seq, row.chain
        if self._stored_seq < head_seq:
            raise codec.damaged(self._stored_seq + 1, "is missing")

    def _snapshot_is_older_than(self, entries: int) -> bool:
        return self._stored_seq - self._snapshot_seq > entries and self.store.durable

    def _save_snapshot_if_due(self) -> None:
        if self._snapshot_is_older_than(snapshots.entries_between(self._snapshot_bytes)):
            self._save_snapshot()

    def _save_snapshot(self) -> None:
        snapshot = snapshots.take(self.state)
        self.store.save_snapshot(snapshot)
        self._snapshot_seq, self._snapshot_bytes = snapshot.seq, len(snapshot.body)
