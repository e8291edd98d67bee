"""The SQLite store."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from fairmark.errors import StoreError, shown
from fairmark.store import forks, sqlite_file, sqlite_space
from fairmark.store.base import Head, NewRow, Row, Search, T
from fairmark.store.copying import new_file
from fairmark.store.sql import COLUMNS, SqlStore

_ROWS_AT_ONCE = 50

# The connections that a fork caught at work, by file. Closing one here would undo part of the parent's write.
_torn: dict[Path, list[sqlite3.Connection]] = {}


class SqliteStore(SqlStore, forks.ForkSafe):
    """No connection may cross a fork. The child's SQLite would believe that it held the parent's file locks, also for
    new connections, and the parent's last close would then delete the write-ahead log that the child is writing to.
    """

    durable = True
    _prefix = ""
    _body_holds = "instr(lower(body), lower(?))"

    def __init__(self, name: str, *, create: bool, path: Path | None = None) -> None:
        self.name = name
        self._path = path or Path(name).absolute()  # the working directory may change
        self._db: sqlite3.Connection | None = None
        super().__init__()
        with self._lock:
            self._connection(create=create)

    def writing(self, work: Callable[[], T]) -> T:
        # A deferred transaction would fail, not wait, if another writer got in between its first read and write.
        return self._transaction("BEGIN IMMEDIATE", work)

    def reading(self, work: Callable[[], T]) -> T:
        return self._transaction("BEGIN", work)

    def head(self) -> Head:
        return Head(*self._run("SELECT head_seq, head_chain FROM fleets WHERE id = ?", self._fleet)[0])

    def now(self) -> datetime:
        return datetime.now(UTC)

    def search(self, search: Search) -> list[Row]:
        where, values = self._where(search)
        order = "seq DESC" if search.newest_first else "seq"
        sql = f"SELECT {COLUMNS} FROM entries {self._index_for(search)} WHERE {where} ORDER BY {order} LIMIT ?"
        return [Row(*row) for row in self._run(sql, *values, search.limit)]

    def by_keys(self, keys: Sequence[str]) -> list[Row]:
        where = "fleet = ? AND key IN (SELECT value FROM json_each(?))"
        sql = f"SELECT {COLUMNS} FROM entries INDEXED BY entries_by_key WHERE {where}"
        return [Row(*row) for row in self._run(sql, self._fleet, json.dumps(keys))]

    def append(self, rows: Sequence[NewRow]) -> None:
        one = f"({self._fleet}, ?, ?, ?, ?, ?, ?, ?, ?)"
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            # OR FAIL spares each statement a journal of its own. An error rolls the whole commit back anyway.
            self._run(f"INSERT OR FAIL INTO entries VALUES {', '.join([one] * len(some))}", *chain.from_iterable(some))
        self._run("UPDATE fleets SET head_seq = ?, head_chain = ? WHERE id = ?", rows[-1][0], rows[-1][-1], self._fleet)

    def rewrite(self, rows: Sequence[Row]) -> None:
        sql = "UPDATE entries SET body = ?, agent = ?, key = ?, task = ? WHERE fleet = ? AND seq = ?"
        for row in rows:
            self._run(sql, row.body, row.agent, row.key, row.task, self._fleet, row.seq)

    def backup(self, destination: Path) -> None:
        """Copy every fleet in the file, as of one moment, while writers carry on."""

        def write_copy(db: sqlite3.Connection) -> None:
            mode = self._path.stat().st_mode
            with new_file(destination, mode=mode) as unfinished, closing(sqlite3.connect(unfinished)) as copy:
                db.backup(copy)
                copy.execute("PRAGMA journal_mode = WAL")

        try:
            self._apart(write_copy)
        except sqlite3.Error as error:
            raise sqlite_file.explained(error, str(destination)) from error

    def wipe(self, traces: Sequence[str]) -> None:
        try:
            self._apart(lambda db: sqlite_space.wipe(db, self._path.parent, traces))
        except (sqlite3.Error, OSError) as error:
            raise StoreError(
                f"the text is redacted, but may remain in the file's unused space: {error}",
                "Make the call again once the cause has passed, or stop the store's users and run SQLite's VACUUM.",
                place=self.name,
            ) from error

    def shrink(self) -> None:
        try:
            self._apart(sqlite_space.shrink)
        except sqlite3.Error as error:
            cause = f"the entries are dropped, but the file has not given their space back: {error}"
            raise StoreError(cause, "Prune again once the cause has passed.", place=self.name) from error

    def close(self) -> None:
        with self._lock:
            db, self._db = self._db, None
            if db:
                db.close()

    def _before_fork(self) -> None:
        self.close()

    def _in_child(self, *, torn: bool) -> None:
        if torn and self._db:
            _torn.setdefault(self._path.resolve(), []).append(self._db)
            self._db = None

    def _index_for(self, search: Search) -> str:
        """Without statistics, SQLite prefers to walk the whole log in order."""
        if search.task is not None:
            return "INDEXED BY entries_by_task"
        if search.notable_only:
            return "INDEXED BY notable_entries" if search.agent is None else "INDEXED BY notable_entries_by_agent"
        return "" if search.agent is None else "INDEXED BY entries_by_agent"

    def _apart(self, work: Callable[[sqlite3.Connection], None]) -> None:
        with closing(SqliteStore(self.name, create=False, path=self._path)) as other, other._lock:
            work(other._connection())

    def _connection(self, *, create: bool = False) -> sqlite3.Connection:
        forks.notice()
        if self._db is None:
            if _torn and self._path.resolve() in _torn:
                raise forks.torn_error(self.name)
            try:
                self._db = sqlite_file.connect(self.name, self._path, create=create)
            except sqlite3.Error as error:
                raise sqlite_file.explained(error, self.name) from error
            except ValueError as error:
                raise StoreError(f"{shown(self.name)} is not a usable path", "Give the path of a file.") from error
        return self._db

    def _transaction(self, begin: str, work: Callable[[], T]) -> T:
        # The connection rolls back in C, where no signal's handler can cut it short.
        with self._lock, self._connection():
            self._run(begin)
            result = work()
            self._run("COMMIT")
            return result

    def _run(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return sqlite_file.run(self._connection(), sql, values)
            except sqlite3.Error as error:
                raise sqlite_file.explained(error, self.name) from error
