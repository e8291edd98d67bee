"""The audit as one HTML file."""

from collections import defaultdict

from fairmark.audit import Audit, phrases
from fairmark.audit.results import Contest, Finding
from fairmark.reports import charts, pages

# Past these a page is too heavy to open, let alone read. The JSON holds everything.
_MOST_AGENTS = 300
_MOST_TASK_TYPES = 40


def render(audit: Audit, *, caption: str | None = None) -> str:
    """`caption` says what the history is, where its file's name does not."""
    about: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in audit.findings:
        about[finding.agent].append(finding)
    rows = {row.agent: row for row in audit.agents}
    notable = [rows[name] for name in about if name]
    contests = audit.task_types[:_MOST_TASK_TYPES]
    return pages.standalone(
        "audit.html",
        audit=audit,
        caption=caption,
        scope=phrases.scope(audit),
        groups=phrases.groups(audit),
        about=about,
        graded=audit.ranked_on == "success",
        offers=[offer for number, offer in enumerate(audit.offers) if offer.unbeaten or number < _MOST_AGENTS],
        rows=rows,
        board=audit.agents[:_MOST_AGENTS],
        histories=[*notable, *(row for row in audit.agents if row.agent not in about)][:_MOST_AGENTS],
        task_types=contests,
        columns=[_column(contest) for contest in contests],
        most=_MOST_AGENTS,
        phrases=phrases,
    )


def _column(contest: Contest) -> charts.Column:
    leader = contest.agent if contest.sureness == "clear" else None
    return charts.Column(contest.task_type or "", contest.everyone.tasks, contest.everyone.rate, leader)
