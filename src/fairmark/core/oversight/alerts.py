"""Alerts. Each is a condition on the state: it is raised once when that starts to hold, and resolved when it stops."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from fairmark import limits
from fairmark.core.detection import measures, sentences
from fairmark.core.discipline import recovery
from fairmark.core.discipline.reviews import review_queue
from fairmark.core.oversight import fairness
from fairmark.core.rollouts import views as rollouts
from fairmark.core.routing.levels import REDUCED, SUSPENDED
from fairmark.core.scoring import trust
from fairmark.model.discipline import Alert, AlertSeverity
from fairmark.model.events import AlertRaised, AlertResolved, Event
from fairmark.model.state import State

_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(days=7)
# One agent is over a fifth of a small team, and that is no crisis.
_LEAST_RESTRICTED = 2
_AUDIT_KINDS = frozenset({"many_appeals", "low_graduation", "bias", "false_positives", "appeals_won"})


class _Found(NamedTuple):
    kind: str
    subject: str  # an agent, or whatever else tells alerts of one kind apart
    severity: AlertSeverity
    message: str
    advice: str


def next_change(state: State) -> tuple[datetime, list[Event]] | None:
    """The first time at which the alerts should differ from those in force, if nothing else happens meanwhile."""
    since = state.stirred_at
    on_the_hour = since.replace(minute=0, second=0, microsecond=0)
    next_audit = since if since == on_the_hour else on_the_hour + _HOUR
    # Besides now, only these moments can change anything: something falls due, the audit runs, or a window empties.
    moments = {since, next_audit, *(review.due_at for _, review in review_queue.queue(state) if review.due_at > since)}
    moments.update(due_at for _, due_at in _sign_offs_due(state) if due_at > since)
    for alert in state.alerts.values():
        if alert.kind in _AUDIT_KINDS:
            moments.add(next_audit + fairness.AUDITED + _HOUR)
        elif alert.kind == "clock_set_back":
            moments.add(max(since, state.set_back_at + _WEEK))
        elif alert.kind == "many_sources":
            moments.update(until for until in state.source_places.values() if until > since)
        elif alert.kind == "rolled_back":
            moments.add(max(since, alert.raised_at + _DAY))
        elif alert.kind == "penalty_surge":
            # Not as each penalty leaves the hour: a surge has hundreds, and every look costs a pass over them all.
            moments.update(look for step in range(1, 13) if (look := on_the_hour + step * _HOUR / 6) > since)
        elif alert.kind == "repeated_penalties":
            counted = fairness.penalties_since(state, since - _DAY)
            moments.update(penalty.opened_at + _DAY for penalty in counted if penalty.agent == alert.agent)
    for moment in sorted(moments):
        if events := _differences(state, moment, audit=moment >= next_audit):
            return moment, events
    return None


def _differences(state: State, now: datetime, *, audit: bool) -> list[Event]:
    holding = (
        *_of_agents(state, now),
        *_of_availability(state),
        *_of_rollouts(state, now),
        *_of_fleet(state, now),
        *_of_limits(state, now),
        *(_of_audit(state, now) if audit else ()),
    )
    wanted = {f"{found.kind}:{found.subject}": found for found in holding}
    resolved = [
        AlertResolved(alert=alert)
        for key, alert in state.alerts.items()
        if key not in wanted and (audit or alert.kind not in _AUDIT_KINDS)
    ]
    raised = [AlertRaised(alert=_alert(key, found, now)) for key, found in wanted.items() if key not in state.alerts]
    return [*resolved, *raised]


def _alert(key: str, found: _Found, now: datetime) -> Alert:
    kind, subject, severity, message, advice = found
    agent = subject if subject and kind not in _AUDIT_KINDS else None
    return Alert(key=key, kind=kind, severity=severity, agent=agent, message=message, advice=advice, raised_at=now)


def _of_agents(state: State, now: datetime) -> Iterator[_Found]:
    alerted = (alert.agent for alert in state.alerts.values() if alert.kind == "probation" and alert.agent)
    for name in state.restricted | dict.fromkeys(alerted):
        agent, policy = state.agents[name], state.policy.trust
        status = trust.status_of(agent.trust, policy)
        hovers = policy.warning_from <= agent.trust < policy.warning_from + trust.CLEAR_OF_PROBATION
        is_set_by_hand = agent.trust_set_seq > (agent.recent[-1].seq if agent.recent else 0)
        lingers = hovers and f"probation:{name}" in state.alerts and not is_set_by_hand
        if (status == "probation" or lingers) and not agent.retired:
            yield _Found(
                "probation",
                name,
                "warning",
                f"{name} is on probation, or only just out of it.",
                "Give it P3 tasks, or set its trust.",
            )
        elif status == "critical" and not agent.retired:
            yield _Found(
                "critical_trust", name, "warning", f"{name} has no trust left.", "Reset its trust, or retire it."
            )

    for name in state.concerned:
        for trigger, (finding, _) in () if state.agents[name].retired else state.agents[name].concerns.items():
            yield _Found(trigger, name, "warning", sentences.of_finding(name, finding), measures.of(finding).remedy)

    for penalty, review in review_queue.queue(state):
        if now >= review.due_at:
            name, advice = penalty.agent, f"Decide the review of {penalty.id}."
            if penalty.level == SUSPENDED and penalty.closed_at is None:
                yield _Found(
                    "suspension_overdue", name, "critical", f"The review of {name}'s suspension is overdue.", advice
                )
            else:
                yield _Found("review_overdue", name, "warning", f"A review of {name}'s penalty is overdue.", advice)
    for name, due_at in _sign_offs_due(state):
        if now >= due_at:
            message = f"{name} has passed its course, and is restricted until its supervisor signs it off."
            yield _Found("sign_off_overdue", name, "warning", message, "Approve or refuse its graduation.")
    for penalty in state.penalties_in_force():
        if penalty.held:
            message = f"{penalty.agent} is held at level {penalty.level} because {penalty.held}."
            yield _Found("held", penalty.agent, "warning", message, "Add agents, mend it, or penalise it by hand.")

    today = Counter(
        p.agent for p in fairness.penalties_since(state, now - _DAY) if p.opened_at > now - _DAY and not p.unfair
    )
    for name, count in today.items():
        if count > state.policy.fairness.alert_penalties_in_a_day:
            message = f"{name} has had {count} penalties in 24 hours."
            yield _Found("repeated_penalties", name, "critical", message, "Read its ledger; retrain or retire it.")


def _of_availability(state: State) -> Iterator[_Found]:
    """One alert for a provider's agents, which lasts through the ups and downs of one that errs on some calls."""
    told: set[str | None] = set()
    for name in sorted(state.troubled, key=lambda name: f"unavailable:{name}" not in state.alerts):
        agent = state.agents[name]
        own, shared = agent.circuit, state.circuits.get(agent.profile.provider or "")
        provider = agent.profile.provider if shared and shared.down_since else None
        is_down = provider or (own and (own.down_since or (own.errors and f"unavailable:{name}" in state.alerts)))
        if is_down and provider not in told and not agent.retired:
            told.update(filter(None, [provider]))
            at = f" at {agent.profile.provider}" if agent.profile.provider else ""
            message = f"{name} is unavailable: its calls{at} end in system errors, so its work goes elsewhere."
            yield _Found("unavailable", name, "warning", message, "Check its provider. It comes back by itself.")


