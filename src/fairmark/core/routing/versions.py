"""Which version runs a task, and which outcomes are the new version's."""

from datetime import datetime, timedelta

from fairmark.core.scoring.odds import lot
from fairmark.model.inputs import Task
from fairmark.model.rollouts import Rollout
from fairmark.model.state import Agent, State
from fairmark.model.terms import LOW_RISK

_LOTS = 2**48


def running(agent: Agent) -> Rollout | None:
    return agent.rollouts[-1] if agent.rollouts and agent.rollouts[-1].state == "running" else None


def new_version_for(state: State, agent: Agent, task: Task) -> str | None:
    """The new version, if this task falls to it. The draw is by the task, so that every node makes the same one."""
    rollout = running(agent)
    if rollout is None or (task.priority or "P2") not in LOW_RISK:
        return None
    drawn = lot(rollout.started_seq, task.task_id or state.seq) < rollout.share * _LOTS
    return rollout.version if rollout.given.get(task.task_id or "", drawn) else None


def trying(state: State, agent: Agent, version: str | None, now: datetime) -> str | None:
    """The rollout that answers for an outcome of this version.

    Tasks that were under way when it stopped are still its own. Whoever runs the version after that is judged as usual.
    """
    under_way = timedelta(minutes=state.policy.routing.lease_minutes)
    for rollout in reversed(agent.rollouts):
        if rollout.version == version != agent.profile.version:
            return rollout.id if rollout.state == "running" or now <= rollout.changed_at + under_way else None
    return None
