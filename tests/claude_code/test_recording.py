import os
import time
from itertools import permutations
from pathlib import Path

import pytest

from claude_code.samples import (
    BACKGROUND,
    CALL,
    COMPLETED,
    FAILURE,
    FOREGROUND,
    PRIVATE,
    START,
    STOP,
    TURN_ENDS,
    of_run,
)
from fairmark import Fleet

TIMED, UNTIMED = ("spark", "finished", 4.2), ("spark", "finished", None)
FAILED = FAILURE[4] | {"session_id": CALL["session_id"], "tool_use_id": CALL["tool_use_id"]}
SAMPLES = [
    (FOREGROUND, [TIMED]),
    (BACKGROUND, [UNTIMED]),
    (FAILURE, [("spark", "system_error", 9.1), ("spark", "cancelled", 1.5)]),
]


def everything_on_disk():
    return b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file())


@pytest.mark.parametrize(("payloads", "expected"), SAMPLES)
def test_a_sample_counts_once_when_each_line_is_a_process(spawned, runs, payloads, expected):
    for _ in range(2):
        assert {spawned(payload) for payload in payloads} == {(0, "", "")}
        assert runs() == expected


def test_no_prompt_answer_or_error_is_ever_on_disk(hook):
    for payload in FOREGROUND + BACKGROUND + FAILURE:
        hook(payload)
        assert [text for text in PRIVATE if text.encode() in everything_on_disk()] == []
    assert b"spark" in everything_on_disk()


def test_postgres_takes_the_samples_too(hook, runs, postgres):
    for payload in FOREGROUND * 2:
        assert hook(payload, "--store", postgres, "--fleet=team").is_silent
    with Fleet(postgres, fleet="team") as fleet:
        assert runs(fleet) == [TIMED]


@pytest.mark.parametrize("rest", list(permutations([START, STOP, COMPLETED])))
def test_the_duration_is_kept_in_any_order_after_the_call(hook, runs, rest):
    assert all(hook(payload).is_silent for payload in (CALL, *rest))
    assert runs() == [TIMED]


@pytest.mark.parametrize("rest", list(permutations(BACKGROUND[1:])))
def test_a_background_run_is_recorded_once_it_has_stopped_and_its_call_has_returned(hook, runs, rest):
    seen = []
    for payload in (BACKGROUND[0], *rest):
        hook(payload)
        seen.append(payload)
        assert runs() == ([UNTIMED] if BACKGROUND[2] in seen and BACKGROUND[3] in seen else [])


def test_a_stop_whose_call_was_never_seen_is_recorded_at_once(hook, runs):
    hook(STOP)
    assert runs() == [UNTIMED]
    assert hook(COMPLETED) == (0, "", "")
    assert runs() == [UNTIMED]


def test_parallel_runs_of_one_subagent_each_keep_their_duration(hook, runs):
    for step in zip(*(of_run(FOREGROUND, number) for number in range(3)), strict=True):
        for payload in step:
            hook(payload)
    assert runs() == [TIMED] * 3


def test_a_background_run_does_not_wait_for_a_foreground_one(hook, runs):
    for payload in (CALL, *(payload | {"session_id": CALL["session_id"]} for payload in BACKGROUND)):
        hook(payload)
    assert runs() == [UNTIMED]


def test_a_run_that_stops_and_then_fails_counts_once_and_spares_its_neighbour(hook, runs):
    call, _, stop, completed = of_run(FOREGROUND, 7)
    for payload in (CALL, call, stop, STOP, FAILED, completed, TURN_ENDS):
        hook(payload)
    assert runs() == [("spark", "system_error", 9.1), TIMED]


def test_a_stop_whose_call_never_returns_is_recorded_when_the_turn_ends(hook, runs):
    for payload in (CALL, STOP, TURN_ENDS | {"session_id": "another"}):
        hook(payload)
    assert runs() == []
    hook(TURN_ENDS)
    assert runs() == [UNTIMED]


def test_what_a_dead_session_left_is_recorded_at_its_own_time_and_cleared(hook, team):
    hook(CALL)
    hook(STOP)
    then = time.time() - 2 * 24 * 3600
    for file in Path("state").glob("*/*/*"):
        os.utime(file, (then, then))
    hook(TURN_ENDS | {"session_id": "another"})
    assert [run.at.timestamp() for run in team.export_history()] == [pytest.approx(then, abs=60)]
    assert list(Path("state").glob("*/*/*")) == []


def test_with_nowhere_to_keep_notes_only_the_duration_is_lost(hook, runs):
    Path("state").touch()
    assert all(hook(payload).is_silent for payload in FOREGROUND)
    assert runs() == [UNTIMED]


@pytest.mark.parametrize(
    ("error", "expected"),
    [("It gave up", [("spark", "failure", 9.1)]), ("Agent type 'spark' not found. Available agents: Plan", [])],
)
def test_another_error_is_the_subagents_if_there_was_one(hook, runs, error, expected):
    hook(FAILED | {"error": error})
    assert runs() == expected


def test_a_nested_call_is_charged_to_the_subagent_that_was_called(hook, runs):
    hook(FAILED | {"agent_id": "a9", "agent_type": "lead", "tool_name": "Task", "tool_input": {}})
    assert runs() == [("general-purpose", "system_error", 9.1)]


def test_a_run_is_graded_by_its_agent_id(hook, team):
    hook(STOP)
    assert team.grade(STOP["agent_id"], "success").graded == 1


def test_a_relative_store_starts_at_the_projects_root(hook, runs, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(Path.cwd()))
    Path("src").mkdir()
    monkeypatch.chdir("src")
    hook(STOP)
    assert (runs(), list(Path().iterdir())) == ([UNTIMED], [])


def test_the_flag_wins_over_the_variable_and_a_new_store_is_announced(hook, monkeypatch):
    monkeypatch.setenv("FAIRMARK_STORE", "variable.db")
    assert "flag.db in enforce mode" in hook(STOP, "--store=flag.db").err
    assert "variable.db in enforce mode" in hook(STOP).err
