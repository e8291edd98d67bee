"""What else bears on an outcome: conduct, later grades, incidents and system conditions."""

from datetime import datetime
from functools import partial
from typing import Literal, TypedDict, Unpack

from fairmark.engine import history
from fairmark.errors import InputError
from fairmark.fleet.base import Base, checked_actor
from fairmark.fleet.recording import receipt
from fairmark.model import inputs
from fairmark.model.events import ConditionsReported
from fairmark.model.inputs import CollaborationResult, Conduct, Message
from fairmark.model.parsing import parse, parse_value
from fairmark.model.terms import Name, Outcome, QaVerdict, Severity, Text
from fairmark.model.views import IncidentView, Receipt, Standing
from fairmark.queries import agents, log
from fairmark.rules import conduct, outages, outcomes


class NoteFields(TypedDict, total=False):
    id: str | None
    task_id: str | None
    text: str | None
    rating: float | None
    result: CollaborationResult | None
    cpu: float | None
    memory: float | None
    network: float | None
    actor: str | None


class RevisionFields(TypedDict, total=False):
    agent: str | None
    quality: float | dict[str, float] | None
    qa: QaVerdict | None
    severity: Severity | None
    error_class: str | None
    lesson: str | None
    reason: str | None
    actor: str | None


class Context(Base):
    def note(self, agent: str, kind: Conduct, **fields: Unpack[NoteFields]) -> Receipt:
        """Record conduct, a collaboration, resource use, a restart, a check-in or a message."""
        note = parse(inputs.Note, {"agent": agent, "kind": kind, **fields})

        def command(now: datetime) -> Receipt:
            engine = self._engine
            name = note.id or f"#{engine.state.seq + 1}"
            [(_, fingerprint, repeat)] = history.sort_out_repeats(engine.store, [note])
            if not repeat:
                engine.machine.run(conduct.note(engine.state, note, now, fingerprint), now)
            return receipt(engine.state, agent, name, repeat)

        return self._engine.write(command)

    def speak_up(
        self, agent: str, kind: Message, text: str, *, task_id: str | None = None, actor: str | None = None
    ) -> Receipt:
        """The agent escalates a blocker or suggests an improvement. Both are free, and neither earns it anything."""
        # It takes no `id`: notes share theirs with outcomes, so an agent could use up that of its next failure.
        kind, text = parse_value(Message, "kind", kind), parse_value(Text, "text", text)
        if not text.strip():
            raise InputError("text is empty", "Say what is in the way, or what should change.")
        return self.note(agent, kind, text=text, task_id=task_id, actor=actor)

    def grade(self, id: str, outcome: Outcome, **fields: Unpack[RevisionFields]) -> Standing:
        """Settle a `finished` task, named by its outcome's id or its task id. The same grade again changes nothing."""
        return self._revise(parse(inputs.Revision, {"id": id, "outcome": outcome, **fields}), "grade")

    def amend(self, id: str, outcome: Outcome, **fields: Unpack[RevisionFields]) -> Standing:
        """Correct an outcome. Its points are put right, and a penalty that rested on it is reconsidered."""
        return self._revise(parse(inputs.Revision, {"id": id, "outcome": outcome, **fields}), "amend")

    def incident(
        self,
        *,
        provider: str | None = None,
        task_type: str | None = None,
        start: datetime | str | None = None,
        end: datetime | str | None = None,
        reason: str | None = None,
        id: str | None = None,
        actor: str | None = None,
    ) -> IncidentView:
        """Declare an outage for the fleet, a provider or a task type. Its failures are excused, past ones too.

        It starts now unless told otherwise, and without an `end` it lasts until `end_incident`. A repeated `id`
        counts once, and is refused if its scope, start or end differs.
        """
        scope = {"provider": provider, "task_type": task_type, "start": start, "end": end}
        outage = parse(inputs.Outage, {**scope, "reason": reason, "id": id, "actor": actor})

        def command(now: datetime) -> IncidentView:
            engine = self._engine
            name = outages.name_for(engine.state, outage)
            engine.machine.run(
                outages.declare(engine.state, outage, now, partial(history.marks_since, engine.store)), now
            )
            return log.incident_view(engine.state.incidents[name])

        return self._engine.write(command)

    def end_incident(self, incident_id: str, *, actor: str | None = None) -> IncidentView:
        """End an incident now. Failures count again from here on."""
        incident_id, actor = parse_value(Name, "incident_id", incident_id), checked_actor(actor)
        return self._engine.decide(
            lambda state, now: outages.end(state, incident_id, now, actor),
            lambda state, _: log.incident_view(state.incidents[incident_id]),
        )

    def incidents(self) -> tuple[IncidentView, ...]:
        """Declared and detected incidents, the latest first."""
        return self._engine.read(lambda state, _: tuple(map(log.incident_view, reversed(state.incidents.values()))))

    def report_conditions(
        self,
        *,
        load: float | None = None,
        latency_ms: float | None = None,
        backlog: int | None = None,
        network_trouble: bool = False,
        actor: str | None = None,
    ) -> None:
        """Report how the system is doing. While the report is fresh, high load and network trouble soften penalties."""
        values = {"load": load, "latency_ms": latency_ms, "backlog": backlog, "network_trouble": network_trouble}
        event = ConditionsReported(conditions=parse(inputs.Conditions, values), actor=checked_actor(actor))
        self._engine.decide(lambda *_: [event], lambda *_: None)

    def _revise(self, revision: inputs.Revision, cause: Literal["grade", "amend"]) -> Standing:
        def command(now: datetime) -> Standing:
            engine = self._engine
            agent, mark = history.find_outcome(engine.store, engine.state, revision.id, revision.agent)
            engine.machine.run(outcomes.revise(engine.state, agent, mark, revision, now, cause=cause), now)
            return agents.standing(engine.state, agent, now)

        return self._engine.write(command)
