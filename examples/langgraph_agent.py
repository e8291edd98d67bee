"""A LangGraph agent that is graded, briefed and then refused. It needs no API key: the model is a few lines of code.

pip install '.[langgraph]' && python examples/langgraph_agent.py
"""

from langchain_core.language_models import SimpleChatModel

from fairmark import Fleet, RefusedError
from fairmark.adapters.langgraph import Fairmark


class Model(SimpleChatModel):
    _llm_type = "scripted"

    def _call(self, messages, stop=None, run_manager=None, **options):
        is_briefed = "Performance brief" in messages[0].text
        return "Order 42 ships today." if is_briefed else "No idea."


def answer(state):
    return state["messages"][-1].text


with Fleet(":memory:") as fleet:
    fairmark = Fairmark(fleet, task_type="orders", grader=lambda state: "42" in answer(state))
    agent = fairmark.create_agent(Model(), name="support", system_prompt="Answer briefly.")

    print("At first:", answer(agent.invoke({"messages": "Where is order 42?"})))

    fleet.retrain("support")
    print("With its brief:", answer(agent.invoke({"messages": "Where is order 42?"})))

    fleet.penalize("support", 6, reason="Refunded the wrong order")
    try:
        agent.invoke({"messages": "Where is order 42?"})
    except RefusedError as refusal:
        print("Refused:", refusal)

    print("On the record:", *(report.outcome for report in fleet.export_history()))
