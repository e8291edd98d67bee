"""Who is in the fleet: `register` and `retire`."""

from typing import Annotated

from cyclopts import Parameter

from fairmark.cli.shared import phrases
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, Agent, Change, Json, Reason


def register(
    agent: Agent,
    *,
    provider: str | None = None,
    group: str | None = None,
    task_types: Annotated[list[str] | None, Parameter(name="--task-type")] = None,
    capacity: int | None = None,
    version: str | None = None,
    rate: float | None = None,
    burst: float | None = None,
    supervisor: str | None = None,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Add an agent, or change its profile.

    What is left out keeps its earlier value.

    Example: fairmark register coder --task-type api --task-type db --capacity 4

    Args:
        provider: Whose model it runs on. Agents of one provider share outages.
        group: It is compared with the other agents of this group.
        task_types: A kind of work that it takes. Repeatable; by default, all.
        capacity: How many tasks it can hold at once. By default, any number.
        version: Its version. Each version gets its own figures.
        rate: Tasks an hour.
        burst: How many tasks may come at once within that rate.
        supervisor: Who answers for it.
    """
    with open_fleet(change, create=True) as fleet:
        standing = fleet.register(
            agent,
            provider=provider,
            group=group,
            task_types=task_types,
            capacity=capacity,
            version=version,
            rate=rate,
            burst=burst,
            supervisor=supervisor,
            actor=change.actor,
        )
    phrases.show_standing("Registered.", standing, json=json)


def retire(agent: Agent, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Give an agent no more work.

    Its record stays, and `register` brings it back.

    Example: fairmark retire coder --reason "Replaced by coder-2"
    """
    with open_fleet(change, create=True) as fleet:
        standing = fleet.retire(agent, reason=reason, actor=change.actor)
    phrases.show_standing("Retired.", standing, json=json)
