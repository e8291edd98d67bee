"""What all three adapters promise."""

import asyncio
import importlib
import runpy
import sys
import threading
from pathlib import Path

import pytest

from adapters.frameworks import ASK, INSTRUCTIONS, PROMPT, LangGraph, OpenAIAgents, PydanticAI, outcomes
from adapters.scripted import ECHO, ERROR_TEXT, HANG, PRICE, Use
from fairmark import Fleet, InputError, RefusedError, StoreError
from fairmark.errors import MissingExtraError

every_way = pytest.mark.parametrize("way", ["run", "run_sync", "stream"])


@pytest.fixture(params=[PydanticAI, OpenAIAgents, LangGraph])
def framework(request):
    return request.param


@every_way
def test_a_run_is_recorded_with_its_duration_and_cost(framework, model, fleet, way):
    model.script(support=[Use("look_up"), "It ships today."])
    framework(model, fleet, task_type="orders").work(way)
    [report] = fleet.export_history()
    assert (report.agent, report.outcome, report.task_type) == ("support", "finished", "orders")
    assert report.duration_s > 0 and report.cost_usd == pytest.approx(2 * PRICE)
    assert model.instructions("support") == [INSTRUCTIONS] * 2


def test_a_model_with_no_known_price_has_no_cost(framework, model, fleet):
    framework(model, fleet, model_name="home-made").work()
    assert [report.cost_usd for report in fleet.export_history()] == [None]


@every_way
def test_going_round_in_circles_is_the_agents_failure(framework, model, fleet, way):
    model.script(support=[Use("look_up")])
    with pytest.raises(Exception) as caught:
        framework(model, fleet).work(way)
    [report] = fleet.export_history()
    assert (report.outcome, report.error_class, caught.typename) == ("failure", *[framework.out_of_turns] * 2)
    assert report.cost_usd == pytest.approx(len(model.requests["support"]) * PRICE)


@every_way
def test_a_429_is_the_providers(framework, model, fleet, way):
    model.script(support=[429])
    with pytest.raises(Exception, match=ERROR_TEXT) as caught:
        framework(model, fleet).work(way)
    [report] = fleet.export_history()
    assert (report.outcome, report.error_class) == ("system_error", caught.typename)
    assert "RateLimit" in caught.typename


@every_way
def test_a_barred_agent_is_refused_before_any_model_call(framework, model, fleet, clock, way):
    fleet.register("support", rate=60, burst=1)
    fleet.admit("support")
    with pytest.raises(RefusedError, match="Retry in 60") as refused:
        framework(model, fleet).work(way)
    assert not model.requests and not outcomes(fleet)

    clock.advance(seconds=refused.value.retry_after)
    model.script(support=[Use("look_up"), "It ships today."])
    framework(model, fleet).work(way)
    assert outcomes(fleet) == [("support", "finished")]


@every_way
def test_the_brief_reaches_the_model_once_at_every_call(framework, model, fleet, way):
    fleet.register("support")
    fleet.retrain("support")
    brief = fleet.brief("support").text
    model.script(support=[Use("look_up"), "It ships today."])
    framework(model, fleet).work(way)
    assert [(told.count(INSTRUCTIONS), told.count(brief)) for told in model.instructions("support")] == [(1, 1)] * 2


@every_way
@pytest.mark.parametrize("is_async", [False, True])
def test_a_grader_judges_the_result(framework, model, fleet, way, is_async):
    def grader(result):
        return "today" in framework.answer(result)

    async def async_grader(result):
        await asyncio.sleep(0)
        return grader(result)

    model.script(support=["It ships today.", "No idea."])
    for _ in range(2):
        framework(model, fleet, grader=async_grader if is_async else grader).work(way)
    assert outcomes(fleet) == [("support", "success"), ("support", "failure")]


@pytest.mark.parametrize("grader", [lambda result: 1 / 0, lambda result: "splendid"], ids=["raises", "no outcome"])
def test_a_broken_grader_leaves_the_run_ungraded(framework, model, fleet, grader, caplog):
    assert framework.answer(framework(model, fleet, grader=grader).work()) == "It ships today."
    assert outcomes(fleet) == [("support", "finished")] and "stays ungraded" in caplog.text


