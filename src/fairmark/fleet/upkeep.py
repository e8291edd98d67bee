"""The operator's calls: the policy, manual scores, and care of the store."""

import os
from datetime import datetime
from pathlib import Path

from fairmark.core.roster import membership
from fairmark.engine import erasing, followers, integrity, pruning
from fairmark.engine.aside import Aside
from fairmark.engine.followers import POSITIONS, Lag
from fairmark.errors import InputError, shown
from fairmark.fleet.base import Base, checked_actor, standing_of
from fairmark.model.inputs import Cutoff, ManualAction, Seed
from fairmark.model.parsing import parse, parse_value
from fairmark.model.state import State
from fairmark.model.terms import Mode, Score, Seq, Text
from fairmark.model.views import Forgetting, Pruning, Settings, Standing, Verification
from fairmark.policy_files import PolicySource, load_policy


class Upkeep(Base):
    def set_trust(self, agent: str, score: float, *, reason: str | None = None, actor: str | None = None) -> Standing:
        """Set an agent's trust by hand, from 0 to 100. It holds in every mode."""
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        score = parse_value(Score, "score", score)
        return self._engine.decide(lambda state, _: membership.set_trust(state, order, score), standing_of(agent))

    def seed_affinity(
        self, agent: str, task_type: str | None, affinity: float, *, tasks: int = 10, actor: str | None = None
    ) -> Standing:
        """Say how good an agent is at a task type, from 0 to 100, with the weight of `tasks`."""
        seed = parse(Seed, {"agent": agent, "task_type": task_type, "affinity": affinity, "tasks": tasks})
        actor = checked_actor(actor)
        return self._engine.decide(lambda state, _: membership.seed_affinity(state, seed, actor), standing_of(agent))

    def retire(self, agent: str, *, reason: str | None = None, actor: str | None = None) -> Standing:
        """Give an agent no more work. Its record stays, and `register` brings it back."""
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        return self._engine.decide(lambda state, _: membership.retire(state, order), standing_of(agent))

    def settings(self) -> Settings:
        """The mode and the policy in force."""
        return self._engine.read(_settings)

    def configure(
        self,
        *,
        policy: PolicySource | None = None,
        mode: Mode | None = None,
        reason: str | None = None,
        actor: str | None = None,
    ) -> Settings:
        """Change the policy or the mode, for every user of the store, from now on. Past decisions stand."""
        wanted = None if policy is None else load_policy(policy)
        mode, reason = parse_value(Mode | None, "mode", mode), parse_value(Text | None, "reason", reason)
        actor = checked_actor(actor)
        return self._engine.decide(
            lambda state, _: membership.set_policy(state, wanted, mode, reason, actor), _settings
        )

    def tick(self) -> datetime | None:
        """Fire the timers that are due, as any call does. Returns when the next one falls due."""
        return self._engine.read(lambda *_: self._engine.machine.next_due())

    def followers(self) -> tuple[Lag, ...]:
        """How far behind the log each webhook and the broker are, and why."""
        store = self._engine.store
        return self._engine.read(
            lambda _, now: tuple(followers.lag(store, name, at, now) for name, at in POSITIONS.all(store).items())
        )

    def verify(self) -> Verification:
        """Check the whole log against its hash chain, and the snapshot against the log."""
        return integrity.verify(Aside(self._engine))

    def redact(self, seq: int, *, reason: str | None = None, actor: str | None = None) -> None:
        """Remove the free text of one log entry, such as a pasted secret. The removal itself is on the record."""
        seq, reason = parse_value(Seq, "seq", seq), parse_value(Text | None, "reason", reason)
        actor = checked_actor(actor)
        erasing.redact(self._engine, seq, reason, actor)

    def prune(
        self,
        before: datetime | str,
        *,
        archive: str | os.PathLike[str] | None = None,
        dry_run: bool = False,
        reason: str | None = None,
        actor: str | None = None,
    ) -> Pruning:
        """Drop the log's entries from before a time, and give their space back. Standings and cases stay as they are.

        From then on, an outcome dated earlier is taken for a duplicate, but an undated one whose id has gone counts
        again. `archive` is the path of a backup to write first, which a server does not take. `dry_run` only says what
        would go.
        """
        cut = parse(Cutoff, {"before": before, "reason": reason, "actor": actor})
        path = None if archive is None else _new_file("archive", archive)
        if cut.before > self._engine.read(lambda _, now: now):
            raise InputError(f"{cut.before.isoformat()} is in the future", "Give a time that has passed.")
        return pruning.prune(self._engine, cut, path, dry_run=parse_value(bool, "dry_run", dry_run))

    def forget(
        self, agent: str, *, dry_run: bool = False, reason: str | None = None, actor: str | None = None
    ) -> Forgetting:
        """Erase an agent's name and free text from the whole log. It is retired, and its figures stay under an alias.

        `dry_run` only says what would change.
        """
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        return erasing.forget(self._engine, order, dry_run=parse_value(bool, "dry_run", dry_run))

    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Copy the store to a new SQLite file while it is in use. The copy is a store like any other."""
        self._engine.back_up(_new_file("destination", destination))


def _new_file(name: str, path: object) -> Path:
    if isinstance(path, str) and "://" in path:
        raise InputError("a backup is a file, not a URL", "To copy into a database, use `fairmark copy`.")
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{name} cannot be {shown(path)}", "Give the path of a new file.")
    return Path(os.fsdecode(path))


def _settings(state: State, now: datetime) -> Settings:
    return Settings(state.mode, state.policy, state.policy_version)
