"""The SQLite store."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fairmark.errors import ConflictError, NotFoundError, StoreError, shown
from fairmark.store import sqlite_file
from fairmark.store.base import Head, NewRow, Row, Search, Snapshot

_COLUMNS = "seq, kind, agent, key, task, notable, body, chain"


class SqliteStore:
    def __init__(self, name: str, fleet: str, *, create: bool) -> None:
        self.name = name
        self.durable = name != sqlite_file.MEMORY
        self._path = Path(name).absolute()  # the working directory may change
        self._scrub = False
        self._inherited: list[sqlite3.Connection] = []
        self._connect(create=create)
        try:
            self._fleet = self._fleet_id(fleet, create=create)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def writing(self) -> Iterator[None]:
        # A deferred transaction would fail, not wait, if another writer got in between its first read and write.
        self._run("BEGIN IMMEDIATE")
        self._scrub = False
        try:
            yield
            self._run("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                self._db.rollback()
            raise
        if self._scrub:
            self._wipe_old_text()

    def head(self) -> Head:
        return Head(*self._run("SELECT head_seq, head_chain FROM fleets WHERE id = ?", self._fleet)[0])

    def now(self) -> datetime:
        return datetime.now(UTC)

    def search(self, search: Search) -> list[Row]:
        filters = {
            "seq < ?": search.before,
            "agent = ?": search.agent,
            "task = ?": search.task,
            "kind IN (SELECT value FROM json_each(?))": json.dumps(search.kinds) if search.kinds else None,
            "instr(lower(body), lower(?))": search.text,
        }
        given = {clause: value for clause, value in filters.items() if value is not None}
        where = " AND ".join(["fleet = ?", "seq > ?", *given, *["notable"] * search.notable_only])
        order = "DESC" if search.newest_first else "ASC"
        sql = f"SELECT {_COLUMNS} FROM entries {_index_for(search)} WHERE {where} ORDER BY seq {order} LIMIT ?"
        return [Row(*row) for row in self._run(sql, self._fleet, search.after, *given.values(), search.limit)]

    def by_keys(self, keys: Sequence[str]) -> list[Row]:
        where = "fleet = ? AND key IN (SELECT value FROM json_each(?))"
        sql = f"SELECT {_COLUMNS} FROM entries INDEXED BY entries_by_key WHERE {where}"
        return [Row(*row) for row in self._run(sql, self._fleet, json.dumps(keys))]

    def append(self, rows: Sequence[NewRow]) -> None:
        try:
            self._db.executemany(f"INSERT INTO entries VALUES ({self._fleet}, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        except sqlite3.Error as error:
            raise sqlite_file.explained(error, self.name) from error
        self._run("UPDATE fleets SET head_seq = ?, head_chain = ? WHERE id = ?", rows[-1][0], rows[-1][-1], self._fleet)

    def rewrite(self, seq: int, body: str) -> None:
        self._run("UPDATE entries SET body = ? WHERE fleet = ? AND seq = ?", body, self._fleet, seq)
        self._run("DELETE FROM snapshots WHERE fleet = ?", self._fleet)
        self._scrub = True

    def snapshot(self) -> Snapshot | None:
        rows = self._run("SELECT seq, stamp, body FROM snapshots WHERE fleet = ?", self._fleet)
        return Snapshot(*rows[0]) if rows else None

    def save_snapshot(self, snapshot: Snapshot) -> None:
        self._run("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?)", self._fleet, *snapshot)

    def record(self, kind: str, key: str) -> str | None:
        rows = self._run("SELECT value FROM records WHERE fleet = ? AND kind = ? AND key = ?", self._fleet, kind, key)
        return str(rows[0][0]) if rows else None

    def records(self, kind: str) -> dict[str, str]:
        return dict(self._run("SELECT key, value FROM records WHERE fleet = ? AND kind = ?", self._fleet, kind))

    def put_record(self, kind: str, key: str, value: str) -> None:
        self._run("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", self._fleet, kind, key, value)

    def delete_record(self, kind: str, key: str) -> None:
        self._run("DELETE FROM records WHERE fleet = ? AND kind = ? AND key = ?", self._fleet, kind, key)

    def backup(self, destination: Path) -> None:
        """Copy every fleet in the file, as of one moment, while writers carry on."""
        if os.path.lexists(destination):
            raise ConflictError(f"{destination} already exists", "Give the path of a new file.")
        unfinished = destination.with_name(f"{destination.name}.{os.getpid()}.part")
        self._follow_fork()
        try:
            with closing(sqlite3.connect(unfinished)) as copy:
                if self.durable:
                    shutil.copymode(self._path, unfinished)
                self._db.backup(copy)
                copy.execute("PRAGMA journal_mode = WAL")
            unfinished.rename(destination)
        except sqlite3.Error as error:
            raise sqlite_file.explained(error, str(destination)) from error
        except (OSError, ValueError) as error:
            raise StoreError(f"{shown(str(destination))} cannot be written ({error})", "Give another path.") from error
        finally:
            with suppress(OSError, ValueError):
                unfinished.unlink()

    def close(self) -> None:
        if self._pid == os.getpid():
            self._db.close()

    def _wipe_old_text(self) -> None:
        try:
            sqlite_file.wipe_unused_space(self._db)
        except sqlite3.Error as error:
            raise StoreError(
                f"the entry is redacted, but its old text may remain in the file's unused space: {error}",
                "Stop the store's other users, and run SQLite's VACUUM on it.",
                place=self.name,
            ) from error

    def _connect(self, *, create: bool) -> None:
        try:
            self._db = sqlite_file.connect(self.name, self._path, create=create)
        except sqlite3.Error as error:
            raise sqlite_file.explained(error, self.name) from error
        except ValueError as error:
            raise StoreError(f"{shown(self.name)} is not a usable path", "Give the path of a file.") from error
        self._pid = os.getpid()

    def _fleet_id(self, fleet: str, *, create: bool) -> int:
        found = self._run("SELECT id FROM fleets WHERE name = ?", fleet)
        if not found and create:
            self._run("INSERT OR IGNORE INTO fleets (name) VALUES (?)", fleet)
            return self._fleet_id(fleet, create=False)
        if not found:
            others = ", ".join(name for (name,) in self._run("SELECT name FROM fleets ORDER BY name LIMIT 20"))
            raise NotFoundError(f"there is no fleet {shown(fleet)}", f"It holds: {others or 'none'}.", place=self.name)
        return int(found[0][0])

    def _follow_fork(self) -> None:
        if self._pid != os.getpid() and self.durable:
            # A connection must not be used across a fork, and closing it here would drop this process's file locks.
            self._inherited.append(self._db)
            self._connect(create=False)

    def _run(self, sql: str, *values: object) -> list[Any]:
        self._follow_fork()
        try:
            return sqlite_file.run(self._db, sql, values)
        except sqlite3.Error as error:
            raise sqlite_file.explained(error, self.name) from error


def _index_for(search: Search) -> str:
    """Without statistics, SQLite prefers to walk the whole log in order."""
    if search.task is not None:
        return "INDEXED BY entries_by_task"
    if search.notable_only:
        return "INDEXED BY notable_entries" if search.agent is None else "INDEXED BY notable_entries_by_agent"
    return "" if search.agent is None else "INDEXED BY entries_by_agent"
