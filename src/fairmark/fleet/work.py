"""The orchestrator's calls: who is in the fleet, who gets a task, and how it went."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, TypedDict, Unpack

import msgspec

from fairmark import limits
from fairmark.engine import history
from fairmark.errors import InputError, StoreError, shown
from fairmark.fleet.base import Base, checked_actor, standing_of
from fairmark.fleet.tracing import without_counted_runs
from fairmark.model.inheritance import PastFailure, PastWork
from fairmark.model.inputs import Profile, Report, Task
from fairmark.model.parsing import check_batch_size, parse, parse_each
from fairmark.model.state import State
from fairmark.model.terms import Difficulty, Outcome, Priority, QaVerdict, Severity
from fairmark.model.views import Assignment, Imported, Inherited, Receipt, Standing
from fairmark.queries.agents import plain
from fairmark.rules import inheritance, outcomes, roster, routing

_IMPORT_CHUNK = 2000

Batch = tuple[Sequence[Report], str | None]  # and its actor


class OutcomeFields(TypedDict, total=False):
    id: str | None
    task_id: str | None
    task_type: str | None
    priority: Priority | None
    difficulty: Difficulty | None
    at: datetime | str | None
    duration_s: float | None
    cost_usd: float | None
    quality: float | Mapping[str, float] | None
    retries: int | None
    qa: QaVerdict | None
    severity: Severity | None
    deadline: datetime | str | None
    error_class: str | None
    lesson: str | None
    version: str | None
    provider: str | None


class Work(Base):
    def register(
        self,
        agent: str,
        *,
        provider: str | None = None,
        group: str | None = None,
        task_types: Sequence[str] | None = None,
        capacity: int | None = None,
        version: str | None = None,
        rate: float | None = None,
        burst: float | None = None,
        supervisor: str | None = None,
        actor: str | None = None,
    ) -> Standing:
        """Add an agent or change its profile. What is left out keeps its earlier value.

        By default an agent does every task type with unlimited capacity. Its peers are the agents of its `group`.
        `rate` is in tasks an hour.
        """
        profile = parse(
            Profile,
            {
                "agent": agent,
                "provider": provider,
                "group": group,
                "task_types": task_types,
                "capacity": capacity,
                "version": version,
                "rate": rate,
                "burst": burst,
                "supervisor": supervisor,
            },
        )
        actor = checked_actor(actor)
        return self._engine.decide(lambda state, _: roster.register(state, profile, actor), standing_of(agent))

    def assign(
        self,
        task_type: str | None = None,
        *,
        priority: Priority | None = None,
        difficulty: Difficulty | None = None,
        among: Sequence[str] | None = None,
        value_usd: float | None = None,
        deadline: datetime | str | None = None,
        task_id: str | None = None,
        tokens: float = 1,
        actor: str | None = None,
    ) -> Assignment:
        """Choose an agent for a task. The task holds its capacity until the outcome, or until the lease ends."""
        task = parse(
            Task,
            {
                "task_type": task_type,
                "priority": priority,
                "difficulty": difficulty,
                "among": among,
                "value_usd": value_usd,
                "deadline": deadline,
                "task_id": task_id,
                "tokens": tokens,
                "actor": actor,
            },
        )

        def command(now: datetime) -> Assignment:
            machine = self._engine.machine
            choice = routing.assign(machine.state, task, now, machine.rankings)
            if isinstance(choice, routing.Nobody):
                wait = (choice.retry_at - now).total_seconds() if choice.retry_at else None
                return Assignment(agent=None, reason=choice.why, retry_after=wait)
            machine.run((choice,), now)
            return Assignment(
                agent=choice.agent,
                task_id=choice.task_id,
                supervised=choice.supervised,
                qa=choice.qa,
                reason=choice.why,
                probe=choice.way == "probe",
                lease_until=choice.until,
            )

        return self._engine.write(command)

    def record(
        self, agent: str, outcome: Outcome, *, actor: str | None = None, **fields: Unpack[OutcomeFields]
    ) -> Receipt:
        """Put one outcome on the record, and judge it.

        An unknown agent is registered. With the `task_id` of an assignment, missing fields come from that. A repeated
        `id` counts once.
        """
        return self._record([parse(Report, {"agent": agent, "outcome": outcome, **fields})], checked_actor(actor))[0]

    def record_many(self, outcomes: Iterable[Mapping[str, Any]], *, actor: str | None = None) -> tuple[Receipt, ...]:
        """Record up to 10,000 outcomes in one commit, all or none. Each has the arguments of `record` as its keys."""
        batch = list(islice(_each("outcomes", outcomes), limits.BATCH_ITEMS + 1))
        check_batch_size(len(batch))
        return self._record(parse_each(Report, batch, "outcome"), checked_actor(actor))

    def import_history(self, reports: Iterable[Report], *, actor: str | None = None) -> Imported:
        """Replay a history, such as `fairmark.intake` reads from files, in one commit.

        Unlike with `record_many`, the fleet's clock follows the reports, so that each is judged as of its own time.
        """
        remaining, actor = _each("reports", reports), checked_actor(actor)

        def command(now: datetime) -> Imported:
            engine, recorded, duplicates = self._engine, 0, 0
            while given := list(islice(remaining, _IMPORT_CHUNK)):
                chunk = parse_each(Report, given, "report", first=recorded + duplicates + 1)
                outcomes.check(engine.state, chunk, now)
                chunk = without_counted_runs(engine, chunk, actor)
                duplicates += len(given) - len(chunk)
                for report, fingerprint, repeat in history.sort_out_repeats(engine.store, chunk):
                    if not repeat:
                        engine.machine.replay(report, until=now, fingerprint=fingerprint, actor=actor)
                    recorded, duplicates = recorded + (not repeat), duplicates + repeat
                engine.flush()
            return Imported(recorded, duplicates)

        return self._engine.write_alone(command)

    def inherit(
        self, *, work: Sequence[PastWork] = (), failures: Sequence[PastFailure] = (), actor: str | None = None
    ) -> Inherited:
        """Take over another system's totals and errors, in one commit. They move no mark, and cause no penalty.

        Totals seed affinity and add to an agent's counts; later ones replace them. Failures enter the error ledger
        alone, and a repeated `id` counts once.
        """
        totals = parse_each(PastWork, [*map(_unbuilt, _each("work", work, "totals"))], "work")
        errors = parse_each(PastFailure, list(_each("failures", failures, "failures")), "failure")
        by_id, actor = {failure.id: failure for failure in reversed(errors)}, checked_actor(actor)

        def command(now: datetime) -> Inherited:
            machine, changed = self._engine.machine, 0
            state, ids = machine.state, list(by_id)
            chunks = (ids[start : start + _IMPORT_CHUNK] for start in range(0, len(ids), _IMPORT_CHUNK))
            known = {row.key for chunk in chunks for row in self._engine.store.by_keys(chunk)}
            new = [failure for failure in reversed(by_id.values()) if failure.id not in known]
            for each in totals:
                before = state.agents[each.agent].inherited if each.agent in state.agents else None
                machine.run(inheritance.inherit_work(state, each, actor), now)
                changed += state.agents[each.agent].inherited != before
            machine.run(inheritance.inherit_failures(state, new, actor), now)
            return Inherited(agents=changed, failures=len(new), duplicates=len(errors) - len(new))

        return self._engine.write_alone(command)

    def record_together(self, batches: Sequence[Batch]) -> list[tuple[Receipt, ...] | Exception]:
        """For edges: record several callers' parsed reports, each batch with its actor, in one commit.

        Each batch is stored whole or not at all, whatever becomes of the others, and gets its receipts or its error.
        """
        try:
            receipts = iter(self._engine.write(partial(self._take_in, batches)))
        except StoreError:
            raise
        except Exception:
            # Checking them all as one is much quicker, but does not tell whose fault it was.
            return self._engine.write_each(partial(self._take_in, [batch]) for batch in batches)
        return [tuple(islice(receipts, len(reports))) for reports, _ in batches]

    def _record(self, reports: list[Report], actor: str | None) -> tuple[Receipt, ...]:
        return self._engine.write(partial(self._take_in, [(reports, actor)]))

    def _take_in(self, batches: Sequence[Batch], now: datetime) -> tuple[Receipt, ...]:
        machine, receipts = self._engine.machine, []
        state = machine.state
        reports = [report for batch, _ in batches for report in batch]
        outcomes.check(state, reports, now)
        sorted_out = iter(history.sort_out_repeats(self._engine.store, reports))
        for batch, actor in batches:
            for report, fingerprint, repeat in islice(sorted_out, len(batch)):
                if not repeat:
                    machine.run(outcomes.record(state, report, now, fingerprint, actor), now)
                receipts.append(receipt(state, report.agent, report.id or f"#{state.recorded_seq}", repeat))
        return tuple(receipts)


def _each(name: str, given: object, items: str = "outcomes") -> Iterator[object]:
    if isinstance(given, Mapping | str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"{name} cannot be {shown(given)}", f"Give a list of {items}, each a mapping.")
    return iter(given)


def _unbuilt(given: object) -> object:
    """Building a struct checks no types, and parsing does not look inside one that is nested."""
    return msgspec.to_builtins(given) if isinstance(given, PastWork) else given


def receipt(state: State, agent_name: str, name: str, repeat: bool) -> Receipt:
    agent = state.agents[agent_name]
    return Receipt(name, agent_name, repeat, plain(agent.trust), state.level_of(agent))
