"""The log's integrity: `verify` and `redact`."""

from fairmark.cli.shared import output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, TARGET, Change, Json, Reason, Target
from fairmark.cli.shared.status import DONE, FAILED


def verify(*, target: Target = TARGET, json: Json = False) -> int:
    """Check that the log has not been changed.

    Exits with 1 if it has. Keep the head hash elsewhere, and even a log that was rewritten whole shows.

    Example: fairmark verify --store fleet.db
    """
    with open_fleet(target) as fleet:
        result = fleet.verify()
    if json:
        output.json(result)
    elif result.ok:
        output.say(
            f"The log is intact, from entry {result.first_entry:,} to {result.entries:,}. Its head hash is:", "green"
        )
        output.say(result.head)
    else:
        output.error(f"{target}: {result.problem}")
    return DONE if result.ok else FAILED


def redact(entry: int, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Remove one log entry's free text, such as a pasted secret.

    The removal is itself on the record, and the log still verifies. Earlier backups keep the text.

    Example: fairmark redact 12 --reason "It held an API key"

    Args:
        entry: The entry's number. `fairmark log --text` finds it.
    """
    with open_fleet(change, create=True) as fleet:
        fleet.redact(entry, reason=reason, actor=change.actor)
    output.answer({"redacted": entry}, f"Removed the free text of entry {entry}.", as_json=json)
