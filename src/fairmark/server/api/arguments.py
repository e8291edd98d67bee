"""A call's arguments, from a request's path, query and body."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, get_origin
from urllib.parse import parse_qs

import msgspec

from fairmark.calls import Call
from fairmark.errors import InputError, shown
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Name
from fairmark.server.bodies import parse_json, read_body
from fairmark.server.dispatch import check_known
from fairmark.server.guard import header
from fairmark.server.replies import AnyRequest
from fairmark.server.signatures import Argument, signature


async def arguments_of(request: AnyRequest, call: Call, extra: Mapping[str, Argument]) -> dict[str, Any]:
    """`extra` are the query's arguments beyond the call's own."""
    expected = signature(call.name).arguments
    in_path = from_path(request, expected)
    if not call.has_body:
        others = {name: argument for name, argument in expected.items() if name not in in_path}
        return from_query(request, {**others, **extra}) | in_path
    check_no_query(request)
    body = parse_json(await read_body(request))
    if not isinstance(body, dict):
        raise InputError(f"the body cannot be {shown(body)}", "Send a JSON object of named fields.")
    for name, value in in_path.items():
        if body.get(name, value) != value:
            raise InputError(f"{name} in the body differs from the path's", "Give it in the path alone.")
    if takes_key(call) and (key := idempotency_key(request)):
        body = with_id(body, key)
    return {**body, **in_path}


def from_path(request: AnyRequest, expected: Mapping[str, Argument]) -> dict[str, Any]:
    return {name: from_text(name, expected[name].kind, [text]) for name, text in request.path_params.items()}


def from_query(request: AnyRequest, expected: Mapping[str, Argument]) -> dict[str, Any]:
    try:
        given = parse_qs(request.scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise InputError("the query is not UTF-8", "Percent-encode its UTF-8 bytes.") from None
    check_known(given, expected)
    return {name: from_text(name, expected[name].kind, texts) for name, texts in given.items()}


def check_no_query(request: AnyRequest) -> None:
    if request.scope["query_string"]:
        raise InputError("this route takes no query", "Put the fields in the JSON body.")


def takes_key(call: Call) -> bool:
    """Whether the call stores something under an id of the caller's choosing."""
    return "id" in signature(call.name).arguments and "id" not in call.in_path


def idempotency_key(request: AnyRequest) -> str | None:
    key = header(request, b"idempotency-key")
    return None if key is None else str(parse_value(Name, "Idempotency-Key", key.strip('"')))


def with_id(fields: Any, key: str) -> Any:
    """An id in the body wins over the header's."""
    return fields | {"id": key} if isinstance(fields, dict) and fields.get("id") is None else fields


def from_text(name: str, kind: Any, texts: list[str]) -> Any:
    if get_origin(kind) is Sequence:
        return texts
    if len(texts) > 1:
        raise InputError(f"{name} is given {len(texts)} times", "Give it once.")
    with suppress(msgspec.ValidationError):
        # "null" is only ever text here: an agent may be called that, and a number may not.
        if (value := msgspec.convert(texts[0], kind, strict=False)) is not None:
            return value
    return parse_value(kind, name, texts[0])
