"""`fairmark log`: the entries that everything else is worked out from."""

from collections.abc import Iterator, Mapping
from typing import Annotated

from cyclopts import Parameter

from fairmark.cli.shared import output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Flag, Json, Target
from fairmark.core.routing.levels import caveats
from fairmark.model.views import LogEntry

# The fields that say the most about an entry in the fewest letters, and how each is said.
_GIST = {"report.outcome": "{}", "note.kind": "{}", "mode": "{}", "level": "level {}", "status": "{}", "ending": "{}"}


def log(
    *,
    agent: str | None = None,
    kinds: Annotated[list[str] | None, Parameter(name="--kind")] = None,
    text: str | None = None,
    decisions: Flag = False,
    after: int | None = None,
    before: int | None = None,
    limit: int = 20,
    full: Flag = False,
    target: Target = TARGET,
    json: Json = False,
) -> None:
    """List the latest entries of the log, the oldest first.

    Example: fairmark log --agent coder --decisions --full

    Args:
        agent: Only those about this agent.
        kinds: Only those of this kind, such as recorded. Repeatable.
        text: Only those that hold this text.
        decisions: Leave out assignments, outcomes and notes.
        after: List the entries that follow this one, not the latest. 0 is the start.
        before: Only those before this entry.
        limit: How many, up to 1,000.
        full: Show every field of each.
    """
    with open_fleet(target) as fleet:
        page = fleet.log(
            agent=agent,
            kinds=kinds or (),
            text=text,
            decisions_only=decisions,
            after=after or 0,
            before=before,
            newest_first=after is None,
            limit=limit,
        )
    entries = sorted(page, key=lambda entry: entry.seq)
    if json:
        output.json({"entries": entries})
    elif not entries:
        output.say("No entry matches.")
    elif full:
        for entry in entries:
            output.say(f"{entry.seq} {entry.kind}, {output.utc(entry.at)}", "bold")
            output.facts({"agent": entry.agent, "actor": entry.actor, **dict(_fields(entry.data))})
    else:
        output.table((">entry", "at (UTC)", "agent", "what", "by"), map(_row, entries))


def _row(entry: LogEntry) -> output.Cells:
    fields = dict(_fields(entry.data))
    gist = [phrase.format(fields[name]) for name, phrase in _GIST.items() if name in fields]
    limits = caveats(entry.data.get("level", 0), entry.data.get("enforced_level"), entry.data.get("scope", ()))
    what = ", ".join([" ".join([entry.kind, *gist[:1]]), *limits])
    return str(entry.seq), output.moment(entry.at), entry.agent, what, entry.actor


def _fields(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    match value:
        case Mapping():
            for name, inner in value.items():
                yield from _fields(inner, f"{path}.{name}" if path else name)
        case [Mapping(), *_]:
            yield from _fields(dict(enumerate(value, 1)), path)
        case [_, *_]:
            yield path, ", ".join(map(str, value))
        case str() | int() | float():
            yield path, str(value)
