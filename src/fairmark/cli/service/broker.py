"""`forget-broker`: give up a broker for good."""

from fairmark.cli.shared import output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Json, Target
from fairmark.errors import InputError, NotFoundError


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
    output.answer({"forgotten": FOLLOWER}, "Forgot the broker's place in the log.", as_json=json)
