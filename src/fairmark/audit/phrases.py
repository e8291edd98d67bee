"""The parts of an audit in words and in reading order, for the terminal and the page alike."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from fairmark.audit import words
from fairmark.audit.results import Audit, Contest, Finding, Kind, Treatment
from fairmark.model.spelling import counted

# Up to this many findings of a kind are each told in full.
_MOST_TOLD = {"worse": 6, "outage": 4, "better": 4, "below_peers": 3}
_MORE = {"worse": "regression", "outage": "outage", "better": "improvement"}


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
    most = _MOST_TOLD[kind]
    if len(found) <= most:
        return Group(kind, found)
    if kind != "below_peers":
        rest = found[most:]
        names = list(dict.fromkeys(finding.agent or finding.provider or "the fleet" for finding in rest))
        headline = counted(len(rest), f"more {_MORE[kind]}")
        return Group(kind, found[:most], rest, headline, f"Of {words.listed(names, 8)}.")
    rates = {row.agent: row.success_rate or 0 for row in audit.agents}
    own = sorted((rates[finding.agent], finding.agent) for finding in found if finding.agent)
    fleet = sum(row.successes for row in audit.agents) / sum(row.graded for row in audit.agents)
    text = (
        f"Each did far worse than the others on the same kinds of work, for a stretch at least. In all they succeeded "
        f"at {words.percent(own[0][0])} to {words.percent(own[-1][0])}, and the whole fleet at {words.percent(fleet)}. "
        f"The weakest: {words.listed([name for _, name in own[:3]])}."
    )
    return Group(kind, (), found, f"{len(found):,} agents were below their peers", text)
