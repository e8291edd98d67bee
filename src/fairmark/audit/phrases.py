"""The parts of an audit in words and in reading order, for the terminal and the page alike."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from fairmark.audit import words
from fairmark.audit.results import AgentRow, Audit, Contest, Finding, Kind, Saving, Treatment
from fairmark.model.spelling import counted


class Wording(NamedTuple):
    deed: str
    noun: str
    most_told: int  # in full


# In the order of their importance.
KINDS: Mapping[Kind, Wording] = {
    "version_worse": Wording("had a worse version", "worse version", 6),
    "worse": Wording("got worse", "regression", 6),
    "drift": Wording("slid little by little", "slow slide", 3),
    "outage": Wording("", "outage", 4),
    "dearer": Wording("got dearer", "cost increase", 3),
    "slower": Wording("got slower", "slowdown", 3),
    "better": Wording("got better", "improvement", 4),
    "never_right": Wording("began without a single success", "agent", 3),
    "below_peers": Wording("did far worse than the others", "agent", 3),
}


class Column(NamedTuple):
    """Of the leaderboard. It is shown if it says something of any agent."""

    title: str
    cell: Callable[[AgentRow], str]
    says: Callable[[AgentRow], object]
    brief: bool = True  # whether the terminal has room for it


_COLUMNS = (
    Column(
        "Now",
        lambda r: words.percent(r.present.rate) if r.changed_at_task else "",
        lambda r: r.changed_at_task and r.graded,
    ),
    Column(
        "Of all rows",
        lambda r: words.percent(r.success_rate_all_rows if r.graded else None),
        lambda r: r.graded and r.system_errors + r.cancelled + r.excused,
    ),
    Column("Others", lambda r: words.percent(r.peers_rate), lambda r: r.peers_rate is not None, brief=False),
    Column("Graded", lambda r: f"{r.graded:,}", lambda r: (r.graded and r.graded != r.tasks) or r.ungraded),
    Column("Tasks", lambda r: f"{r.tasks:,}", lambda r: True),
    Column("Ran", lambda r: words.percent(r.ran_share), lambda r: r.crashes or r.ungraded),
    Column("Complaints", lambda r: f"{r.complaints:,}", lambda r: r.complaints),
    Column("Score", lambda r: words.score(r.mean_quality), lambda r: r.scored),
)
_AMOUNTS = (
    Column("Typical time", lambda r: words.seconds(r.typical_duration_s), lambda r: r.slow_duration_s),
    Column("Slow (95%)", lambda r: words.seconds(r.slow_duration_s), lambda r: r.slow_duration_s),
    Column("Typical cost", lambda r: words.dollars(r.typical_cost_usd), lambda r: r.high_cost_usd),
    Column("High (95%)", lambda r: words.dollars(r.high_cost_usd), lambda r: r.high_cost_usd),
    Column(
        "Per success", lambda r: words.dollars(r.cost_per_success_usd), lambda r: r.cost_per_success_usd is not None
    ),
)


class Group(NamedTuple):
    """The findings of one kind. `headline` and `text` speak for the `rest`, so that the opening stays readable."""

    kind: Kind
    told: Sequence[Finding]
    rest: Sequence[Finding] = ()
    headline: str = ""
    text: str = ""


def scope(audit: Audit) -> str:
    parts = [counted(audit.rows, "outcome"), counted(len(audit.agents), "agent")]
    if audit.task_types:
        parts.append(counted(len(audit.task_types), "task type"))
    span = f", from {words.moment(audit.start)} to {words.moment(audit.end)}" if audit.start and audit.end else ""
    return f"{words.listed(parts)}{span}. Policy: {audit.policy}."


def groups(audit: Audit) -> list[Group]:
    return [_group(audit, kind, list(found)) for kind, found in groupby(audit.findings, lambda finding: finding.kind)]


def columns(rows: Sequence[AgentRow], among: Sequence[Column] = _COLUMNS) -> list[Column]:
    return [column for column in among if any(map(column.says, rows))]


def amounts(rows: Sequence[AgentRow]) -> list[Column]:
    return columns(rows, _AMOUNTS)


def ranking(audit: Audit) -> str:
    if audit.ranked_on == "success":
        return "success"
    return "running to the end" + " with no complaint" * any(row.complaints for row in audit.agents)


def unbeaten(audit: Audit) -> str:
    named = [
        f"{offer.agent} ({words.percent(offer.success.value, 0)} at {words.dollars(offer.cost_usd.value)} a task)"
        for offer in reversed(audit.offers)
        if offer.unbeaten
    ]
    return f"Nobody is both better and cheaper than {words.listed(named, 5)}."


def saving(found: Saving) -> str:
    lead, saved = found.lead, found.saved_usd
    return (
        f"{f'At {found.task_type}' if found.task_type else 'Over all work'}, {found.agent} is "
        f"{'better than' if lead.low > 0 else 'about as good as'} {found.against}, the best of the dearer agents: "
        f"{100 * lead.value:+.1f} points ({100 * lead.low:+.1f} to {100 * lead.high:+.1f}), at "
        f"{words.dollars(found.cost_usd)} a task against {words.dollars(found.against_cost_usd)}. "
        f"Giving it the {counted(found.moved_tasks, 'task')} that dearer agents did would save "
        f"{words.dollars(saved.value)} ({words.dollars(saved.low)} to {words.dollars(saved.high)}), "
        f"or {words.percent(found.saved_share, 0)} of their cost."
    )


def sureness(contest: Contest) -> str:
    if not contest.everyone.good:
        return "no agent ever succeeded"
    if contest.sureness == "too_few":
        return "too few distinct tasks"
    if contest.sureness == "alone":
        return "nobody to compare with"
    if contest.sureness == "clear":
        return f"clearly ahead; next best {words.percent(contest.runner_up_rate, 0)}"
    rivals = contest.rivals
    return f"too close to call with {rivals[0] if len(rivals) == 1 else f'{len(rivals):,} others'}"


def treatment(treated: Treatment) -> str:
    said = f"up to {words.level(treated.peak_level)}" if treated.peak_level else "no penalty"
    if treated.restricted_after_tasks is not None:
        tasks = counted(treated.restricted_tasks, "task")
        said += f", first restricted at task {treated.restricted_after_tasks:,}, for {tasks} in all"
    if treated.withdrawn:
        said += f", {treated.withdrawn:,} withdrawn"
    level = f"level {treated.level}, " if treated.level else ""
    return f"{said}; ends at {level}trust {treated.trust:.0f}, tier {treated.tier}"


def _group(audit: Audit, kind: Kind, found: list[Finding]) -> Group:
    most = KINDS[kind].most_told
    if len(found) <= most:
        return Group(kind, found)
    if kind != "below_peers":
        rest = found[most:]
        names = list(dict.fromkeys(finding.agent or finding.provider or "the fleet" for finding in rest))
        headline = counted(len(rest), f"more {KINDS[kind].noun}")
        return Group(kind, found[:most], rest, headline, f"Of {words.listed(names, 8)}.")
    text = "Each did far worse than the others on the same kinds of work, for a stretch at least."
    named = {finding.agent for finding in found}
    rated = [row for row in audit.agents if row.success_rate is not None]
    if own := sorted((row.success_rate or 0, row.agent) for row in rated if row.agent in named):
        fleet = sum((row.success_rate or 0) * row.graded for row in rated) / sum(row.graded for row in rated)
        text += (
            f" In all they succeeded at {words.percent(own[0][0])} to {words.percent(own[-1][0])}, and the whole fleet "
            f"at {words.percent(fleet)}. The weakest: {words.listed([name for _, name in own[:3]])}."
        )
    return Group(kind, (), found, f"{len(found):,} agents were below their peers", text)
