"""Incidents and system conditions, which excuse or soften failures."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from fairmark.core.discipline.penalties import outages, withdrawal
from fairmark.core.oversight import log
from fairmark.engine import codec, history
from fairmark.engine.aside import Aside
from fairmark.fleet.base import Base, checked_actor
from fairmark.model import inputs
from fairmark.model.events import ConditionsReported, IncidentWithdrawn, Noted
from fairmark.model.parsing import parse, parse_value
from fairmark.model.state import State
from fairmark.model.terms import Name, Text
from fairmark.model.views import IncidentPreview, IncidentView
from fairmark.store.base import Log, Search


class Incidents(Base):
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
        work = self._work_between(outage.start, outage.end)

        def command(now: datetime) -> IncidentView:
            state = self._engine.state
            name = outages.name_for(state, outage)
            self._engine.machine.run(outages.declare(state, outage, now, work()), now)
            return replace(_view(name, state, now), warning=outages.warning_for(state, outage))

        return self._engine.write(command)

    def preview_incident(
        self,
        *,
        provider: str | None = None,
        task_type: str | None = None,
        start: datetime | str | None = None,
        end: datetime | str | None = None,
    ) -> IncidentPreview:
        """What `incident` would excuse, and which penalties it would reconsider. Nothing is changed."""
        outage = parse(inputs.Outage, {"provider": provider, "task_type": task_type, "start": start, "end": end})
        work = self._work_between(outage.start, outage.end)
        return self._engine.read(lambda state, now: outages.preview(state, outage, now, work()))

    def end_incident(self, incident_id: str, *, actor: str | None = None) -> IncidentView:
        """End an incident now, or call off a planned one. Failures count again from here on."""
        incident_id, actor = parse_value(Name, "incident_id", incident_id), checked_actor(actor)
        return self._engine.decide(
            lambda state, now: outages.end(state, incident_id, now, actor), partial(_view, incident_id)
        )

    def withdraw_incident(
        self, incident_id: str, *, reason: str | None = None, actor: str | None = None
    ) -> IncidentView:
        """Undo a declared incident. Its failures and notes count again, points go, and agents are judged anew."""
        given = IncidentWithdrawn(
            incident_id=parse_value(Name, "incident_id", incident_id),
            reason=parse_value(Text | None, "reason", reason),
            actor=checked_actor(actor),
        )
        known = self._engine.read(partial(_view, incident_id))
        work, notes = self._work_between(known.start, known.end), self._notes_between(known.start, known.end)
        corrected = partial(history.corrected_after, self._engine.store)
        return self._engine.decide(
            lambda state, now: withdrawal.withdraw(state, given, now, work(), notes(), corrected),
            partial(_view, incident_id),
        )

    def incidents(self) -> tuple[IncidentView, ...]:
        """Declared and detected incidents, the latest first."""
        return self._engine.read(
            lambda state, now: tuple(log.incident_view(one, now) for one in reversed(state.incidents.values()))
        )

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

    def _work_between(self, start: datetime | None, end: datetime | None) -> Callable[[], outages.OutcomesSince]:
        """The long read is done now, outside the lock. Call the result inside it, to bring that up to date."""
        store = self._engine.store
        if start is None:
            return lambda: partial(history.outcomes_since, store)
        past = history.WorkBetween(Aside(self._engine), start, end)

        def caught_up() -> outages.OutcomesSince:
            past.catch_up(store)
            return past

        return caught_up

    def _notes_between(
        self, start: datetime, end: datetime | None
    ) -> Callable[[], dict[str, list[withdrawal.LoggedNote]]]:
        """By agent, and read in two steps like the work."""
        notes: dict[str, list[withdrawal.LoggedNote]] = {}

        def read(source: Log, after: int) -> int:
            head = source.head().seq
            for entry in map(codec.to_entry, history.scan(source, Search(after, head + 1, kinds=["noted"]))):
                if isinstance(entry.event, Noted) and start <= entry.at <= (end or entry.at):
                    notes.setdefault(entry.event.agent, []).append((entry.seq, entry.at, entry.event.note))
            return head

        aside = Aside(self._engine)
        earlier = history.last_before(aside, start, ["noted"])
        read_to = read(aside, earlier.seq if earlier else 0)

        def caught_up() -> dict[str, list[withdrawal.LoggedNote]]:
            nonlocal read_to
            read_to = read(self._engine.store, read_to)
            return notes

        return caught_up


def _view(incident_id: str, state: State, now: datetime) -> IncidentView:
    return log.incident_view(outages.named(state, incident_id), now)
