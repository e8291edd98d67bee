"""`token`: who may use the server."""

from cyclopts import App

from fairmark.cli.shared import output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, TARGET, Change, Json, Target
from fairmark.roles import Role

app = App(name="token", help="Make, list and revoke the server's tokens.\n\nExample: fairmark token list")


@app.command(sort_key=0)
def create(
    *,
    role: Role,
    name: str,
    agent: str | None = None,
    days: float | None = None,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Make a token, and show it this once.

    Example: fairmark token create --role reporter --name orchestrator

    Args:
        role: What it may do.
        name: Who holds it. The log names this holder as the actor.
        agent: For the agent role, whose record it opens. By default, the name. The agent need not exist yet.
        days: It expires after this many days. By default, never.
    """
    with open_fleet(change, create=True) as fleet:
        made = fleet.create_token(name, role, agent=agent, days=days, actor=change.actor)
    if json:
        output.json(made)
        return
    output.notice(f"Made {made.token_id} for {made.name}, as {made.role}. Keep it now: it cannot be shown again.")
    output.document(made.token)


@app.command(name="list", sort_key=1)
def list_(*, target: Target = TARGET, json: Json = False) -> None:
    """List the tokens, without their secrets.

    Example: fairmark token list
    """
    with open_fleet(target) as fleet:
        tokens = fleet.tokens()
    rows = ((t.token_id, t.name, t.role, t.agent, *map(output.moment, (t.created_at, t.expires_at))) for t in tokens)
    headers = ("Id", "Name", "Role", "Agent", "Made (UTC)", "Expires (UTC)")
    empty = "There are no tokens. `fairmark token create` makes one."
    output.listing({"tokens": tokens}, headers, rows, empty=empty, as_json=json)


@app.command(sort_key=2)
def revoke(token_id: str, /, *, change: Change = CHANGE, json: Json = False) -> None:
    """Revoke a token, on every server at once.

    Example: fairmark token revoke orchestrator

    Args:
        token_id: Its id, or its name if no other token has that name.
    """
    with open_fleet(change) as fleet:
        revoked = fleet.revoke_token(token_id, actor=change.actor)
    output.answer(revoked, f"Revoked {revoked.token_id}, which {revoked.name} held.", as_json=json)
