"""Mistakes, awkward text, pipes and terminals."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from fairmark import Fleet

COMMAND = [sys.executable, "-m", "fairmark"]
AWKWARD = "[red]a[/red] :smile: \x1b]0;b\x07\x9b2J\n\u202ec\x7f"
SPELLED_OUT = r"[red]a[/red] :smile: \x1b]0;b\x07\x9b2J\n\u202ec\x7f"


def on_a_terminal(*words, **environment):
    import pty

    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
    shown = b""
    with subprocess.Popen([*COMMAND, *words], stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other side has closed
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert process.returncode == 0
    return shown.decode()


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("leaderbord", "leaderboard"),
        ("agent rename coder", "rename"),
        ("record coder", "outcome"),
        ("record coder great", "great"),
        ("record coder success --retries many", "many"),
        ("record coder success --quality good", "good"),
        ("leaderboard --jsno", "--jsno"),
        ("import log.csv --jsno", "--jsno"),
        ("import log.csv --column Owner", "equals sign"),
    ],
)
def test_misuse_exits_with_2_and_points_to_help(fairmark, tmp_path, line, named):
    printed = fairmark(line, status=2)
    assert printed.out == ""
    assert named in printed.err.lower()
    assert "--help`" in printed.err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("agent show nobody", "'nobody'"),
        ("agent trust-score set --agent coder --score -5", "0 to 100"),
        ("record coder success --cost-usd nan", "cost_usd"),
        ("record coder success --at yesterday", "'yesterday'"),
        ("record \udcff success", "agent cannot be"),
        ("explain \udcff", r"\udcff"),
        ("log --limit 0", "1 to 1,000"),
        ("redact 99", "99"),
        ("leaderboard --store .", "Check that it is a file"),
    ],
)
def test_a_refusal_exits_with_1_and_changes_nothing(fairmark, line, named):
    fairmark("record coder success")
    before = fairmark("verify --json").json
    assert named in fairmark(line, status=1).err
    assert fairmark("verify --json").json == before


def test_users_text_is_shown_and_never_acted_on(fairmark):
    text = [f"--{flag}={AWKWARD}" for flag in ("task-type", "error-class", "lesson", "version", "actor", "agent")]
    outputs = [fairmark("record --outcome failure", *text).out, fairmark("explain", f"{AWKWARD}?", status=1).err]
    outputs += [fairmark(line).out for line in ("leaderboard", "ledger", "log", "log --full", "assign")]
    outputs += [fairmark(line, AWKWARD).out for line in ("agent show", "explain", "predict")]
    for printed in outputs:
        assert SPELLED_OUT in printed
        assert printed.replace("\n", "").isprintable()
    as_json = fairmark("leaderboard --json")
    assert as_json.json["agents"][0]["agent"] == AWKWARD
    assert as_json.out.replace("\n", "").isprintable()


@pytest.mark.parametrize("name", ["none", "null", "true", "007", '["a"]', "{}", "a,b", "日本 🤖"])
def test_a_name_is_taken_as_it_is_typed(fairmark, name):
    fairmark("register", name, "--task-type", name, "--provider", name)
    profile = fairmark("agent show --json", name).json["profile"]
    assert profile == {"agent": name, "task_types": [name], "provider": name}


def test_long_and_wide_names_stay_whole_and_in_line(fairmark):
    names = ["x" * 150 + "1", "x" * 150 + "2", "日本"]
    for name in names:
        fairmark("register", name)
    rows = fairmark("leaderboard").out.splitlines()[1:4]
    assert [row.split()[1] for row in rows] == names
    assert len(rows[0]) == len(rows[2]) + 2  # each of the two characters fills two columns


def test_a_terminal_that_cannot_spell_a_name_gets_its_escape(fairmark):
    fairmark("register 日本")
    printed = subprocess.check_output([*COMMAND, "leaderboard"], env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"\u65e5\u672c" in printed


def test_a_terminal_gets_a_progress_bar_wrapped_prose_and_a_harmless_export():
    Path("log.csv").write_text("agent,outcome\nco\x1b[2Jder,success\n")
    assert "Importing" in on_a_terminal("import", "log.csv")
    assert r"co\x1b[2Jder" in on_a_terminal("export")
    prose = on_a_terminal("explain", "co\x1b[2Jder", COLUMNS="40", NO_COLOR="1")
    assert "\x1b" not in prose
    assert max(map(len, prose.splitlines())) <= 40


@pytest.mark.parametrize("command", ["export", "leaderboard"])
def test_a_closed_pipe_is_quiet(command):
    with Fleet("fairmark.db") as fleet:
        fleet.record_many([{"agent": "coder", "outcome": "success"}] * 500)
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, command], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")
def test_a_full_disk_under_the_output_is_one_line(fairmark):
    fairmark("init")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "export"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"Error: No space left on device.\n")


def test_ctrl_c_is_quiet_and_stores_nothing():
    with subprocess.Popen(
        [*COMMAND, "import", "-"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        # More than a pipe holds, so this returns only once the command is reading.
        process.stdin.write(b"agent,outcome\n" + b"coder,success\n" * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        _, complaint = process.communicate()
    assert (process.returncode, complaint) == (130, b"")
    assert not Path("fairmark.db").exists()
