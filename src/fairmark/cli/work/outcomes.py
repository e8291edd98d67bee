"""The orchestrator's commands: `assign`, `record`, `grade` and `amend`."""

from typing import Annotated

from cyclopts import Parameter

from fairmark.cli.shared import output, phrases
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, Agent, Change, Flag, Json, Reason
from fairmark.cli.shared.status import DONE, FAILED
from fairmark.cli.shared.tasks import ANY_TASK, NO_RESULT, ResultFlags, TaskFlags
from fairmark.model.terms import Outcome
from fairmark.model.views import Assignment

Ending = Annotated[Outcome, Parameter(help="How the task ended.")]
OutcomeId = Annotated[str, Parameter(help="The outcome's id, or its task's.")]
Owner = Annotated[str | None, Parameter(help="Whose outcome, if several agents tried that task.")]


def assign(
    *,
    among: list[str] | None = None,
    value_usd: float | None = None,
    tokens: float = 1,
    exclude: list[str] | None = None,
    min_chance: float | None = None,
    max_cost_usd: float | None = None,
    max_seconds: float | None = None,
    task: TaskFlags = ANY_TASK,
    change: Change = CHANGE,
    json: Json = False,
) -> int:
    """Choose an agent for a task.

    The task holds the agent's capacity until its outcome is recorded. Exits with 1 if nobody may take it.

    Example: fairmark assign --task-type api --priority P1

    Args:
        among: Choose only from these agents. Repeatable.
        value_usd: What a success is worth, to weigh against each agent's cost.
        tokens: How much of the agent's rate the task uses.
        exclude: Never choose these agents. Repeatable.
        min_chance: Choose the cheapest agent with at least this chance of success, from 0 to 1.
        max_cost_usd: Leave out agents that are expected to cost more.
        max_seconds: Leave out agents that are expected to take longer.
    """
    with open_fleet(change, create=True) as fleet:
        job = fleet.assign(
            among=among,
            value_usd=value_usd,
            tokens=tokens,
            exclude=exclude,
            min_chance=min_chance,
            max_cost_usd=max_cost_usd,
            max_seconds=max_seconds,
            actor=change.actor,
            **vars(task),
        )
    if json:
        output.json(job)
    else:
        _show_assignment(job)
    return FAILED if job.agent is None else DONE


def record(
    agent: Agent,
    outcome: Ending,
    *,
    id: str | None = None,
    at: str | None = None,
    duration_s: float | None = None,
    cost_usd: float | None = None,
    retries: int | None = None,
    version: str | None = None,
    provider: str | None = None,
    trace_id: str | None = None,
    crashed: Flag = False,
    retry_after_s: float | None = None,
    task: TaskFlags = ANY_TASK,
    result: ResultFlags = NO_RESULT,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Record how a task ended, and judge it.

    An unknown agent is registered.

    Example: fairmark record coder success --task-type api --cost-usd 0.12

    Args:
        id: Names this outcome, so that recording it again counts once.
        at: When it ended, such as 2026-03-02T09:15:00Z. By default, now.
        duration_s: How long it took, in seconds.
        cost_usd: What it cost.
        retries: How many more tries it took after the first.
        version: The agent's version.
        provider: Whose model the agent ran on.
        trace_id: Its trace, which findings point to.
        crashed: It failed without running to its end, so there was no answer to judge.
        retry_after_s: With a system error, how long the provider asked to be left alone.
    """
    with open_fleet(change, create=True) as fleet:
        receipt = fleet.record(
            agent,
            outcome,
            id=id,
            at=at,
            duration_s=duration_s,
            cost_usd=cost_usd,
            retries=retries,
            version=version,
            provider=provider,
            trace_id=trace_id,
            crashed=crashed,
            retry_after_s=retry_after_s,
            actor=change.actor,
            **vars(task),
            **vars(result),
        )
    phrases.show_receipt(outcome, receipt, json=json)


def grade(
    id: OutcomeId,
    outcome: Annotated[Outcome | None, Parameter(help="The verdict. Without it, --quality decides.")] = None,
    *,
    agent: Owner = None,
    reason: Reason = None,
    result: ResultFlags = NO_RESULT,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Give a verdict on a task: an outcome, a score, or both.

    Each source may grade a task once. With --agent, a verdict may come before its task, and then waits for it.

    Example: fairmark grade task-17 --quality 0.9 --source judge
    """
    with open_fleet(change, create=True) as fleet:
        standing = fleet.grade(id, outcome, agent=agent, reason=reason, actor=change.actor, **vars(result))
    phrases.show_standing(f"Graded {id} as {outcome}." if outcome else f"Scored {id}.", standing, json=json)


def amend(
    id: OutcomeId,
    outcome: Ending,
    *,
    agent: Owner = None,
    reason: Reason = None,
    result: ResultFlags = NO_RESULT,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Correct an outcome.

    Its points are put right, and a penalty that rested on it is reconsidered.

    Example: fairmark amend task-17 system_error --reason "The API was down"
    """
    with open_fleet(change, create=True) as fleet:
        standing = fleet.amend(id, outcome, agent=agent, reason=reason, actor=change.actor, **vars(result))
    phrases.show_standing(f"Amended {id} to {outcome}.", standing, json=json)


def _show_assignment(job: Assignment) -> None:
    if job.agent is None:
        wait = "" if job.retry_after is None else f" Try again in {output.number(job.retry_after)} seconds."
        output.error(f"{job.reason.rstrip('.')}.{wait}")
        return
    output.say(job.agent, "bold")
    output.facts(
        {
            "task": job.task_id,
            "version": job.version,
            "why": job.reason,
            "fallbacks": ", ".join(job.fallbacks) or None,
            "QA": job.qa,
            "supervised": "yes" if job.supervised else None,
            "held until": output.utc(job.lease_until) if job.lease_until else None,
        }
    )
