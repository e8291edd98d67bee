"""A SQLite store as a file: whose it is, a disk that is full or read-only, and backups."""

import ctypes
import os
import sqlite3
import stat
from contextlib import closing

import pytest

from fairmark import ConflictError, Fleet, NotFoundError, StoreError
from fairmark.store import sqlite_file
from scenario import work

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits or permissions")

FILLS_THE_DISK = """
import resource, sys
from fairmark import Fleet, StoreError

with Fleet(sys.argv[1]) as fleet:
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, unlimited[1]))
    acknowledged = 0
    try:
        while True:
            acknowledged += len(fleet.record_many([{"agent": "coder", "outcome": "success"}] * 50))
    except StoreError as error:
        print(error)
    print(acknowledged, fleet.standing("coder").tasks)
    resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
    fleet.record("coder", "success")
"""

READS_A_YEAR_LATER = """
import sys
from datetime import UTC, datetime
from fairmark import Fleet, StoreError

with Fleet(sys.argv[1], clock=lambda: datetime(2027, 3, 2, tzinfo=UTC), create=False) as fleet:
    print(fleet.standing("coder").trust)
    try:
        fleet.record("coder", "success")
    except StoreError as error:
        print(error.remedy)
    print(fleet.standing("coder").trust, fleet.verify().ok)
"""


def heed_permissions():
    """Root ignores file permissions until it gives up CAP_DAC_OVERRIDE."""
    drop_from_bounding_set, override = 24, 1
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, override, 0, 0, 0) == 0


@posix
def test_a_full_disk_is_reported_loses_nothing_and_passes(path, opened, spawn):
    error, counts = spawn(FILLS_THE_DISK, path).stdout.read().splitlines()
    acknowledged, in_memory = map(int, counts.split())
    assert str(path) in error and "space" in error
    assert acknowledged == in_memory > 0
    assert opened(path).standing("coder").tasks == acknowledged + 1
    assert opened(path).verify().ok


@posix
@pytest.mark.parametrize("folder_mode", [0o555, 0o755])
def test_a_read_only_store_is_read_with_its_due_timers(path, opened, spawn, folder_mode):
    fleet = opened(path)
    fleet.register("coder")
    fleet.note("coder", "blocked", task_id="t")
    fleet.close()
    before = path.read_bytes()
    path.chmod(0o444)
    path.parent.chmod(folder_mode)
    try:
        said = spawn(READS_A_YEAR_LATER, path, preexec_fn=heed_permissions).stdout.read().splitlines()
    finally:
        path.parent.chmod(0o755)
    assert said == ["48", "Give it write permission, or use a copy.", "48 True"]
    assert path.read_bytes() == before


def another_programs(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE orders (id)")


def newer(path):
    Fleet(path).close()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")


def a_spreadsheet(path):
    path.write_text("agent,outcome\n" + "coder,success\n" * 50)


@pytest.mark.parametrize(
    ("make", "cause"),
    [(another_programs, "another program"), (newer, "version 999"), (a_spreadsheet, "not a database")],
)
def test_a_foreign_or_newer_file_is_refused_untouched(path, make, cause):
    make(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=cause):
        Fleet(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_store_that_another_connection_holds_is_reported_once_the_wait_is_over(path, opened, monkeypatch):
    monkeypatch.setattr(sqlite_file, "LOCK_WAIT_SECONDS", 0.01)
    fleet = opened(path)
    fleet.record("coder", "failure", lesson="hunter2")
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="Another writer"):
            fleet.record("coder", "success")
        assert fleet.standing("coder").tasks == 1

        other.rollback()
        other.executescript("BEGIN; SELECT * FROM entries")
        with pytest.raises(StoreError, match=r"redacted, but .*VACUUM"):
            fleet.redact(fleet.log(text="hunter2")[0].seq)
    assert fleet.ledger()[0].lessons == ("[redacted]",)


def test_a_file_cut_short_is_reported(path, opened):
    with Fleet(path) as fleet:
        fleet.record_many([{"agent": "coder", "outcome": "success"}] * 400)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(StoreError, match="backup"):
        opened(path).leaderboard()


def test_a_reader_makes_no_store(path):
    with pytest.raises(NotFoundError, match="no store"):
        Fleet(path, create=False)
    assert not path.exists()


@pytest.mark.parametrize("name", ["", "no/such/folder.db", "nul\0.db", "x" * 5000], ids=range(4))
def test_a_path_that_cannot_be_written_is_refused(tmp_path, fleet, name):
    with pytest.raises(StoreError):
        Fleet(tmp_path / name)
    with pytest.raises((StoreError, ConflictError)):
        fleet.backup(tmp_path / name)
    assert not list(tmp_path.iterdir())


@posix
def test_a_path_is_not_read_as_a_uri(tmp_path):
    path = tmp_path / "é 100%25 #1?mode=memory"
    Fleet(path).close()
    assert list(tmp_path.iterdir()) == [path]


def test_a_backup_is_one_file_with_every_fleet_as_of_that_moment(path, opened, clock):
    fleet, copy = opened(path), path.with_name("copy.db")
    work(fleet, clock, "coder", "...")
    opened(path, fleet="other").register("tester")
    then = fleet.verify()
    fleet.backup(copy)
    fleet.record("coder", "success")

    assert list(path.parent.glob("copy*")) == [copy]
    assert opened(copy).verify() == then
    assert opened(copy).record("coder", "success").trust == 58
    assert opened(copy, fleet="other").standing("tester").trust == 50
    with pytest.raises(ConflictError, match="exists"):
        fleet.backup(copy)


@posix
def test_a_backup_is_as_private_as_its_store(path, opened):
    fleet, copy = opened(path), path.with_name("copy.db")
    path.chmod(0o600)
    fleet.backup(copy)
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600


def test_a_fleet_in_memory_backs_up_to_a_store_that_can_be_shared(fleet, path, opened):
    fleet.record("coder", "success")
    fleet.backup(path)
    assert opened(path).standing("coder").trust == 52
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
