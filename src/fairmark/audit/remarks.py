"""The sentences around the findings: the summary, whom to trust, and how the history was read."""

from collections.abc import Iterator, Sequence

from fairmark.audit import words
from fairmark.audit.results import AgentRow, Contest, Finding
from fairmark.core.routing.levels import REDUCED
from fairmark.core.scoring.odds import shifted
from fairmark.intake import History
from fairmark.model.policy import Policy
from fairmark.model.spelling import counted

_DEEDS = {"worse": "got worse", "better": "got better", "below_peers": "did far worse than the others"}
_MOST_SPECIALISTS = 5


def summary(findings: Sequence[Finding], rows: Sequence[AgentRow], history: History, policy: Policy) -> str:
    parts = []
    for kind, deed in _DEEDS.items():
        if agents := {finding.agent for finding in findings if finding.kind == kind}:
            parts.append(f"{counted(len(agents), 'agent')} {deed}")
    if outages := sum(finding.kind == "outage" for finding in findings):
        parts.append(f"there {'was' if outages == 1 else 'were'} {counted(outages, 'outage')}")
    said = [f"{words.listed(parts).capitalize()}."] if parts else []
    rates = [row.success_rate for row in rows if row.success_rate is not None and not row.provisional]
    if not parts and len(set(rates)) > 1:
        said.append(f"The agents succeeded at {words.percent(min(rates))} to {words.percent(max(rates))}.")
    if policy.detection.method == "windows":
        said.append("This policy judges by fixed limits, so it does not look for change.")
    elif len(history.unordered_agents) == len(rows):
        said.append("The rows are not in time order, so changes and outages cannot be seen.")
    elif not any(finding.kind in ("worse", "better") for finding in findings):
        said.append("No agent was found to have got worse or better.")
    restricted = sum(row.peak_level >= REDUCED for row in rows)
    whom = f"{restricted:,} of {counted(len(rows), 'agent')}" if restricted else "nobody"
    return " ".join([*said, f"Fairmark would have restricted {whom}."])


def advice(
    overall: Contest | None, task_types: Sequence[Contest], rows: Sequence[AgentRow], policy: Policy
) -> Iterator[str]:
    if overall is None:
        yield "No task was graded, so the agents cannot be ranked."
        return
    yield _of_best(overall, rows)
    most = max(rows, key=lambda row: (not row.provisional, row.success_rate_all_rows))
    if most is not rows[0] and most.success_rate_all_rows > rows[0].success_rate_all_rows and rows[0].system_errors:
        rate = words.percent(most.success_rate_all_rows)
        yield f"Over all rows, which counts system errors as not succeeded, {most.agent} leads with {rate}."
    yield from _of_laggards(rows, policy)
    if len(rows) > 1 and len(task_types) > 1:
        yield from _of_task_types(task_types)
    yield from _of_cost(overall, rows)


def notes(history: History, rows: Sequence[AgentRow], findings: Sequence[Finding], policy: Policy) -> Iterator[str]:
    yield from _of_chance(findings, history.rows, policy)
    yield from _of_order(history, len(rows))
    yield from _of_counting(rows, history.rows)
    if history.duplicates:
        yield f"Left out as repeats of an earlier id: {counted(history.duplicates, 'row')}."
    if history.skipped.count:
        yield f"Left out as bad: {counted(history.skipped.count, 'row')}. The first: {history.skipped.errors[0]}"
    for names in history.lookalikes[:3]:
        yield f"These names look alike but were kept apart: {words.listed([repr(name) for name in names])}."


def _of_best(overall: Contest, rows: Sequence[AgentRow]) -> str:
    changed = next(row.changed_at_task for row in rows if row.agent == overall.agent)
    since = f" since it changed at task {changed:,}" if changed else ""
    record = f"{words.percent(overall.best.rate)} of {counted(overall.best.tasks, 'graded task')}{since}"
    if overall.sureness == "alone":
        return f"{overall.agent} succeeded at {record}."
    now = " now" if any(row.changed_at_task for row in rows) else ""
    verdict = {
        "too_few": "That is too few tasks to be sure.",
        "clear": f"It is clearly ahead of {overall.runner_up}, at {words.percent(overall.runner_up_rate)}.",
        "close": f"Chance could explain its lead over {words.listed(overall.rivals, 2)}.",
    }[overall.sureness]
    return f"{overall.agent} has the best record{now}: {record}. {verdict}"


