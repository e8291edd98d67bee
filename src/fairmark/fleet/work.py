"""The orchestrator's calls: who is in the fleet, who gets a task, and how it went."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypedDict, Unpack

from fairmark.batches import one_batch
from fairmark.core.roster import membership
from fairmark.core.routing import assignment
from fairmark.fleet.base import Base, checked_actor, standing_of
from fairmark.fleet.recording import take_in
from fairmark.model.inputs import Profile, Report, Task
from fairmark.model.parsing import parse, parse_each
from fairmark.model.terms import Difficulty, Outcome, Priority, QaVerdict, Severity
from fairmark.model.views import Assignment, Receipt, Standing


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
    source: str | None
    trace_id: str | None
    crashed: bool
    retry_after_s: float | None
    error_signs: str | None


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
        return self._engine.decide(lambda state, _: membership.register(state, profile, actor), standing_of(agent))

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
        exclude: Sequence[str] | None = None,
        min_chance: float | None = None,
        max_cost_usd: float | None = None,
        max_seconds: float | None = None,
        actor: str | None = None,
    ) -> Assignment:
        """Choose an agent for a task. The task holds its capacity until the outcome, or until the lease ends.

        `min_chance` asks for the cheapest agent that is good enough. `max_cost_usd` and `max_seconds` leave out those
        expected to exceed them. If nobody qualifies, the nearest gets the task. Giving a `task_id` again passes over
        the agents that have failed it.
        """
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
                "exclude": exclude,
                "min_chance": min_chance,
                "max_cost_usd": max_cost_usd,
                "max_seconds": max_seconds,
                "actor": actor,
            },
        )

        def command(now: datetime) -> Assignment:
            machine = self._engine.machine
            membership.check_room(machine.state, (), (task.task_type,))
            placed = assignment.assign(machine.state, task, now, machine.rankings)
            if isinstance(placed, assignment.Nobody):
                wait = (placed.retry_at - now).total_seconds() if placed.retry_at else None
                return Assignment(agent=None, reason=placed.why, retry_after=wait)
            choice = placed.event
            machine.run((choice,), now)
            return Assignment(
                agent=choice.agent,
                task_id=choice.task_id,
                supervised=choice.supervised,
                qa=choice.qa,
                reason=choice.why,
                probe=choice.way == "probe",
                lease_until=choice.until,
                fallbacks=placed.fallbacks,
                version=choice.version or machine.state.agents[choice.agent].profile.version,
            )

        return self._engine.write(command)

    def record(
        self, agent: str, outcome: Outcome, *, actor: str | None = None, **fields: Unpack[OutcomeFields]
    ) -> Receipt:
        """Put one outcome on the record, and judge it.

        An unknown agent is registered. With the `task_id` of an assignment, missing fields come from that. A repeated
        `id` counts once.
        """
        report = parse(Report, {"agent": agent, "outcome": outcome, **fields})
        return self._engine.write(partial(take_in, self._engine, [([report], checked_actor(actor))]))[0]

    def record_many(self, outcomes: Iterable[Mapping[str, Any]], *, actor: str | None = None) -> tuple[Receipt, ...]:
        """Record up to 10,000 outcomes in one commit, all or none. Each has the arguments of `record` as its keys."""
        reports = parse_each(Report, one_batch(outcomes), "outcome")
        return self._engine.write(partial(take_in, self._engine, [(reports, checked_actor(actor))]))
