"""What is kept of a span. These fields are the allowlist: nothing else of a trace goes any further."""

from collections import Counter
from typing import Any, Literal

from msgspec import Struct

from fairmark.model.terms import Outcome

# A `body` is the span of a graph's steps, which some tracers put inside the span of its run and mark just like it.
Role = Literal["run", "body", "model_call", "step"]
AGENTS_OWN: frozenset[Role] = frozenset({"run", "body"})

Reason = Literal[
    "model_call",
    "tool_call",
    "step",
    "not_genai",
    "unnamed_agent",
    "nested",
    "paused",
    "refused",
    "recorded_by_adapter",
    "repeat",
    "malformed",
    "bad_attribute",
    "other_log",
    "evaluation_unclear",
    "evaluation_unplaced",
    "evaluation_unused",
]
REASONS: dict[Reason, str] = {
    "model_call": "a model call, which is only part of a run",
    "tool_call": "a tool call, which is only part of a run",
    "step": "a workflow, a hand-off or another step that is no agent's run",
    "not_genai": "no GenAI, OpenInference or OpenLLMetry attribute",
    "unnamed_agent": "an agent span without a name: set gen_ai.agent.name, agent.name or fairmark.agent",
    "nested": "a second span of a run that counts once",
    "paused": "a run that paused for a person",
    "refused": "a run that Fairmark did not admit",
    "recorded_by_adapter": "a run that an adapter recorded",
    "repeat": "a run that was counted before",
    "malformed": "a span that cannot be used as sent",
    "bad_attribute": "a fairmark.* attribute with a value that cannot be used; its run still counts",
    "other_log": "a log record that is no evaluation",
    "evaluation_unclear": "an evaluation with an unusable name, or with neither a known label nor a score from 0 to 1",
    "evaluation_unplaced": "an evaluation whose run was not found",
    "evaluation_unused": "an evaluation that is its source's second, of a run with no answer, or the agent's own",
}


def each_in_words(ignored: Counter[Reason]) -> list[str]:
    return [f"{count:,} {reason} ({REASONS[reason]})" for reason, count in (+ignored).most_common()]


class Ending(Struct, frozen=True, omit_defaults=True):
    kind: Outcome | Literal["paused", "refused"] = "finished"
    error_class: str | None = None
    error_signs: str | None = None


class Usage(Struct, frozen=True, omit_defaults=True):
    provider: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Sighting(Struct, omit_defaults=True):
    role: Role
    parent: str | None = None
    name: str | None = None  # of an agent, or of a step that may stand for one
    end_ns: int = 0
    duration_s: float | None = None
    ending: Ending = Ending()
    usage: Usage = Usage()
    fields: dict[str, Any] = {}  # of a report, from `fairmark.*` attributes
    defaults: dict[str, Any] = {}  # the same, from the resource
    response_id: str | None = None  # of a model call
    can_end_its_run: bool = False  # with its error, which the run's own span may not show
    is_graph: bool = False
    is_recorded: bool = False  # an adapter records the run that this span is, or is part of
    waits_until: float | None = None
    is_settled: bool = False
    counted_as: str | None = None  # the span whose id the run has on the record


class Verdict(Struct, frozen=True, omit_defaults=True):
    """An evaluation of a span, and so of the run that the span belongs to."""

    span: str
    outcome: Literal["success", "failure"] | None  # None leaves a bare score to the policy's pass mark
    quality: float | None = None
    source: str | None = None


class Trace(Struct, omit_defaults=True):
    spans: dict[str, Sighting] = {}
    verdicts: list[Verdict] = []
