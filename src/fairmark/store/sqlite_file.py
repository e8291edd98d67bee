"""Opening a SQLite file safely: whose it is, which format it has, and what its errors mean."""

import os
import sqlite3
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fairmark.errors import NotFoundError, StoreError, shown
from fairmark.store import schema

_APPLICATION_ID = int.from_bytes(b"Fmrk")
LOCK_WAIT_SECONDS = 60
LOCK_POLL_SECONDS = 0.001
_LONGEST_PATH_SHOWN = 500

_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some disk space and try again. Nothing acknowledged was lost.",
    sqlite3.SQLITE_IOERR: "Check that the disk has space and is healthy. Nothing acknowledged was lost.",
    sqlite3.SQLITE_BUSY: "Another writer is holding the store. Try again.",
    sqlite3.SQLITE_READONLY: "Give it write permission, or use a copy.",
    sqlite3.SQLITE_CANTOPEN: "Check that it is a file, that its folder exists, and that you may write there.",
    sqlite3.SQLITE_NOTADB: "Give the path of a Fairmark store, or of a new file.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup.",
}


def explained(error: sqlite3.Error, name: str) -> StoreError:
    place = name if len(name) <= _LONGEST_PATH_SHOWN else shown(name)
    return StoreError(str(error), _REMEDIES.get(_code(error), ""), place=place)


def connect(name: str, path: Path, *, create: bool) -> sqlite3.Connection:
    if not create and not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name too long)
        raise NotFoundError(f"there is no store at {name}", "Check the path, or make one with `fairmark init`.")
    db = _connect(path.as_uri() + _flags(path))
    try:
        _prepare(db, name, create=create)
    except BaseException:
        db.close()
        raise
    return db


def run(db: sqlite3.Connection, sql: str, values: Sequence[object] = ()) -> list[Any]:
    """Run a statement, waiting for its lock.

    SQLite's own waiting slows to ten tries a second, which lets a busy writer starve the rest, and skips some locks.
    """
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            return db.execute(sql, values).fetchall()
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(LOCK_POLL_SECONDS)


def _flags(path: Path) -> str:
    # Reading in WAL mode makes files beside the store. Where that is impossible, no writer can be at work either.
    sealed = os.access(path, os.R_OK) and not os.access(path.parent, os.W_OK) and not os.access(f"{path}-wal", os.F_OK)
    return "?immutable=1" if sealed else ""


def _connect(uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False)
    # A damaged byte must reach `verify` as one changed entry, and not fail the whole page that it is on.
    db.text_factory = partial(bytes.decode, errors="replace")
    return db


def _prepare(db: sqlite3.Connection, name: str, *, create: bool) -> None:
    scripts = schema.migrations("sqlite")
    version = _version(db, name, len(scripts))
    if version == 0 and not create:
        raise NotFoundError(f"{name} is empty", "Make a store there with `fairmark init`.")
    run(db, "PRAGMA synchronous = FULL")
    run(db, "PRAGMA fullfsync = ON")  # on macOS a plain fsync stops at the drive's cache
    run(db, "PRAGMA secure_delete = ON")
    run(db, "PRAGMA cache_size = -32000")
    # One large batch fills the default of 1,000 pages, and would then write each page twice in every commit.
    run(db, "PRAGMA wal_autocheckpoint = 8000")
    run(db, "PRAGMA journal_size_limit = 100000000")
    if version == len(scripts):
        return
    run(db, "PRAGMA page_size = 8192")
    run(db, "PRAGMA auto_vacuum = INCREMENTAL")  # so that a prune can give space back in short steps
    run(db, "PRAGMA journal_mode = WAL")
    run(db, "BEGIN IMMEDIATE")
    # Another process may have migrated while this one waited for the lock.
    for script in scripts[_version(db, name, len(scripts)) :]:
        for statement in script.split(";\n"):
            db.execute(statement)
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {len(scripts)}")
    run(db, "COMMIT")


def _version(db: sqlite3.Connection, name: str, known: int) -> int:
    [(owner, version, tables)] = run(
        db, "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    )
    if owner != _APPLICATION_ID and (owner or version or tables):
        raise StoreError("this database belongs to another program", _REMEDIES[sqlite3.SQLITE_NOTADB], place=name)
    schema.check_version(name, version, known)
    return int(version)


def _code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
