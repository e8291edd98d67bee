"""A rollout's steps: those that its evidence calls for, and those that a person orders."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from fairmark.core.discipline.penalties import corrections
from fairmark.core.discipline.penalties.outages import OutcomesSince
from fairmark.core.rollouts import views, weighing
from fairmark.core.roster import membership
from fairmark.core.routing import versions
from fairmark.errors import ConflictError, NotFoundError, shown
from fairmark.model.events import Event, RolloutMoved, RolloutStarted
from fairmark.model.inputs import ManualAction
from fairmark.model.rollouts import Leaning, Rollout, RolloutState
from fairmark.model.spelling import spoken
from fairmark.model.state import Agent, State

# The share stops growing while the evidence has come this far towards a rollback.
_WORRYING = 0.3


def start(state: State, order: ManualAction, version: str, now: datetime) -> Iterator[Event]:
    """Begin a rollout, or resume one that is paused or stalled."""
    agent = state.agent(order.agent)
    membership.check_not_own_case(agent.name, order.actor, "roll out its own version")
    last = agent.rollouts[-1] if agent.rollouts else None
    if last and last.is_open:
        if last.version != version or last.state == "running":
            cause = f"{shown(agent.name)} already has a rollout, of version {shown(last.version)}"
            raise ConflictError(cause, "Let it finish, or promote it or roll it back first.")
        yield _moved(state, agent, last, "running", "It was resumed.", now, order=order)
    elif agent.retired:
        raise ConflictError(f"{shown(agent.name)} is retired", "Register it again first.")
    elif version == agent.profile.version:
        cause = f"{shown(agent.name)} already runs version {shown(version)}"
        raise ConflictError(
            cause, "Name the new version. To try this one, register the agent with its earlier one first."
        )
    else:
        yield RolloutStarted(
            agent=agent.name,
            rollout_id=f"rollout-{state.seq + 1}",
            version=version,
            baseline=agent.profile.version,
            share=state.policy.rollouts.shares[0],
            reason=order.reason,
            actor=order.actor,
        )


def pause(state: State, order: ManualAction, now: datetime) -> Iterator[Event]:
    agent, rollout = _open_rollout(state, order)
    if rollout.state != "paused":
        yield _moved(state, agent, rollout, "paused", "It was paused by hand.", now, order=order)


def promote(state: State, order: ManualAction, now: datetime) -> Iterator[Event]:
    agent, rollout = _open_rollout(state, order)
    yield _moved(state, agent, rollout, "promoted", "It was promoted by hand.", now, order=order)


def roll_back(state: State, order: ManualAction, now: datetime, outcomes_since: OutcomesSince) -> Iterator[Event]:
    """Stop a rollout, or undo its promotion. Either way the agent stands as if the version had never run."""
    agent = state.agent(order.agent)
    last = agent.rollouts[-1] if agent.rollouts else None
    if last and last.state == "promoted" and last.version == agent.profile.version:
        membership.check_not_own_case(agent.name, order.actor, "roll back its own version")
        its_work = [
            s for s in outcomes_since(agent, last.changed_at) if s.version == last.version and s.seq > last.started_seq
        ]
        yield _moved(state, agent, last, "rolled_back", "Its promotion was undone by hand.", now, order=order)
        yield from corrections.excuse(state, agent, its_work, now)
    else:
        agent, rollout = _open_rollout(state, order)
        yield _moved(state, agent, rollout, "rolled_back", "It was rolled back by hand.", now, order=order)


def review(state: State, agent: Agent, now: datetime) -> Iterator[Event]:
    """After news of either version. Verdicts can come late, so one that has stalled may yet be decided."""
    rollout, policy = agent.rollouts[-1], state.policy.rollouts
    if rollout.state not in ("running", "stalled") or rollout.advice:
        return
    evidence = weighing.weigh(rollout, policy, now)
    verdict: Leaning | None = None
    if evidence.towards_rollback >= 1:
        verdict, why = "roll_back", f"It is {views.TROUBLES[evidence.trouble]}."
    elif evidence.towards_promotion >= 1:
        verdict, why = "promote", f"It is no more than {100 * policy.margin:g} points worse."
    if verdict and state.mode == "enforce":
        yield _moved(state, agent, rollout, "promoted" if verdict == "promote" else "rolled_back", why, now)
    elif verdict:
        yield _moved(state, agent, rollout, rollout.state, why, now, advice=verdict)
    elif rollout.state == "running" and evidence.towards_rollback < _WORRYING:
        share = policy.shares[sum(evidence.candidate.graded >= needed for needed in policy.grow_after_verdicts)]
        if share > rollout.share:
            yield _moved(state, agent, rollout, "running", "Nothing speaks against it so far.", now, share=share)


def stall_due(state: State, agent: Agent) -> datetime | None:
    rollout = versions.running(agent)
    return (
        rollout.changed_at + timedelta(hours=state.policy.rollouts.stall_hours)
        if rollout and not rollout.advice
        else None
    )


def stall(state: State, agent: Agent, now: datetime) -> Iterator[Event]:
    rollout, policy = agent.rollouts[-1], state.policy.rollouts
    new = weighing.weigh(rollout, policy, now).candidate
    if not new.tasks:
        lack = "no outcome has stated the new version"
    else:
        lack = "too little of its work is graded" if new.graded < new.tasks / 2 else "it has had too little work"
    yield _moved(
        state, agent, rollout, "stalled", f"After {policy.stall_hours:g} hours there is no verdict: {lack}.", now
    )


def _open_rollout(state: State, order: ManualAction) -> tuple[Agent, Rollout]:
    agent = state.agent(order.agent)
    membership.check_not_own_case(agent.name, order.actor, "decide its own rollout")
    if not agent.rollouts:
        raise NotFoundError(f"{shown(agent.name)} has no rollout", "Start one with rollout.")
    if not (last := agent.rollouts[-1]).is_open:
        raise ConflictError(f"the rollout of {shown(last.version)} is already {spoken(last.state)}", "Start another.")
    return agent, last


def _moved(
    state: State,
    agent: Agent,
    rollout: Rollout,
    to: RolloutState,
    why: str,
    now: datetime,
    *,
    share: float | None = None,
    advice: Leaning | None = None,
    order: ManualAction | None = None,
) -> RolloutMoved:
    return RolloutMoved(
        agent=agent.name,
        rollout_id=rollout.id,
        version=rollout.version,
        state=to,
        share=share or rollout.share,
        why=why,
        evidence=weighing.weigh(rollout, state.policy.rollouts, now),
        advice=advice,
        by_hand=order is not None,
        reason=order.reason if order else None,
        actor=order.actor if order else None,
    )
