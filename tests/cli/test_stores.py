"""Which store a command uses, when one is made, and how it is looked after."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fairmark import Fleet
from fairmark.fleet.plumbing import Plumbing

READERS = [
    "leaderboard",
    "agent show coder",
    "agent trust-score history coder",
    "explain coder",
    "predict coder",
    "ledger",
    "log",
    "incident list",
    "policy show",
    "policy mode",
    "export out.csv",
    "verify",
    "backup copy.db",
]


@pytest.mark.parametrize("line", READERS)
def test_a_command_that_only_reads_makes_no_store(fairmark, tmp_path, line):
    assert "there is no store at fairmark.db" in fairmark(line, status=1).err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("line", ["register coder", "record coder success", "incident declare", "policy set classic"])
def test_a_command_that_writes_makes_an_enforcing_store_and_says_so_once(fairmark, line):
    first = fairmark(f"{line} --json")
    assert first.err == "Created fairmark.db in enforce mode.\n"
    assert first.json
    assert fairmark(line).err == ""
    assert fairmark("policy mode --json").json == {"mode": "enforce"}


def test_init_starts_in_shadow_mode_unless_told(fairmark):
    assert "shadow mode" in fairmark("init").out
    assert fairmark("policy mode --json").json == {"mode": "shadow"}
    fairmark("init --store other.db --mode manual --policy classic")
    settings = fairmark("policy show --store other.db --json").json
    assert (settings["mode"], settings["policy"]["preset"], settings["policy_version"]) == ("manual", "classic", 1)


def test_init_never_changes_a_fleet_that_exists(fairmark):
    fairmark("record coder success")
    assert fairmark("init --json").json["created"] is False
    assert "policy mode" in fairmark("init --mode shadow", status=1).err
    fairmark("init --policy classic", status=1)
    assert fairmark("policy mode --json").json == {"mode": "enforce"}


@pytest.mark.parametrize("line", ["init --policy absent.toml", "policy set absent.toml", "import absent.csv"])
def test_a_missing_file_leaves_no_store_behind(fairmark, tmp_path, line):
    assert "absent" in fairmark(line, status=1).err
    assert list(tmp_path.iterdir()) == []


def test_the_flag_wins_over_the_environment_which_wins_over_the_default(fairmark, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRMARK_STORE", "from env.db")
    fairmark("init")
    fairmark("init --store from-flag.db")
    assert {path.name for path in tmp_path.iterdir()} == {"from env.db", "from-flag.db"}


def test_fleets_in_one_store_are_apart(fairmark):
    fairmark("record coder success")
    fairmark("leaderboard --fleet night", status=1)
    assert "fleet night" in fairmark("record writer success --fleet night").err
    assert [row["agent"] for row in fairmark("leaderboard --fleet night --json").json["agents"]] == ["writer"]


def test_a_backup_is_a_store_and_overwrites_nothing(fairmark):
    fairmark("record coder success")
    fairmark("backup copy.db")
    assert fairmark("verify --store copy.db --json").json == fairmark("verify --json").json
    assert "already exists" in fairmark("backup copy.db", status=1).err


def test_verify_names_the_entry_that_was_removed(fairmark):
    for _ in range(3):
        fairmark("record coder failure")
    assert "intact" in fairmark("verify").out
    with closing(sqlite3.connect("fairmark.db")) as db, db:
        db.execute("DELETE FROM entries WHERE seq = 3")
    assert "Entry 3" in fairmark("verify", status=1).err
    assert fairmark("verify --json", status=1).json["first_bad_entry"] == 3


def test_a_pasted_secret_is_found_and_removed_on_the_record(fairmark):
    fairmark("record coder failure --lesson 'use hunter2'")
    [entry] = fairmark("log --text hunter2 --json").json["entries"]
    fairmark(f"redact {entry['seq']} --reason 'a password'")
    assert b"hunter2" not in Path("fairmark.db").read_bytes()
    assert "a password" in fairmark("log --limit 1 --full").out
    fairmark("verify")


def test_prune_and_forget_only_say_what_they_would_do_until_told_yes(fairmark):
    Path("old.csv").write_text("agent,outcome,at\nintern,success,2025-01-01T09:00Z\ncoder,success,2025-06-01T09:00Z\n")
    fairmark("import old.csv")
    whole = fairmark("verify --json").json
    assert "would drop 1 outcome " in fairmark("prune 2025-02-01").out
    assert "would erase intern" in fairmark("forget intern").out
    assert fairmark("verify --json").json == whole

    assert fairmark("prune 2025-02-01 --archive old.db --yes --json").json["outcomes"] == 1
    assert fairmark("verify --store old.db --json").json == whole
    fairmark("forget intern --yes")
    assert "intern" not in fairmark("leaderboard").out
    assert "from entry 4 " in fairmark("verify").out


def test_the_log_pages_from_either_end(fairmark):
    for _ in range(4):
        fairmark("record coder success")

    def numbers(flags):
        return [entry["seq"] for entry in fairmark(f"log --json {flags}").json["entries"]]

    assert numbers("--limit 2") == [5, 6]
    assert numbers("--limit 2 --before 5") == [3, 4]
    assert numbers("--limit 2 --after 0") == [1, 2]
    assert numbers("--kind registered") == [2]
    assert "recorded success" in fairmark("log").out


def test_a_shown_policy_can_be_edited_checked_and_set(fairmark):
    fairmark("init")
    shown = fairmark("policy show").out
    Path("policy.toml").write_text(shown.replace("window_tasks = 100", "window_tasks = 40"))
    change = {"reputation.window_tasks": {"from": 100, "to": 40}}
    assert fairmark("policy check policy.toml --json").json["changes"] == change
    assert "reputation.window_tasks  100 -> 40" in fairmark("policy set policy.toml").out
    assert "already in force" in fairmark("policy set policy.toml").out
    assert "enforce mode" in fairmark("policy mode enforce").out


def test_a_policy_is_checked_without_a_store(fairmark):
    Path("policy.toml").write_text("[reputation]\nwindow_task = 40\n")
    assert "window_tasks" in fairmark("policy check policy.toml", status=1).err
    assert 'preset = "classic"' in fairmark("policy show classic").out
    assert not Path("fairmark.db").exists()


def test_a_broker_that_was_given_up_is_forgotten(fairmark):
    with Fleet("fairmark.db") as fleet:
        Plumbing(fleet).follow("broker", after=0)
        fairmark("forget-broker")
        assert fleet.followers() == ()
    assert "no broker to forget" in " ".join(fairmark("forget-broker", status=1).err.split())
