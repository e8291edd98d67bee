"""Calls that read or rewrite much of the log leave the fleet free for others."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import fairmark
from fairmark.engine import history
from fairmark.store import sqlite_space
from scenario import START

HEAVY = {
    "verify": lambda fleet: fleet.verify().ok,
    "redact": lambda fleet: fleet.redact(3) or not fleet.log(text="hunter2"),
    "search": lambda fleet: fleet.log(text="hunter2", newest_first=True),
    "old incident": lambda fleet: fleet.incident(start=START, end=START).excused == 2,
    "prune": lambda fleet: fleet.prune("2026-03-02T10:00:00Z").outcomes > 2500,
    "forget": lambda fleet: fleet.forget("writer").done,
}


@pytest.mark.parametrize("call", HEAVY)
def test_another_thread_is_answered_in_the_middle_of_it_and_its_work_is_kept(
    location, opened, clock, monkeypatch, call
):
    fleet, answered = opened(location), []
    fleet.record("writer", "failure", lesson="hunter2")
    fleet.record_many([{"agent": "coder", "outcome": "success"}] * 2500)
    clock.advance(days=1)

    def meanwhile():
        fleet.record("late", "failure", at=START)
        return fleet.admit("coder").allowed and fleet.assign(among=["coder"]).agent

    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(
            history, "let_others_run", lambda: answered or answered.append(pool.submit(meanwhile).result(20))
        )
        assert HEAVY[call](fleet)
    assert answered == ["coder"]
    assert fleet.details("late") == opened(location).details("late")
    assert fleet.verify().ok


def test_after_a_redaction_other_nodes_do_not_replay_the_log(location, opened, monkeypatch):
    fleet, other = opened(location), opened(location)
    fleet.record("coder", "failure", lesson="hunter2")
    other.ledger()
    fleet.redact(3)
    monkeypatch.delattr("fairmark.engine.checkpoints.start_of")
    assert other.ledger()[0].lessons == ("[redacted]",)


@pytest.mark.parametrize("left_behind", [False, True])
def test_a_redaction_writes_the_file_afresh_only_if_unused_space_holds_the_text(path, opened, monkeypatch, left_behind):
    fleet, statements, run = opened(path), [], sqlite_space.run
    fleet.record("coder", "failure", lesson="The key is hunter2")
    if left_behind:
        with closing(sqlite3.connect(path)) as db:
            db.executescript("PRAGMA secure_delete = OFF; CREATE TABLE t AS SELECT 'y is hunter2' x UNION SELECT 'z'")
            db.executescript("DELETE FROM t WHERE rowid = 1")
    monkeypatch.setattr(sqlite_space, "run", lambda db, sql: statements.append(sql) or run(db, sql))
    fleet.redact(3)
    assert ("VACUUM" in statements) == left_behind
    fleet.close()
    assert b"hunter2" not in path.read_bytes()


def test_a_build_with_another_constant_in_its_rules_verifies_an_untouched_store(path, opened, tmp_path):
    fleet = opened(path)
    fleet.record_many([{"agent": "coder", "outcome": "success"}] * 600)
    fleet.close()  # which saves a snapshot
    package = shutil.copytree(Path(fairmark.__file__).parent, tmp_path / "build" / "fairmark")
    with (package / "core" / "scoring" / "apply.py").open("a") as rules:
        rules.write("KEPT, CUT_AT = 250, 310\n")
    script = "import sys; from fairmark import Fleet; sys.exit(Fleet(sys.argv[1]).verify().problem)"
    subprocess.run([sys.executable, "-c", script, path], cwd=package.parent, check=True)
