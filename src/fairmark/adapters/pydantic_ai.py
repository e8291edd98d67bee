"""Pydantic AI obeys Fairmark through a capability: `Agent(..., capabilities=[Fairmark(fleet)])`."""

import copy
from collections.abc import Callable
from typing import Any, Self

from fairmark.adapters import spans
from fairmark.adapters.attempt import Attempt, Terms
from fairmark.errors import MissingExtraError
from fairmark.watch import Grader, Watching, current_span

try:
    from pydantic_ai import AgentRunResult, DeferredToolRequests, ModelResponse, RunContext
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, Instrumentation, WrapRunHandler
    from pydantic_ai.models import ModelRequestContext
except ImportError as error:
    raise MissingExtraError("The Pydantic AI adapter", "pydantic-ai") from error

__all__ = ["Fairmark"]


class Fairmark(AbstractCapability[Any]):
    """Refuses a barred agent, briefs one that is retraining, and records how each run ends."""

    _attempt: Attempt  # only on the copy that serves one run

    def __init__(self, fleet: Watching, *, agent: str | None = None, grader: Grader | None = None, **fields: Any):
        """One instance may serve many agents and runs.

        Args:
            fleet: A `Fleet` or a `fairmark.client.Client`.
            agent: The name in the fleet. By default, the agent's own.
            grader: Sync or async. Turns the `AgentRunResult` into a boolean, outcome, score or None.
            fields: Those of `record`, such as `task_type`.
        """
        self._terms = Terms(fleet, agent, grader, fields)
        # Capabilities with one id are combined, so a run given its own terms is still recorded once.
        self.id = "fairmark"

    @classmethod
    def get_serialization_name(cls) -> None:
        """A fleet cannot be written in an agent's spec."""

    def get_ordering(self) -> CapabilityOrdering:
        """Outside whatever may recover from an error, and inside the run's span."""
        return CapabilityOrdering(position="outermost", wrapped_by=[Instrumentation])

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy.copy(self)
        own._attempt = Attempt(self._terms, (ctx.agent and ctx.agent.name) or "agent", task_id=ctx.run_id)
        return own

    def get_instructions(self) -> Callable[[], Any]:
        async def brief() -> str | None:
            return self._attempt.brief

        return brief

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        attempt, span = self._attempt, current_span()
        # If this agent is not traced, the current span is its caller's.
        if (getattr(span, "attributes", None) or {}).get("gen_ai.agent.call.id") == ctx.run_id:
            attempt.identify(spans.claim(span))
        await attempt.begin_async()
        try:
            result = await handler()
        except BaseException as error:
            await attempt.end_async(error)
            raise
        if not isinstance(result.output, DeferredToolRequests):
            await attempt.finish_async(result)
        return result

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        # The run's own total would include delegates that were given its `usage`.
        cost = response.usage.cost if response.usage.input_tokens else None  # a stream cut short reports none
        self._attempt.bill.add(None if cost is None else float(cost))
        return response
