"""One support agent, built in each framework as its users would, behind one face so that scenarios can be shared.

It has the tools `look_up`, `refund` (which waits for a person) and, given a delegate, `ask`. With no fleet, it has no
adapter.
"""

import asyncio
from uuid import uuid4

import agents
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from adapters.scripted import Use
from fairmark.adapters import langgraph as for_langgraph
from fairmark.adapters import pydantic_ai as for_pydantic_ai
from fairmark.adapters.openai_agents import FairmarkRunner
from serving import LOCAL

PROMPT, INSTRUCTIONS = "Where is order 42?", "Answer briefly."
ASK = Use("ask", '{"input": "And the parcel?"}')


def outcomes(fleet):
    return [(report.agent, report.outcome) for report in fleet.export_history()]


def client(url):
    http = openai.DefaultAsyncHttpxClient(**LOCAL)
    return openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0, http_client=http)


def look_up() -> str:
    """Find an order."""
    return "In the van."


def refund() -> str:
    """Pay the customer back."""
    return "Refunded."


class Face:
    def work(self, way="run"):
        return self.run_sync() if way == "run_sync" else asyncio.run(getattr(self, way)())


class PydanticAI(Face):
    out_of_turns = "UsageLimitExceeded"

    def __init__(self, model, fleet, name="support", *, delegate=None, model_name="gpt-4o", **terms):
        self.limits = {"usage_limits": pydantic_ai.UsageLimits(request_limit=4)}
        self.agent = pydantic_ai.Agent(
            OpenAIChatModel(model_name, provider=OpenAIProvider(openai_client=client(model.url(name)))),
            name=name,
            instructions=INSTRUCTIONS,
            tools=[look_up, pydantic_ai.Tool(refund, requires_approval=True)],
            output_type=[str, pydantic_ai.DeferredToolRequests],
            capabilities=[for_pydantic_ai.Fairmark(fleet, **terms)] if fleet else [],
        )
        if delegate:

            @self.agent.tool
            async def ask(ctx: pydantic_ai.RunContext, input: str) -> str:
                return (await delegate.agent.run(input, usage=ctx.usage)).output

    @staticmethod
    def answer(result):
        return result.output

    async def run(self, prompt=PROMPT):
        return await self.agent.run(prompt, **self.limits)

    def run_sync(self):
        return self.agent.run_sync(PROMPT, **self.limits)

    async def stream(self):
        async with self.agent.run_stream(PROMPT, **self.limits) as stream:
            await stream.get_output()
        return stream

    async def resume(self, paused):
        approved = pydantic_ai.DeferredToolResults(approvals={c.tool_call_id: True for c in paused.output.approvals})
        return await self.agent.run(message_history=paused.all_messages(), deferred_tool_results=approved)


class OpenAIAgents(Face):
    out_of_turns = "MaxTurnsExceeded"

    def __init__(self, model, fleet, name="support", *, delegate=None, model_name="gpt-4o", **terms):
        self.runner = FairmarkRunner(fleet, **terms) if fleet else agents.Runner
        self.agent = agents.Agent(
            name=name,
            instructions=INSTRUCTIONS,
            model=agents.OpenAIChatCompletionsModel(model_name, client(model.url(name))),
            tools=[agents.function_tool(look_up), agents.function_tool(refund, needs_approval=True)],
        )
        if delegate:
            self.agent.tools.append(delegate.agent.as_tool("ask", "Ask a colleague.", failure_error_function=None))

    @staticmethod
    def answer(result):
        return result.final_output

    async def run(self, prompt=PROMPT, **options):
        return await self.runner.run(self.agent, prompt, max_turns=4, **options)

    def run_sync(self):
        return self.runner.run_sync(self.agent, PROMPT, max_turns=4)

    async def stream(self):
        result = self.runner.run_streamed(self.agent, PROMPT, max_turns=4)
        async for _ in result.stream_events():
            pass
        return result

    async def resume(self, paused):
        state = paused.to_state()
        for request in paused.interruptions:
            state.approve(request)
        return await self.runner.run(self.agent, state)


class LangGraph(Face):
    out_of_turns = "GraphRecursionError"

    def __init__(self, model, fleet, name="support", *, delegate=None, model_name="gpt-4o", **terms):
        def ask(input: str) -> str:
            """Ask a colleague."""
            return self.answer(delegate.agent.invoke({"messages": input}))

        async def ask_async(input: str) -> str:
            return self.answer(await delegate.agent.ainvoke({"messages": input}))

        tools = [look_up, StructuredTool.from_function(lambda: interrupt("Refund?"), name="refund", description="Pay.")]
        self.chat = ChatOpenAI(
            model=model_name,
            base_url=model.url(name),
            api_key="none",
            max_retries=0,
            stream_usage=True,
            http_client=openai.DefaultHttpxClient(**LOCAL),
            http_async_client=openai.DefaultAsyncHttpxClient(**LOCAL),
        )
        self.agent = (for_langgraph.Fairmark(fleet, **terms).create_agent if fleet else create_agent)(
            self.chat,
            [*tools, StructuredTool.from_function(ask, ask_async)] if delegate else tools,
            name=name,
            system_prompt=INSTRUCTIONS,
            checkpointer=InMemorySaver(),
        )

    @staticmethod
    def answer(result):
        return result["messages"][-1].text

    def new_thread(self):
        self.config = {"recursion_limit": 14, "configurable": {"thread_id": str(uuid4())}}
        return self.config

    async def run(self, prompt=PROMPT):
        return await self.agent.ainvoke({"messages": prompt}, self.new_thread())

    def run_sync(self):
        return self.agent.invoke({"messages": PROMPT}, self.new_thread())

    async def stream(self):
        return [
            token async for token in self.agent.astream({"messages": PROMPT}, self.new_thread(), stream_mode="messages")
        ]

    async def resume(self, paused):
        return await self.agent.ainvoke(Command(resume="Yes."), self.config)
