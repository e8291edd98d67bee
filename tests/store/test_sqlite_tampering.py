"""Edits made to a SQLite store behind Fairmark's back."""

import sqlite3
from contextlib import closing

import msgspec
import pytest

from fairmark import StoreError
from fairmark.engine import snapshots

LAST = 602


@pytest.fixture
def stored(path, opened):
    """Entry 1 is the policy, 2 registers the agent, the rest are outcomes, and a snapshot covers them all."""
    fleet = opened(path)
    fleet.record_many({"agent": "coder", "outcome": "success", "id": f"run-{n}", "lesson": "x"} for n in range(600))
    fleet.close()
    assert sql(path, "SELECT seq FROM snapshots") == [(LAST,)]
    return path


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


EDITS = {
    "an outcome": ("UPDATE entries SET body = replace(body, 'success', 'failure') WHERE seq IN (7, 9)", 7),
    "only spacing": ("UPDATE entries SET body = body || ' ' WHERE seq = 7", 7),
    "a body that is no JSON": ("UPDATE entries SET body = 'oops' WHERE seq = 7", 7),
    "a body that is no UTF-8": ("UPDATE entries SET body = CAST(x'ff' AS TEXT) WHERE seq = 7", 7),
    "a body that is no text": ("UPDATE entries SET body = x'00' WHERE seq = 7", 7),
    "text blanked off the record": ("""UPDATE entries SET body = replace(body, '"x"', '"[redacted]"')""", 3),
    "a copy": ("UPDATE entries SET (body, chain) = (SELECT body, chain FROM entries WHERE seq = 8) WHERE seq = 7", 7),
    "a hash": ("UPDATE entries SET chain = zeroblob(32) WHERE seq = 7", 7),
    "a kind": ("UPDATE entries SET kind = 'redacted', notable = 1 WHERE seq = 7", 7),
    "an agent": ("UPDATE entries SET agent = 'other' WHERE seq = 7", 7),
    "an id": ("UPDATE entries SET key = NULL WHERE seq = 7", 7),
    "a task": ("UPDATE entries SET task = 't' WHERE seq = 7", 7),
    "another fleet": ("UPDATE entries SET fleet = 9 WHERE seq = 7", 7),
    "the first removed": ("DELETE FROM entries WHERE seq = 1", 1),
    "one removed": ("DELETE FROM entries WHERE seq = 7", 7),
    "the end cut off": ("DELETE FROM entries WHERE seq > 599", 600),
    "all removed": ("DELETE FROM entries", 1),
    "one added": (
        f"INSERT INTO entries SELECT 1, {LAST + 1}, kind, agent, NULL, task, 0, body, chain FROM entries LIMIT 1",
        LAST,
    ),
    "the head's hash": ("UPDATE fleets SET head_chain = zeroblob(32)", LAST),
}


@pytest.mark.parametrize("edit", EDITS)
def test_verify_names_the_first_bad_entry(stored, opened, edit):
    statement, seq = EDITS[edit]
    sql(stored, statement)
    found = opened(stored).verify()
    assert (found.ok, found.first_bad_entry) == (False, seq)
    assert found.problem.startswith(f"Entry {seq} ")


def test_an_end_cut_off_with_the_head_moved_back_is_given_away_by_the_snapshot(stored, opened):
    sql(stored, "DELETE FROM entries WHERE seq > 599")
    sql(stored, "UPDATE fleets SET head_seq = 599, head_chain = (SELECT chain FROM entries WHERE seq = 599)")
    assert opened(stored).verify().first_bad_entry == 600


def test_a_forged_snapshot_is_named(stored, opened):
    state = snapshots.restore(snapshots.Snapshot(*sql(stored, "SELECT seq, stamp, body FROM snapshots")[0]))
    state.agents["coder"].trust = 3
    sql(stored, "UPDATE snapshots SET seq = ?, stamp = ?, body = ?", *snapshots.take(state))
    assert "snapshot" in opened(stored).verify().problem


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM snapshots", "UPDATE snapshots SET body = x'00'", "UPDATE snapshots SET stamp = 'another build'"],
)
def test_a_lost_or_damaged_snapshot_is_rebuilt(stored, opened, statement):
    before = opened(stored).details("coder")
    sql(stored, statement)
    fleet = opened(stored)
    assert fleet.details("coder") == before
    assert fleet.verify().ok


@pytest.mark.parametrize("edit", ["a body that is no JSON", "one removed", "the end cut off"])
def test_a_log_that_cannot_be_applied_is_refused_by_entry(stored, opened, edit):
    statement, seq = EDITS[edit]
    sql(stored, statement)
    sql(stored, "DELETE FROM snapshots")
    fleet = opened(stored)
    for call in (fleet.leaderboard, fleet.assign):
        with pytest.raises(StoreError, match=f"entry {seq} .*verify"):
            call()


def test_redacting_again_does_not_vouch_for_an_edit(stored, opened):
    fleet = opened(stored)
    fleet.redact(7)
    sql(
        stored,
        "UPDATE entries SET body = replace(replace(body, '[redacted]', 'y'), 'success', 'failure') WHERE seq = 7",
    )
    with pytest.raises(StoreError, match="entry 7"):
        fleet.redact(7)
    assert fleet.verify().first_bad_entry == 7


def test_redacted_text_leaves_no_trace_in_the_files(path, opened):
    fleet, secrets = opened(path), ["secret-short", "secret-long"]
    fleet.record("coder", "failure", lesson=secrets[0])
    fleet.record("coder", "failure", lesson=secrets[1] * 360)
    fleet.record_many([{"agent": "coder", "outcome": "success"}] * 600)
    fleet.close()  # which saves a snapshot, with the lessons in it
    with closing(sqlite3.connect(path)) as db:
        # Now and then a page split leaves a copy in unused space. This makes sure of one.
        db.execute("PRAGMA secure_delete = OFF")
        db.executescript("CREATE TABLE copy AS SELECT body FROM entries ORDER BY seq DESC; DROP TABLE copy")
    fleet, watcher = opened(path), opened(path)
    assert all(secret in str(watcher.ledger()) for secret in secrets)

    for secret in secrets:
        fleet.redact(fleet.log(text=secret)[0].seq)
        assert not any(secret.encode() in file.read_bytes() for file in path.parent.iterdir())
    assert b"secret-" not in watcher._engine.read(lambda state, _: msgspec.msgpack.encode(state))
