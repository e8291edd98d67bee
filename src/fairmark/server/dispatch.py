"""Make a call on behalf of a token: authorise it, check its arguments, and name the actor."""

from collections.abc import Collection, Mapping
from typing import Any

from fairmark.batches import check_batch_size
from fairmark.calls import CALLS
from fairmark.errors import InputError, shown
from fairmark.fleet import Fleet
from fairmark.model.parsing import unknown_field
from fairmark.model.presets import PRESETS
from fairmark.model.tokens import Token
from fairmark.server.access import authorise, visible_kinds
from fairmark.server.signatures import REQUIRED, signature


def perform(fleet: Fleet, token: Token, name: str, arguments: Mapping[str, Any]) -> Any:
    """The values are checked by `Fleet`, as they are for any caller."""
    authorise(fleet, token, CALLS[name], arguments)
    expected = signature(name)
    check_known(arguments, expected.arguments)
    for field, argument in expected.arguments.items():
        if argument.default is REQUIRED and field not in arguments:
            raise InputError(f"{field} is missing", f"The fields are: {', '.join(expected.arguments)}.")
    _check_policy(arguments.get("policy"))
    if arguments.get("archive") is not None:
        raise InputError("a server writes no archive", "Export the history first, or prune the store directly.")
    if isinstance(reports := arguments.get("reports"), list):
        check_batch_size(len(reports))
    if name == "log":
        arguments = {**arguments, "kinds": visible_kinds(token.role, arguments.get("kinds", ()))}
    actor = {"actor": token.holder} if expected.takes_actor else {}
    return getattr(fleet, name)(**arguments, **actor)


def check_known(given: Collection[str], known: Collection[str]) -> None:
    for field in given:
        if field in known:
            continue
        if field == "actor":
            raise InputError("actor cannot be given", "Leave it out: the actor is the token's holder.")
        raise unknown_field(field, known)


def _check_policy(policy: object) -> None:
    """The library would take any other text for a path, and read the server's own files."""
    if not (policy is None or isinstance(policy, Mapping) or (isinstance(policy, str) and policy in PRESETS)):
        remedy = f"Give a policy as an object, or a preset: {', '.join(PRESETS)}."
        raise InputError(f"policy cannot be {shown(policy)}", remedy)
