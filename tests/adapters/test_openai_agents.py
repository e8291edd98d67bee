import asyncio

import agents
import pytest
from agents.run import ModelInputData

from adapters.frameworks import ASK, INSTRUCTIONS, PROMPT, OpenAIAgents, outcomes
from adapters.scripted import PRICE, Use
from fairmark import RefusedError
from waiting import until

every_way = pytest.mark.parametrize("way", ["run", "run_sync", "stream"])


@pytest.fixture
def triage(model, fleet):
    """Hands off to support."""
    for name in ("triage", "support"):
        fleet.register(name)
    triage = OpenAIAgents(model, fleet, "triage", grader=lambda result: False, version="2", task_type="orders")
    triage.agent.handoffs.append(OpenAIAgents(model, None).agent)
    model.script(triage=[Use("transfer_to_support")])
    return triage


def trips(*_):
    return agents.GuardrailFunctionOutput(None, tripwire_triggered=True)


@every_way
def test_after_a_hand_off_the_brief_and_the_grade_are_the_next_agents(triage, model, fleet, way):
    fleet.retrain("support")
    triage.work(way)
    assert [(r.agent, r.outcome, r.task_type, r.version, r.cost_usd) for r in fleet.export_history()] == [
        ("triage", "finished", "orders", "2", pytest.approx(PRICE)),
        ("support", "failure", "orders", None, pytest.approx(PRICE)),
    ]
    assert model.instructions("triage") == [INSTRUCTIONS] and "Performance brief" in model.instructions("support")[0]


@every_way
def test_a_failure_after_a_hand_off_is_the_next_agents(triage, model, fleet, way):
    model.script(support=[Use("look_up")])
    with pytest.raises(agents.MaxTurnsExceeded):
        triage.work(way)
    assert outcomes(fleet) == [("triage", "finished"), ("support", "failure")]


@every_way
def test_a_hand_off_to_a_barred_agent_is_refused(triage, model, fleet, way):
    fleet.penalize("support", 6)
    with pytest.raises(RefusedError, match="support may not"):
        triage.work(way)
    assert outcomes(fleet) == [("triage", "finished")] and list(model.requests) == ["triage"]


def test_by_default_a_caller_carries_on_without_its_barred_delegate(model, fleet):
    fleet.register("support")
    fleet.penalize("support", 6)
    triage = OpenAIAgents(model, fleet, "triage")
    triage.agent.tools.append(OpenAIAgents(model, None).agent.as_tool("ask", "Ask a colleague."))
    model.script(triage=[ASK, "Done."])
    assert triage.work().final_output == "Done."
    assert outcomes(fleet) == [("triage", "finished")] and list(model.requests) == ["triage"]


@every_way
def test_a_bad_answer_is_the_agents_doing_and_a_bad_request_is_not(model, fleet, way):
    support = OpenAIAgents(model, fleet)
    support.agent.output_guardrails.append(agents.output_guardrail(trips))
    with pytest.raises(agents.OutputGuardrailTripwireTriggered):
        support.work(way)

    async def trips_meanwhile(*_):
        await asyncio.to_thread(until, lambda: len(model.requests["support"]) == 2)
        return trips()

    support = OpenAIAgents(model, fleet)
    support.agent.input_guardrails.append(agents.input_guardrail(trips_meanwhile))
    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        support.work(way)
    assert outcomes(fleet) == [("support", "failure"), ("support", "cancelled")]


@pytest.mark.parametrize("mode", ["immediate", "after_turn"])
def test_a_stream_that_its_reader_stops_is_cancelled(model, fleet, mode):
    async def stop():
        support = OpenAIAgents(model, fleet)
        result = support.runner.run_streamed(support.agent, PROMPT)
        async for event in result.stream_events():
            if event.type == "raw_response_event":
                result.cancel(mode)

    model.script(support=[Use("look_up")])
    asyncio.run(stop())
    assert outcomes(fleet) == [("support", "cancelled")]


def test_the_callers_own_hooks_and_filter_still_apply(triage, model, fleet):
    seen, names = set(), {name for name in dir(agents.RunHooks()) if name.startswith("on_")}

    def noting(name):
        async def hook(*arguments, **named):
            seen.add(name)

        return hook

    hooks = agents.RunHooks()
    vars(hooks).update({name: noting(name) for name in names})
    config = {"call_model_input_filter": lambda call: ModelInputData(call.model_data.input, "Be kind.")}
    fleet.retrain("support")
    model.script(support=[Use("look_up"), "Done."])
    asyncio.run(triage.run(hooks=hooks, run_config=config))
    assert seen == names
    assert model.instructions("support")[0].startswith("Be kind.\n\nPerformance brief")


@every_way
def test_the_sdks_own_runner_and_a_graders_agent_are_left_alone(model, fleet, way):
    async def grader(result):
        return (await OpenAIAgents(model, None, "judge").run()).final_output == "Good."

    model.script(judge=["Good."])
    OpenAIAgents(model, fleet, grader=grader).work(way)
    OpenAIAgents(model, None, "other").work(way)
    assert outcomes(fleet) == [("support", "success")]
