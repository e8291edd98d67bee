"""The one place where a command gets its fleet."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fairmark.cli.shared import output
from fairmark.cli.shared.options import Target

if TYPE_CHECKING:
    from fairmark import Fleet
    from fairmark.model.terms import Mode


@contextmanager
def open_fleet(
    target: Target, *, create: bool = False, mode: "Mode | None" = None, policy: str | None = None
) -> Iterator["Fleet"]:
    """Commands that write pass `create`. All use only the fleet's public calls, and its results' attributes."""
    if target.is_served:
        from fairmark.cli.shared.served import ServedFleet

        with ServedFleet(target) as served:
            yield served
        return

    from fairmark import Fleet

    with Fleet(target.store, fleet=target.fleet, create=create, mode=mode, policy=policy) as fleet:
        if fleet.is_new and mode is None:
            output.notice(f"Created {target} in enforce mode.")
        yield fleet
