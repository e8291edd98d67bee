"""Rollouts as views, and in words."""

from datetime import datetime, timedelta

from fairmark.core.rollouts import weighing
from fairmark.model.events import RolloutMoved
from fairmark.model.rollouts import Rollout, RolloutView, Side, Weighing
from fairmark.model.spelling import dollars, seconds
from fairmark.model.state import Agent, State

TROUBLES = {"worse": "worse than the present version", "slower": "much slower", "dearer": "much dearer"}

_STATES = {
    "paused": "is paused",
    "stalled": "waits for a person",
    "promoted": "was promoted",
    "rolled_back": "was rolled back",
}
_ADVICE = {"promote": "promoting it", "roll_back": "rolling it back"}


def view(state: State, agent: Agent, rollout: Rollout, now: datetime) -> RolloutView:
    policy, is_running = state.policy.rollouts, rollout.state == "running"
    evidence = weighing.weigh(rollout, policy, now) if rollout.is_open else rollout.history[-1]
    return RolloutView(
        rollout_id=rollout.id,
        agent=agent.name,
        version=rollout.version,
        baseline=rollout.baseline,
        state=rollout.state,
        share=rollout.share if is_running else float(rollout.state == "promoted"),
        summary=summary(agent.name, rollout, evidence),
        advice=rollout.advice,
        started_at=rollout.started_at,
        ended_at=None if rollout.is_open else rollout.changed_at,
        stalls_at=rollout.changed_at + timedelta(hours=policy.stall_hours)
        if is_running and not rollout.advice
        else None,
        evidence=evidence,
        history=tuple(rollout.history),
    )


def summary(agent: str, rollout: Rollout | RolloutMoved, evidence: Weighing) -> str:
    stands = _STATES.get(rollout.state) or f"has {rollout.share:.0%} of its low-risk work"
    said = [f"Version {rollout.version} of {agent} {stands}.", rollout.why]
    if rollout.advice:
        said.append(f"Fairmark advises {_ADVICE[rollout.advice]}, and only advises outside enforce mode.")
    said.append(f"New: {_record(evidence.candidate, evidence)}. Present: {_record(evidence.baseline, evidence)}.")
    return " ".join(filter(None, said))


def _record(side: Side, evidence: Weighing) -> str:
    rate = "" if side.success_rate is None else f"{side.success_rate:.0%} right, of "
    amounts = {"slower": seconds(side.typical_duration_s), "dearer": dollars(side.typical_cost_usd)}
    amount = (
        f", at about {amounts[evidence.trouble]}" if evidence.trouble in amounts and evidence.towards_rollback else ""
    )
    return f"{rate}{side.graded:,} graded in {side.tasks:,}{amount}"
