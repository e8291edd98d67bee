"""Two agents of the OpenAI Agents SDK: triage hands off to support, which is graded, briefed and then refused.

It needs no API key, since the models are scripted.

pip install '.[openai-agents]' && python examples/openai_agents_team.py
"""

from agents import Agent, set_trace_processors
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from fairmark import Fleet, RefusedError
from fairmark.adapters.openai_agents import FairmarkRunner


def reply(call):
    is_briefed = "Performance brief" in call.system_instructions
    return [assistant_message("Order 42 ships today." if is_briefed else "No idea.")]


set_trace_processors([])  # or the SDK would upload its traces
hand_offs = [[function_call("transfer_to_support", {}, call_id=f"call-{turn}")] for turn in range(3)]
support = Agent(name="support", instructions="Answer briefly.", model=ScriptedModel([ModelStep.respond(reply)] * 2))
triage = Agent(name="triage", handoffs=[support], model=ScriptedModel(hand_offs))

with Fleet(":memory:") as fleet:
    Runner = FairmarkRunner(fleet, task_type="orders", grader=lambda result: "42" in result.final_output)

    print("At first:", Runner.run_sync(triage, "Where is order 42?").final_output)

    fleet.retrain("support")
    print("With its brief:", Runner.run_sync(triage, "Where is order 42?").final_output)

    fleet.penalize("support", 6, reason="Refunded the wrong order")
    try:
        Runner.run_sync(triage, "Where is order 42?")
    except RefusedError as refusal:
        print("Refused:", refusal)

    for agent in ("triage", "support"):
        print(f"On the record of {agent}:", *(r.outcome for r in fleet.export_history() if r.agent == agent))
