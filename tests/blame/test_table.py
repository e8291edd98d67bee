"""Errors that no provider sends, and the policy's additions, by each route that an error can take."""

import csv
import traceback
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.types import Command
from pydantic_ai import ApprovalRequired, CallDeferred

from fairmark import InputError
from fairmark.blame import judge, signs
from fairmark.client import Client
from fairmark.intake import Options, read_history
from traces import AFTER_THE_CAPTURES, attributes, request, run, run_id

REQUEST = httpx.Request("POST", "http://127.0.0.1/")


@pytest.fixture
def clock(clock):
    clock.now = AFTER_THE_CAPTURES
    return clock


def named(name, *bases, text=""):
    return type(name, bases or (Exception,), {"__module__": "shop"})(text)


def raised(error, cause=None):
    try:
        raise error from cause
    except BaseException as caught:
        return caught


def refusal(status):
    return raised(
        openai.APIStatusError(f"Error code: {status}", response=httpx.Response(status, request=REQUEST), body=None)
    )


def group(*errors):
    return raised(ExceptionGroup("unhandled errors in a TaskGroup", errors))


def watched(fleet, error):
    with suppress(type(error)), fleet.watch("watched"):
        raise error


def by_every_route(error, fleet, node, folder):
    stack, kind = "".join(traceback.format_exception(raised(error, error.__cause__))), type(error)
    thrown = {"type": f"{kind.__module__}.{kind.__name__}", "message": str(error), "stacktrace": stack}
    event = {"name": "exception", "attributes": attributes({f"exception.{key}": text for key, text in thrown.items()})}
    with (folder / "log.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("agent", "status", "error"), ("logged", "error", stack)])

    watched(fleet, error)
    node.send(run(1, status={"code": 2}, events=[event]))
    with read_history([folder / "log.csv"], Options(), now=AFTER_THE_CAPTURES) as history:
        fleet.import_history(history)
    return [report.outcome for report in fleet.export_history()]


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (named("QuotaMathWrong", AssertionError), "failure"),
        (named("OrderCancellationFailed", AssertionError), "failure"),
        (named("SeatUnavailableError"), "failure"),
        (named("NotFoundError", text="404 is no order"), "failure"),
        (ValueError("500 is too many"), "failure"),
        (ValueError("Your credit balance is too low, and the rate limit is 3%"), "failure"),
        (raised(AssertionError("Error code: 429"), refusal(429)), "failure"),
        (raised(RuntimeError("The step failed"), refusal(429)), "system_error"),
        (group(refusal(429), refusal(503)), "system_error"),
        (group(refusal(429), raised(KeyError("order"))), "failure"),
        (group(group(refusal(429)), raised(RuntimeError(), refusal(500))), "system_error"),
        (group(group(refusal(429), raised(KeyError("order")))), "failure"),
        (group(raised(RuntimeError(), group(refusal(429)))), "system_error"),
        (raised(RuntimeError("The run failed"), group(refusal(429))), "system_error"),
        (TimeoutError(), "timeout"),
    ],
    ids=repr,
)
def test_every_route_blames_alike(error, outcome, fleet, serve, tmp_path):
    assert by_every_route(error, fleet, serve(fleet), tmp_path) == [outcome] * 3


def test_an_error_that_came_while_another_was_handled_is_its_own(fleet, serve, tmp_path):
    error = raised(KeyError("order"))
    error.__context__, error.__suppress_context__ = refusal(429), False
    assert judge(signs.of_text("".join(traceback.format_exception(error)))).blame == "failure"
    assert by_every_route(error, fleet, serve(fleet), tmp_path) == ["failure"] * 3


@pytest.mark.parametrize("signal", [GraphInterrupt(), ParentCommand(Command()), ApprovalRequired(), CallDeferred()])
def test_a_frameworks_signal_passes_through_watch_and_counts_neither_way(fleet, signal):
    watched(fleet, signal)
    assert [report.outcome for report in fleet.export_history()] == ["cancelled"]


