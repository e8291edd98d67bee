"""Making a store and looking after it: `init`, `verify`, `redact` and `forget-broker`."""

from fairmark.cli import output, phrases
from fairmark.cli.opening import open_fleet
from fairmark.cli.options import CHANGE, TARGET, Change, Json, Reason, Target
from fairmark.cli.status import DONE, FAILED
from fairmark.errors import ConflictError, InputError, NotFoundError
from fairmark.model.terms import Mode
from fairmark.policy_files import load_policy


def init(*, mode: Mode | None = None, policy: str | None = None, target: Target = TARGET, json: Json = False) -> None:
    """Make a store, in shadow mode unless told otherwise.

    A fleet that already exists is left as it is.

    Example: fairmark init --store fleet.db

    Args:
        mode: Whether automatic penalties restrict agents. By default, shadow.
        policy: A TOML file, or a preset: default or classic.
    """
    try:
        with open_fleet(target) as fleet:
            settings, created = fleet.settings(), False
    except NotFoundError:
        with open_fleet(target, create=True, mode=mode or "shadow", policy=policy) as fleet:
            settings, created = fleet.settings(), True
    if not created and (mode not in (None, settings.mode) or (policy and load_policy(policy) != settings.policy)):
        raise ConflictError(
            f"{target} already exists, with another mode or policy",
            "Change them with `fairmark policy mode` and `fairmark policy set`.",
        )
    if json:
        output.json({"store": target.shown_store, "fleet": target.fleet, "mode": settings.mode, "created": created})
        return
    output.say(f"{f'Created {target}' if created else f'{target} already exists,'} in {phrases.mode(settings.mode)}.")
    if settings.mode == "shadow":
        output.say("When you trust its judgement, run `fairmark policy mode enforce`.")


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
        output.say(f"The log is intact, from entry 1 to {result.entries:,}. Its head hash is:", "green")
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
    if json:
        output.json({"redacted": entry})
    else:
        output.say(f"Removed the free text of entry {entry}.")


def forget_broker(*, target: Target = TARGET, json: Json = False) -> None:
    """Stop counting how far behind the broker is, after giving it up.

    Stop every server that has --broker first. If one is started again, it publishes the log from its first entry.

    Example: fairmark forget-broker --store fleet.db
    """
    from fairmark.fleet.plumbing import Plumbing
    from fairmark.fleet.publishing import FOLLOWER

    if target.is_served:
        raise InputError("forget-broker is not possible through a server", "Open the store itself.")
    with open_fleet(target) as fleet:
        if all(lag.follower != FOLLOWER for lag in fleet.followers()):
            raise NotFoundError(f"{target} has no broker to forget", "Check --store and --fleet.")
        Plumbing(fleet).unfollow(FOLLOWER)
    if json:
        output.json({"forgotten": FOLLOWER})
    else:
        output.say("Forgot the broker's place in the log.")
