"""The OpenAI Agents SDK obeys Fairmark through a runner: `Runner = FairmarkRunner(fleet)`."""

import asyncio
import dataclasses
import threading
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from fairmark.adapters import spans
from fairmark.adapters.attempt import Attempt, Terms
from fairmark.adapters.bill import Call
from fairmark.errors import MissingExtraError, RefusedError
from fairmark.watch import Grader, Watching, current_span

try:
    from agents import (
        Agent,
        InputGuardrailTripwireTriggered,
        MaxTurnsExceeded,
        ModelResponse,
        RunConfig,
        RunHooks,
        Runner,
        RunResult,
        RunResultStreaming,
        UserError,
        get_current_span,
    )
    from agents.models import get_default_model
    from agents.run import (
        AgentRunner,
        CallModelData,
        ModelInputData,
        get_default_agent_runner,
        set_default_agent_runner,
    )
except ImportError as error:
    raise MissingExtraError("The OpenAI Agents adapter", "openai-agents") from error

__all__ = ["FairmarkRunner"]

# These describe the work, whoever does it. The other fields belong to the agent that a run starts with.
_OF_THE_WORK = ("task_type", "priority", "difficulty", "actor")

_terms: ContextVar[Terms | None] = ContextVar("terms", default=None)
_installing = threading.Lock()


