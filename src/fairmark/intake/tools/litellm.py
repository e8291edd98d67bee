"""LiteLLM's standard logging payload, and its proxy's spend logs. Neither knows whether an answer was right."""

from collections.abc import Iterable, Iterator

from fairmark.intake.formats.json_document import Record, at, list_of, object_at, text_at
from fairmark.intake.sources import Source
from fairmark.intake.tools.tool import Tool, having

_TYPE_TAGS = ("task:", "task_type:", "taskName:")


def _calls(payloads: Iterable[Record], _: Source) -> Iterator[Record]:
    for call in payloads:
        error = object_at(call, "error_information|metadata.error_information")
        tags = (tag for tag in list_of(call.get("request_tags")) if isinstance(tag, str) and tag.startswith(_TYPE_TAGS))
        failed = at(call, "status|metadata.status") == "failure"
        yield call | {
            "status": "crashed" if failed else "completed",
            "error_information": error,
            "error": f"{text_at(error, 'error_code')} {text_at(call, 'error_str')}".strip() if failed else None,
            "request_tags": next(tags, "").partition(":")[2],
        }


CALLS = Tool(
    name="LiteLLM",
    wrote=lambda call: "call_type" in call and having("startTime", "response_cost|spend|status")(call),
    records=_calls,
    fields={
        "agent": "model|model_group",
        "outcome": "status",
        "error": "error",
        "error_class": "error_information.error_class",
        "id": "id|request_id",
        "trace_id": "trace_id",
        "task_type": "request_tags",
        "provider": "custom_llm_provider",
        "at": "endTime",
        "started": "startTime",
        "cost_usd": "response_cost|spend",
    },
)
