"""Taking in notes on conduct, collaboration and resource use."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from fairmark.core.detection import incidents
from fairmark.core.discipline.penalties import judging
from fairmark.core.discipline.retraining import enrolment
from fairmark.core.roster import membership
from fairmark.core.scoring import trust
from fairmark.model.events import BlockIgnored, Event, Noted
from fairmark.model.inputs import Note
from fairmark.model.state import Agent, State


def note(state: State, given: Note, now: datetime, fingerprint: str | None) -> Iterator[Event]:
    agent = state.agent(given.agent)
    points = trust.conduct_points(given.kind, state.policy.trust)
    if points > 0:
        membership.check_not_own_case(agent.name, given.actor, "praise itself")
    was = agent.trust
    score = was if state.mode == "manual" else trust.moved(was, points)
    evidence = not incidents.covering(state, agent.profile.provider, None, now)
    yield Noted(
        agent=agent.name,
        note=given,
        fingerprint=fingerprint,
        points=round(score - was, 2),
        trust=score,
        evidence=evidence,
        actor=given.actor,
    )
    yield from trust.announce(state, agent, was=was)
    if given.kind == "production_bug":
        yield from enrolment.after_critical_failure(state, agent, now)
    if evidence and given.kind in ("collaboration", "resources"):
        yield from judging.judge(state, agent, now)


def block_due(state: State, agent: Agent) -> datetime | None:
    if not agent.blocked:
        return None
    return next(iter(agent.blocked.values())) + timedelta(hours=state.policy.trust.blocked_hours)


def charge_for_block(state: State, agent: Agent, now: datetime) -> Iterator[Event]:
    """The agent's oldest blocked task has waited too long without an escalation."""
    was = agent.trust
    score = was if state.mode == "manual" else trust.moved(was, -state.policy.trust.blocked)
    yield BlockIgnored(agent=agent.name, task_id=next(iter(agent.blocked)), points=round(score - was, 2), trust=score)
    yield from trust.announce(state, agent, was=was)
