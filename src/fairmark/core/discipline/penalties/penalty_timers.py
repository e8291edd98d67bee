"""What happens to a penalty while it runs: evaluation, expiry and lifting."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from fairmark.core.detection import cusum, findings, measures, windows
from fairmark.core.discipline.penalties import ladder
from fairmark.core.discipline.reviews import review_queue
from fairmark.core.routing import levels
from fairmark.core.routing.levels import RETRAINING, WARNING
from fairmark.model.discipline import Penalty
from fairmark.model.events import Event, OrderServed, PenaltyChecked, PenaltyEvaluated, PenaltyExtended
from fairmark.model.evidence import Finding
from fairmark.model.state import Agent, State

# An absolute check looks at this much of the latest work.
_CHECKED_SPAN = timedelta(hours=1)


def evaluation_due(state: State, agent: Agent, penalty: Penalty) -> datetime | None:
    """None until enough new tasks allow a verdict."""
    least = state.policy.detection.least_tasks
    for finding in _findings(state, penalty):
        readings = findings.since_it_began(agent, finding)
        if len(readings) >= least and readings[-least].seq > penalty.evaluated_seq:
            return penalty.evaluated_at + timedelta(minutes=state.policy.discipline.evaluate_minutes)
    return None


def evaluate(state: State, agent: Agent, penalty: Penalty, now: datetime) -> Iterator[Event]:
    policy = state.policy.discipline
    measured = windows.of_findings(state, agent, _findings(state, penalty), after_seq=penalty.evaluated_seq)
    improvement, worst = min((stretch.improvement_on(finding.observed), stretch) for finding, stretch in measured)
    yield PenaltyEvaluated(
        agent=agent.name,
        penalty_id=penalty.id,
        tasks=worst.tasks,
        improvement=round(improvement, 3),
        good=improvement >= policy.improvement,
    )
    if improvement < policy.rise_under_improvement and worst.is_failing:
        if penalty.case and penalty.case.conclusive and not review_queue.stays_rises(penalty, now):
            yield from ladder.rise(state, agent, penalty.level + 1, "no_improvement", now)
    elif penalty.good_evaluations >= policy.good_evaluations and penalty.level > penalty.ordered_level:
        if penalty.level > WARNING:
            yield from ladder.lower(state, penalty, penalty.level - 1, "improving", now)
        else:
            yield from _lift(state, penalty, now)


def expire(state: State, agent: Agent, penalty: Penalty, now: datetime) -> Iterator[Event]:
    """Down one level, unless this term's work shows that the agent is still failing. Silence shows nothing.

    The rules do not prolong a level that the policy no longer lets them apply.
    """
    measured = windows.of_findings(state, agent, _findings(state, penalty), after_seq=penalty.term_seq)
    expires_at = levels.expiry(penalty.level, state.policy.discipline, now)
    allowed = penalty.level <= state.policy.discipline.highest_automatic_level
    if expires_at and allowed and any(stretch.is_failing for _, stretch in measured):
        yield PenaltyExtended(agent=agent.name, penalty_id=penalty.id, expires_at=expires_at)
    elif penalty.level > WARNING:
        yield from ladder.lower(state, penalty, penalty.level - 1, "expired", now)
    else:
        yield from ladder.end(state, penalty, "expired", now)


def serve_order(state: State, penalty: Penalty, now: datetime) -> Iterator[Event]:
    """What a person set runs down on its own clock. Otherwise shadow mode's findings would prolong what is enforced."""
    level = penalty.ordered_level - 1
    expires_at = levels.expiry(level, state.policy.discipline, now) if level else None
    yield OrderServed(agent=penalty.agent, penalty_id=penalty.id, level=level, expires_at=expires_at)


def lift_if_recovered(state: State, agent: Agent, penalty: Penalty, now: datetime) -> Iterator[Event]:
    found = [finding for finding in _findings(state, penalty) if _is_still_reported(agent, finding)]
    if state.policy.discipline.targets == "absolute" and any(not measures.of(f).monitor for f in found):
        return
    if found and all(_has_recovered(state, agent, finding) for finding in found):
        yield from _lift(state, penalty, now)


def check_due(state: State, agent: Agent, penalty: Penalty) -> datetime | None:
    """Under absolute targets, checks run for as long as there is recent work to look at."""
    policy = state.policy.discipline
    if policy.targets != "absolute" or not _findings(state, penalty) or not agent.recent:
        return None
    due, latest = penalty.checked_at + timedelta(minutes=policy.check_minutes), agent.recent[-1]
    return due if latest.seq > penalty.opened_seq and due < latest.at + _CHECKED_SPAN else None


def check(state: State, agent: Agent, penalty: Penalty, now: datetime) -> Iterator[Event]:
    found = _findings(state, penalty)
    channels = dict.fromkeys(windows.always_checked(agent)) | {measures.channel_of(f): f for f in found}
    after_seq, after = max(finding.last_seq for finding in found), now - _CHECKED_SPAN
    measured = [
        windows.measure(state, agent, c, after_seq=after_seq, after=after, finding=f) for c, f in channels.items()
    ]
    good = any(measured) and not any(stretch.is_failing for stretch in measured if stretch)
    monitored = all(_has_recovered(state, agent, f) for f in found if measures.of(f).monitor)
    yield PenaltyChecked(agent=agent.name, penalty_id=penalty.id, good=good and monitored)
    if penalty.good_checks >= state.policy.discipline.checks_running:
        yield from _lift(state, penalty, now)


def _findings(state: State, penalty: Penalty) -> tuple[Finding, ...]:
    """What new work is measured against. Work cannot answer a penalty that has no case, nor the top two levels."""
    answerable = penalty.case is not None and penalty.level < RETRAINING and state.mode != "manual"
    return penalty.case.findings if answerable and penalty.case else ()


def _is_still_reported(agent: Agent, finding: Finding) -> bool:
    """A measure that nobody reports any more is not required."""
    if monitor := measures.of(finding).monitor:
        return monitor.is_well(agent, finding) is not None
    readings = agent.gauges[measures.channel_of(finding)].readings
    # Verdicts may be few and late, and their silence is no recovery.
    is_awaited = measures.of(finding).of_grade is not None and agent.graded is not None
    return is_awaited or (bool(readings) and readings[-1].seq > finding.last_seq)


def _has_recovered(state: State, agent: Agent, finding: Finding) -> bool:
    if monitor := measures.of(finding).monitor:
        return monitor.has_recovered(state, agent, finding)
    policy = state.policy.detection
    if agent.gauges[measures.channel_of(finding)].recovery < cusum.RECOVERED:
        return False
    return sum(r.seq > finding.last_seq for r in findings.since_it_began(agent, finding)) >= policy.least_tasks


def _lift(state: State, penalty: Penalty, now: datetime) -> Iterator[Event]:
    """Good work answers the evidence. What a person ordered still runs its term."""
    if state.policy.discipline.lift_needs_approval and not penalty.ordered_level:
        yield from review_queue.open_review(state, penalty, "recovery", now)
    elif not penalty.ordered_level:
        yield from ladder.end(state, penalty, "recovered", now)
    elif penalty.level > penalty.ordered_level:
        yield from ladder.lower(state, penalty, penalty.ordered_level, "improving", now)
