"""Reading about penalties: `penalty status`, `progress`, `fairness` and `report`."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from cyclopts import Parameter, Token

from fairmark.cli.shared import output, phrases
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Json, Target
from fairmark.model import discipline_views as views
from fairmark.model.spelling import duration, spoken

_HOURS_IN = {"m": 1 / 60, "h": 1, "d": 24, "w": 168}


def _hours(_: object, tokens: Sequence[Token]) -> float:
    spelt = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([mhdw])", tokens[0].value.strip().lower())
    if spelt is None:
        raise ValueError(f"{tokens[0].value!r} is not a period such as 90m, 24h, 7d or 4w.")
    return float(spelt[1]) * _HOURS_IN[spelt[2]]


Period = Annotated[
    float,
    Parameter(converter=_hours, metavar="PERIOD", show_default=lambda hours: f"{hours}h", help="Such as 24h or 7d."),
]


def status(agent: str | None = None, *, target: Target = TARGET, json: Json = False) -> None:
    """Show the penalties in force, and in shadow mode what would have been refused.

    Example: fairmark penalty status --agent=coder

    Args:
        agent: Only this agent's, with its plan.
    """
    with open_fleet(target) as fleet:
        penalties, figures = fleet.penalties(agent), fleet.statistics()
    refusals = [refused for refused in figures.would_refuse if agent in (None, refused.agent)]
    if json:
        output.json({"mode": figures.mode, "penalties": penalties, "would_refuse": refusals, "statistics": figures})
        return
    output.say(f"The fleet is in {phrases.mode(figures.mode)}.")
    if not penalties:
        output.say("No penalty is in force." if agent is None else f"{agent} has no penalty.")
    elif agent is not None:
        describe(penalties[0])
    else:
        output.say()
        output.table(("penalty", "agent", "level", "for", "until (UTC)", "appeal"), map(_row, penalties))
        output.say()
        output.say(f"Reviews open: {figures.reviews_open}. Courses under way: {figures.courses_under_way}.")
    if refusals and figures.mode == "shadow":
        output.heading("Enforcing would have refused")
        output.table(("agent", ">tasks", "done"), ((r.agent, f"{r.tasks:,}", r.why) for r in refusals))


def progress(agent: str | None = None, *, target: Target = TARGET, json: Json = False) -> None:
    """Show how an agent is getting on, and when it can expect to be free.

    Example: fairmark penalty progress --agent=coder

    Args:
        agent: By default, every agent that has a penalty or is on a course.
    """
    with open_fleet(target) as fleet:
        names = (
            [agent]
            if agent is not None
            else [*(p.agent for p in fleet.penalties()), *(c.agent for c in fleet.courses())]
        )
        reports = [fleet.progress(name) for name in dict.fromkeys(names)]
    if json:
        output.json({"agents": reports} if agent is None else reports[0])
        return
    if not reports:
        output.say("No penalty is in force.")
    for index, report in enumerate(reports):
        if index:
            output.say()
        show_progress(report)


def fairness(*, period: Period = 720, target: Target = TARGET, json: Json = False) -> None:
    """Audit the penalties for fairness: each figure beside its aim, and bias by group and provider.

    Example: fairmark penalty fairness --period=7d
    """
    with open_fleet(target) as fleet:
        audit = fleet.fairness(hours=period)
    if json:
        output.json(audit)
    else:
        _show_fairness(audit)


def report(
    *, period: Period = 24, format: Literal["text", "json"] = "text", target: Target = TARGET, json: Json = False
) -> None:
    """Report on a period's penalties, appeals, courses and fairness.

    Example: fairmark penalty report --period=24h --format=json

    Args:
        format: json is the same as --json.
    """
    with open_fleet(target) as fleet:
        figures, audit = fleet.statistics(hours=period), fleet.fairness(hours=period)
        penalties = [p for p in fleet.penalties(past=True) if p.closed_at is None or p.closed_at >= figures.since]
    if json or format == "json":
        output.json({**output.fields(figures), "fairness": audit, "penalties": penalties})
        return
    output.say(f"From {output.moment(figures.since)} to {output.utc(figures.until)}", "bold")
    levels = ", ".join(f"{count} at level {level}" for level, count in figures.by_level)
    output.facts(
        {
            "in force": f"{figures.in_force} of {figures.agents} agents" + (f": {levels}" if levels else ""),
            "reasons": ", ".join(f"{spoken(why)} {count}" for why, count in figures.by_reason) or None,
            "new": f"{figures.total} ({figures.per_hour:.2f} an hour)",
            "commonest trigger": figures.commonest_trigger and spoken(figures.commonest_trigger),
            "mean length": duration(figures.mean_length_s, absent="") or None,
            "lifted": str(figures.recovery.lifted),
            "time to recover": duration(figures.recovery.mean_time_to_recover_s, absent="") or None,
            "relapses": None
            if figures.recovery.relapse_rate is None
            else output.percent(figures.recovery.relapse_rate),
            "appeals": f"{figures.appeals_pending} pending, {figures.appeals_won} won, {figures.appeals_lost} lost",
            "courses": f"{figures.courses_under_way} under way, {figures.courses_graduated} passed,"
            f" {figures.courses_failed} failed",
        }
    )
    output.say()
    _show_fairness(audit)


def describe(penalty: views.PenaltyView) -> None:
    state = phrases.penalty(penalty) if penalty.level else f"{penalty.ending}, after reaching level {penalty.peak}"
    output.heading(f"{penalty.penalty_id}: {penalty.agent}, {state}")
    output.say(penalty.reason)
    deadline = f"until {output.utc(penalty.appeal_deadline)}" if penalty.appeal_deadline else "while in force"
    output.facts(
        {
            "since": output.utc(penalty.opened_at),
            "term ends": output.utc(penalty.expires_at) if penalty.expires_at else None,
            "compute": output.percent(penalty.restrictions.compute) if penalty.level else None,
            "held": penalty.held,
            "may appeal": deadline if penalty.appealable else None,
            "retraining": _retraining(penalty.plan) if penalty.level else None,
            "anomaly": f"{penalty.anomaly.score:.1f}: {', '.join(penalty.anomaly.signs)}"
            if penalty.anomaly and penalty.anomaly.signs
            else None,
        }
    )
    _show_targets(penalty.plan.targets)
    for review in penalty.reviews:
        outcome = (review.verdict or "lapsed") if review.closed_at else f"due {output.utc(review.due_at)}"
        output.heading(f"Review ({', '.join(map(spoken, review.causes))}): {outcome}")
        appeal = review.appeal
        output.facts(
            {
                "grounds": spoken(appeal.grounds) if appeal else None,
                "appeal": appeal.reason if appeal else None,
                "evidence": appeal.evidence if appeal else None,
                "votes": ", ".join(f"{vote.actor} {vote.verdict}" for vote in review.votes) or None,
                "decided by": review.actor,
                "reason": review.reason,
            }
        )


def show_progress(report: views.Progress) -> None:
    output.say(report.summary, "bold")
    course = report.course
    output.facts(
        {
            "penalty": report.penalty_id and f"{report.penalty_id}, {phrases.penalty(report)}",
            "stage's tasks": phrases.stage_tasks(course) if course else None,
            "attempt": str(course.attempt) if course and course.attempt > 1 else None,
            "reached": ", ".join(step.name for step in report.milestones if step.reached) or None,
            "to come": ", ".join(step.name for step in report.milestones if not step.reached) or None,
            "free by about": output.utc(report.estimated_recovery) if report.estimated_recovery else None,
        }
    )
    _show_targets(report.targets)
    if report.changes:
        output.say()
        output.table(("measure", ">at first", ">lately", ">better by"), map(_change_row, report.changes))


def _change_row(change: views.Change) -> output.Cells:
    if change.measure == "response_time_s":
        name, values = "response time", [f"{output.number(value)} s" for value in (change.before, change.now)]
    else:
        name, values = change.measure, [output.percent(value) for value in (change.before, change.now)]
    return name, *values, output.percent(change.improvement)


def _show_targets(targets: Sequence[views.Target]) -> None:
    if targets:
        output.say()
        output.table(
            ("plan", ">when accused", ">lately", ">target", ">to go"),
            ((spoken(t.trigger), *map(output.percent, (t.at_start, t.now, t.target, t.distance))) for t in targets),
        )


def _show_fairness(audit: views.Fairness) -> None:
    output.table(("figure", ">value", "aim", "met", ">cases"), map(_figure_row, audit.figures))
    for comparison in audit.comparisons:
        if comparison.ratio is not None:
            verdict = "biased" if comparison.biased else "no bias shown"
            output.heading(f"By {comparison.by}: ratio {comparison.ratio:.2f}, {verdict}")
            headers = (comparison.by, ">agents", ">penalised", ">mean level", ">reversed")
            output.table(headers, map(_cohort_row, comparison.cohorts))
    if audit.suggestions:
        output.heading("To consider")
    for suggestion in audit.suggestions:
        output.say(suggestion, indent=2)


def _cohort_row(cohort: views.CohortView) -> output.Cells:
    penalised, reversals = map(output.percent, (cohort.penalty_rate, cohort.reversal_rate))
    return cohort.name, f"{cohort.agents:,}", penalised, output.number(cohort.mean_level), reversals


def _figure_row(figure: views.Figure) -> output.Cells:
    if figure.met is None:
        value, met = output.ABSENT, output.ABSENT if figure.value is None else "too few cases"
    else:
        value = output.number(figure.value) if figure.name == "fairness score" else output.percent(figure.value)
        met = "yes" if figure.met else "no"
    return figure.name, value, figure.aim, met, f"{figure.cases:,}"


def _row(penalty: views.PenaltyView) -> output.Cells:
    why = ", ".join(map(spoken, penalty.triggers)) or "manual"
    level, until = phrases.penalty(penalty), output.moment(penalty.expires_at)
    return (
        penalty.penalty_id,
        penalty.agent,
        level,
        why,
        until,
        "moot" if penalty.appeal_moot else penalty.appeal_status,
    )


def _retraining(plan: views.Plan) -> str | None:
    return (
        "required"
        if plan.retraining_required
        else plan.retraining_suggested and f"suggested: {plan.retraining_suggested}"
    )