def test_a_files_error_class_is_read_whole(tmp_path):
    labels = {"RateLimitError": "system_error", "rate limit": "system_error", "503": "system_error"}
    labels |= dict.fromkeys(["QuotaMathWrong", "OrderCancellationFailed", "ignored-rate-limit", "api"], "failure")
    (tmp_path / "log.csv").write_text("agent,outcome,error_class\n" + "".join(f"a,fail,{label}\n" for label in labels))
    with read_history([tmp_path / "log.csv"], Options(), now=datetime.now(UTC)) as history:
        assert {report.error_class: report.outcome for report in history} == labels


def test_a_saved_trace_that_is_now_blamed_otherwise_still_counts_once(fleet, tmp_path):
    (path := tmp_path / "trace.json").write_bytes(request(run(1, {"error.type": "ReadTimeoutError"})))
    with read_history([path], Options(), now=AFTER_THE_CAPTURES) as history:
        (report,) = history
        fleet.record("coder", "timeout", id=run_id(1), at=report.at, cost_usd=0.5)
        assert (report.outcome, fleet.import_history(history).duplicates) == ("system_error", 1)


def test_a_traceback_of_any_depth_is_read():
    lines = (f"{'  | ' * depth}{line}\n" for depth in range(200) for line in ("KeyError: x", "  +-+--- 1 ---"))
    assert judge(signs.of_text("", traceback="".join(lines))).blame == "failure"


ADDITIONS = {
    "blame": {"system_error": ["IndexDown", 409], "failure": ["ToolTimeoutError"], "cancelled": ["shop.Closed"]}
}


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (named("IndexDown"), "system_error"),
        (raised(RuntimeError(), named("IndexDown")), "system_error"),
        (group(named("IndexDown"), named("IndexDown")), "system_error"),
        (group(named("IndexDown"), KeyError()), "failure"),
        (named("IndexDownloadError"), "failure"),
        (named("ConflictError", text="Error code: 409"), "system_error"),
        (named("ToolTimeoutError"), "failure"),
        (named("Closed"), "cancelled"),
    ],
    ids=repr,
)
def test_the_policys_additions_hold_on_every_route(error, outcome, fleet, serve, tmp_path):
    fleet.configure(policy=ADDITIONS)
    assert by_every_route(error, fleet, serve(fleet), tmp_path) == [outcome] * 3


def test_they_hold_for_a_remote_client_by_base_class_and_for_plain_records(site):
    site.fleet.configure(policy=ADDITIONS)
    with site.up(), Client(site.url, token=site.token, timeout=30) as client:
        watched(client, named("ShardLost", type(named("IndexDown"))))
        for outcome in ("failure", "success", "cancelled"):
            client.record("coder", outcome, error_class="index_down")
    reports = list(site.fleet.export_history())
    assert [report.outcome for report in reports] == ["system_error", "system_error", "success", "cancelled"]
    assert (reports[0].error_class, reports[0].error_signs, reports[0].crashed) == ("ShardLost", None, False)


@pytest.mark.parametrize(
    ("section", "complaint"),
    [({"failure": ["IndexDown"], "timeout": ["index_down"]}, "under both"), ({"failure": [200]}, "400")],
)
def test_additions_that_make_no_sense_are_refused(fleet, section, complaint):
    with pytest.raises(InputError, match=complaint):
        fleet.configure(policy={"blame": section})


PIECES = [
    "Traceback (most recent call last):\n",
    "  +-+--- 1 ---\n",
    "  | ",
    "    | ",
    "\n",
    "A.BError: ",
    "code=x_y",
    "429 ",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("".join))
def test_any_text_gets_a_ruling_that_a_report_can_carry(text):
    ruling = judge(signs.of_text(text, traceback=text))
    assert all(sign.isprintable() and sign.split() == [sign] for sign in ruling.signs)
