"""Taking in outcomes."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from fairmark import limits
from fairmark.core.detection import incidents
from fairmark.core.discipline.penalties import corrections, judging
from fairmark.core.discipline.retraining import enrolment
from fairmark.core.roster import membership
from fairmark.core.routing import gates
from fairmark.core.scoring import reputation, scored_outcomes, trust
from fairmark.errors import InputError
from fairmark.model.events import Event, Recorded
from fairmark.model.inputs import Profile, Report, Revision
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, GRADED, difficulty_of
from fairmark.model.work import ScoredOutcome

CLOCK_SKEW = timedelta(minutes=limits.MINUTES_AHEAD)


def check(state: State, reports: Iterable[Report], now: datetime) -> None:
    """Refuse a batch before any of it is applied."""
    latest = now + CLOCK_SKEW
    agents, task_types = set(), set()
    for report in reports:
        if report.at and report.at > latest:
            raise InputError(
                f"the outcome of {report.agent!r} is dated {report.at.isoformat()}, "
                f"over {limits.MINUTES_AHEAD} minutes ahead",
                "Check the sender's clock and time zone, or leave out the time.",
            )
        agents.add(report.agent)
        task_types.add(report.task_type)
    membership.check_room(state, agents, task_types)


def record(state: State, report: Report, now: datetime, fingerprint: str | None, actor: str | None) -> Iterator[Event]:
    agent = state.agents.get(report.agent)
    if agent is None or report.version or report.provider:
        yield from _introduce(state, agent, report)
        agent = state.agents[report.agent]
    report = _completed(state, agent, report)
    at, outcome, policy = report.at or now, report.outcome, state.policy

    sheltered = bool(incidents.covering(state, agent, report.task_type, at))
    excused = sheltered and outcome in AGAINST
    was = score = agent.trust
    balance = 0.0
    if outcome in GRADED and not excused and state.mode != "manual":
        late = bool(scored_outcomes.missed_deadline(report, at))
        score = trust.after_outcome(state, was, outcome, report.priority or "P2", report.task_type, late=late)
        if report.qa or report.difficulty:
            points = reputation.balance_points(
                outcome,
                report.qa,
                report.severity,
                report.retries or 0,
                difficulty_of(report.difficulty),
                policy.reputation,
            )
            balance = reputation.balance_moved(agent.balance, points, policy.reputation) - agent.balance

    evidence = not (sheltered or _is_stale(state, at) or _is_repeat(state, agent, report.task_id))
    yield Recorded(
        agent=agent.name,
        report=report,
        fingerprint=fingerprint,
        points=0.0 if score == was else round(score - was, 2),
        trust=score,
        balance=balance,
        excused=excused,
        evidence=evidence,
        would_refuse=_would_refuse(state, agent, report, now) if state.mode == "shadow" else None,
        actor=actor,
    )
    if score < policy.trust.warning_from or was < policy.trust.warning_from:
        yield from trust.announce(state, agent, was=was)
    if evidence and outcome in AGAINST:
        yield from enrolment.after_failure(state, agent, report.priority or "P2", now)
    if evidence and outcome in GRADED and judging.may_matter(state, agent):
        yield from judging.judge(state, agent, now)


def revise(
    state: State,
    agent: Agent,
    was: ScoredOutcome,
    revision: Revision,
    now: datetime,
    *,
    cause: Literal["grade", "amend"],
) -> Iterator[Event]:
    yield from corrections.revise(state, agent, was, revision, now, cause=cause)
    if was.evidence and revision.outcome in AGAINST and was.outcome not in AGAINST:
        # A P0 that was done before the penalty began is no critical failure, however late its grade.
        penalty = state.penalty_of(agent)
        priority = was.priority if penalty and was.seq > penalty.opened_seq else "P2"
        yield from enrolment.after_failure(state, agent, priority, now)
    if was.evidence and judging.may_matter(state, agent):
        yield from judging.judge(state, agent, now)


def _introduce(state: State, agent: Agent | None, report: Report) -> Iterator[Event]:
    """Learn an agent, its provider or a new version from a report. An older version at work again is no change."""
    version = None if agent and report.version in agent.versions else report.version
    if agent is None or not agent.retired:
        yield from membership.register(state, Profile(agent=report.agent, provider=report.provider, version=version))


def _completed(state: State, agent: Agent, report: Report) -> Report:
    if report.version is None and agent.profile.version:
        report = replace(report, version=agent.profile.version)
    lease = state.leases.get(report.task_id) if report.task_id else None
    if lease is None or lease.agent != report.agent:
        return report
    return replace(
        report,
        task_type=report.task_type or lease.task_type,
        priority=report.priority or lease.priority,
        difficulty=lease.difficulty if report.difficulty is None else report.difficulty,
        deadline=report.deadline or lease.deadline,
    )


def _would_refuse(state: State, agent: Agent, report: Report, now: datetime) -> str | None:
    return gates.would_refuse(state, agent, report.priority or "P2", difficulty_of(report.difficulty), now)


def _is_stale(state: State, at: datetime) -> bool:
    latest = state.latest_outcome_at
    return at < latest and latest - at > timedelta(hours=state.policy.detection.stale_after_hours)


def _is_repeat(state: State, agent: Agent, task_id: str | None) -> bool:
    """Retries of one impossible task must not convict."""
    within = state.policy.detection.repeats_within_tasks
    return bool(task_id and within) and task_id in agent.recent_task_ids[-within:]
