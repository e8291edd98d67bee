"""`fairmark agent`: one agent in full, and changes made to it by hand."""

from cyclopts import App

from fairmark.cli.shared import output, phrases
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, TARGET, Agent, Change, Json, Reason, Target
from fairmark.model.inputs import Profile
from fairmark.model.spelling import counted, dollars, mark, seconds, spread
from fairmark.model.views import Details, Figures, Standing, Version

app = App(name="agent", help="Show one agent, or set its scores by hand.\n\nExample: fairmark agent show coder")
trust_score = App(
    name="trust-score",
    help="Set an agent's trust, or see how it moved.\n\nExample: fairmark agent trust-score history coder",
)
app.command(trust_score)


@app.command
def show(agent: Agent, *, target: Target = TARGET, json: Json = False) -> None:
    """Show an agent's standing, profile and figures.

    Example: fairmark agent show coder
    """
    with open_fleet(target) as fleet:
        details = fleet.details(agent)
    if json:
        rest = output.fields(details)
        del rest["standing"]
        output.json(output.fields(details.standing) | rest)
        return
    output.say(f"{agent} (retired)" if details.standing.retired else agent, "bold")
    output.facts(_standing(details.standing) | _profile(details.profile) | _figures(details.figures))
    _show_affinities(details)
    if any(version.tasks for version in details.versions):
        output.heading("By version")
        output.table(("version", "success", "change"), map(_version, details.versions))


@app.command
def seed(
    agent: Agent,
    affinity: float,
    *,
    task_type: str | None = None,
    tasks: int = 10,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Say how good an agent is before it has a record.

    Seeding again replaces the earlier seed.

    Example: fairmark agent seed coder 85 --task-type api

    Args:
        affinity: From 0 to 100.
        task_type: At this kind of work. By default, at any.
        tasks: How many tasks' worth of evidence this is.
    """
    with open_fleet(change, create=True) as fleet:
        standing = fleet.seed_affinity(agent, task_type, affinity, tasks=tasks, actor=change.actor)
    done = f"Seeded {task_type or 'all work'} at {output.number(affinity)}, worth {counted(tasks, 'task')}."
    phrases.show_standing(done, standing, json=json)


@trust_score.command(name="set")
def set_(agent: Agent, score: float, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Set an agent's trust by hand.

    It holds in every mode.

    Example: fairmark agent trust-score set --agent coder --score 50

    Args:
        score: From 0 to 100.
    """
    with open_fleet(change, create=True) as fleet:
        standing = fleet.set_trust(agent, score, reason=reason, actor=change.actor)
    phrases.show_standing("Trust set.", standing, json=json)


@trust_score.command
def history(agent: Agent, *, limit: int = 20, target: Target = TARGET, json: Json = False) -> None:
    """List an agent's trust after each of its latest events.

    Example: fairmark agent trust-score history coder --limit 50

    Args:
        limit: How many events, up to 1,000.
    """
    with open_fleet(target) as fleet:
        changes = fleet.trust_history(agent, limit=limit)
    rows = ((str(step.seq), output.moment(step.at), f"{step.trust:.1f}", step.cause) for step in changes)
    headers, empty = (">entry", "at (UTC)", ">trust", "cause"), f"Nothing has moved {agent}'s trust yet."
    output.listing({"agent": agent, "history": changes}, headers, rows, empty=empty, as_json=json)


def _standing(standing: Standing) -> dict[str, str | None]:
    tier = f"tier {standing.tier}{', provisional' if standing.provisional else ''}"
    return {
        "trust": phrases.trust(standing),
        "reputation": f"{mark(standing.reputation)} ({tier})",
        "penalty": f"{standing.penalty_id}, {phrases.penalty(standing)}" if standing.level else "none",
        "unavailable": f"next tried at {output.utc(standing.retry_at)}" if standing.retry_at else None,
        "tasks": f"{standing.tasks:,}",
        "success": standing.record if standing.tasks else None,
        "crashed or timed out": None
        if standing.ran_share in (None, 1)
        else output.percent(1 - (standing.ran_share or 0)),
    }


def _profile(profile: Profile) -> dict[str, str | None]:
    return {
        "provider": profile.provider,
        "group": profile.group,
        "version": profile.version,
        "supervisor": profile.supervisor,
        "takes": ", ".join(profile.task_types) if profile.task_types else None,
        "capacity": None if profile.capacity is None else f"{counted(profile.capacity, 'task')} at once",
        "rate": f"{profile.rate:g} an hour" if profile.rate else None,
        "burst": f"{profile.burst:g}" if profile.burst else None,
    }


def _figures(figures: Figures) -> dict[str, str | None]:
    """Only those with something behind them."""
    suggested = figures.improvements_suggested
    said = {
        "outcomes": ", ".join(f"{count:,} {outcome}" for outcome, count in figures.outcomes if count),
        "excused": figures.excused and counted(figures.excused, "failure"),
        "first pass": output.percent(figures.first_pass_rate),
        "retries": figures.mean_retries and f"{figures.mean_retries:.2f} a task",
        "on time": output.percent(figures.on_time_rate),
        "review score": output.number(figures.mean_review_score),
        "production bugs": figures.production_bugs and f"{figures.production_bugs:,}",
        "messages answered": output.percent(figures.response_rate),
        "improvements": suggested and f"{suggested:,} suggested, {figures.improvements_adopted:,} adopted",
        "cost": output.dollars(figures.cost_usd),
        "a task costs": spread(figures.typical_cost_usd, figures.high_cost_usd, dollars),
        "a task takes": spread(figures.typical_duration_s, figures.slow_duration_s, seconds),
        "cost per success": output.dollars(figures.cost_per_success_usd),
        "last graded": figures.last_graded_at and output.utc(figures.last_graded_at),
    }
    return {label: str(value) for label, value in said.items() if value and value != output.ABSENT}


def _show_affinities(details: Details) -> None:
    if not details.affinities:
        return
    remarks = dict.fromkeys(details.specialties, "specialty") | dict.fromkeys(details.weaknesses, "weakness")
    output.heading("By task type")
    output.table(
        ("type", "success", ">affinity", ">95% interval", "tier", ""),
        (
            (
                skill.task_type,
                skill.record,
                f"{skill.affinity:.0f}",
                f"{skill.low:.0f} to {skill.high:.0f}",
                skill.tier,
                remarks.get(skill.task_type, ""),
            )
            for skill in details.affinities
        ),
    )


def _version(version: Version) -> tuple[str, ...]:
    certainty = "" if version.significant else ", within chance"
    change = output.ABSENT if version.change is None else f"{version.change * 100:+.0f} points{certainty}"
    return version.version, version.record, change
