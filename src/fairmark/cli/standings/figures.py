"""Where agents stand: `overview`, `leaderboard`, `explain`, `predict` and `ledger`."""

from collections.abc import Sequence

from fairmark.cli.shared import output, phrases
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Agent, Json, Target
from fairmark.core.routing.levels import RUNGS
from fairmark.model.spelling import counted, dollars, mark, seconds
from fairmark.model.views import Standing


def overview(*, target: Target = TARGET, json: Json = False) -> None:
    """Show the fleet in a few figures, and where its verdicts come from.

    Example: fairmark overview
    """
    with open_fleet(target) as fleet:
        whole = fleet.overview()
    if json:
        output.json(whole)
        return
    output.facts(
        {
            "agents": f"{whole.agents:,}, in {whole.mode} mode",
            "success": whole.record,
            "penalties": f"{whole.penalties:,} in force, {counted(whole.reviews, 'review')} open",
            "early verdicts": f"{whole.early_verdicts:,} wait for their tasks" if whole.early_verdicts else None,
            "expired verdicts": f"{whole.expired_verdicts:,}, whose tasks never came"
            if whole.expired_verdicts
            else None,
        }
    )
    if whole.task_types:
        output.heading("By task type")
        output.table(("type", "success"), ((kind.task_type, kind.record) for kind in whole.task_types))
    if whole.sources:
        output.heading("Verdicts")
        rows = ((s.source, f"{s.passes:,}", f"{s.fails:,}", "only complains" * s.only_complains) for s in whole.sources)
        output.table(("source", ">passes", ">fails", ""), rows)
    for pair in whole.agreement:
        output.say(f"{' and '.join(pair.sources)} agree on {pair.agreed:,} of {counted(pair.tasks, 'task')}.")


def leaderboard(*, task_type: str | None = None, target: Target = TARGET, json: Json = False) -> None:
    """List the working agents, the best first.

    Example: fairmark leaderboard --task-type api

    Args:
        task_type: Rank by the chance of success at this kind of work, not by reputation.
    """
    with open_fleet(target) as fleet:
        board = fleet.leaderboard(task_type)
    if json:
        output.json({"agents": board})
    elif board:
        _show_board(board, task_type)
    else:
        output.say(f"No agent takes {task_type} tasks." if task_type else "There is no working agent yet.")


def explain(agent: Agent, *, target: Target = TARGET, json: Json = False) -> None:
    """Say why an agent stands where it does.

    The tasks behind any penalty follow.

    Example: fairmark explain coder
    """
    with open_fleet(target) as fleet:
        why = fleet.explain(agent)
    if json:
        output.json(why)
        return
    output.say(why.summary, "bold")
    output.say()
    output.say(why.trust)
    output.say(why.reputation)
    if why.penalty_id:
        output.say(f"{why.penalty} The penalty's id is {why.penalty_id}.")
    phrases.show_exhibits(why.case)


def predict(agent: Agent, *, task_type: str | None = None, target: Target = TARGET, json: Json = False) -> None:
    """Give an agent's chance of success, and what a task should cost and take.

    With few tasks to go on, it leans on the agent's other work, and on the fleet's.

    Example: fairmark predict coder --task-type api

    Args:
        task_type: At this kind of work. By default, at any.
    """
    with open_fleet(target) as fleet:
        chance = fleet.predict(agent, task_type)
    work = f" at {task_type}" if task_type else ""
    interval = f"95% interval {chance.low:.0%} to {chance.high:.0%}, from {counted(chance.tasks, 'task')}"
    if chance.graded < chance.tasks:
        interval += f", {chance.graded:,} of them graded" if chance.graded else ", none of them graded"
    said = f"{agent}'s chance of success{work} is {chance.probability:.0%} ({interval})."
    if chance.cost_usd is not None:
        said += f" A task should cost about {dollars(chance.cost_usd)}."
    if chance.duration_s is not None:
        said += f" It should take about {seconds(chance.duration_s)}."
    output.answer(chance, said, as_json=json)


def ledger(
    agent: str | None = None, *, task_type: str | None = None, target: Target = TARGET, json: Json = False
) -> None:
    """List errors and their lessons, the commonest first.

    Example: fairmark ledger coder

    Args:
        agent: Only this agent's.
        task_type: Only those at this kind of work.
    """
    with open_fleet(target) as fleet:
        lines = fleet.ledger(agent, task_type=task_type)
    rows = ((e.agent, e.task_type, e.error_class, f"{e.count:,}", output.moment(e.last_at)) for e in lines)
    headers = ("agent", "type", "error", ">count", "last (UTC)")
    output.listing({"errors": lines}, headers, rows, empty="No error is on the record.", as_json=json)
    for line in lines:
        if line.lessons and not json:
            output.heading(f"Lessons: {', '.join(filter(None, (line.agent, line.task_type, line.error_class)))}")
            for lesson in line.lessons:
                output.say(lesson, indent=2)


def _show_board(board: Sequence[Standing], task_type: str | None) -> None:
    output.table(
        (">#", "agent", ">trust", ">reputation", "tier", "success", "penalty"),
        (
            (
                str(place),
                standing.agent,
                mark(standing.trust),
                mark(standing.reputation),
                standing.tier + ("*" if standing.provisional else ""),
                standing.record,
                _penalty(standing),
            )
            for place, standing in enumerate(board, 1)
        ),
    )
    for standing in board:
        if standing.retry_at:
            output.say(f"{standing.agent} is unavailable, and is next tried at {output.utc(standing.retry_at)}.")
    if task_type:
        output.say(f"Ranked by the chance of success at {task_type}. The figures cover all work.", "dim")
    if any(standing.provisional for standing in board):
        output.say("* Provisional: too few graded tasks to say.", "dim")
    if any(standing.enforced_level < standing.level for standing in board):
        output.say("A penalty in brackets is shown, but not enforced.", "dim")


def _penalty(standing: Standing) -> str:
    if not standing.level:
        return output.ABSENT
    said = f"{standing.level} {RUNGS[standing.level].name}" + (
        f" for {', '.join(standing.scope)}" if standing.scope else ""
    )
    if standing.enforced_level >= standing.level:
        return said
    return f"{standing.enforced_level} ({said})" if standing.enforced_level else f"({said})"
