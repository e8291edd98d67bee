"""The sentences around the findings: the summary, whom to trust, and how the history was read."""

from collections.abc import Iterator, Sequence

from fairmark.audit import words
from fairmark.audit.phrases import KINDS, ranking
from fairmark.audit.results import AgentRow, Audit, Contest, Finding, Spared
from fairmark.audit.savings import MARGIN
from fairmark.core.detection.sentences import NOTICEABLE_CAUTION
from fairmark.core.routing.levels import REDUCED
from fairmark.core.scoring.odds import shifted
from fairmark.intake import History
from fairmark.model.policy import Policy
from fairmark.model.spelling import counted
from fairmark.model.terms import RECORD

_MOST_SPECIALISTS = 5


def summary(audit: Audit, history: History, policy: Policy) -> str:
    findings, rows, parts = audit.findings, audit.agents, []
    for kind, wording in KINDS.items():
        if agents := {finding.agent for finding in findings if finding.kind == kind and finding.agent}:
            parts.append(f"{counted(len(agents), 'agent')} {wording.deed}")
    if outages := sum(finding.kind == "outage" for finding in findings):
        parts.append(f"there {'was' if outages == 1 else 'were'} {counted(outages, 'outage')}")
    said = [f"{words.listed(parts, len(parts)).capitalize()}."] if parts else []
    rates = [row.success_rate for row in rows if row.success_rate is not None and not row.provisional]
    if not parts and len(set(rates)) > 1:
        said.append(f"The agents succeeded at {words.percent(min(rates))} to {words.percent(max(rates))}.")
    if audit.ranked_on == "running":
        said.append("No task was graded, so this says who ran to the end, and not who was right.")
    if policy.detection.method == "windows":
        said.append("This policy judges by fixed limits, so it does not look for change.")
    elif len(history.unordered_agents) == len(rows):
        said.append("The rows are not in time order, so changes and outages cannot be seen.")
    elif not any(finding.kind in ("version_worse", "worse", "better", "drift") for finding in findings):
        said.append("No agent was found to have got worse or better.")
    restricted = sum(row.peak_level >= REDUCED for row in rows)
    whom = f"{restricted:,} of {counted(len(rows), 'agent')}" if restricted else "nobody"
    return " ".join([*said, f"Fairmark would have restricted {whom}."])


def advice(audit: Audit, policy: Policy) -> Iterator[str]:
    overall, task_types, rows = audit.overall, audit.task_types, audit.agents
    if overall is None:
        yield "No task counts for or against an agent, so they cannot be ranked."
        return
    if audit.ranked_on == "running":
        yield _of_running(overall, ranking(audit))
        return
    yield _of_best(overall, rows)
    if unknown := [row.agent for row in rows if row.ungraded and not row.graded]:
        yield f"Not ranked, since none of their work was graded: {words.listed(unknown)}."
    most = max(rows, key=lambda row: (not row.provisional, row.success_rate_all_rows))
    if most is not rows[0] and most.success_rate_all_rows > rows[0].success_rate_all_rows and rows[0].system_errors:
        rate = words.percent(most.success_rate_all_rows)
        yield f"Over all rows, which counts system errors as not succeeded, {most.agent} leads with {rate}."
    yield from _of_laggards(rows, policy)
    if len(rows) > 1 and len(task_types) > 1:
        yield from _of_task_types(task_types)
    yield from _of_cost(overall, rows)


def notes(audit: Audit, history: History, policy: Policy) -> Iterator[str]:
    yield from _of_chance(audit.findings, history.rows, policy)
    yield from _of_order(history, len(audit.agents))
    yield from _of_counting(audit)
    yield from _of_sources(audit)
    yield from _of_spared(audit.spared)
    if audit.savings:
        yield (
            f"A saving is named only where half the tasks chose the agent, and the other half showed it to be within "
            f"{100 * MARGIN:.0f} points. Ranges are 95% intervals. It assumes that tasks of one type are alike, "
            "whoever got them."
        )
    if history.duplicates:
        yield f"Left out as repeats of an earlier id: {counted(history.duplicates, 'row')}."
    if history.skipped.count:
        yield f"Left out as bad: {counted(history.skipped.count, 'row')}. The first: {history.skipped.errors[0]}"
    for names in history.lookalikes[:3]:
        yield f"These names look alike but were kept apart: {words.listed([repr(name) for name in names])}."