class FairmarkRunner:
    """Stands in for `agents.Runner`. Each agent of a run is admitted, briefed and recorded under its own name."""

    def __init__(self, fleet: Watching, *, grader: Grader | None = None, **fields: Any) -> None:
        """One instance may serve many agents and runs.

        Args:
            fleet: A `Fleet` or a `fairmark.client.Client`.
            grader: Sync or async. Turns the run's result into a boolean, outcome, score or None, for its last agent.
            fields: Those of `record`, such as `task_type`.
        """
        self._terms = Terms(fleet, None, grader, fields)

    async def run(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        """`Runner.run`. Raises `RefusedError` on reaching an agent that may not work."""
        with _under(self._terms):
            return await Runner.run(starting_agent, input, **options)

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        """`Runner.run_sync`."""
        with _under(self._terms):
            return Runner.run_sync(starting_agent, input, **options)

    def run_streamed(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResultStreaming:
        """`Runner.run_streamed`. A refusal is raised by `stream_events`."""
        with _under(self._terms):
            return Runner.run_streamed(starting_agent, input, **options)


@contextmanager
def _under(terms: Terms | None) -> Iterator[None]:
    with _installing:
        if not isinstance(usual := get_default_agent_runner(), _Watcher):
            set_default_agent_runner(_Watcher(usual))
    token = _terms.set(terms)
    try:
        yield
    finally:
        _terms.reset(token)


@contextmanager
def _plain_refusals() -> Iterator[None]:
    """The SDK wraps whatever is raised under a tool."""
    try:
        yield
    except UserError as error:
        if isinstance(error.__cause__, RefusedError):
            raise error.__cause__ from None
        raise


def _passed_on(terms: Terms, grader: Grader | None = None) -> Terms:
    return Terms(terms.fleet, None, grader, {name: terms.fields[name] for name in _OF_THE_WORK if name in terms.fields})


class _Watcher(AgentRunner):
    """The SDK's default runner, which is the only place where an agent used as a tool can be seen to start and end.

    Outside a `FairmarkRunner`'s runs it passes everything to the runner that it replaced.
    """

    def __init__(self, usual: AgentRunner) -> None:
        self._usual = usual

    async def run(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        if (terms := _terms.get()) is None:
            return await self._usual.run(starting_agent, input, **options)
        relay = _Relay(terms, options)
        try:
            with _under(_passed_on(terms)), _plain_refusals():
                result = await self._usual.run(starting_agent, input, **relay.options)
        except BaseException as error:
            await relay.end(error)
            raise
        await relay.finish(result)
        return result

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        run_sync = super().run_sync if _terms.get() else self._usual.run_sync  # the first comes back through `run`
        return run_sync(starting_agent, input, **options)

    def run_streamed(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResultStreaming:
        if (terms := _terms.get()) is None:
            return self._usual.run_streamed(starting_agent, input, **options)
        relay = _Relay(terms, options)
        with _under(_passed_on(terms)):
            result = self._usual.run_streamed(starting_agent, input, **relay.options)
        if running := result.run_loop_task:
            # `stream_events` waits for this task, so the outcome is stored by the time that the stream ends.
            result.run_loop_task = asyncio.create_task(relay.follow(result, running))
            result.run_loop_task.add_done_callback(lambda _: running.cancel())
        return result


class _Relay(RunHooks[Any]):
    """One run, as it passes from agent to agent. The caller's own hooks and input filter still apply."""

    def __init__(self, terms: Terms, options: dict[str, Any]) -> None:
        config = options.get("run_config") or RunConfig()
        self._config = RunConfig(**config) if isinstance(config, dict) else config
        self._filter = self._config.call_model_input_filter
        if isinstance(outer := getattr(self._filter, "__self__", None), _Relay):
            self._filter = outer._filter  # an agent used as a tool inherits its caller's config, but not its brief
        self._hooks: RunHooks[Any] = options.get("hooks") or RunHooks()
        self._terms, self._answered = terms, False
        self._attempt: Attempt | None = None
        self._admitting = asyncio.Lock()  # approved tools start together
        briefing = dataclasses.replace(self._config, call_model_input_filter=self._briefed)
        self.options: dict[str, Any] = options | {"hooks": self, "run_config": briefing}

    async def follow(self, result: RunResultStreaming, running: Awaitable[Any]) -> None:
        try:
            with _plain_refusals():
                await running
        except BaseException as error:
            await self.end(self._why_stopped(result) or error)
            raise
        if reason := self._why_stopped(result):
            await self.end(reason)
        elif self._answered or result.interruptions:
            await self.finish(result)
        else:
            await self.end(asyncio.CancelledError())

    async def finish(self, result: RunResult | RunResultStreaming) -> None:
        if self._attempt and not result.interruptions:
            with _under(None):  # a grader may run an agent of its own
                await self._attempt.finish_async(result)

    async def end(self, error: BaseException | None) -> None:
        attempt, self._attempt = self._attempt, None
        if attempt:
            await attempt.end_async(error)

    async def on_agent_start(self, context: Any, agent: Agent[Any]) -> None:
        await self._admit(agent)
        await self._hooks.on_agent_start(context, agent)

    async def on_tool_start(self, context: Any, agent: Agent[Any], tool: Any) -> None:
        await self._admit(agent)  # a resumed run begins with the tools that were approved
        await self._hooks.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Any, agent: Agent[Any], tool: Any, result: object) -> None:
        await self._hooks.on_tool_end(context, agent, tool, result)

    async def on_llm_start(self, context: Any, agent: Agent[Any], system_prompt: str | None, input_items: Any) -> None:
        await self._hooks.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        if self._attempt:
            model, used = self._config.model or agent.model or get_default_model(), response.usage
            name = model if isinstance(model, str) else getattr(model, "model", None)
            cached = used.input_tokens_details.cached_tokens
            self._attempt.bill.add(Call(name, used.input_tokens, used.output_tokens, cached))
        await self._hooks.on_llm_end(context, agent, response)

    async def on_handoff(self, context: Any, from_agent: Agent[Any], to_agent: Agent[Any]) -> None:
        await self._hooks.on_handoff(context, from_agent, to_agent)
        self._terms = _passed_on(self._terms, self._terms.grader)
        await self.end(None)

    async def on_agent_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        self._answered = True  # not yet an outcome: the output guardrails come after this
        await self._hooks.on_agent_end(context, agent, output)

    async def _admit(self, agent: Agent[Any]) -> None:
        async with self._admitting:
            if self._attempt is None:
                attempt = Attempt(self._terms, agent.name)
                attempt.identify(_claim_span(agent.name))
                await attempt.begin_async()
                self._attempt = attempt

    async def _briefed(self, call: CallModelData[Any]) -> ModelInputData:
        given = self._filter(call) if self._filter else call.model_data
        data = await given if isinstance(given, Awaitable) else given
        if self._attempt is None or not self._attempt.brief:
            return data
        return dataclasses.replace(data, instructions=self._attempt.briefed(data.instructions))

    def _why_stopped(self, result: RunResultStreaming) -> Exception | None:
        """The endings that a streamed run leaves for its reader to raise."""
        if tripped := [check for check in result.input_guardrail_results if check.output.tripwire_triggered]:
            return InputGuardrailTripwireTriggered(tripped[0])
        if not self._answered and result.max_turns is not None and result.current_turn > result.max_turns:
            return MaxTurnsExceeded("Max turns exceeded")
        return None


def _claim_span(agent: str) -> str | None:
    """OpenInference and OpenLLMetry mirror the SDK's spans. The current one is the agent's, or a step just inside."""
    step, span = get_current_span(), current_span()
    scope = getattr(span, "instrumentation_scope", None)
    if step is None or scope is None or "openai_agents" not in scope.name:
        return None
    name, tool = span.name, getattr(step.span_data, "name", None)
    if name in ("turn", tool, f"{tool}.tool") and step.span_data.type != "agent":
        return spans.claim_parent(span)
    return spans.claim(span) if name in (agent, f"{agent}.agent") else None