def test_a_delegate_has_its_own_outcome_cost_and_brief(framework, model, fleet):
    for name in ("triage", "support"):
        fleet.register(name)
    fleet.retrain("triage")
    model.script(triage=[ASK, "Done."])
    framework(model, fleet, "triage", delegate=framework(model, fleet), grader=lambda result: True).work()
    assert outcomes(fleet) == [("support", "finished"), ("triage", "success")]
    assert [report.cost_usd for report in fleet.export_history()] == pytest.approx([PRICE, 2 * PRICE])
    assert model.instructions("support") == [INSTRUCTIONS]
    assert ["Performance brief" in told for told in model.instructions("triage")] == [True, True]


def test_a_delegates_refusal_is_not_its_callers_failure(framework, model, fleet):
    fleet.register("support")
    fleet.penalize("support", 6)
    model.script(triage=[ASK, "Done."])
    with pytest.raises(RefusedError, match="support may not"):
        framework(model, fleet, "triage", delegate=framework(model, fleet)).work()
    assert outcomes(fleet) == [("triage", "cancelled")] and list(model.requests) == ["triage"]


def test_a_delegates_failure_is_held_against_it_alone(framework, model, fleet):
    model.script(triage=[ASK, "Done."], support=[400])
    with pytest.raises(Exception, match=r"Slow down|ask"):
        framework(model, fleet, "triage", delegate=framework(model, fleet)).work()
    assert outcomes(fleet) == [("support", "failure"), ("triage", "cancelled")]


def test_a_delegates_429_is_held_against_neither(framework, model, fleet):
    model.script(triage=[ASK, "Done."], support=[429])
    with pytest.raises(Exception, match=r"Slow down|ask"):
        framework(model, fleet, "triage", delegate=framework(model, fleet)).work()
    assert outcomes(fleet) == [("support", "system_error"), ("triage", "system_error")]


@every_way
def test_a_pause_is_no_outcome(framework, model, fleet, way):
    model.script(support=[Use("refund")])
    framework(model, fleet).work(way)
    assert len(model.requests["support"]) == 1 and not outcomes(fleet)


def test_a_resumed_run_is_admitted_again_and_counts_once(framework, model, fleet):
    async def story():
        agent = framework(model, fleet)
        paused = await agent.run()
        penalty = fleet.penalize("support", 6)
        with pytest.raises(RefusedError):
            await agent.resume(paused)
        fleet.review(penalty.penalty_id, "overturn", actor="reviewer", reason="A mistake")
        return framework.answer(await agent.resume(paused))

    fleet.register("support")
    model.script(support=[Use("refund"), "Refunded."])
    assert asyncio.run(story()) == "Refunded."
    assert outcomes(fleet) == [("support", "finished")]


@pytest.mark.parametrize("way", ["run", "stream"])
def test_a_cancelled_run_counts_neither_way(framework, model, fleet, way):
    async def cancel():
        task = asyncio.create_task(getattr(framework(model, fleet), way)())
        await asyncio.to_thread(model.hanging.wait)
        task.cancel()
        await task

    model.script(support=[HANG])
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert outcomes(fleet) == [("support", "cancelled")]


def test_a_run_cancelled_while_it_is_graded_stays_finished(framework, model, fleet):
    async def grader(result):
        asyncio.current_task().cancel()
        await asyncio.Event().wait()

    with pytest.raises(asyncio.CancelledError):
        framework(model, fleet, grader=grader).work()
    assert outcomes(fleet) == [("support", "finished")]


def test_concurrent_runs_of_one_agent_do_not_mix(framework, model, fleet):
    async def together(words):
        everyone = asyncio.Barrier(len(words))

        async def grader(result):
            await everyone.wait()
            return framework.answer(result)

        agent = framework(model, fleet, grader=grader)
        return [framework.answer(result) for result in await asyncio.gather(*map(agent.run, words))]

    model.script(support=[ECHO])
    words = ["failure", "rejected", "success", "success", "timeout"]
    assert asyncio.run(together(words)) == words
    reports = list(fleet.export_history())
    assert sorted(report.outcome for report in reports) == words
    assert [report.cost_usd for report in reports] == pytest.approx([PRICE] * 5)
    assert len({report.task_id for report in reports}) == 5


