"""Who may make which call. Every edge that takes a token decides here."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from fairmark.calls import CALLS, Call, ForbiddenError
from fairmark.errors import NotFoundError, shown
from fairmark.fleet import Fleet
from fairmark.fleet.reads import checked_kinds
from fairmark.model.events import KINDS, TokenCreated, TokenRevoked, kind_of
from fairmark.model.tokens import Token
from fairmark.roles import Role

_ABOUT_TOKENS = frozenset({kind_of(TokenCreated), kind_of(TokenRevoked)})


def require_role(token: Token, roles: Collection[Role]) -> None:
    if token.role not in roles:
        raise forbidden(token, roles)


def forbidden(token: Token, roles: Collection[Role]) -> ForbiddenError:
    remedy = f"Use a token of one of these roles: {', '.join(sorted(roles))}." if roles else "It is open to nobody."
    return ForbiddenError(f"the {token.role} role may not do this", remedy)


def authorise(fleet: Fleet, token: Token, call: Call, arguments: Mapping[str, object]) -> None:
    """Raise unless the token allows the call. An agent gets the same refusal whether or not another's record exists."""
    require_role(token, call.all_roles)
    if token.role == "agent" and _owner(fleet, call, arguments) != token.holder:
        raise ForbiddenError(
            f"this token is only for the record of {shown(token.holder)}", "Name that agent, or one of its penalties."
        )
    if (
        call.name == "register"
        and token.role not in CALLS["retire"].roles
        and _is_retired(fleet, arguments.get("agent"))
    ):
        raise ForbiddenError(
            f"{shown(arguments['agent'])} is retired, and registering would bring it back", "Have an operator do that."
        )


def visible_kinds(role: Role, asked: Sequence[str] = ()) -> Sequence[str]:
    """The `kinds` to ask the log for. It holds every token ever made, which only those who may list them are shown."""
    if role in CALLS["tokens"].roles:
        return asked
    kinds = checked_kinds(asked)
    if not _ABOUT_TOKENS.isdisjoint(kinds):
        raise ForbiddenError(f"the {role} role may not read the entries about tokens", "Use an operator's token.")
    return kinds or tuple(kind for kind in KINDS if kind not in _ABOUT_TOKENS)


def _is_retired(fleet: Fleet, agent: Any) -> bool:
    with suppress(NotFoundError):
        return fleet.standing(agent).retired
    return False


def _owner(fleet: Fleet, call: Call, arguments: Mapping[str, object]) -> object:
    if call.own == "agent":
        return arguments.get("agent")
    with suppress(NotFoundError):
        return fleet.penalty(str(arguments.get("penalty_id"))).agent
    return None
