"""A caller's values as a request's body or query. The server checks them; this refuses only what cannot be sent."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, SupportsFloat, SupportsIndex
from urllib.parse import urlencode

from fairmark import limits
from fairmark.calls import Call, TooLargeError
from fairmark.client.results import Result
from fairmark.errors import InputError, shown

_UNSENDABLE = (TypeError, ValueError, OverflowError, RecursionError)


def to_body(value: object) -> bytes:
    try:
        body = _json(value)
    except _UNSENDABLE:
        name, bad = next(_unsendable("the input", value))
        raise InputError(f"{name} cannot be {shown(bad)}", "Give valid text, a finite number or a time.") from None
    if len(body) > limits.REQUEST_BYTES:
        # A server hangs up on such a request, which would look like an outage.
        raise TooLargeError(
            f"the request is over the limit of {limits.REQUEST_BYTES // 10**6} MB", "Send less at once."
        )
    return body


def to_path(call: Call, arguments: Mapping[str, object]) -> str:
    for name in call.in_path:
        # Anything else would be spelt as some text, and an empty name would lead to another route.
        if type(value := arguments.get(name)) is not int and not (isinstance(value, str) and value):
            raise InputError(f"{name} cannot be {shown(value)}", "Give its name or id.")
    path = call.path_for(arguments)
    if call.has_body:
        return path
    given = {name: value for name, value in arguments.items() if name not in call.in_path and value is not None}
    query = {name: str(v).lower() if isinstance(v, bool) else v for name, v in json.loads(to_body(given)).items()}
    return f"{path}?{urlencode(query, doseq=True)}" if query else path


def plain(value: Any) -> Any:
    """One step towards JSON, for the kinds of value that `Fleet` also takes."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Result):
        return dict(vars(value))
    if fields := getattr(value, "__struct_fields__", None):
        return {name: getattr(value, name) for name in fields}
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, SupportsIndex):
        return int(value)
    if isinstance(value, SupportsFloat):
        return float(value)
    raise TypeError(type(value))


def _json(value: object) -> bytes:
    return json.dumps(value, default=plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()


def _unsendable(name: str, value: object, depth: int = 2) -> Iterator[tuple[str, object]]:
    """The values at fault, the innermost first."""
    try:
        _json(value)
    except _UNSENDABLE:
        if depth and isinstance(value, Mapping):
            for field, inner in value.items():
                yield from _unsendable(shown(field).strip("'"), inner, depth - 1)
        elif depth and isinstance(value, list):
            for inner in value:
                yield from _unsendable(name, inner, depth - 1)
        yield name, value
