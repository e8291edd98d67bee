"""Lists in pages. A reply is the list itself, and a `Link` header leads to the next page if there may be one."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from fairmark.calls import Call
from fairmark.fleet.reads import PageSize
from fairmark.model.terms import Count
from fairmark.server.signatures import Argument, signature


def paging_arguments(call: Call) -> Mapping[str, Argument]:
    """What the server adds to a call that gives a whole list. Calls that read the log have their own."""
    expected = signature(call.name)
    if call.method == "GET" and expected.gives_list and "limit" not in expected.arguments:
        return {"limit": Argument(PageSize, None), "cursor": Argument(Count, 0)}
    return {}


def is_paged(call: Call) -> bool:
    return bool(paging_arguments(call)) or (call.method == "GET" and "after" in signature(call.name).arguments)


def page(call: Call, arguments: Mapping[str, Any], items: Sequence[Any]) -> tuple[Sequence[Any], dict[str, str]]:
    expected = signature(call.name).arguments
    if paging_arguments(call):
        start = arguments.get("cursor", 0)
        end = start + arguments.get("limit", len(items))
        return items[start:end], _link(call, {**arguments, "cursor": end}) if end < len(items) else {}
    if is_paged(call) and len(items) == arguments.get("limit", expected["limit"].default):
        return items, _link(call, {**arguments, "before" if arguments.get("newest_first") else "after": items[-1].seq})
    return items, {}


def _link(call: Call, arguments: Mapping[str, Any]) -> dict[str, str]:
    query = {name: value for name, value in arguments.items() if name not in call.in_path and value is not None}
    return {"Link": f'<{call.path_for(arguments)}?{urlencode(query, doseq=True)}>; rel="next"'}
