"""LangGraph obeys Fairmark through a watched graph: `Fairmark(fleet).create_agent(...)`, or `.watch(graph)`."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing
from typing import Any, ClassVar, TypeVar
from uuid import UUID

from fairmark.adapters import spans
from fairmark.adapters.attempt import Attempt, Terms
from fairmark.adapters.bill import Call
from fairmark.errors import InputError, MissingExtraError, shown
from fairmark.watch import Grader, Watching

try:
    from langchain import agents
    from langchain.agents.middleware import AgentMiddleware, ModelRequest
    from langchain_core.messages import SystemMessage
    from langchain_core.outputs import LLMResult
    from langchain_core.runnables import RunnableConfig, ensure_config
    from langgraph.callbacks import GraphCallbackHandler, GraphInterruptEvent
    from langgraph.errors import GraphBubbleUp, ParentCommand
    from langgraph.graph.state import CompiledStateGraph
    from langgraph.pregel import Pregel
except ImportError as error:
    raise MissingExtraError("The LangGraph adapter", "langgraph") from error

__all__ = ["Fairmark", "brief"]

Graph = TypeVar("Graph", bound=Pregel[Any, Any, Any, Any])

# A key of `configurable`. LangGraph keeps keys with this prefix out of checkpoints, streams and traces.
_OBSERVER = "__pregel_fairmark_observer"


class Fairmark:
    """Makes graphs that refuse a barred agent, brief one that is retraining, and record how each run ends."""

    def __init__(self, fleet: Watching, *, agent: str | None = None, grader: Grader | None = None, **fields: Any):
        """One instance may serve many graphs.

        Args:
            fleet: A `Fleet` or a `fairmark.client.Client`.
            agent: The name in the fleet. By default, the graph's own.
            grader: Sync or async. Turns the graph's final state into a boolean, outcome, score or None.
            fields: Those of `record`, such as `task_type`.
        """
        self._terms = Terms(fleet, agent, grader, fields)

    def create_agent(
        self, *arguments: Any, middleware: Sequence[Any] = (), **options: Any
    ) -> CompiledStateGraph[Any, Any, Any, Any]:
        """LangChain's `create_agent`, watched, with the brief added to its system prompt."""
        # Last, so that middleware which replaces the prompt does not drop the brief.
        return self.watch(agents.create_agent(*arguments, middleware=[*middleware, _Briefing()], **options))

    def watch(self, graph: Graph) -> Graph:
        """A watched copy of a compiled graph. Its nodes get the brief by calling `brief()`."""
        if not isinstance(graph, Pregel):
            raise InputError(f"graph cannot be {shown(graph)}", "Give a compiled graph: builder.compile(name=...).")
        if not self._terms.agent and graph.get_name() == "LangGraph":
            raise InputError("the graph has no name", "Give it name=, or give Fairmark agent=.")
        # A subclass, so that the graph keeps all its methods, and its copies are watched too.
        kind, watched = type(graph), graph.copy()
        bases = (kind,) if isinstance(graph, _Watched) else (_Watched, kind)
        watched.__class__ = type(kind.__name__, bases, {"fairmark_terms": self._terms})
        return watched


def brief() -> str:
    """In a node of a watched graph, the lines to add to the prompt. Empty unless the agent is retraining."""
    observer = _innermost()
    return (observer and observer.attempt.brief) or ""


