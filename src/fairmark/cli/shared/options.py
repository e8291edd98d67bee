"""The flags that many commands share."""

import getpass
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from fairmark.addresses import is_server, without_password

SHARED = Group("Store and output", sort_key=9)

Json = Annotated[bool, Parameter(name="--json", help="Print JSON.", group=SHARED, show_default=False)]
Flag = Annotated[bool, Parameter(show_default=False)]
Agent = Annotated[str, Parameter(help="The agent's name.")]
Reason = Annotated[str | None, Parameter(help="Why, for the record.")]
_STORE_HELP = "A SQLite file, or the URL of a PostgreSQL database or a Fairmark server."


@Parameter(name="*", group=SHARED)
@dataclass(frozen=True, kw_only=True)
class Target:
    """The fleet that a command reads."""

    store: Annotated[str, Parameter(help=_STORE_HELP, env_var="FAIRMARK_STORE")] = "fairmark.db"
    fleet: Annotated[str, Parameter(help="Which of its fleets.")] = "default"
    token: Annotated[str | None, Parameter(help="A server's token.", env_var="FAIRMARK_TOKEN")] = None

    @property
    def is_served(self) -> bool:
        return is_server(self.store)

    @property
    def shown_store(self) -> str:
        return without_password(self.store)

    def __str__(self) -> str:
        return self.shown_store if self.fleet == Target.fleet else f"{self.shown_store} (fleet {self.fleet})"


@Parameter(name="*", group=SHARED)
@dataclass(frozen=True, kw_only=True)
class Change(Target):
    """The fleet that a command changes, and in whose name."""

    by: Annotated[str | None, Parameter(name="--actor", help="Who acts. By default, your user name.")] = None

    @property
    def actor(self) -> str | None:
        if self.by is not None:
            return self.by
        try:
            return getpass.getuser()
        except (KeyError, OSError):  # a container's user may have no name
            return None


TARGET = Target()
CHANGE = Change()