@pytest.mark.parametrize("way", ["run", "stream"])
def test_the_event_loop_never_waits_for_the_fleet_or_a_grader(framework, model, clock, way):
    threads = []

    def noted(value):
        threads.append(threading.current_thread())
        return value

    with Fleet(":memory:", clock=lambda: noted(clock())) as fleet:
        threads.clear()
        framework(model, fleet, grader=lambda result: noted(True)).work(way)
        assert len(threads) >= 3 and threading.current_thread() not in threads


@every_way
def test_a_closed_fleet_does_not_stop_the_agent(framework, model, fleet, way, caplog):
    agent = framework(model, fleet)
    fleet.close()
    agent.work(way)
    assert "works without admission" in caplog.text and "was not recorded" in caplog.text


def test_a_client_is_obeyed_and_outlasts_its_server(framework, model, site):
    client = site.client()
    framework(model, client).work()
    with site.up():
        client.flush()
        site.fleet.retrain("support")
        brief = site.fleet.brief("support").text
        framework(model, client, grader=lambda result: True).work()
        site.fleet.penalize("support", 6)
        with pytest.raises(RefusedError, match="suspended"):
            framework(model, client).work()
    assert outcomes(site.fleet) == [("support", "finished"), ("support", "success")]
    assert [brief in told for told in model.instructions("support")] == [False, True]


def test_a_client_that_was_told_to_fail_closed_does(framework, model, site):
    with pytest.raises(StoreError):
        framework(model, site.client(fail_open=False)).work()
    assert not model.requests


def test_an_assigned_task_is_closed_by_its_run(framework, model, fleet):
    fleet.register("support", capacity=1)
    job = fleet.assign("orders")
    framework(model, fleet, task_id=job.task_id).work()
    fleet.grade(job.task_id, "success")
    assert fleet.assign().agent == "support"


def test_no_prompt_answer_or_error_text_is_stored(framework, model, tmp_path):
    model.script(support=["It ships today.", 429])
    with Fleet(tmp_path / "fleet.db") as fleet:
        framework(model, fleet).work()
        with pytest.raises(Exception, match=ERROR_TEXT):
            framework(model, fleet).work()
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("fleet.db*")).decode("latin-1")
    assert "RateLimitError" in stored
    assert [text for text in (PROMPT, INSTRUCTIONS, "It ships today.", ERROR_TEXT) if text in stored] == []


@pytest.mark.parametrize("mistake", [{"task_typ": "orders"}, {"priority": "urgent"}, {"grader": "yes"}])
def test_a_mistake_shows_before_any_agent_runs(framework, model, fleet, mistake):
    with pytest.raises(InputError, match=next(iter(mistake))):
        framework(model, fleet, **mistake)


def test_a_path_is_not_taken_for_a_fleet(framework, model):
    with pytest.raises(InputError, match="Give a Fleet"):
        framework(model, "fleet.db")


@pytest.mark.parametrize(
    ("adapter", "package"), [("pydantic_ai", "pydantic_ai"), ("openai_agents", "agents"), ("langgraph", "langchain")]
)
def test_a_missing_extra_gives_the_install_command(adapter, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"fairmark.adapters.{adapter}")
    with pytest.raises(MissingExtraError, match=rf"pip install '\.\[{adapter.replace('_', '-')}\]'"):
        importlib.import_module(f"fairmark.adapters.{adapter}")


@pytest.mark.parametrize("example", ["pydantic_ai_agent", "openai_agents_team", "langgraph_agent"])
def test_an_example_is_graded_briefed_and_refused(example, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / f"{example}.py")
    first, briefed, refused, *record = capsys.readouterr().out.splitlines()
    assert (first, briefed) == ("At first: No idea.", "With its brief: Order 42 ships today.")
    assert "suspended" in refused and record[-1].endswith(": failure success")
