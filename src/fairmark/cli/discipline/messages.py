"""What agents and operators are told: `notices` and `alerts`."""

from fairmark.cli.shared import output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Agent, Json, Target


def notices(
    agent: Agent, *, after: int | None = None, limit: int = 20, target: Target = TARGET, json: Json = False
) -> None:
    """Show what an agent has been told, the oldest first.

    Example: fairmark notices coder

    Args:
        after: Only those past this entry of the log. By default, the latest.
        limit: How many at most.
    """
    with open_fleet(target) as fleet:
        told = fleet.notices(agent, after=after, limit=limit)
    if json:
        output.json({"notices": told})
        return
    if not told:
        output.say(f"{agent} has no notices.")
    for notice in told:
        output.say(f"{output.utc(notice.at)}, entry {notice.seq}: {notice.text}")


def alerts(*, target: Target = TARGET, json: Json = False) -> None:
    """Show the alerts in force, and what to do about each.

    Example: fairmark alerts
    """
    with open_fleet(target) as fleet:
        raised, open_now = fleet.alerts(), fleet.overview()
    if json:
        output.json({"alerts": raised})
        return
    waiting = [
        f"{label}: {count:,}. See `fairmark penalty {command}`."
        for label, count, command in [
            ("Penalties in force", open_now.penalties, "status"),
            ("Reviews open", open_now.reviews, "queue"),
        ]
        if count
    ]
    if not raised:
        output.say("No alert is in force." if waiting else "Nothing needs attention.")
    for alert in raised:
        output.say(f"{alert.severity}: {alert.message}", "red" if alert.severity == "critical" else "yellow")
        output.say(f"{alert.advice} Raised at {output.utc(alert.raised_at)}.", indent=2)
    for line in waiting:
        output.say(line)
