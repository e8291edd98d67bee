"""Reputation: how closely an agent's work is checked."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from msgspec.structs import astuple

from fairmark.model.policy import Reputation
from fairmark.model.state import Agent
from fairmark.model.terms import HARD_FROM, SIMPLE_UP_TO, Outcome, Qa, QaVerdict, Severity, Tier
from fairmark.model.work import Form

QA_BY_TIER: Mapping[Tier, Qa] = {"S": "skipped", "A": "standard", "B": "full", "C": "strict", "D": "strict"}
STRICTER: Mapping[Qa, Qa] = {"skipped": "standard", "standard": "full", "full": "strict", "strict": "strict"}

MOST_RETRIES = 3
_WEEK = timedelta(days=7)
_FORTNIGHT = timedelta(days=14)


def form_of(agent: Agent, policy: Reputation) -> Form:
    """The work that reputation rests on. Where only some is graded, that speaks for all the work that ran."""
    form, graded = _latest_form(agent, policy), agent.graded_form
    if not form.ungraded or not graded.tasks or policy.ungraded_is_success:
        return form
    crashes = round(graded.tasks * form.crashes / (form.tasks - form.crashes))
    tasks = graded.tasks + crashes
    successes = min(graded.successes, round(tasks * form.successes / form.tasks))
    lost = crashes + graded.successes - successes
    retries = graded.retries + MOST_RETRIES * lost * policy.failure_counts_as_retries
    return Form(tasks, successes, min(graded.first_passes, successes), retries, 0, crashes)


def score(agent: Agent, policy: Reputation, now: datetime) -> float:
    """0 to 100: the weighted form, plus the balance, less decay. Ungraded work earns at most the foot of tier B."""
    form = form_of(agent, policy)
    points = _score(form, agent, policy, now)
    return min(points, policy.tier_b_from) if form.ungraded and not policy.ungraded_is_success else points


def tier(agent: Agent, policy: Reputation, now: datetime) -> Tier:
    if is_provisional(agent, policy):
        return "B"
    points = score(agent, policy, now)
    if policy.ungraded_is_success and agent.graded is not None and points >= policy.tier_a_from:
        # Above B, only work that somebody graded may speak for the agent.
        points = max(policy.tier_b_from, min(points, _score(agent.graded_form, agent, policy, now)))
    return tier_at(points, policy)


def tier_at(points: float, policy: Reputation) -> Tier:
    if points >= policy.tier_s_from:
        return "S"
    if points >= policy.tier_a_from:
        return "A"
    if points >= policy.tier_b_from:
        return "B"
    return "C" if points >= policy.tier_c_from else "D"


def is_provisional(agent: Agent, policy: Reputation) -> bool:
    """Too little is graded to say. Where nothing at all is, running to the end is enough to judge by."""
    work = agent.work.overall
    return (work.graded or work.tasks) < policy.provisional_under_tasks


def tier_allows(rank: Tier, difficulty: float) -> bool:
    if rank in ("S", "A"):
        return True
    return difficulty < HARD_FROM if rank == "B" else difficulty <= SIMPLE_UP_TO


def balance_points(
    outcome: Outcome,
    qa: QaVerdict | None,
    severity: Severity | None,
    retries: int,
    difficulty: float | None,
    policy: Reputation,
) -> float:
    points = policy.hard_success if outcome == "success" and difficulty is not None and difficulty >= HARD_FROM else 0
    if qa == "pass":
        return points + (policy.qa_pass_after_retry if retries else policy.qa_pass)
    if qa == "escalated":
        return points - policy.qa_escalation
    if qa == "fail":
        by_severity = {
            "minor": policy.qa_fail_minor,
            "major": policy.qa_fail_major,
            "critical": policy.qa_fail_critical,
        }
        return points - by_severity[severity or "major"]
    return points


def balance_moved(balance: float, points: float, policy: Reputation) -> float:
    return max(-policy.balance_most_loss, min(policy.balance_most_gain, balance + points))


def decay(agent: Agent, policy: Reputation, now: datetime) -> float:
    if agent.graded_at is None or (idle := now - agent.graded_at) < _WEEK:
        return 0
    return policy.idle_week if idle < _FORTNIGHT else policy.idle_fortnight


def _latest_form(agent: Agent, policy: Reputation) -> Form:
    if not policy.window_tasks:
        return _lifetime_form(agent, policy)
    missing = min(policy.window_tasks, agent.work.overall.tasks) - agent.form.tasks
    if missing <= 0:
        return agent.form
    # Excusing a long outage reaches back past the outcomes that are kept. Earlier averages stand in for them.
    kept, lifetime = astuple(agent.form), astuple(_lifetime_form(agent, policy))
    share = missing / (agent.work.overall.tasks - agent.form.tasks)
    return Form(*(part + max(0, round(share * (whole - part))) for part, whole in zip(kept, lifetime, strict=True)))


def _lifetime_form(agent: Agent, policy: Reputation) -> Form:
    work, totals = agent.work.overall, agent.totals
    assumed = MOST_RETRIES * (work.tasks - work.unfailed) if policy.failure_counts_as_retries else 0
    return Form(work.tasks, work.unfailed, totals.first_passes, totals.retries + assumed, work.ungraded, work.crashes)


def _score(form: Form, agent: Agent, policy: Reputation, now: datetime) -> float:
    tasks = form.tasks
    if tasks:
        points = (
            (policy.success_weight * form.successes + policy.first_pass_weight * form.first_passes) / tasks
            + policy.retries_weight * max(0, 1 - form.retries / tasks / MOST_RETRIES)
            + policy.experience_weight * (1 if tasks > policy.experienced_over_tasks else 0.5)
        )
    else:
        points = policy.tier_b_from
    # Whole hundredths, so that the score which is shown is the one that sets the tier.
    return max(0.0, min(100.0, round(points + agent.balance - decay(agent, policy, now), 2)))
