"""Opening a SQLite file safely: whose it is, which format it has, and what its errors mean."""

import os
import sqlite3
import time
from pathlib import Path

from fairmark.errors import NotFoundError, StoreError
from fairmark.store import schema

MEMORY = ":memory:"
_APPLICATION_ID = int.from_bytes(b"Fmrk")
_LOCK_WAIT_SECONDS = 60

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
    return StoreError(str(error), _REMEDIES.get(_code(error), ""), place=name)


def connect(name: str, *, create: bool) -> sqlite3.Connection:
    path = Path(name)
    if name != MEMORY and not create and not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name too long)
        raise NotFoundError(f"there is no store at {name}", "Check the path, or make one with `fairmark init`.")
    db = _connect(MEMORY if name == MEMORY else path.absolute().as_uri() + _flags(path))
    try:
        _prepare(db, name, create=create)
    except BaseException:
        db.close()
        raise
    return db


def _flags(path: Path) -> str:
    # Reading in WAL mode makes files beside the store. Where that is impossible, no writer can be at work either.
    sealed = (
        os.access(path, os.R_OK)
        and not os.access(path.absolute().parent, os.W_OK)
        and not os.access(f"{path}-wal", os.F_OK)
    )
    return "?immutable=1" if sealed else ""


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False)


def _prepare(db: sqlite3.Connection, name: str, *, create: bool) -> None:
    scripts = schema.migrations("sqlite")
    version = _version(db, name, len(scripts))
    if version == 0 and not create:
        raise NotFoundError(f"{name} is empty", "Make a store there with `fairmark init`.")
    db.execute("PRAGMA synchronous = FULL")
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA cache_size = -32000")
    if version == len(scripts):
        return
    _use_wal(db)
    db.execute("BEGIN IMMEDIATE")
    # Another process may have migrated while this one waited for the lock.
    for script in scripts[_version(db, name, len(scripts)) :]:
        for statement in script.split(";\n"):
            db.execute(statement)
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {len(scripts)}")
    db.execute("COMMIT")


def _version(db: sqlite3.Connection, name: str, known: int) -> int:
    owner, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if owner != _APPLICATION_ID and (owner or version or tables):
        raise StoreError("this database belongs to another program", _REMEDIES[sqlite3.SQLITE_NOTADB], place=name)
    schema.check_version(name, version, known)
    return int(version)


def _use_wal(db: sqlite3.Connection) -> None:
    # This statement can fail as busy without waiting when several processes open a new file at once.
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
