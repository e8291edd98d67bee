"""Taking in outcomes."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from fairmark import limits
from fairmark.core.detection import incidents
from fairmark.core.discipline.penalties import judging
from fairmark.core.discipline.retraining import enrolment
from fairmark.core.recording import blaming, grading
from fairmark.core.rollouts import steps
from fairmark.core.roster import membership
from fairmark.core.routing import gates, versions
from fairmark.core.scoring import reputation, scored_outcomes, tasks, trust
from fairmark.errors import InputError
from fairmark.model.events import Event, Recorded
from fairmark.model.inputs import Profile, Report
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, COUNTED, difficulty_of

CLOCK_SKEW = timedelta(minutes=limits.MINUTES_AHEAD)


def check(state: State, reports: Iterable[Report], now: datetime) -> None:
    """Refuse a batch before any of it is applied."""
    latest = now + CLOCK_SKEW
    agents, task_types, sources = set(), set(), set()
    for report in reports:
        if report.at and report.at > latest:
            raise InputError(
                f"the outcome of {report.agent!r} is dated {report.at.isoformat()}, "
                f"over {limits.MINUTES_AHEAD} minutes ahead",
                "Check the sender's clock and time zone, or leave out the time.",
            )
        agents.add(report.agent)
        task_types.add(report.task_type)
        sources.add(report.source)
    membership.check_room(state, agents, task_types)
    if any(sources):
        grading.check_sources(state, sources, now)


def record(state: State, report: Report, now: datetime, fingerprint: str | None, actor: str | None) -> Iterator[Event]:
    agent = state.agents.get(report.agent)
    if agent is None or report.version or report.provider:
        yield from _introduce(state, agent, report)
        agent = state.agents[report.agent]
    if report.error_class or report.error_signs:
        report = blaming.reblamed(report, state.policy.blame)
    report = _completed(state, agent, report)
    at, outcome, policy = report.at or now, report.outcome, state.policy

    provider = report.provider or agent.profile.provider
    sheltered = bool(state.incidents and incidents.covering(state, provider, report.task_type, at))
    escalated = report.task_id in state.tasks and tasks.is_escalation(state, agent, report.task_id)
    rollout_id = versions.trying(state, agent, report.version, now) if agent.rollouts else None
    excused = sheltered and outcome in AGAINST and not rollout_id
    was = score = agent.trust
    balance = 0.0
    if outcome in COUNTED and not (excused or rollout_id) and state.mode != "manual":
        late = bool(report.deadline and scored_outcomes.missed_deadline(report, at))
        like = trust.record_on(state, report.task_type, escalated=escalated) if outcome in AGAINST else None
        score = trust.after_outcome(state, was, outcome, report.priority or "P2", like, late=late)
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

    is_stale = at < state.latest_outcome_at and _is_stale(state, at)
    evidence = not (
        sheltered or rollout_id or is_stale or (report.task_id and _is_repeat(state, agent, report.task_id))
    )
    recorded = Recorded(
        agent=agent.name,
        report=report,
        fingerprint=fingerprint,
        points=trust.in_hundredths(score - was) if score != was else 0.0,
        trust=score,
        balance=balance,
        excused=excused,
        evidence=evidence,
        would_refuse=_would_refuse(state, agent, report, now) if state.mode == "shadow" else None,
        provider=None if report.provider else provider,
        escalated=escalated,
        rollout_id=rollout_id,
        actor=actor,
    )
    yield recorded
    seq = state.seq
    if score < policy.trust.warning_from or was < policy.trust.warning_from:
        yield from trust.announce(state, agent, was=was)
    if evidence and outcome in AGAINST:
        yield from enrolment.after_failure(state, agent, report.priority or "P2", report.task_type, now)
    if evidence and outcome in COUNTED and (state.waiting or judging.may_matter(state, agent, seq)):
        yield from judging.after_evidence(state, agent, seq, now)
    if agent.early:
        yield from grading.release(
            state, agent, (report.id, report.task_id), scored_outcomes.scored_outcome(seq, now, recorded), now
        )
    if agent.rollouts:
        yield from steps.review(state, agent, now)


def _introduce(state: State, agent: Agent | None, report: Report) -> Iterator[Event]:
    """Learn an agent, a provider or a version from a report. Changing between known ones is no event."""
    version = None if agent and report.version in agent.versions else report.version
    provider = None if agent and report.provider in agent.providers else report.provider
    if agent is None or ((version or provider) and not agent.retired):
        yield from membership.register(state, Profile(agent=report.agent, provider=provider, version=version))


def _completed(state: State, agent: Agent, report: Report) -> Report:
    if report.version is None and agent.profile.version:
        report = replace(report, version=agent.profile.version)
    if report.quality is not None and report.outcome == "finished":
        report = replace(report, outcome=scored_outcomes.outcome_for(report.quality, state.policy.verdicts))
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
    agent = gates.for_task(state, agent, report.task_type)
    return gates.would_refuse(state, agent, report.priority or "P2", difficulty_of(report.difficulty), now)


def _is_stale(state: State, at: datetime) -> bool:
    return state.latest_outcome_at - at > timedelta(hours=state.policy.detection.stale_after_hours)


def _is_repeat(state: State, agent: Agent, task_id: str) -> bool:
    """Retries of one impossible task must not convict."""
    within = state.policy.detection.repeats_within_tasks
    return bool(within) and task_id in agent.recent_task_ids[-within:]
