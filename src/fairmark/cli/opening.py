"""The one place where a command gets its fleet."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fairmark.cli import output
from fairmark.cli.options import Target

if TYPE_CHECKING:
    from fairmark import Fleet


@contextmanager
def open_fleet(target: Target, *, create: bool = False) -> Iterator["Fleet"]:
    """Commands that write pass `create`. They use only the fleet's public calls, and its results' attributes."""
    from fairmark import Fleet

    with Fleet(target.store, fleet=target.fleet, create=create) as fleet:
        if fleet.is_new:
            output.notice(f"Created {named(target)} in enforce mode.")
        yield fleet


def named(target: Target) -> str:
    return target.store if target.fleet == Target.fleet else f"the fleet {target.fleet} in {target.store}"
