import asyncio

import pytest
from pydantic_ai import Agent, ModelRetry, UnexpectedModelBehavior
from pydantic_ai.models.fallback import FallbackModel

from adapters.frameworks import PROMPT, PydanticAI, outcomes
from adapters.scripted import Use
from fairmark.adapters.pydantic_ai import Fairmark


def test_the_runs_id_grades_it_later(model, fleet):
    result = PydanticAI(model, fleet, agent="support-v2").work()
    fleet.grade(result.run_id, "rejected")
    assert fleet.standing("support-v2").trust < 50


def test_terms_given_to_one_run_replace_the_agents(model, fleet):
    agent = PydanticAI(model, fleet, task_type="orders", grader=lambda result: False).agent
    agent.run_sync(PROMPT, capabilities=[Fairmark(fleet, task_type="refunds")])
    assert [(report.task_type, report.outcome) for report in fleet.export_history()] == [("refunds", "finished")]


def test_an_answer_that_never_passes_validation_is_a_failure(model, fleet):
    support = PydanticAI(model, fleet)

    @support.agent.output_validator
    def never(output):
        raise ModelRetry("Again.")

    with pytest.raises(UnexpectedModelBehavior):
        support.work()
    assert outcomes(fleet) == [("support", "failure")]


def test_a_fallback_is_judged_by_how_it_ends(model, fleet):
    both = FallbackModel(*(PydanticAI(model, None, name).agent.model for name in ("first", "second")))
    agent = Agent(both, name="support", capabilities=[Fairmark(fleet)])
    model.script(first=[429], second=["It ships today.", 500])
    agent.run_sync(PROMPT)
    with pytest.raises(ExceptionGroup):
        agent.run_sync(PROMPT)
    assert outcomes(fleet) == [("support", "finished"), ("support", "system_error")]


def test_a_run_left_half_way_is_cancelled(model, fleet):
    async def leave():
        async with PydanticAI(model, fleet).agent.iter(PROMPT) as run:
            async for node in run:
                if Agent.is_call_tools_node(node):
                    break

    model.script(support=[Use("look_up")])
    asyncio.run(leave())
    assert outcomes(fleet) == [("support", "cancelled")]


def test_a_stream_left_half_read_is_cancelled_at_no_known_cost(model, fleet):
    async def leave():
        async with PydanticAI(model, fleet).agent.run_stream(PROMPT) as stream:
            async for _ in stream.stream_text(debounce_by=None):
                break

    asyncio.run(leave())
    assert [(report.outcome, report.cost_usd) for report in fleet.export_history()] == [("cancelled", None)]
