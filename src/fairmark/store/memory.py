"""The store behind ":memory:": one fleet in plain lists, since SQL would cost more than the rules do."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from fairmark.store.backups import write_backup
from fairmark.store.base import Head, NewRow, Row, Search, Snapshot, T

MEMORY = ":memory:"


class MemoryStore:
    name = MEMORY
    durable = False

    def __init__(self) -> None:
        self._fleet = ""
        self._records: dict[tuple[str, str], str] = {}
        self._start_from(())

    @property
    def _first(self) -> int:
        return self._rows[0][0] if self._rows else 1

    def fleets(self) -> list[str]:
        return [self._fleet]

    def use(self, fleet: str, *, create: bool) -> None:
        self._fleet = fleet

    def writing(self, work: Callable[[], T]) -> T:
        # Appending is the only change that is made in place.
        rows, length, records = self._rows, len(self._rows), self._records
        try:
            return work()
        except BaseException:
            self._records = records
            self._start_from(rows[:length])
            raise

    def reading(self, work: Callable[[], T]) -> T:
        return work()

    def head(self) -> Head:
        return self._head

    def now(self) -> datetime:
        return datetime.now(UTC)

    def search(self, search: Search) -> list[Row]:
        return list(islice((row for row in self._candidates(search) if _matches(row, search)), search.limit))

    def by_keys(self, keys: Sequence[str]) -> list[Row]:
        return [Row(*self._rows[seq - self._first]) for key in set(keys) if (seq := self._by_key.get(key))]

    def append(self, rows: Sequence[NewRow]) -> None:
        self._rows += rows
        for seq, _, agent, key, task, notable, _, _ in rows:
            if agent:
                self._by_agent[agent].append(seq)
            if key:
                self._by_key[key] = seq
            if task:
                self._by_task[task].append(seq)
            if notable:
                self._notable.append(seq)
        self._head = Head(rows[-1][0], rows[-1][-1])

    def rewrite(self, rows: Sequence[Row]) -> None:
        new = {row.seq: row for row in rows}
        self._start_from([new.get(row[0], row) for row in self._rows])

    def drop(self, seqs: range) -> None:
        self._start_from([row for row in self._rows if row[0] not in seqs])

    def snapshot(self) -> Snapshot | None:
        return None

    def save_snapshot(self, snapshot: Snapshot) -> None:
        """It is never opened again, so a snapshot would save no time."""

    def record(self, kind: str, key: str) -> str | None:
        return self._records.get((kind, key))

    def records(self, kind: str) -> dict[str, str]:
        return {key: value for (its_kind, key), value in self._records.items() if its_kind == kind}

    def record_kinds(self) -> list[str]:
        return sorted({kind for kind, _ in self._records})

    def put_record(self, kind: str, key: str, value: str) -> None:
        self._records = self._records | {(kind, key): value}

    def delete_record(self, kind: str, key: str) -> None:
        self._records = {name: value for name, value in self._records.items() if name != (kind, key)}

    def backup(self, destination: Path) -> None:
        write_backup(self, destination)

    def wipe(self, traces: Sequence[str]) -> None:
        """It has no unused space."""

    def shrink(self) -> None:
        """It has no unused space."""

    def close(self) -> None:
        self._start_from(())

    def _start_from(self, rows: Sequence[NewRow]) -> None:
        self._head = Head(0, b"")
        self._rows: list[NewRow] = []
        self._by_key: dict[str, int] = {}
        self._by_agent: defaultdict[str, list[int]] = defaultdict(list)
        self._by_task: defaultdict[str, list[int]] = defaultdict(list)
        self._notable: list[int] = []
        if rows:
            self.append(rows)

    def _candidates(self, search: Search) -> Iterator[Row]:
        """The rows within the search's bounds and in its order, from the shortest list that holds all its matches."""
        lists: list[Sequence[int]] = [range(self._first, self._first + len(self._rows))]
        if search.agent is not None:
            lists.append(self._by_agent.get(search.agent, ()))
        if search.task is not None:
            lists.append(self._by_task.get(search.task, ()))
        if search.notable_only:
            lists.append(self._notable)
        seqs = min(lists, key=len)
        end = len(seqs) if search.before is None else bisect_left(seqs, search.before)
        places = range(bisect_right(seqs, search.after), end)
        return (
            Row(*self._rows[seqs[place] - self._first])
            for place in (reversed(places) if search.newest_first else places)
        )


def _matches(row: Row, search: Search) -> bool:
    return (
        search.agent in (None, row.agent)
        and search.task in (None, row.task)
        and (row.notable or not search.notable_only)
        and (not search.kinds or row.kind in search.kinds)
        # As in SQL, only ASCII letters match in either case.
        and (search.text is None or search.text.encode().lower() in row.body.encode().lower())
    )
