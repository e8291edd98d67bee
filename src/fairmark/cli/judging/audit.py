"""`fairmark audit`: judge files of outcomes, with no store."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fairmark import audit as auditing
from fairmark.audit import Audit, phrases, words
from fairmark.audit.results import AgentRow, Kind
from fairmark.cli.judging import gates
from fairmark.cli.judging.pages import check_destination, write_page
from fairmark.cli.judging.replays import named_policy, seldom_collecting, show_comparison, watcher
from fairmark.cli.shared import output
from fairmark.cli.shared.files import FILE_FLAGS, FileFlags, Files, read_files
from fairmark.cli.shared.options import Json

_MOST_ROWS, _MOST_SAVINGS = 15, 5
_STYLES: dict[str, output.Style] = {"version_worse": "red", "worse": "red", "better": "green", "outage": "bold"}


def audit(
    files: Files,
    /,
    *,
    html: Path | None = None,
    policy: str | None = None,
    against: str | None = None,
    fail_on: Annotated[tuple[Kind, ...], Parameter(show_default=False)] = (),
    flags: FileFlags = FILE_FLAGS,
    json: Json = False,
) -> int:
    """Say which agents to trust with what, which got worse and when, and what was an outage.

    It needs no store, and changes none.

    Example: fairmark audit outcomes.csv --html report.html

    Args:
        html: Also write the full report to this file, which works offline.
        policy: Judge under this TOML file or preset, and show who is treated differently than under the default.
        against: Compare with this policy, in place of the default.
        fail_on: Exit with 3 on a finding of this kind, or on a broken run. Worse includes version_worse. Repeatable.
    """
    judged, other = named_policy(policy or "default"), named_policy(against or "default")
    if html:
        check_destination(html, [*files, judged.name, other.name])
    now = datetime.now(UTC)
    with seldom_collecting(), read_files(files, flags, now=now, derive_ids=False) as history:
        compared = other if against or judged.policy != other.policy else None
        result = auditing.audit(history, judged, now=now, against=compared, watch=watcher(history.rows))
    if html:
        from fairmark.reports import audit_page  # the templates are slow to load

        write_page(html, audit_page.render(result))
    if json:
        output.json({name: getattr(result, name) for name in result.__struct_fields__ if name != "trajectories"})
    else:
        show_findings(result)
        _show_tables(result)
        output.say()
    if html:
        (output.notice if json else output.say)(f"The full report: {html.resolve()}")
    elif not json:
        output.say("For the full report, with a heat map and each agent's history, add --html report.html", "dim")
    return gates.gate(_objections(result, fail_on) if fail_on else [])


def _objections(result: Audit, fail_on: Sequence[Kind]) -> list[str]:
    kinds = {*fail_on, "version_worse"} if "worse" in fail_on else fail_on
    return [finding.headline for finding in result.findings if finding.kind in kinds] + gates.broken_run(
        result.rows,
        system_errors=sum(row.system_errors for row in result.agents),
        ungraded=sum(row.ungraded for row in result.agents),
        cancelled=sum(row.cancelled for row in result.agents),
    )


def show_findings(result: Audit) -> None:
    output.say(phrases.scope(result), "dim")
    output.say(result.summary, "bold")
    for group in phrases.groups(result):
        told = [(finding.headline, finding.text) for finding in group.told]
        for headline, text in [*told, (group.headline, group.text)] if group.rest else told:
            output.say()
            output.say(headline, _STYLES.get(group.kind, "yellow"))
            output.say(text, indent=2)
    output.heading("Whom to trust with what")
    for sentence in result.advice:
        output.say(sentence, indent=2)
    if result.offers:
        output.heading("What it would save" if result.savings else "Success against cost")
        for sentence in (phrases.unbeaten(result), *map(phrases.saving, result.savings[:_MOST_SAVINGS])):
            output.say(sentence, indent=2)
        _say_more(result.savings, "savings", _MOST_SAVINGS)


def _show_tables(result: Audit) -> None:
    if result.task_types and len(result.agents) > 1:
        output.heading("Best by task type")
        figures = (">Success", ">Graded") if result.ranked_on == "success" else (">Ran", ">Tasks")
        output.table(("Task type", "Best record", *figures, "How sure"), _contests(result))
        _say_more(result.task_types, "task types")
    output.heading(f"Leaderboard, by {phrases.ranking(result)} over the whole history")
    rows = result.agents[:_MOST_ROWS]
    columns = _leaderboard(rows, graded=result.ranked_on == "success")
    output.table(list(columns), zip(*columns.values(), strict=True))
    _say_more(result.agents, "agents")
    if amounts := phrases.amounts(rows):
        output.heading("What a task takes")
        cells = ([row.agent, *(column.cell(row) for column in amounts)] for row in rows)
        output.table(["Agent", *(f">{column.title}" for column in amounts)], cells)
    if result.comparison:
        output.heading("What if")
        show_comparison(result.comparison, most=_MOST_ROWS)
    output.heading("How to read this")
    for note in result.notes:
        output.say(note, indent=2)


def _contests(result: Audit) -> Iterator[Sequence[str]]:
    for contest in result.task_types[:_MOST_ROWS]:
        agent = contest.agent if contest.everyone.good else output.ABSENT
        best = (agent, output.percent(contest.best.rate), f"{contest.best.tasks:,}")
        yield (str(contest.task_type), *best, phrases.sureness(contest))


def _leaderboard(rows: Sequence[AgentRow], *, graded: bool) -> dict[str, list[str]]:
    columns = {"Agent": [row.agent for row in rows]}
    if graded:
        columns[">Success"] = [words.percent(row.success_rate) for row in rows]
    columns |= {f">{column.title}": [*map(column.cell, rows)] for column in phrases.columns(rows) if column.brief}
    columns[">Trust"] = [f"{row.trust:.0f}" for row in rows]
    columns["Tier"] = [row.tier for row in rows]
    columns[">Top level"] = [str(row.peak_level or "") for row in rows]
    return columns


def _say_more(things: Sequence[object], noun: str, most: int = _MOST_ROWS) -> None:
    if len(things) > most:
        output.say(f"These are {most} of {len(things):,} {noun}; --html and --json give the rest.", "dim")