def _of_rollouts(state: State, now: datetime) -> Iterator[_Found]:
    for name in state.rolling:
        last = state.agents[name].rollouts[-1]
        if last.state == "rolled_back" and not last.by_hand and now < last.changed_at + _DAY:
            kind, advice = "rolled_back", "Compare the versions to see what broke."
        elif last.is_open and (last.advice or last.state == "stalled"):
            kind, advice = (
                "rollout_advice" if last.advice else "rollout_stalled",
                "Promote it, roll it back, or resume it.",
            )
        else:
            continue
        yield _Found(kind, name, "warning", rollouts.summary(name, last, last.history[-1]), advice)


def _of_limits(state: State, now: datetime) -> Iterator[_Found]:
    if len(state.queue) >= limits.NEARLY * limits.FLEET_AGENTS:
        message = f"The fleet is near its limit of {limits.FLEET_AGENTS:,} working agents."
        yield _Found("many_agents", "", "warning", message, "Retire those that have gone.")
    nearly = limits.NEARLY * limits.FLEET_TASK_TYPES
    if len(state.work.in_use) >= nearly:
        message = f"The fleet is near its limit of {limits.FLEET_TASK_TYPES:,} task types in use."
        yield _Found("many_task_types", "", "warning", message, "Give single tasks a task_id, not a type of their own.")
    if len(state.sources_in_use(now)) >= limits.NEARLY * limits.FLEET_SOURCES:
        message = f"The fleet is near its limit of {limits.FLEET_SOURCES} sources of verdicts in use."
        yield _Found("many_sources", "", "warning", message, "Name the kind of grader, and give the person as actor.")
    for name in state.crowded:
        message = f"{name} is near its limit of {limits.EARLY_VERDICTS:,} tasks for which verdicts wait."
        yield _Found("many_early_verdicts", name, "warning", message, "Check that they name the ids that are recorded.")


