"""Copies of a whole store: `backup`, `restore` and `copy`."""

from fairmark.addresses import without_password
from fairmark.cli.shared import output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Json, Target
from fairmark.errors import InputError


def backup(destination: str, *, target: Target = TARGET, json: Json = False) -> None:
    """Copy the store to a file while it is in use.

    The file is a SQLite store like any other, also when it is a copy of PostgreSQL, and holds every fleet.

    Example: fairmark backup copy.db

    Args:
        destination: The path of a new file.
    """
    with open_fleet(target) as fleet:
        fleet.backup(destination)
    output.answer(
        {"store": target.shown_store, "backup": destination},
        f"Copied {target.shown_store} to {destination}.",
        as_json=json,
    )


def restore(backup: str, *, target: Target = TARGET, json: Json = False) -> None:
    """Put every fleet of a backup into a new store, and verify them.

    A log is never overwritten: move the old file away first, or give an empty database.

    Example: fairmark restore copy.db --store restored.db

    Args:
        backup: A file that `fairmark backup` wrote.
    """
    if target.is_served:
        raise InputError("a backup cannot be restored through a server", "Give --store a file or a postgresql:// URL.")
    copy(backup, target.store, json=json)


def copy(source: str, destination: str, *, json: Json = False) -> None:
    """Copy a store from SQLite to PostgreSQL or back, and verify the copy.

    Every fleet is copied, with its tokens and webhooks. Stop the source's writers first if you are moving for good.

    Example: fairmark copy fairmark.db postgresql://localhost/fairmark

    Args:
        source: A SQLite file or a postgresql:// URL.
        destination: Another, which does not hold these fleets yet.
    """
    from fairmark.engine.copying import copy_store

    copies = copy_store(source, destination)
    source, destination = without_password(source), without_password(destination)
    if json:
        fleets = [{"fleet": name, "entries": found.entries, "head": found.head} for name, found in copies.items()]
        output.json({"source": source, "destination": destination, "fleets": fleets})
        return
    output.say(f"Copied {source} to {destination}, and verified the copy.", "green")
    rows = ([name, f"{found.entries:,}", found.head] for name, found in copies.items())
    output.table(["fleet", "entries", "head hash"], rows)
