"""Opening and closing a fleet."""

import os
import secrets
from collections.abc import Callable
from datetime import datetime
from functools import partial
from types import TracebackType
from typing import Self

from fairmark.core.oversight import standings
from fairmark.core.roster import membership
from fairmark.engine.engine import Clock, Engine
from fairmark.errors import InputError, shown
from fairmark.model.parsing import parse_value
from fairmark.model.policy import Policy
from fairmark.model.state import State
from fairmark.model.terms import Mode, Name
from fairmark.model.views import Standing
from fairmark.policy_files import PolicySource, load_policy
from fairmark.store import open_store


class Base:
    def __init__(
        self,
        store: str | os.PathLike[str] = "fairmark.db",
        *,
        clock: Clock | None = None,
        seed: int | None = None,
        policy: PolicySource | None = None,
        mode: Mode | None = None,
        fleet: str = "default",
        create: bool = True,
    ) -> None:
        """Open a fleet, and make it first if it does not exist.

        Args:
            store: The path of a SQLite file, a postgresql:// URL, or ":memory:".
            clock: Returns the time as an aware datetime. By default, the store's clock.
            seed: Fixes the luck in tie-breaks and QA samples.
            policy: A preset's name, a TOML file's path or a mapping. It replaces the stored policy, for every user.
            mode: "manual", "shadow" or "enforce". It replaces the stored mode; a new fleet enforces.
            fleet: Which of the store's fleets to open.
            create: False refuses a store or fleet that does not exist.
        """
        if not isinstance(store, str | os.PathLike):
            raise InputError(f"store cannot be {shown(store)}", "Give a path, a postgresql:// URL, or ':memory:'.")
        if clock is not None and not callable(clock):
            raise InputError(f"clock cannot be {shown(clock)}", "Give a function that returns the time.")
        create = parse_value(bool, "create", create)
        wanted_policy = None if policy is None else load_policy(policy)
        wanted_mode = parse_value(Mode | None, "mode", mode)
        seed = secrets.randbits(64) if seed is None else parse_value(int, "seed", seed) % 2**64
        opened = open_store(os.fsdecode(store), parse_value(Name, "fleet", fleet), create=create)
        self._engine = Engine(opened, clock, seed)
        try:
            self._is_new = False
            if opened.head().seq == 0 or wanted_policy or wanted_mode:
                self._is_new = self._engine.write(partial(self._set_up, wanted_policy, wanted_mode))
        except BaseException:
            opened.close()
            raise

    @property
    def is_new(self) -> bool:
        """Whether opening this fleet made it."""
        return self._is_new

    def close(self) -> None:
        """Release the store. Everything acknowledged is already on disk."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _set_up(self, policy: Policy | None, mode: Mode | None, now: datetime) -> bool:
        """Whether the fleet is new is known only under the lock: another process may be making it too."""
        state = self._engine.state
        is_new = state.seq == 0
        self._engine.machine.run(membership.set_policy(state, policy, mode), now)
        return is_new


def standing_of(agent: str) -> Callable[[State, datetime], Standing]:
    """The answer of every call that changes one agent."""
    return lambda state, now: standings.standing(state, state.agent(agent), now)


def checked_actor(actor: str | None) -> str | None:
    return None if actor is None else str(parse_value(Name, "actor", actor))
