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
def test_a_sample_counts_once_when_each_line_is_a_process(spawned, hook, runs, payloads, expected):
    for send in (spawned, hook):
        assert {send(payload) for payload in payloads} == {(0, "", "")}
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


def test_a_helper_of_claude_codes_own_that_stops_without_having_started_is_ignored(hook, runs):
    for payload in (
        *FOREGROUND,
        STOP | {"agent_id": "a-helper"},
        STOP | {"agent_id": "b", "agent_type": "main"},
        TURN_ENDS,
    ):
        assert hook(payload).is_silent
    assert runs() == [TIMED]


def test_a_stop_whose_call_was_never_seen_is_recorded_at_once(hook, runs):
    hook(START)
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


@pytest.mark.parametrize("event", ["Stop", "StopFailure", "UserPromptSubmit", "SessionEnd"])
def test_a_stop_whose_call_never_returns_is_recorded_when_the_turn_ends(hook, runs, event):
    for payload in (CALL, STOP, TURN_ENDS | {"session_id": "another"}):
        hook(payload)
    assert runs() == []
    assert hook(TURN_ENDS | {"hook_event_name": event}).is_silent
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
    [
        ("It gave up", [("spark", "failure", 9.1)]),
        ("Agent terminated early due to an API error: Prompt is too long", [("spark", "failure", 9.1)]),
        ("API Error: 400 Your credit balance is too low", [("spark", "system_error", 9.1)]),
        ("Agent type 'spark' not found. Available agents: Plan", []),
        ("Concurrent subagent limit reached. Wait for one to finish.", []),
        ("Subagent nesting limit reached (depth 3 of 3).", []),
        ("Budget limit reached ($5.00).", []),
        ("Agent 'spark' would be spawned with zero tools", []),
    ],
)
def test_another_error_is_the_subagents_if_there_was_one(hook, runs, error, expected):
    hook(FAILED | {"error": error})
    assert runs() == expected


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("API Error: 529 overloaded", "system_error"),
        ("Credit balance is too low", "system_error"),
        ("Prompt is too long", "failure"),
        ("The handler logs API Error: 500 when the queue is full.", "finished"),
        ("API Error: 500 has two causes.\n\nThe first is the queue.", "finished"),
    ],
)
def test_an_error_in_the_place_of_an_answer_earns_nothing(hook, runs, answer, outcome):
    response = COMPLETED["tool_response"] | {"content": [{"type": "text", "text": answer}]}
    for payload in (CALL, START, STOP, COMPLETED | {"tool_response": response}, *BACKGROUND):
        hook(payload | {"last_assistant_message": answer})
    assert runs() == [("spark", outcome, 4.2), ("spark", outcome, None)]


def test_the_policys_additions_to_blame_hold_for_the_hook(hook, runs, team):
    team.configure(policy={"blame": {"system_error": [400]}})
    hook(FAILED | {"error": "API Error: 400 The gateway dislikes this header"})
    assert runs() == [("spark", "system_error", 9.1)]


def test_a_run_counts_under_its_subagents_own_name_however_it_was_asked_for(hook, runs):
    asked = {"tool_input": {"subagent_type": "SPARK"}}
    for payload in (CALL | asked, START, STOP, COMPLETED | asked, FAILED | asked | {"tool_use_id": "next"}):
        hook(payload)
    assert runs() == [TIMED, ("spark", "system_error", 9.1)]


def test_a_nested_call_is_charged_to_the_subagent_that_was_called(hook, runs):
    hook(FAILED | {"agent_id": "a9", "agent_type": "lead", "tool_name": "Task", "tool_input": {}})
    assert runs() == [("general-purpose", "system_error", 9.1)]


def test_a_run_is_graded_by_its_agent_id(hook, team):
    hook(START)
    hook(STOP)
    assert team.grade(STOP["agent_id"], "success").graded == 1


def test_a_relative_store_starts_at_the_projects_root(hook, runs, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(Path.cwd()))
    Path("src").mkdir()
    monkeypatch.chdir("src")
    hook(START)
    hook(STOP)
    assert (runs(), list(Path().iterdir())) == ([UNTIMED], [])


def test_the_flag_wins_over_the_variable_and_a_new_store_is_announced(hook, monkeypatch):
    monkeypatch.setenv("FAIRMARK_STORE", "variable.db")
    assert "flag.db in enforce mode" in hook(START, "--store=flag.db").err
    assert "variable.db in enforce mode" in hook(START).err
