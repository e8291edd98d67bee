"""The check before every route. A route is closed to everyone unless its `opt` is `PUBLIC` or `open_to(...)`."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, cast
from urllib.parse import unquote

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler

from fairmark.calls import UnauthenticatedError
from fairmark.errors import InputError
from fairmark.model.tokens import Token
from fairmark.roles import Role
from fairmark.server.access import require_role
from fairmark.server.rates import too_fast
from fairmark.server.service import Service

Connection = ASGIConnection[Any, Any, Any, Any]

PUBLIC: Mapping[str, Any] = {"public": True}


def header(connection: Connection, name: bytes) -> str | None:
    """One header, by its lower-case name, without the cost of parsing them all."""
    for key, value in connection.scope["headers"]:
        if key == name:
            return value.decode("latin-1")
    return None


def bearer(connection: Connection) -> str | None:
    scheme, _, secret = (header(connection, b"authorization") or "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def open_to(roles: Collection[Role], *, secret_from: Callable[[Connection], str | None] = bearer) -> dict[str, Any]:
    """The `opt` of a route or router that these roles may use. Two more keys each leave a check to the route.

    `records` spares a trip to the store. It is for a route that does nothing but `Service.record`, which makes its own.
    `limits_itself` is for a route with its own answer to a token that is over its rate.
    """
    return {"public": False, "roles": roles, "secret_from": secret_from}


def service_of(connection: Connection) -> Service:
    return cast("Service", connection.app.state["service"])


def token_of(connection: Connection) -> Token:
    """The token that the guard let in."""
    return cast("Token", connection.scope["auth"])


async def guard(connection: Connection, route: BaseRouteHandler) -> None:
    if not route.opt.get("public"):
        secret = route.opt.get("secret_from", bearer)(connection)
        if not secret:
            remedy = (
                "Send the header `Authorization: Bearer TOKEN`. An operator makes one with `fairmark token create`."
            )
            raise UnauthenticatedError("the request has no token", remedy)
        service = service_of(connection)
        token = service.last_seen(secret) if route.opt.get("records") else None
        token = connection.scope["auth"] = token or await service.authenticate(secret)
        require_role(token, route.opt.get("roles", ()))
        if not route.opt.get("limits_itself") and service.rates.spend(token):
            raise too_fast()
    # Routing saw the path still encoded, so that a name may hold a slash.
    if given := connection.scope["path_params"]:
        connection.scope["path_params"] = {name: _decoded(name, value) for name, value in given.items()}


def _decoded(name: str, value: Any) -> Any:
    try:
        return unquote(value, errors="strict") if isinstance(value, str) else value
    except UnicodeError:
        raise InputError(f"{name} in the path is not UTF-8", "Percent-encode its UTF-8 bytes.") from None
