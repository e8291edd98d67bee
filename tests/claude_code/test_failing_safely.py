import copy
import json
import os
import random
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from claude_code.samples import BACKGROUND, CALL, COMPLETED, FAILURE, FOREGROUND, PRIVATE, TURN_ENDS
from fairmark import Fleet
from fairmark.adapters.claude_code import kit, process

FUZZ_CASES = int(os.environ.get("FAIRMARK_FUZZ_CASES", "300"))
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 10**400, float("nan"), float("inf"), [], {}, [[]], {"status": "completed"}),
    *("", " ", "\0", "\ud800", "../..", "*", ".", "a/b?c#d", "é" * 200, "x" * 201, "\x1b[2J", "barred", "learner"),
    *("Agent", "Stop", "PreToolUse", "PostToolUse", "PostToolUseFailure", "SubagentStart", "SubagentStop"),
]


@pytest.mark.parametrize(
    "line",
    [
        "hook claude-code --stor secret",
        "hook claude-code --tokn=secret",
        "hook claude-code --store",
        "hook claude-code secret",
        "hook claude",
        "--verbose hook claude-code",
    ],
)
def test_a_mistyped_command_is_reported_without_blocking(spawned, line):
    status, out, err = spawned(CALL, line)
    assert (status, out) == (1, "")
    assert "fairmark hook --help" in err
    assert "secret" not in err


@pytest.mark.parametrize("junk", [b"", b"{", b"[]", b"\xff\0", b"[" * 100_000, b" " * 10_000_001], ids=range(6))
def test_junk_is_passed_over_and_leaves_nothing(hook, junk):
    answer = hook(junk)
    assert answer.is_silent
    assert "not a hook's payload" in answer.err
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("store", ["junk.db", ".", "", "redis://on-call:secret@127.0.0.1", "http://on-call:secret@/"])
def test_a_store_that_cannot_be_used_is_reported_without_blocking(hook, store):
    Path("junk.db").write_text("not a database" * 100)
    for payload in (CALL, COMPLETED):
        status, out, err = hook(payload, "--store", store, "--token", "any")
        assert (status, out) == (1, "")
        assert err.startswith("fairmark hook: ")
        assert "secret" not in err


def test_a_locked_store_is_given_up_on_and_gets_its_outcome_later(spawned, hook, runs):
    with closing(sqlite3.connect("fairmark.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        answer = spawned(COMPLETED, deadline=2)
    assert answer.is_silent
    assert "gave up" in answer.err
    hook(TURN_ENDS)
    assert runs() == [("spark", "finished", 4.2)]


def test_a_denial_stands_if_the_search_for_a_better_choice_hangs(hook, team, monkeypatch):
    team.register("spark")
    team.penalize("spark", 6)
    over = threading.Event()
    monkeypatch.setattr(Fleet, "leaderboard", lambda _: over.wait() and ())
    monkeypatch.setattr(process, "DEADLINE_SECONDS", 2)
    try:
        assert "suspended" in hook(CALL).denial
    finally:
        over.set()


def test_the_hook_gives_up_well_before_claude_code_would():
    assert 2 * process.DEADLINE_SECONDS < kit.TIMEOUT_SECONDS


@pytest.mark.parametrize(("payload", "also"), [(FAILURE[2], {"http.client", "pathlib"}), (CALL, set())])
def test_the_hook_loads_only_what_the_event_needs(site, payload, also):
    command = [sys.executable, "-X", "importtime", "-m", "fairmark", "hook", "claude-code", "--store", site.url]
    done = subprocess.run([*command, "--token=any"], input=json.dumps(payload), capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.partition("| site\n")[2].splitlines()}
    assert "fairmark.adapters.claude_code.payloads" in loaded
    assert loaded & {"cyclopts", "rich", "msgspec", *also} == set()


def mutated(chance):
    payload = copy.deepcopy(chance.choice([*FOREGROUND, *BACKGROUND, *FAILURE, TURN_ENDS]))
    for _ in range(chance.randint(1, 4)):
        holder = chance.choice([payload, *(value for value in payload.values() if isinstance(value, dict))])
        field = chance.choice([*holder, "subagent_type", "agent_id"])
        if chance.random() < 0.2:
            holder.pop(field, None)
        else:
            holder[field] = copy.deepcopy(chance.choice(ODD_VALUES))
    data = bytearray(json.dumps(payload).encode())
    if chance.random() < 0.15:
        data[chance.randrange(len(data))] = chance.randrange(256)
    return bytes(data)


def test_no_payload_makes_the_hook_fail_or_keep_text(hook, team):
    for agent, level in (("barred", 6), ("learner", 5)):
        team.register(agent)
        team.penalize(agent, level)
    chance = random.Random(1)
    for _ in range(FUZZ_CASES):
        answer = hook(data := mutated(chance))
        assert answer.status == 0, (data, answer)
        assert not answer.err or "not a hook's payload" in answer.err, (data, answer)
        assert answer.is_silent or (answer.reply and (b"barred" in data or b"learner" in data)), (data, answer)
    stored = repr(list(team.export_history()))
    assert "spark" in stored
    assert [text for text in PRIVATE if text in stored] == []
    team.verify()
