"""Incidents and system conditions, which excuse or soften failures."""

from datetime import datetime
from functools import partial

from fairmark.core.discipline.penalties import outages
from fairmark.core.oversight import log
from fairmark.engine import history
from fairmark.engine.aside import Aside
from fairmark.fleet.base import Base, checked_actor
from fairmark.model import inputs
from fairmark.model.events import ConditionsReported
from fairmark.model.parsing import parse, parse_value
from fairmark.model.terms import Name
from fairmark.model.views import IncidentView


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
        past = history.WorkBetween(Aside(self._engine), outage.start, outage.end) if outage.start else None

        def command(now: datetime) -> IncidentView:
            engine = self._engine
            name = outages.name_for(engine.state, outage)
            if past:
                past.catch_up(engine.store)
            work = past or partial(history.outcomes_since, engine.store)
            engine.machine.run(outages.declare(engine.state, outage, now, work), now)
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
