"""Removing things for good: `prune` and `forget`. Each only says what it would do, until it is given --yes."""

from fairmark.cli.shared import output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, Agent, Change, Flag, Json, Reason
from fairmark.model.spelling import counted

_NOT_YET = "Nothing has changed. To go ahead, add --yes."


def prune(
    before: str,
    *,
    archive: str | None = None,
    yes: Flag = False,
    reason: Reason = None,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Drop the log's old entries, and give their space back.

    Standings and cases stay as they are, and the log still verifies. From then on, an outcome dated earlier is taken
    for a duplicate.

    Example: fairmark prune 2026-01-01 --archive 2025.db --yes

    Args:
        before: A date or a time, in UTC unless it has an offset.
        archive: The path of a backup to write first.
        yes: Do it. Otherwise, only say what would go.
    """
    moment = f"{before}T00:00:00Z" if len(before) == len("2026-01-01") else before
    with open_fleet(change) as fleet:
        found = fleet.prune(moment, archive=archive, dry_run=not yes, reason=reason, actor=change.actor)
    what = f"{counted(found.outcomes, 'outcome')} from before {output.utc(found.before)}"
    sentences = [f"{'Dropped' if yes else 'This would drop'} {what}. Entries in all: {found.entries:,}."]
    if found.held_by:
        sentences.append(f"The rest stay until they have been sent to {found.held_by}.")
    if archive and yes:
        sentences.append(f"The archive is {archive}." if found.entries else "No archive was needed.")
    output.answer(found, " ".join(sentences if yes else [*sentences, _NOT_YET]), as_json=json)


def forget(
    agent: Agent, *, yes: Flag = False, reason: Reason = None, change: Change = CHANGE, json: Json = False
) -> None:
    """Erase an agent's name and free text from the whole log.

    It is retired, its tokens are revoked, and its figures stay under an alias. Earlier backups keep the name.

    Example: fairmark forget coder --yes

    Args:
        yes: Do it. Otherwise, only say what would change.
    """
    with open_fleet(change) as fleet:
        found = fleet.forget(agent, dry_run=not yes, reason=reason, actor=change.actor)
    what = f"{agent} from {found.entries:,} of the log's entries"
    tokens = counted(found.tokens, "token")
    done = f"Erased {what}, and revoked {tokens}. Its figures stay under the name {found.alias}."
    output.answer(found, done if yes else f"This would erase {what}, and revoke {tokens}. {_NOT_YET}", as_json=json)
