"""Penalties, their plans and their reviews, as views."""

from datetime import datetime, timedelta
from typing import Literal

from fairmark.core.detection import findings, measures, parts, sentences, windows
from fairmark.core.discipline.retraining import enrolment
from fairmark.core.discipline.reviews import appeals
from fairmark.core.routing import gates
from fairmark.core.routing import views as admissions
from fairmark.core.routing.levels import RETRAINING, RUNGS
from fairmark.model.discipline import Penalty, Review
from fairmark.model.discipline_views import PenaltyView, Plan, ReviewView, Target
from fairmark.model.evidence import Finding
from fairmark.model.state import Agent, State
from fairmark.model.terms import Trigger

# Where an agent stands now is judged on this much of its latest work.
_LATEST_READINGS = 30


def penalty_view(state: State, penalty: Penalty, now: datetime) -> PenaltyView:
    agent, in_force = state.agents[penalty.agent], penalty.closed_at is None
    level = penalty.level * in_force
    appealed = next((review for review in reversed(penalty.reviews) if review.appeal), None)
    return PenaltyView(
        penalty_id=penalty.id,
        agent=penalty.agent,
        level=level,
        name=RUNGS[level].name,
        peak=penalty.peak,
        enforced_level=gates.enforced_level(state, agent) * in_force,
        reason=why_penalised(penalty),
        triggers=triggers(penalty),
        scope=scope(penalty),
        case=penalty.case,
        anomaly=penalty.anomaly,
        restrictions=admissions.restrictions(state, level),
        plan=_plan(state, agent, penalty, now),
        held=penalty.held,
        opened_at=penalty.opened_at,
        expires_at=penalty.expires_at,
        steps=tuple(penalty.steps),
        appealable=appeals.objection(state, penalty, now) is None,
        appeal_deadline=appeals.deadline(state, penalty),
        appeal_status=_appeal_status(appealed),
        appeal_moot=bool(appealed and appealed.closed_at and appealed not in penalty.appeals_heard),
        reviews=tuple(review_view(state, penalty, review, now) for review in penalty.reviews),
        closed_at=penalty.closed_at,
        ending=penalty.ending,
        unfair=penalty.unfair,
        policy_version=penalty.policy_version,
    )


def review_view(state: State, penalty: Penalty, review: Review, now: datetime) -> ReviewView:
    return ReviewView(
        penalty_id=penalty.id,
        agent=penalty.agent,
        level=0 if penalty.closed_at else penalty.level,
        enforced_level=0 if penalty.closed_at else gates.enforced_level(state, state.agents[penalty.agent]),
        scope=scope(penalty),
        summary=why_penalised(penalty),
        causes=tuple(review.causes),
        opened_at=review.opened_at,
        due_at=review.due_at,
        overdue=review.closed_at is None and now >= review.due_at,
        appeal=review.appeal,
        votes=tuple(review.votes),
        closed_at=review.closed_at,
        verdict=review.verdict,
        actor=review.actor,
        reason=review.reason,
    )


def triggers(penalty: Penalty) -> tuple[Trigger, ...]:
    return tuple(dict.fromkeys(finding.trigger for finding in penalty.case.findings)) if penalty.case else ()


def scope(penalty: Penalty) -> tuple[str, ...]:
    return parts.scope(penalty.parts)


def scope_of(state: State, agent: Agent) -> tuple[str, ...]:
    return scope(penalty) if (penalty := state.penalty_of(agent)) else ()


def why_penalised(penalty: Penalty) -> str:
    said = [sentences.of_case(penalty.agent, penalty.case)] if penalty.case else []
    if penalty.actor or penalty.reason or not said:
        because = f": {penalty.reason}" if penalty.reason else "."
        said.append(f"{penalty.actor or 'An operator'} penalised {penalty.agent}{because}")
    return " ".join(said)


def of_enforcement(level: int, enforced: int) -> str:
    if enforced >= level:
        return ""
    if enforced:
        return f"Only level {enforced}, which a person set, is enforced, because the fleet is not in enforce mode."
    return "This is shown but not enforced, because the fleet is not in enforce mode."


def targets(state: State, agent: Agent, penalty: Penalty) -> tuple[Target, ...]:
    return tuple(_target(state, agent, penalty, finding) for finding in penalty.case.findings) if penalty.case else ()


def latest_stretch(state: State, agent: Agent, finding: Finding) -> windows.Stretch | None:
    earlier = findings.since_it_began(agent, finding)[:-_LATEST_READINGS]
    after_seq = max(finding.last_seq, earlier[-1].seq if earlier else 0)
    return windows.measure(state, agent, measures.channel_of(finding), after_seq=after_seq, finding=finding)


def _plan(state: State, agent: Agent, penalty: Penalty, now: datetime) -> Plan:
    policy, in_force = state.policy.discipline, penalty.closed_at is None
    evaluated = in_force and penalty.case is not None and penalty.level < RETRAINING
    return Plan(
        targets=targets(state, agent, penalty),
        improvement=policy.improvement,
        checkpoints=tuple(penalty.checkpoints),
        next_checkpoint=max(now, penalty.evaluated_at + timedelta(minutes=policy.evaluate_minutes))
        if evaluated
        else None,
        retraining_required=enrolment.is_required(penalty),
        retraining_suggested=enrolment.suggestion(state, agent) if in_force else None,
    )


def _target(state: State, agent: Agent, penalty: Penalty, finding: Finding) -> Target:
    stretch = None if penalty.closed_at else latest_stretch(state, agent, finding)
    target = stretch.target if stretch else windows.target_for(state, finding)

    def in_its_terms(bad: float) -> float:
        return round(1 - bad if measures.of(finding).is_score else bad, 4)

    return Target(
        trigger=finding.trigger,
        at_start=in_its_terms(finding.observed),
        target=in_its_terms(target),
        now=in_its_terms(stretch.rate) if stretch else None,
        distance=round(max(0, stretch.rate - target), 4) if stretch else None,
        tasks=stretch.tasks if stretch else 0,
    )


def _appeal_status(review: Review | None) -> Literal["none", "pending", "won", "lost"]:
    if review is None:
        return "none"
    return "pending" if review.closed_at is None else "lost" if review.verdict == "uphold" else "won"
