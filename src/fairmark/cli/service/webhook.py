"""`fairmark webhook`: where the server sends word of what happens."""

from typing import Annotated

from cyclopts import App, Parameter

from fairmark.cli.shared import output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, TARGET, Change, Json, Target
from fairmark.model.webhooks import WebhookFormat

app = App(name="webhook", help="Have the server tell Slack or your own service.\n\nExample: fairmark webhook list")

Name = Annotated[str, Parameter(help="What you call this webhook.")]


@app.command
def add(
    name: Name,
    url: Annotated[str, Parameter(env_var="FAIRMARK_WEBHOOK_URL")],
    *,
    kinds: Annotated[list[str] | None, Parameter(name="--kind")] = None,
    format: WebhookFormat = "json",
    after: int | None = None,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Add a webhook, and show its signing secret once.

    `fairmark serve` does the sending.

    Example: fairmark webhook add pager https://pager.example.com/fairmark --kind alert_raised

    Args:
        url: Where to post. The variable keeps a secret address out of your shell's history.
        kinds: A kind of log entry. Repeatable; by default penalties, appeals, reviews, rollouts, probation and alerts.
        format: The body to send.
        after: Start past this entry of the log. By default, from now.
    """
    with open_fleet(change, create=True) as fleet:
        added = fleet.add_webhook(name, url, kinds=kinds, format=format, after=after, actor=change.actor)
    if added.warning:
        output.notice(added.warning)
    if json:
        output.json(added)
        return
    output.say(f"Added {added.name}, which sends to {added.host}. Its signing secret is shown only now:")
    output.say(added.secret or "")


@app.command(name="list")
def list_(*, target: Target = TARGET, json: Json = False) -> None:
    """List the webhooks, and how their deliveries are going.

    Example: fairmark webhook list
    """
    with open_fleet(target) as fleet:
        webhooks = fleet.webhooks()
    rows = ((w.name, w.host, w.format, w.status, f"{w.behind_s:,.0f}", w.problem) for w in webhooks)
    headers = ("Name", "Host", "Format", "Status", ">Behind (s)", "Problem")
    empty = "There are no webhooks. Add one with `fairmark webhook add`."
    output.listing({"webhooks": webhooks}, headers, rows, empty=empty, as_json=json)


@app.command
def remove(name: Name, *, target: Target = TARGET, json: Json = False) -> None:
    """Remove a webhook, with whatever it had still to send.

    Example: fairmark webhook remove pager
    """
    with open_fleet(target) as fleet:
        fleet.remove_webhook(name)
    output.answer({"removed": name}, f"Removed {name}.", as_json=json)