def _of_running(overall: Contest, ranked_on: str) -> str:
    record = f"{words.percent(overall.best.rate)} of {counted(overall.best.tasks, 'task')}"
    lead = f"{overall.agent} is clearly ahead, with" if overall.sureness == "clear" else f"{overall.agent} has"
    tie = ", and nobody is clearly ahead" if overall.sureness == "close" else ""
    return (
        f"With no verdicts, the agents are ranked on {ranked_on}: {lead} {record}{tie}. "
        "Grade a sample of the work to learn who is right."
    )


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
    if 2 * total >= every and any(finding.kind in ("version_worse", "worse") for finding in findings):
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


def _of_counting(audit: Audit) -> Iterator[str]:
    rows, total = audit.agents, audit.rows
    ungraded, crashes = sum(row.ungraded for row in rows), sum(row.crashes for row in rows)
    left_out = {
        "system error": sum(row.system_errors for row in rows),
        "cancelled task": sum(row.cancelled for row in rows),
        "excused failure": sum(row.excused for row in rows),
    }
    if named := [counted(count, noun) for noun, count in left_out.items() if count]:
        yield (
            f"Each rate leaves out {words.listed(named)}, as not the agent's fault."
            + " The rate over all rows counts them as not succeeded." * (audit.ranked_on == "success")
        )
    elif not ungraded:
        yield "Success is over all rows: there is no system error, cancelled task or excused failure to leave out."
    if ungraded:
        yield (
            f"{words.percent(ungraded / total)} of the rows ({ungraded:,}) are ungraded: the task finished, but nobody "
            "checked the result. They show that it ran, and are no evidence that it was right."
            + " Success is the share that ran, times the share of verdicts that were passes."
            * (audit.ranked_on == "success")
        )
    if crashes:
        yield f"{counted(crashes, 'task')} crashed or timed out. The column Ran is the share that did neither."
    if (repeated := sum(row.tasks * (1 - row.independent_share) for row in rows) / total) >= 0.01:
        yield (
            f"{words.percent(repeated, 0)} of the rows are repeated attempts at a task. They count in the rates, "
            "but not as evidence against an agent, and they do not narrow the intervals."
        )


def _of_sources(audit: Audit) -> Iterator[str]:
    judges = [source for source in audit.verdict_sources if source.passes]
    if any(source.source != RECORD for source in judges):
        named = [f"{s.source} ({s.passes:,} passed of {s.passes + s.fails:,})" for s in judges]
        yield f"The verdicts come from {words.listed(named, 5)}." + (
            " Each source has its own baseline, so a stricter one convicts nobody." * (len(judges) > 1)
        )
    if complaints := sum(row.complaints for row in audit.agents):
        sources = [s.source for s in audit.verdict_sources if s.only_complains and s.fails]
        who = words.listed(["the log itself" if source == RECORD else source for source in sources])
        yield (
            f"No pass ever came from {who}, so {counted(complaints, 'failure')} from there "
            "count as complaints among all the tasks run. They cap a success rate, and are not taken for one."
        )


def _of_spared(spared: Sequence[Spared]) -> Iterator[str]:
    raised = max((one.caution for one in spared if one.why == "runs"), default=1)
    reasons = {
        "runs": f"Hard tasks may come in runs here, so the bar for blame was raised, up to {raised:.1f} times.",
        "waiting": "Fairmark waited for the other agents' work before blaming one, and the evidence did not hold.",
        "shared": "Failures that other agents shared at the time were taken for an outage.",
    }
    for why, reason in reasons.items():
        found = sorted((one for one in spared if one.why == why), key=lambda one: -one.caution)
        if found and (why != "runs" or raised >= NOTICEABLE_CAUTION):
            yield f"{reason} That spared {words.listed([one.agent for one in found])}. {found[0].text}"
