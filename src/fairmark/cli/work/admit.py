"""`admit`, for callers who choose the agent themselves."""

from fairmark.cli.shared import output, status
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Agent, Json, Target
from fairmark.cli.shared.tasks import Difficulty
from fairmark.model.terms import Priority


def admit(
    agent: Agent,
    *,
    task_type: str | None = None,
    priority: Priority | None = None,
    difficulty: Difficulty = None,
    tokens: float = 1,
    target: Target = TARGET,
    json: Json = False,
) -> int:
    """Ask whether an agent may take a task now, and under what limits. Exits with 1 if it may not.

    Example: fairmark admit coder --priority P1

    Args:
        task_type: The kind of work.
        priority: Checked against its trust, if given.
        difficulty: From 0 to 1, or a word. Checked against its tier and level, if given.
        tokens: What the task costs a throttled agent. 0 asks without spending.
    """
    with open_fleet(target, create=True) as fleet:
        answer = fleet.admit(agent, task_type=task_type, priority=priority, difficulty=difficulty, tokens=tokens)
    if json:
        output.json(answer)
    else:
        limits = answer.limits
        output.say(answer.reason)
        output.facts(
            {
                "version": answer.version,
                "available": None if answer.available else "no",
                "retry in": None if answer.retry_after is None else f"{output.number(answer.retry_after)} seconds",
                "enforcing would refuse it": answer.would_refuse,
                "compute": output.percent(limits.compute),
                "tasks an hour": None if limits.rate_per_hour is None else output.number(limits.rate_per_hour),
                "tokens left": None if limits.tokens_left is None else output.number(limits.tokens_left),
                "QA": limits.qa + (", supervised" if limits.supervised else ""),
            }
        )
    return status.DONE if answer.allowed else status.FAILED
