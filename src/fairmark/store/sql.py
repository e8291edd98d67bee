"""The SQL that SQLite and PostgreSQL have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from fairmark.errors import NotFoundError, shown
from fairmark.store.base import Search, Snapshot

COLUMNS = "seq, kind, agent, key, task, notable, body, chain"
_MOST_NAMES_SHOWN = 20


class SqlStore(ABC):
    name: str
    _fleet: int
    _prefix: ClassVar[str]  # of every table's name
    _body_holds: ClassVar[str]  # a condition: the body holds this text, in either case

    def fleets(self) -> list[str]:
        return sorted(name for (name,) in self._run(f"SELECT name FROM {self._prefix}fleets"))

    def use(self, fleet: str, *, create: bool) -> None:
        if found := self._run(f"SELECT id FROM {self._prefix}fleets WHERE name = ?", fleet):
            self._fleet = int(found[0][0])
        elif create:
            self._run(f"INSERT INTO {self._prefix}fleets (name) VALUES (?) ON CONFLICT DO NOTHING", fleet)
            self.use(fleet, create=False)
        else:
            others = ", ".join(self.fleets()[:_MOST_NAMES_SHOWN])
            raise NotFoundError(f"there is no fleet {shown(fleet)}", f"It holds: {others or 'none'}.", place=self.name)

    def drop(self, seqs: range) -> None:
        sql = f"DELETE FROM {self._prefix}entries WHERE fleet = ? AND seq >= ? AND seq < ?"
        self._run(sql, self._fleet, seqs.start, seqs.stop)

    def snapshot(self) -> Snapshot | None:
        rows = self._run(f"SELECT seq, stamp, body FROM {self._prefix}snapshots WHERE fleet = ?", self._fleet)
        return Snapshot(*rows[0]) if rows else None

    def save_snapshot(self, snapshot: Snapshot) -> None:
        self._run(f"DELETE FROM {self._prefix}snapshots WHERE fleet = ?", self._fleet)
        self._run(f"INSERT INTO {self._prefix}snapshots VALUES (?, ?, ?, ?)", self._fleet, *snapshot)

    def record(self, kind: str, key: str) -> str | None:
        sql = f"SELECT value FROM {self._prefix}records WHERE fleet = ? AND kind = ? AND key = ?"
        return next((str(value) for (value,) in self._run(sql, self._fleet, kind, key)), None)

    def records(self, kind: str) -> dict[str, str]:
        sql = f"SELECT key, value FROM {self._prefix}records WHERE fleet = ? AND kind = ?"
        return dict(self._run(sql, self._fleet, kind))

    def record_kinds(self) -> list[str]:
        sql = f"SELECT DISTINCT kind FROM {self._prefix}records WHERE fleet = ?"
        return [kind for (kind,) in self._run(sql, self._fleet)]

    def put_record(self, kind: str, key: str, value: str) -> None:
        sql = (
            f"INSERT INTO {self._prefix}records VALUES (?, ?, ?, ?)"
            " ON CONFLICT (fleet, kind, key) DO UPDATE SET value = excluded.value"
        )
        self._run(sql, self._fleet, kind, key, value)

    def delete_record(self, kind: str, key: str) -> None:
        self._run(f"DELETE FROM {self._prefix}records WHERE fleet = ? AND kind = ? AND key = ?", self._fleet, kind, key)

    def _where(self, search: Search) -> tuple[str, list[object]]:
        """The condition that a search's entries meet, and its values."""
        given = _given(
            {
                "fleet = ?": self._fleet,
                "seq > ?": search.after,
                "seq < ?": search.before,
                "agent = ?": search.agent,
                "task = ?": search.task,
                self._body_holds: search.text,
            }
        )
        conditions = [*given, *["notable"] * search.notable_only]
        if kinds := set(search.kinds):
            conditions.append(f"kind IN ({', '.join('?' * len(kinds))})")
        return " AND ".join(conditions), [*given.values(), *kinds]

    @abstractmethod
    def _run(self, sql: str, *values: object) -> list[Any]:
        """Run a statement that has a question mark for each value, and give its rows."""


def _given(conditions: Mapping[str, object]) -> dict[str, object]:
    return {condition: value for condition, value in conditions.items() if value is not None}
