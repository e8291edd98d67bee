import asyncio

import pytest
from langchain_core.messages import SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from adapters.frameworks import ASK, INSTRUCTIONS, PROMPT, LangGraph, outcomes
from adapters.scripted import PRICE, Use
from fairmark import InputError, RefusedError
from fairmark.adapters.langgraph import Fairmark, brief

QUESTION, THREAD = {"messages": PROMPT}, {"configurable": {"thread_id": "1"}}


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    if request.param == "sync":
        return lambda graph, *arguments: graph.invoke(*arguments)
    return lambda graph, *arguments: asyncio.run(graph.ainvoke(*arguments))


def graph_of(name=None, checkpointer=None, *, stop_before=None, **nodes):
    builder = StateGraph(MessagesState).add_sequence(nodes.items()).add_edge(START, next(iter(nodes)))
    return builder.compile(checkpointer, name=name, interrupt_before=stop_before)


def test_a_hand_built_graph_reads_its_brief_in_a_node(model, fleet, invoke):
    chat = LangGraph(model, None).chat

    def agent(state):
        return {"messages": chat.invoke([("system", INSTRUCTIONS + brief()), *state["messages"]])}

    plain = graph_of("support", agent=agent)
    watched = Fairmark(fleet).watch(plain)
    invoke(watched, QUESTION)
    fleet.retrain("support")
    text = fleet.brief("support").text
    invoke(watched, QUESTION)
    invoke(plain, QUESTION)
    assert model.instructions("support") == [INSTRUCTIONS, INSTRUCTIONS + text, INSTRUCTIONS]
    assert [report.cost_usd for report in fleet.export_history()] == pytest.approx([PRICE] * 2)


def test_a_prompt_in_blocks_gets_the_brief_and_the_checkpoint_does_not(model, fleet):
    fleet.register("support")
    fleet.retrain("support")
    prompt = SystemMessage([{"type": "text", "text": INSTRUCTIONS}])
    agent = Fairmark(fleet).create_agent(
        LangGraph(model, None).chat, name="support", system_prompt=prompt, checkpointer=InMemorySaver()
    )
    agent.invoke(QUESTION, THREAD)
    assert model.instructions("support")[0].startswith(f"{INSTRUCTIONS}\nPerformance brief")
    assert "Performance brief" not in repr(list(agent.get_state_history(THREAD)))


def test_a_hand_off_between_subgraphs_finishes_the_first(model, fleet, invoke):
    fairmark = Fairmark(fleet, grader=lambda state: False)
    triage = fairmark.watch(graph_of("triage", route=lambda state: Command(goto="support", graph=Command.PARENT)))
    team = StateGraph(MessagesState).add_node(triage).add_edge(START, "triage")
    team = team.add_node(fairmark.watch(LangGraph(model, None).agent)).compile()
    invoke(team, QUESTION)
    assert outcomes(fleet) == [("triage", "finished"), ("support", "failure")]

    fleet.penalize("support", 6)
    with pytest.raises(RefusedError):
        invoke(team, QUESTION)
    assert outcomes(fleet)[2:] == [("triage", "finished")]


def test_a_pause_in_a_delegate_pauses_its_caller_too(model, fleet):
    model.script(triage=[ASK, "Done."], support=[Use("refund"), "Refunded."])
    triage = LangGraph(model, fleet, "triage", delegate=LangGraph(model, fleet))

    async def story():
        paused = await triage.run()
        assert not outcomes(fleet)
        await triage.resume(paused)

    asyncio.run(story())
    assert outcomes(fleet) == [("support", "finished"), ("triage", "finished")]


def test_a_delegate_that_finished_before_a_pause_is_not_counted_again(model, fleet, invoke):
    support = Fairmark(fleet).create_agent(LangGraph(model, None).chat, name="support")

    def ask_then_confirm(state):
        support.invoke(state)
        interrupt("Send it?")

    graph = graph_of("desk", InMemorySaver(), work=ask_then_confirm)
    invoke(graph, QUESTION, THREAD)
    invoke(graph, Command(resume="Yes."), THREAD)
    assert len(model.requests["support"]) == 1 and outcomes(fleet) == [("support", "finished")]


def test_a_breakpoint_is_a_pause(fleet, invoke):
    graph = graph_of("support", InMemorySaver(), stop_before=["send"], draft=lambda state: {}, send=lambda state: {})
    graph = Fairmark(fleet).watch(graph)
    invoke(graph, QUESTION, THREAD)
    assert not outcomes(fleet)
    invoke(graph, None, THREAD)
    assert outcomes(fleet) == [("support", "finished")]


def test_a_stream_that_its_reader_closes_is_cancelled(model, fleet):
    model.script(support=[Use("look_up")])
    stream = LangGraph(model, fleet).agent.stream(QUESTION, THREAD)
    next(stream)
    stream.close()
    assert outcomes(fleet) == [("support", "cancelled")]


def test_copies_batches_and_event_streams_are_watched_once(fleet):
    async def events():
        return [event async for event in graph.astream_events(QUESTION)]

    graph = Fairmark(fleet, agent="first").watch(graph_of(work=lambda state: {}))
    graph = Fairmark(fleet, agent="support").watch(graph).with_config(tags=["live"])
    graph.batch([QUESTION] * 3)
    assert asyncio.run(events())
    assert outcomes(fleet) == [("support", "finished")] * 4


def test_nothing_of_the_adapter_shows_in_streams_or_state(model, fleet):
    agent = LangGraph(model, fleet).agent
    seen = [agent.get_state(THREAD), *agent.stream(QUESTION, THREAD, stream_mode="debug"), agent.get_state(THREAD)]
    assert "fairmark" not in repr(seen).lower() and "support" in repr(seen)


def test_a_graph_must_be_compiled_and_named(fleet):
    with pytest.raises(InputError, match="compiled graph"):
        Fairmark(fleet).watch(StateGraph(MessagesState))
    with pytest.raises(InputError, match="no name"):
        Fairmark(fleet).watch(graph_of(work=lambda state: {}))
