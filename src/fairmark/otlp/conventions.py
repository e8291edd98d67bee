"""What a span is, under the GenAI, OpenInference and OpenLLMetry conventions."""

import json
from typing import Any, NamedTuple

from fairmark.errors import InputError
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Amount, Count, Difficulty, Name, Outcome, Priority, Share
from fairmark.otlp.endings import can_end_its_run, ending_of
from fairmark.otlp.sightings import AGENTS_OWN, Reason, Role, Sighting, Usage
from fairmark.otlp.spans import Attributes, Span

_FIELDS: dict[str, Any] = {
    "task_type": Name,
    "task_id": Name,
    "priority": Priority,
    "difficulty": Difficulty,
    "outcome": Outcome,
    "quality": Share,
    "cost_usd": Amount,
    "version": Name,
    "provider": Name,
    "source": Name,
}
_OWN, _ASSOCIATED = "fairmark.", "traceloop.association.properties."
_OPERATION, _INFERENCE_KIND, _TRACELOOP_KIND = "gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind"
_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content")
_GRAPH_INTEGRATIONS = ("langgraph", "langchain_create_agent", "deepagents")
_LAST_NS = 2**63 - 1


class Reading(NamedTuple):
    sighting: Sighting
    ignored_as: Reason | None  # None for what may be a run
    bad_attributes: list[InputError]


def read(span: Span) -> Reading:
    """Raises for a run that cannot be recorded."""
    metadata = _metadata(span.attributes)
    own = _own(metadata) | _own(span.attributes, _ASSOCIATED + _OWN) | _own(span.attributes)
    bad: list[InputError] = []
    sighting = Sighting("step", span.parent, end_ns=span.end_ns, ending=ending_of(span), fields=_fields(own, bad))
    if span.end_ns >= _LAST_NS:
        raise InputError("a span's end time is out of range", "Give nanoseconds since 1970.")

    sighting.can_end_its_run = can_end_its_run(span)
    role, name = _role(span, metadata)
    mark = "recorded" if role in AGENTS_OWN else "parent_recorded"
    sighting.is_recorded = str(span.attributes.get(_OWN + mark)).lower() == "true"
    if role in AGENTS_OWN and (name := span.attributes.get(f"{_OWN}agent") or name):
        sighting.role, sighting.name = role, parse_value(Name, "an agent's name", name)
        sighting.is_graph = _is_graph(span, metadata) or span.attributes.get("gen_ai.provider.name") == "langgraph"
        sighting.duration_s = _seconds(span)
        sighting.usage = _usage(span.attributes, is_graph=sighting.is_graph)
        sighting.defaults = _fields(_own(span.resource), bad)
        if version := _first(Name, span.attributes, "gen_ai.agent.version"):
            sighting.defaults["version"] = version
        return Reading(sighting, None, bad)
    if role == "model_call":
        sighting.role, sighting.usage = role, _usage(span.attributes)
        if response_id := _first(Name, span.attributes, "gen_ai.response.id"):
            sighting.response_id, sighting.duration_s = response_id, _seconds(span)
        return Reading(sighting, "model_call", bad)
    if span.attributes.get(_TRACELOOP_KIND) == "task":
        sighting.name = _first(Name, span.attributes, "traceloop.entity.name")
    return Reading(sighting, _step_reason(span.attributes) if role == "step" else "unnamed_agent", bad)


def _seconds(span: Span) -> float | None:
    return (span.end_ns - span.start_ns) / 1e9 if 0 < span.start_ns <= span.end_ns else None


def _role(span: Span, metadata: Attributes) -> tuple[Role, object]:
    """And the agent's name, if it has one."""
    get = span.attributes.get
    operation, inference, traceloop = get(_OPERATION), get(_INFERENCE_KIND), get(_TRACELOOP_KIND)
    if operation == "invoke_agent" or (traceloop == "agent" and operation is None):
        in_title = span.name.removeprefix("invoke_agent ") if span.name.startswith("invoke_agent ") else None
        name = get("gen_ai.agent.name") or get("traceloop.entity.name") or in_title or get("gen_ai.agent.id")
        return "body" if traceloop == "workflow" else "run", name
    if _is_graph(span, metadata):
        return "run", span.name
    # LangChain's tracer calls any node an agent if it has that word in its name.
    if inference == "AGENT" and "langgraph_node" not in metadata:
        return "run", get("agent.name") or get("gen_ai.agent.name")
    if operation in _MODEL_OPERATIONS or inference == "LLM" or get("llm.request.type") in ("chat", "completion"):
        return "model_call", None
    return "step", None


def _is_graph(span: Span, metadata: Attributes) -> bool:
    if span.attributes.get(_INFERENCE_KIND) not in ("CHAIN", "AGENT"):
        return False
    if "langgraph_node" in metadata:  # which an agent inherits from the node that calls it
        return span.name == metadata.get("lc_agent_name")
    return metadata.get("ls_integration") in _GRAPH_INTEGRATIONS


def _step_reason(attributes: Attributes) -> Reason:
    kinds = {attributes.get(key) for key in (_OPERATION, _INFERENCE_KIND, _TRACELOOP_KIND)}
    if kinds & {"execute_tool", "TOOL", "tool"}:
        return "tool_call"
    return "step" if any(kinds) or any(key.startswith("gen_ai.") for key in attributes) else "not_genai"


def _usage(attributes: Attributes, *, is_graph: bool = False) -> Usage:
    def tokens(way: str, older: str) -> int | None:
        keys = (f"gen_ai.aggregated_usage.{way}_tokens", f"gen_ai.usage.{way}_tokens", f"gen_ai.usage.{older}_tokens")
        count: int | None = _first(Count, attributes, *keys, f"llm.token_count.{older}")
        return count

    provider = _first(Name, attributes, "gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system")
    return Usage(
        provider=None if is_graph or provider == "langchain" else provider,
        model=_first(Name, attributes, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "model_name"),
        input_tokens=tokens("input", "prompt"),
        output_tokens=tokens("output", "completion"),
        cost_usd=_first(Amount, attributes, "operation.cost", "llm.cost.total", "gen_ai.usage.cost"),
    )


def _first(kind: Any, attributes: Attributes, *keys: str) -> Any:
    for key in keys:
        if key in attributes:
            try:
                return parse_value(kind, key, attributes[key])
            except InputError:
                continue
    return None


def _metadata(attributes: Attributes) -> Attributes:
    """What the caller gave its framework as the run's metadata."""
    try:
        given = json.loads(str(attributes["metadata"]))
    except (KeyError, ValueError, RecursionError):
        return {}
    pairs = given.items() if isinstance(given, dict) else ()
    return {key: value for key, value in pairs if isinstance(value, str | int | float)}


def _own(attributes: Attributes, prefix: str = _OWN) -> dict[str, object]:
    return {name: attributes[prefix + name] for name in _FIELDS if prefix + name in attributes}


def _fields(given: dict[str, object], bad: list[InputError]) -> dict[str, Any]:
    fields = {}
    for name, value in given.items():
        try:
            fields[name] = parse_value(_FIELDS[name], _OWN + name, _as_meant(name, value))
        except InputError as error:
            bad.append(error)
    return fields


def _as_meant(name: str, value: object) -> object:
    """An id may come as a number, and an environment variable gives every number as text."""
    if _FIELDS[name] is Name:
        return str(value) if type(value) is int else value
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        return value.upper() if name == "priority" else value.lower()