def _of_laggards(rows: Sequence[AgentRow], policy: Policy) -> Iterator[str]:
    """A record can be plainly poor long before it is conclusive, and the reader should not miss it."""
    laggards = [
        f"{row.agent} ({words.percent(row.success_rate, 0)}, the others {words.percent(row.peers_rate, 0)})"
        for row in reversed(rows)
        if row.peak_level < REDUCED
        and not (row.provisional or row.changed_at_task)
        and row.success_rate is not None
        and row.peers_rate is not None
        and row.high < row.peers_rate
        and row.success_rate < shifted(row.peers_rate, 1 / policy.detection.peer_slack)
    ]
    if laggards:
        yield (
            f"Clearly behind the others on the same kinds of work: {words.listed(laggards)}. "
            "That is a reason to send work elsewhere, but no stretch of it gave the proof that a restriction needs."
        )


def _of_chance(findings: Sequence[Finding], total: int, policy: Policy) -> Iterator[str]:
    every = policy.detection.false_alarm_every_tasks
    if 2 * total >= every and any(finding.kind == "worse" for finding in findings):
        expected = counted(max(1, total / every), "regression")
        yield (
            f"The policy allows one false alarm in {every:,} tasks, so in a history this long up to about {expected} "
            "may be chance. Those are brief, and end in recovery. For fewer, raise detection.false_alarm_every_tasks."
        )


def _of_task_types(contests: Sequence[Contest]) -> Iterator[str]:
    won: dict[str, list[str]] = {}
    for contest in contests:
        if contest.sureness == "clear":
            figures = f"{words.percent(contest.best.rate, 0)}, next best {words.percent(contest.runner_up_rate, 0)}"
            won.setdefault(contest.agent, []).append(f"{contest.task_type} ({figures})")
    for agent, task_types in list(won.items())[:_MOST_SPECIALISTS]:
        yield f"{agent} is clearly the best at {words.listed(task_types)}."
    if not won:
        yield f"No agent is clearly the best at any of the {len(contests):,} task types."
    elif open_types := [str(contest.task_type) for contest in contests if contest.sureness != "clear"]:
        yield f"No agent is clearly the best at {words.listed(open_types)}."


def _of_cost(overall: Contest, rows: Sequence[AgentRow]) -> Iterator[str]:
    costs = {row.agent: row.cost_per_success_usd for row in rows if row.cost_per_success_usd and not row.provisional}
    if not costs:
        return
    cheapest, *others = sorted(costs, key=costs.__getitem__)
    said = f"Over the whole history, a success cost {words.dollars(costs[cheapest])} with {cheapest}"
    if not others:
        yield f"{said}."
        return
    said += f", the cheapest, and {words.dollars(costs[others[-1]])} with {others[-1]}, the dearest."
    leaders = [agent for agent in (cheapest, *others) if agent == overall.agent or agent in overall.rivals]
    if len(leaders) > 1 and leaders[0] != cheapest:
        said += f" Of the {len(leaders):,} at the top, {leaders[0]} is cheapest, at {words.dollars(costs[leaders[0]])}."
    yield said


def _of_order(history: History, agents: int) -> Iterator[str]:
    if not history.timed:
        untimed = len(history.untimed_agents)
        cause = f"{counted(untimed, 'agent')} had no times" if 0 < untimed < agents else "The rows have no real times"
        yield (
            f"{cause}, so each agent's rows were replayed in file order, with the agents taking turns. "
            "This report therefore speaks in task counts, and no outage can be found."
        )
    if grouped := sorted(history.unordered_agents):
        whose = "Every agent's rows" if len(grouped) == agents else f"The rows of {words.listed(grouped)}"
        yield (
            f"{whose} come grouped by task type, so file order is not time: a move from easy tasks to hard ones "
            "would look like a decline. Such an agent is compared with its peers only, on all its rows so far. "
            "Trust and reputation follow the latest rows, so here they mostly reflect the last task types."
        )


def _of_counting(rows: Sequence[AgentRow], total: int) -> Iterator[str]:
    left_out = {
        "system error": sum(row.system_errors for row in rows),
        "cancelled task": sum(row.cancelled for row in rows),
        "excused failure": sum(row.excused for row in rows),
    }
    if named := [counted(count, noun) for noun, count in left_out.items() if count]:
        yield (
            f"Success is over graded tasks. It leaves out {words.listed(named)}, as not the agent's fault. "
            "The rate over all rows counts them as not succeeded."
        )
    else:
        yield "Success is over all rows: there is no system error, cancelled task or excused failure to leave out."
    if ungraded := sum(row.ungraded for row in rows):
        yield (
            f"{words.percent(ungraded / total)} of the rows ({ungraded:,}) are ungraded: the task finished, but nobody "
            "checked the result. They count as successes, so the rates may flatter."
        )
    if (repeated := sum(row.graded * (1 - row.independent_share) for row in rows) / total) >= 0.01:
        yield (
            f"{words.percent(repeated, 0)} of the rows are repeated attempts at a task. They count in the rates, "
            "but not as evidence against an agent, and they do not narrow the intervals."
        )