def _sign_offs_due(state: State) -> Iterator[tuple[str, datetime]]:
    """A supervisor gets as long as a reviewer does."""
    for name in state.restricted:
        agent = state.agents[name]
        if agent.course and agent.course.stage == "approval" and agent.penalty_id:
            yield name, agent.course.stage_at + timedelta(hours=state.policy.appeals.suspension_review_hours)


def _of_fleet(state: State, now: datetime) -> Iterator[_Found]:
    policy = state.policy.fairness
    restricted = sum(state.level_of(state.agents[name]) >= REDUCED for name in state.restricted)
    if restricted >= _LEAST_RESTRICTED and restricted > policy.alert_restricted * (agents := len(state.queue)):
        advice = "Look for a shared cause. If there is one, declare an incident from when it began."
        yield _Found("many_restricted", "", "critical", f"{restricted} of {agents} agents are restricted.", advice)

    if outages := [incident for key in state.ongoing if (incident := state.incidents[key]).detected]:
        providers = [incident.provider for incident in outages]
        who = "across the fleet" if None in providers else f"at {', '.join(map(str, providers))}"
        advice = "Check what they share. Their failures are excused until it ends."
        yield _Found("systemic_failure", "", "critical", f"Agents {who} are failing together.", advice)

    if state.set_back_from > state.set_back_at > now - _WEEK:
        message = f"The fleet's time had leapt to {state.set_back_from:%Y-%m-%d %H:%M} UTC, and has been set back."
        advice = "Find the wrong clock, and look over the penalties that ran out during the leap."
        yield _Found("clock_set_back", "", "critical", message, advice)

    this_week = fairness.penalties_since(state, now - _WEEK)
    lately = sum(penalty.opened_at > now - _HOUR for penalty in this_week)
    if lately >= policy.least_cases:
        hours = max(1.0, (now - this_week[0].opened_at) / _HOUR - 1)
        if lately >= policy.alert_surge * (len(this_week) - lately) / hours:
            advice = "Look for a recent deployment or policy change."
            yield _Found(
                "penalty_surge",
                "",
                "warning",
                f"There were {lately} penalties in an hour, far more than usual.",
                advice,
            )


def _of_audit(state: State, now: datetime) -> Iterator[_Found]:
    policy, start = state.policy.fairness, now - fairness.AUDITED
    penalties = fairness.penalties_since(state, start)
    graduation = recovery.graduation(recovery.courses_since(state, start))
    if graduation.whole >= policy.least_cases and graduation.part < policy.alert_graduation * graduation.whole:
        message = f"Only {graduation.part} of {graduation.whole} courses ended in graduation."
        yield _Found("low_graduation", "", "warning", message, "Check that briefs reach the agents' prompts.")
    if len(penalties) < policy.least_cases:
        return

    too_many = [
        ("many_appeals", fairness.appealed(penalties), policy.alert_appealed, "penalties were appealed"),
        ("false_positives", fairness.false_positives(penalties), policy.aim_false_positives, "penalties proved unfair"),
        ("appeals_won", fairness.appeals_won(penalties), policy.aim_appeals_won_to, "appeals were won"),
    ]
    for kind, (part, whole), limit, what in too_many:
        if whole >= policy.least_cases and part > limit * whole:
            yield _Found(kind, "", "warning", f"{part} of {whole} {what}.", "Read the fairness audit's suggestions.")
    for by in fairness.DIMENSIONS:
        if (bias := fairness.bias(state, fairness.cohorts(state, penalties, by, start))) and bias.flagged:
            message = f"Agents of the {by} {bias.most_penalised} are penalised more often than others."
            yield _Found(
                "bias",
                by,
                "warning",
                message,
                "Compare their work in the fairness audit; give unlike work its own group.",
            )
