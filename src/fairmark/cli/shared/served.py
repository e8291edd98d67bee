"""A fleet behind a server, for commands. They neither spool nor fail open, and get the library's own results."""

from collections.abc import Iterator
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import msgspec

from fairmark.cli.shared.options import Change, Target
from fairmark.client.remote import Remote
from fairmark.errors import InputError, StoreError
from fairmark.fleet import Fleet

# Longer than the server waits for its store, so that its own explanation arrives.
_TIMEOUT_SECONDS = 35


class ServedFleet(Remote):
    def __init__(self, target: Target) -> None:
        if not target.token:
            remedy = "Give --token, or set FAIRMARK_TOKEN. An operator makes one with `fairmark token create`."
            raise InputError("a server needs a token", remedy)
        if target.fleet != Target.fleet:
            raise InputError("--fleet cannot be used with a server", "Leave it out: a server has one fleet.")
        if isinstance(target, Change) and target.by is not None:
            raise InputError("--actor cannot be used with a server", "Leave it out: the actor is the token's holder.")
        super().__init__(target.store, token=target.token, timeout=_TIMEOUT_SECONDS)

    def _result(self, name: str, reply: Any) -> Any:
        try:
            return msgspec.convert(reply, _result_type(name))
        except msgspec.ValidationError as error:
            cause = f"its reply is not what this version expects ({error})"
            raise StoreError(cause, "Use the server's version of Fairmark.", place=self._connection.url) from None


@cache
def _result_type(name: str) -> Any:
    kind = get_type_hints(getattr(Fleet, name))["return"]
    return get_args(kind)[0] if get_origin(kind) is Iterator else kind