class _Watched(Pregel[Any, Any, Any, Any]):
    """Every way to run a graph, as a node of another too, goes through `stream` or `astream`.

    A callback alone would not do: one that refuses a run leaves the other callbacks' spans open for ever.
    """

    fairmark_terms: ClassVar[Terms]

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        observer = _Observer(self)
        observer.attempt.begin()
        try:
            yield from super(_Watched, observer.graph).stream(input, observer.added_to(config), **options)
        except GraphBubbleUp as signal:
            if isinstance(signal, ParentCommand):  # a hand-off; the others are pauses
                observer.attempt.end()
            raise
        except BaseException as error:
            observer.attempt.end(error)
            raise
        if observer.answered:
            observer.attempt.finish(observer.state)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        observer = _Observer(self)
        await observer.attempt.begin_async()
        try:
            stream: Any = super(_Watched, observer.graph).astream(input, observer.added_to(config), **options)
            async with aclosing(stream):
                async for item in stream:
                    yield item
        except GraphBubbleUp as signal:
            if isinstance(signal, ParentCommand):
                await observer.attempt.end_async()
            raise
        except BaseException as error:
            await observer.attempt.end_async(error)
            raise
        if observer.answered:
            await observer.attempt.finish_async(observer.state)


class _Observer(GraphCallbackHandler):
    """Learns of one run what its stream may not show: the final state, a pause, the tokens and the span."""

    run_inline = True

    def __init__(self, graph: _Watched) -> None:
        self.attempt = Attempt(graph.fairmark_terms, graph.get_name())
        self.graph = graph.with_config(callbacks=[self])
        self.state: Any = None
        self._run_id: UUID | None = None
        self._worked = self._paused = False

    @property
    def answered(self) -> bool:
        """A run in which no node works only reads back a checkpoint, as a finished delegate does on a resume."""
        return self._worked and not self._paused

    def added_to(self, config: RunnableConfig | None) -> RunnableConfig:
        config = config or {}
        return {**config, "configurable": {**(config.get("configurable") or {}), _OBSERVER: self}}

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **details: Any) -> None:
        if self._run_id is None:
            self._run_id = run_id
            self.attempt.identify(spans.claim(_openllmetry_span()))
            self._claim_openinference_span(run_id)
        else:
            self._worked = True

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        if run_id == self._run_id:
            self.state = outputs
            self._claim_openinference_span(run_id)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if run_id == self._run_id:
            self._claim_openinference_span(run_id)

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        self._paused |= event.run_id == self._run_id

    def on_llm_end(self, response: LLMResult, **details: Any) -> None:
        if _innermost() in (self, None):
            self.attempt.bill.add(_call(response))

    def _claim_openinference_span(self, run_id: UUID) -> None:
        """Its callback comes either before this one or after, so the span is there at the start or at the end."""
        module = sys.modules.get("openinference.instrumentation.langchain")
        if module and (instrumentor := module.LangChainInstrumentor()).is_instrumented_by_opentelemetry:
            self.attempt.identify(spans.claim(instrumentor.get_span(run_id)))


def _openllmetry_span() -> Any:
    context = sys.modules.get("opentelemetry.context")
    return getattr(context and context.get_value("langgraph_graph_span"), "span", None)


def _innermost() -> _Observer | None:
    return ensure_config().get("configurable", {}).get(_OBSERVER)


def _call(response: LLMResult) -> Call | None:
    message = next((getattr(choice, "message", None) for choices in response.generations for choice in choices), None)
    if message is None or not (used := getattr(message, "usage_metadata", None)):
        return None
    model, cache = message.response_metadata.get("model_name"), used.get("input_token_details", {})
    return Call(
        model, used["input_tokens"], used["output_tokens"], cache.get("cache_read"), cache.get("cache_creation")
    )


class _Briefing(AgentMiddleware[Any, Any, Any]):
    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        return handler(_briefed(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[Any]]
    ) -> Any:
        return await handler(_briefed(request))


def _briefed(request: ModelRequest[Any]) -> ModelRequest[Any]:
    observer = _innermost()
    if observer is None or not observer.attempt.brief:
        return request
    prompt = request.system_message or SystemMessage("")
    if isinstance(prompt.content, str):
        content: Any = observer.attempt.briefed(prompt.content)
    else:
        content = [*prompt.content, {"type": "text", "text": observer.attempt.brief}]
    return request.override(system_message=prompt.model_copy(update={"content": content}))
