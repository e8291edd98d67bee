"""Moving a store between SQLite and PostgreSQL, and back from a backup."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from fairmark import Fleet
from fairmark.fleet.plumbing import Plumbing


@pytest.fixture
def secret():
    """Fills fairmark.db with two fleets, and gives the secret of a token in it."""
    with Fleet("fairmark.db", fleet="staging") as staging:
        staging.record("tester", "rejected")
    with Fleet("fairmark.db") as fleet:
        fleet.record_many({"agent": "coder 😀", "outcome": "success", "id": str(n)} for n in range(1200))
        fleet.record("coder 😀", "failure", lesson="hunter2\0")
        fleet.redact(fleet.log(text="hunter2")[0].seq)
        fleet.record("coder 😀", "failure", lesson="a NUL \0 and a backslash \\")
        fleet.add_webhook("chat", "http://127.0.0.1:9/hook")
        return fleet.create_token("admin", "operator").token


def contents(store, secret):
    with Fleet(store, create=False) as fleet, Fleet(store, fleet="staging", create=False) as staging:
        seen = (
            fleet.verify(),
            fleet.ledger(),
            Plumbing(fleet).authenticate(secret),
            [hook.name for hook in fleet.webhooks()],
        )
        return *seen, staging.verify()


def test_a_store_goes_up_to_postgres_and_comes_back_whole(fairmark, postgres, secret):
    copied = fairmark("copy fairmark.db --json", postgres).json
    fairmark("copy", postgres, "back.db")

    assert [fleet["fleet"] for fleet in copied["fleets"]] == ["default", "staging"]
    assert contents("fairmark.db", secret) == contents(postgres, secret) == contents("back.db", secret)
    with Fleet(postgres) as fleet:
        assert fleet.record("coder 😀", "success", id="7").duplicate


def test_a_backup_of_postgres_is_a_private_file_that_restores(fairmark, postgres, secret):
    fairmark("restore fairmark.db --store", postgres)
    fairmark("backup monday.db --store", postgres)
    fairmark("restore monday.db --store restored.db")

    assert contents("restored.db", secret) == contents("fairmark.db", secret)
    assert Path("monday.db").stat().st_mode & 0o077 == 0


def test_a_copy_can_be_repeated_but_never_overwrites(fairmark, secret):
    assert fairmark("copy fairmark.db other.db").out == fairmark("copy fairmark.db other.db").out
    fairmark("record coder success --store other.db")
    assert "already holds another log" in fairmark("copy fairmark.db other.db", status=1).err


@pytest.mark.parametrize("edit", ["UPDATE entries SET body = body || ' ' WHERE seq = 7", "DELETE FROM entries"])
def test_a_damaged_log_is_not_copied(fairmark, postgres, secret, edit):
    with closing(sqlite3.connect("fairmark.db")) as db, db:
        db.execute(edit)
    assert "fairmark verify" in fairmark("copy fairmark.db", postgres, status=1).err
    with Fleet(postgres) as fleet:
        assert fleet.is_new


def test_a_missing_source_makes_nothing(fairmark):
    assert "there is no store" in fairmark("copy nowhere.db copy.db", status=1).err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("as_json", ["", "--json"])
def test_no_command_prints_the_password(fairmark, postgres, as_json):
    parts = urlsplit(postgres)
    password = parts.password or "hunter2"
    url = parts._replace(netloc=f"{parts.username}:{password}@{parts.netloc.rpartition('@')[2]}").geturl()
    for line in ["record coder success", "init", "policy mode shadow", "backup copy.db", "restore copy.db"]:
        printed = fairmark(f"{line} {as_json} --store", url)
        assert f":{password}@" not in printed.out + printed.err


@pytest.mark.parametrize(("line", "status"), [("", 2), ("leaderboard", 2), ("import", 1), ("backup", 1)])
def test_a_url_typed_in_the_wrong_place_is_not_repeated_with_its_password(fairmark, line, status):
    fairmark("init")
    assert "hunter2" not in fairmark(line, "postgresql://someone:hunter2@db.invalid/fleet", status=status).err
