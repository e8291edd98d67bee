"""Penalties and appeals in the camelCase shapes that consumers expect."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from fairmark.core.detection.measures import MEASURES
from fairmark.core.discipline.penalties import views as penalties
from fairmark.core.routing import views as admissions
from fairmark.core.routing.levels import RETRAINING, RUNGS, SUSPENDED
from fairmark.model.discipline import Appeal, Penalty, Review
from fairmark.model.discipline_views import PenaltyView, Restrictions
from fairmark.model.state import State
from fairmark.model.terms import Trigger

Json = dict[str, Any]

_APPEAL_STATUS = {"none": None, "pending": "pending", "won": "approved", "lost": "denied"}


def penalty(state: State, held: Penalty, now: datetime) -> Json:
    view = penalties.penalty_view(state, held, now)
    plan = view.plan
    return {
        "id": view.id,
        "agentId": view.agent,
        "level": view.level,
        "name": view.name,
        "description": RUNGS[view.level].meaning,
        "reason": view.reason,
        "triggeredBy": view.triggers,
        "appliedAt": view.steps[-1].at,
        "expiresAt": view.expires_at,
        # Consumers apply these as they come, so in shadow mode they hold only what a person set.
        "restrictions": _restrictions(admissions.restrictions(state, view.enforced_level), view.enforced_level),
        "improvementPlan": {
            "targetMetrics": _metrics({target.trigger: target.target for target in plan.targets}),
            "requiredImprovement": plan.improvement,
            "checkpoints": [plan.next_checkpoint] if plan.next_checkpoint else [],
            "retrainingRequired": plan.retraining_required,
        },
        "appealable": view.appealable,
        "appealDeadline": view.appeal_deadline,
        "appealStatus": _APPEAL_STATUS[view.appeal_status],
        "metricsAtStart": _metrics({target.trigger: target.at_start for target in plan.targets}),
        "context": _context(state, view),
    }


def appeal(held: Penalty, review: Review, filed: Appeal) -> Json:
    shape: Json = {
        "id": filed.id,
        "appealId": filed.id,
        "penaltyId": held.id,
        "agentId": held.agent,
        "submittedAt": filed.filed_at,
        "automatic": filed.automatic,
        "grounds": grounds(filed),
        "review": {"reviewer": review.actor, "status": "pending", "dueAt": review.due_at},
    }
    if review.closed_at:
        shape["review"] |= {
            "status": "denied" if review.verdict == "uphold" else "approved",
            "reviewedAt": review.closed_at,
            "decision": review.verdict,
            "reasoning": [review.reason] if review.reason else [],
        }
    return shape


def appeal_outcome(held: Penalty, review: Review) -> Json:
    """Ask once the verdict has taken effect."""
    return {
        "penaltyReversed": review.verdict == "overturn",
        "penaltyModified": review.verdict == "reduce",
        "newPenaltyLevel": 0 if held.closed_at else held.level,
        "compensationProvided": held.ending == "overturned",
        "systemChanges": [],
    }


def grounds(filed: Appeal) -> Json:
    return {"type": filed.grounds, "explanation": filed.reason or "", "evidence": _evidence(filed.evidence)}


def _evidence(text: str | None) -> Json:
    """The log holds evidence as text. What came as an object leaves as one."""
    empty: Json = {"metrics": {}, "logs": [], "comparisons": [], "externalFactors": []}
    with suppress(msgspec.DecodeError, RecursionError):
        return empty | msgspec.json.decode(text or "{}", type=dict[str, msgspec.Raw])
    return empty | {"logs": [text]}


def _restrictions(limits: Restrictions, level: int) -> Json:
    tasks = "retraining" if level == RETRAINING else "simple" if limits.simple_tasks_only else "all"
    return {
        "computeMultiplier": limits.compute,
        "taskPriority": limits.task_priority,
        "allowedTaskTypes": [] if level == SUSPENDED else [tasks],
        "canLeadCollaboration": limits.may_lead,
        "requiresSupervision": limits.supervised,
    }


def _metrics(values: Mapping[Trigger, float]) -> Json:
    return {
        MEASURES[trigger].metric: round(1 - value, 4) if MEASURES[trigger].metric_is_success else value
        for trigger, value in values.items()
    }


def _context(state: State, view: PenaltyView) -> Json:
    return {
        "cause": view.ending or view.steps[-1].cause,
        "openedAt": view.opened_at,
        "peakLevel": view.peak,
        "mode": state.mode,
        "enforcedLevel": view.enforced_level,
        "scope": view.scope,
        "policyVersion": view.policy_version,
        "anomalyScore": view.anomaly.score if view.anomaly else None,
        "incidents": view.case.circumstances.incidents if view.case else (),
        "mitigations": view.case.circumstances.mitigations if view.case else (),
    }
