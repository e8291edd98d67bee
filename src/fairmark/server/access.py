"""Who may make which call. Every edge that takes a token decides here."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from fairmark.calls import Call, ForbiddenError
from fairmark.errors import NotFoundError, shown
from fairmark.fleet import Fleet
from fairmark.model.tokens import Token
from fairmark.roles import Role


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


def _owner(fleet: Fleet, call: Call, arguments: Mapping[str, object]) -> object:
    if call.own == "agent":
        return arguments.get("agent")
    with suppress(NotFoundError):
        return fleet.penalty(str(arguments.get("penalty_id"))).agent
    return None
