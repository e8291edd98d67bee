"""Concerns: an agent has got slower or dearer, or is drifting. They raise an alert, and restrict only by policy."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from fairmark.core.detection import measures
from fairmark.core.discipline.penalties import cases
from fairmark.model.events import ConcernEnded, ConcernRaised, Event
from fairmark.model.evidence import Finding
from fairmark.model.state import Agent, State


def review(state: State, agent: Agent, now: datetime) -> Iterator[Event]:
    if state.mode == "manual" or agent.retired:
        return
    for row, monitor in measures.MONITORS:
        if row.trigger in agent.concerns:
            if monitor.has_recovered(state, agent, agent.concerns[row.trigger][0]):
                yield ConcernEnded(agent=agent.name, trigger=row.trigger)
        elif row.trigger in state.policy.detection.concerns and (finding := monitor.finding(state, agent, now)):
            yield ConcernRaised(
                agent=agent.name, finding=cases.illustrated(agent, finding), after_tasks=agent.totals.tasks
            )


def punishable(state: State, agent: Agent) -> list[Finding]:
    """Those that the policy restricts for, unless a person has already ended a penalty for them."""
    last = state.penalties.get(agent.past_penalties[-1]) if agent.past_penalties else None
    answered_seq = last.closed_seq or 0 if last and last.ending != "expired" else 0
    raised = (
        agent.concerns[trigger][0] for trigger in state.policy.detection.restrict_for if trigger in agent.concerns
    )
    return [finding for finding in raised if finding.last_seq > answered_seq]


def new_normal(state: State, agent: Agent) -> Iterator[tuple[datetime, Event]]:
    """When each concern is to be given up, and the agent measured against what it has become."""
    for trigger, (_, raised_at) in agent.concerns.items():
        due = raised_at + timedelta(hours=state.policy.detection.new_normal_hours)
        yield due, ConcernEnded(agent=agent.name, trigger=trigger, new_normal=True)
