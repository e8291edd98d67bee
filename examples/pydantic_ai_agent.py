"""A Pydantic AI agent that is graded, briefed and then refused. It needs no API key: the model is a function.

pip install '.[pydantic-ai]' && python examples/pydantic_ai_agent.py
"""

from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from fairmark import Fleet, RefusedError
from fairmark.adapters.pydantic_ai import Fairmark


def reply(messages, info):
    is_briefed = "Performance brief" in (info.instructions or "")
    return ModelResponse([TextPart("Order 42 ships today." if is_briefed else "No idea.")])


with Fleet(":memory:") as fleet:
    fairmark = Fairmark(fleet, task_type="orders", grader=lambda result: "42" in result.output)
    agent = Agent(FunctionModel(reply), name="support", instructions="Answer briefly.", capabilities=[fairmark])

    print("At first:", agent.run_sync("Where is order 42?").output)

    fleet.retrain("support")
    print("With its brief:", agent.run_sync("Where is order 42?").output)

    fleet.penalize("support", 6, reason="Refunded the wrong order")
    try:
        agent.run_sync("Where is order 42?")
    except RefusedError as refusal:
        print("Refused:", refusal)

    print("On the record:", *(report.outcome for report in fleet.export_history()))
