"""What else bears on an outcome: `note`, `incident` and `conditions`."""

from cyclopts import App

from fairmark.cli.shared import output, phrases
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, TARGET, Agent, Change, Flag, Json, Reason, Target
from fairmark.model.inputs import CollaborationResult, Conduct
from fairmark.model.spelling import counted
from fairmark.model.views import IncidentView

incident = App(name="incident", help="Declare, end, withdraw and list outages.\n\nExample: fairmark incident list")


def note(
    agent: Agent,
    kind: Conduct,
    *,
    text: str | None = None,
    id: str | None = None,
    task_id: str | None = None,
    rating: float | None = None,
    result: CollaborationResult | None = None,
    cpu: float | None = None,
    memory: float | None = None,
    network: float | None = None,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Record conduct, a collaboration or resource use.

    Example: fairmark note coder production_bug --text "Dropped an index"

    Args:
        kind: What happened.
        text: Anything more to say.
        id: Names this note, so that recording it again counts once.
        task_id: The task that it is about.
        rating: A review's rating, from 0 to 5.
        result: How a collaboration ended.
        cpu: Use as a share of the agent's allocation, where 1 is all of it.
        memory: The same, for memory.
        network: The same, for the network.
    """
    with open_fleet(change, create=True) as fleet:
        receipt = fleet.note(
            agent,
            kind,
            text=text,
            id=id,
            task_id=task_id,
            rating=rating,
            result=result,
            cpu=cpu,
            memory=memory,
            network=network,
            actor=change.actor,
        )
    phrases.show_receipt(kind, receipt, json=json)


def conditions(
    *,
    load: float | None = None,
    latency_ms: float | None = None,
    backlog: int | None = None,
    network_trouble: Flag = False,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Report how the system is doing.

    While the report is fresh, high load and network trouble soften penalties.

    Example: fairmark conditions --load 0.95 --backlog 1200

    Args:
        load: From 0 to 1.
        latency_ms: The system's latency, in milliseconds.
        backlog: How many tasks are waiting.
        network_trouble: The network is failing.
    """
    with open_fleet(change, create=True) as fleet:
        fleet.report_conditions(
            load=load, latency_ms=latency_ms, backlog=backlog, network_trouble=network_trouble, actor=change.actor
        )
    output.answer(
        {"load": load, "latency_ms": latency_ms, "backlog": backlog, "network_trouble": network_trouble},
        "Recorded the system's conditions.",
        as_json=json,
    )


@incident.command
def declare(
    *,
    provider: str | None = None,
    task_type: str | None = None,
    start: str | None = None,
    end: str | None = None,
    id: str | None = None,
    dry_run: Flag = False,
    reason: Reason = None,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Declare an outage, and excuse its failures, past ones too.

    It covers the whole fleet unless a provider or a task type is given.

    Example: fairmark incident declare --provider acme --reason "API down"

    Args:
        provider: Only this provider's agents.
        task_type: Only this kind of work.
        start: When it began, such as 2026-03-02T09:15:00Z. By default, now.
        end: When it ended. By default, it lasts until `incident end`.
        id: A name for it. By default, one is made up.
        dry_run: Only say what it would excuse.
    """
    if dry_run:
        with open_fleet(change) as fleet:
            preview = fleet.preview_incident(provider=provider, task_type=task_type, start=start, end=end)
        whose = ", ".join(f"{excuse.failures:,} of {excuse.agent}" for excuse in preview.agents)
        said = f"It would excuse {counted(preview.excused, 'failure')}{': ' * bool(whose)}{whose}."
        output.answer(preview, preview.warning or said, as_json=json)
        return
    with open_fleet(change, create=True) as fleet:
        outage = fleet.incident(
            provider=provider, task_type=task_type, start=start, end=end, id=id, reason=reason, actor=change.actor
        )
    _show("Declared", outage, json=json)


@incident.command
def end(id: str, *, change: Change = CHANGE, json: Json = False) -> None:
    """End an incident now.

    Example: fairmark incident end api-down

    Args:
        id: The incident, as `incident list` names it.
    """
    with open_fleet(change, create=True) as fleet:
        outage = fleet.end_incident(id, actor=change.actor)
    _show("Ended", outage, json=json)


@incident.command
def withdraw(id: str, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Undo a declared incident, so that its failures count again.

    Example: fairmark incident withdraw api-down --reason "Wrong hours"

    Args:
        id: The incident, as `incident list` names it.
    """
    with open_fleet(change) as fleet:
        outage = fleet.withdraw_incident(id, reason=reason, actor=change.actor)
    output.answer(outage, f"Withdrew {outage.id}. Its failures count again.", as_json=json)


@incident.command(name="list")
def list_(*, target: Target = TARGET, json: Json = False) -> None:
    """List declared and detected incidents, the latest first.

    Example: fairmark incident list
    """
    with open_fleet(target) as fleet:
        outages = fleet.incidents()
    headers = ("incident", "covers", "from (UTC)", "until", ">excused", "reason")
    output.listing(
        {"incidents": outages}, headers, map(_row, outages), empty="There has been no incident.", as_json=json
    )


def _row(outage: IncidentView) -> output.Cells:
    return (
        outage.id,
        _scope(outage),
        output.moment(outage.start),
        output.moment(outage.end) if outage.end and outage.status != "withdrawn" else outage.status,
        f"{outage.excused:,}",
        outage.reason or ("detected" if outage.detected else output.ABSENT),
    )


def _scope(outage: IncidentView) -> str:
    limits = (outage.provider and f"provider {outage.provider}", outage.task_type and f"{outage.task_type} tasks")
    return ", ".join(filter(None, limits)) or "the fleet"


def _show(done: str, outage: IncidentView, *, json: bool) -> None:
    effect = outage.warning or f"It has excused {counted(outage.excused, 'failure')}."
    output.answer(outage, f"{done} {outage.id} for {_scope(outage)}. {effect}", as_json=json)
