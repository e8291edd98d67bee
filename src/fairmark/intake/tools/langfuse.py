"""Langfuse's traces and observations, as its pages export them and as its API gives them."""

from collections.abc import Callable, Iterable, Iterator

from fairmark.intake.formats.json_document import Record, at, object_at, records_at, text_at
from fairmark.intake.sources import Source
from fairmark.intake.tools.tool import Tool
from fairmark.intake.values.scores import number_in


def _unwrapped(outermost: Iterable[Record]) -> Iterator[Record]:
    for outer in outermost:
        if trace := object_at(outer, "trace"):
            yield {"observations": outer.get("observations")} | trace
        else:
            yield from [outer] if "id" in outer else records_at(outer, "data")


def _first_has(*choices: str) -> Callable[[Record], bool]:
    def wrote(first: Record) -> bool:
        record = next(_unwrapped([first]), {})
        return all(any(key in record for key in choice.split("|")) for choice in choices)

    return wrote


def _ending(observations: Iterable[Record]) -> Record:
    failed = next((each for each in observations if each.get("level") == "ERROR"), None)
    return {"level": "crashed" if failed else "completed", "statusMessage": at(failed, "statusMessage")}


def _traces(outermost: Iterable[Record], _: Source) -> Iterator[Record]:
    for trace in _unwrapped(outermost):
        steps = list(records_at(trace, "observations"))
        # An error further in may have been recovered from.
        roots = [step for step in steps if not step.get("parentObservationId")]
        costs = [number_in(text_at(step, "totalCost|calculatedTotalCost")) for step in steps]
        scores = {text_at(score, "name"): score.get("value") for score in records_at(trace, "scores")}
        # An export has a column for each scorer, with a list of its scores.
        listed = {
            name: value[-1] for name, value in trace.items() if isinstance(value, list) and value and name != "tags"
        }
        yield (
            trace
            | _ending(roots or [trace])
            | {
                "scores": scores or listed,
                "observations' cost": repr(sum(filter(None, costs))) if any(costs) else None,
            }
        )


def _observations(outermost: Iterable[Record], _: Source) -> Iterator[Record]:
    """Agents' runs if there are any, or else the calls of models. Anything else is a step of those."""
    kinds = {text_at(observation, "type") for observation in _unwrapped(outermost)}
    kind = next((kind for kind in ("AGENT", "GENERATION") if kind in kinds), "SPAN")
    for observation in _unwrapped(outermost):
        if observation.get("type") == kind:
            model = text_at(observation, "model|providedModelName|provided_model_name") if kind == "GENERATION" else ""
            yield observation | _ending([observation]) | {"model": model}


_SHARED = {"outcome": "level", "error": "statusMessage", "id": "id"}
TRACES = Tool(
    name="Langfuse",
    wrote=_first_has("id", "timestamp", "name", "bookmarked|htmlPath", "sessionId|session_id"),
    records=_traces,
    fields=_SHARED
    | {
        "agent": "name",
        "scores": "scores",
        "trace_id": "id",
        "version": "version|release",
        "at": "timestamp",
        "duration_s": "latency",
        "cost_usd": "totalCost|observations' cost",
    },
    scores_are_verdicts=False,  # a 1 may as well mean that the answer holds personal data
)
OBSERVATIONS = Tool(
    name="Langfuse",
    wrote=_first_has("id", "traceId|trace_id", "type", "level", "parentObservationId|parent_observation_id"),
    records=_observations,
    fields=_SHARED
    | {
        "agent": "model|name",
        "trace_id": "traceId|trace_id",
        "version": "version",
        "at": "endTime|end_time",
        "started": "startTime|start_time",  # `latency` is in seconds in some exports and milliseconds in others
        "cost_usd": "totalCost|calculatedTotalCost|total_cost",
    },
)
