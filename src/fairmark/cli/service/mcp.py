"""`mcp`: a fleet as tools for a model."""

from contextlib import closing
from datetime import UTC, datetime

import msgspec

from fairmark.cli.shared import output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Target
from fairmark.client.connection import Connection
from fairmark.errors import InputError, MissingExtraError, shown
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Name
from fairmark.model.tokens import Token
from fairmark.roles import Role

_TIMEOUT_SECONDS = 10


def mcp(*, agent: str | None = None, orchestrator: str | None = None, target: Target = TARGET) -> None:
    """Offer the fleet to a model as MCP tools, over standard input and output.

    An MCP client starts this command. On a store, give --agent or --orchestrator; on a server, the token decides.

    Example: fairmark mcp --agent coder --store /srv/fleet.db

    Args:
        agent: Act as this agent, which reads its own record, escalates, suggests and appeals.
        orchestrator: Act under this name as a reporter, which assigns, records and grades.
    """
    try:
        from fairmark.adapters.mcp.server import serve
    except ModuleNotFoundError as error:
        raise MissingExtraError("The MCP server", "mcp") from error
    from fairmark.adapters.mcp.toolbox import Toolbox

    asked = _asked_for(agent, orchestrator)
    if asked is None and not target.is_served:
        raise InputError("mcp needs to know who will use it", "Give --agent NAME, or --orchestrator NAME.")
    with open_fleet(target, create=True) as fleet:
        token = asked if asked and not target.is_served else _servers_token(target, asked)
        output.notice(f"Serving {target} over MCP to {token.holder}, in the {token.role} role.")
        serve(Toolbox(fleet, token))


def _asked_for(agent: str | None, orchestrator: str | None) -> Token | None:
    """Whoever can open a store is its operator, and so may take a lesser role without a stored token."""
    if agent is not None and orchestrator is not None:
        raise InputError("--agent and --orchestrator cannot be used together", "Start one server for each.")
    if agent is None and orchestrator is None:
        return None
    role: Role = "reporter" if agent is None else "agent"
    name = parse_value(Name, "the name", orchestrator if agent is None else agent)
    return Token(token_id="mcp", name=name, role=role, agent=agent, created_at=datetime.now(UTC))


def _servers_token(target: Target, asked: Token | None) -> Token:
    with closing(Connection(target.store, target.token, _TIMEOUT_SECONDS)) as connection:
        try:
            token = msgspec.convert(connection.request("GET", "/v1/me", None), Token)
        except msgspec.ValidationError:
            raise connection.not_fairmark() from None
    if asked and (asked.role, asked.holder) != (token.role, token.holder):
        raise InputError(
            f"the token belongs to {shown(token.holder)}, in the {token.role} role",
            f"On a server the token decides. Use one of the {asked.role} role for {shown(asked.holder)}.",
        )
    return token
