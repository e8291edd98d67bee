"""Outcomes that wait on disk for the server. Any number of threads and processes may share one spool."""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fairmark.errors import StoreError

if TYPE_CHECKING:
    import sqlite3

# AUTOINCREMENT never reuses a number, so a process that settles a parcel late cannot hit a newer one.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS parcels (
    number INTEGER PRIMARY KEY AUTOINCREMENT, outcomes TEXT NOT NULL, at TEXT NOT NULL, refusal TEXT
);
CREATE INDEX IF NOT EXISTS waiting ON parcels (number) WHERE refusal IS NULL;
"""
_LOCK_WAIT_SECONDS = 10
_LOAD_CHARS = 200_000


class Parcel(NamedTuple):
    """The outcomes of one call, which the server takes all or none, and its time. A `refusal` sets them aside."""

    number: int
    outcomes: list[dict[str, Any]]
    at: datetime
    refusal: str | None

    def dated(self) -> list[dict[str, Any]]:
        """The outcomes, with the time of the call for those that gave none."""
        return [{"at": self.at, **outcome} for outcome in self.outcomes]


class Spool:
    """The file is made only when it is first needed. No connection is kept open, so none crosses a thread or a fork."""

    def __init__(self, folder: Path, limit_mb: float) -> None:
        self._path, self._limit_mb = folder / "outcomes.db", limit_mb

    def add(self, outcomes: str, at: datetime) -> None:
        """Returns once `outcomes`, a JSON list, is on disk."""
        with self._opened() as db:
            db.execute("INSERT INTO parcels (outcomes, at) VALUES (?, ?)", [outcomes, at.isoformat()])
            [(used,)] = db.execute(
                "SELECT (page_count - freelist_count) * page_size"
                " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
            if used > self._limit_mb * 1e6:
                raise StoreError(
                    f"the spool is at its limit of {self._limit_mb:g} MB, so this call was not kept",
                    "Bring the server back, or raise spool_mb. What was spooled before is safe.",
                    place=str(self._path),
                )

    def next_load(self) -> list[Parcel]:
        """The oldest parcels that wait: as many as make a modest request."""
        load: list[Parcel] = []
        size = 0
        for number, outcomes, *rest in self._rows("SELECT * FROM parcels WHERE refusal IS NULL ORDER BY number"):
            size += len(outcomes)
            if load and size > _LOAD_CHARS:
                break
            load.append(_parcel(number, outcomes, *rest))
        return load

    def is_empty(self) -> bool:
        return not list(self._rows("SELECT 1 FROM parcels WHERE refusal IS NULL LIMIT 1"))

    def waiting(self) -> int:
        return sum(
            len(json.loads(text)) for (text,) in self._rows("SELECT outcomes FROM parcels WHERE refusal IS NULL")
        )

    def refused(self) -> list[Parcel]:
        return [_parcel(*row) for row in self._rows("SELECT * FROM parcels WHERE refusal IS NOT NULL ORDER BY number")]

    def remove(self, parcels: list[Parcel]) -> None:
        with self._opened() as db:
            db.executemany("DELETE FROM parcels WHERE number = ?", [[parcel.number] for parcel in parcels])

    def set_aside(self, parcel: Parcel, refusal: str) -> None:
        with self._opened() as db:
            db.execute("UPDATE parcels SET refusal = ? WHERE number = ?", [refusal, parcel.number])

    def _rows(self, sql: str) -> Iterator[Any]:
        if os.path.exists(self._path):  # noqa: PTH110 (Path.exists raises in a folder that may not be read)
            with self._opened() as db:
                yield from db.execute(sql)

    @contextmanager
    def _opened(self) -> Iterator["sqlite3.Connection"]:
        import sqlite3  # a process that has never met an outage starts without it

        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS)) as db, db:
                db.executescript(f"PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; {_SCHEMA}")
                yield db
        except (OSError, sqlite3.Error) as error:
            remedy = "Check its folder and the disk, or give another folder as spool."
            raise StoreError(f"the spool cannot be used ({error})", remedy, place=str(self._path)) from error


def _parcel(number: int, outcomes: str, at: str, refusal: str | None) -> Parcel:
    return Parcel(number, json.loads(outcomes), datetime.fromisoformat(at), refusal)
