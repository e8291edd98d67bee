"""Evidence that led to no penalty: doubts, waits, concerns and improvements."""

from fairmark.core.detection import measures
from fairmark.core.detection.apply import gauges
from fairmark.model.events import ConcernEnded, ConcernRaised, Doubted, Entry, Improved, WaitEnded
from fairmark.model.evidence import Waiting
from fairmark.model.state import State

_WAITS_FOR = 2  # times as many of the agent's tasks as first made the case


def doubted(state: State, event: Doubted, entry: Entry) -> None:
    agent, finding = state.agents[event.agent], event.doubt.finding
    agent.doubt = event.doubt
    gauges.of(agent, measures.channel_of(finding)).caution = finding.caution
    if event.until:
        task_types = finding.part.task_types if finding.part else ()
        agent.waiting = Waiting(
            event.until, state.policy.routing.second_opinions, _WAITS_FOR * finding.tasks, task_types
        )
        state.waiting[agent.name] = None


def wait_ended(state: State, event: WaitEnded, entry: Entry) -> None:
    state.agents[event.agent].waiting = None
    del state.waiting[event.agent]


def concern_raised(state: State, event: ConcernRaised, entry: Entry) -> None:
    agent = state.agents[event.agent]
    agent.concerns[event.finding.trigger] = event.finding, entry.at
    state.concerned[agent.name] = None
    if meter := agent.meters.get(event.finding.trigger):
        meter.climbs, meter.recovery = {}, 0.0


def concern_ended(state: State, event: ConcernEnded, entry: Entry) -> None:
    agent = state.agents[event.agent]
    finding, _ = agent.concerns.pop(event.trigger)
    if not agent.concerns:
        del state.concerned[agent.name]
    if event.new_normal:
        agent.meters.pop(event.trigger, None)
    if finding.drifting and (gauge := agent.gauges.get((finding.drifting, finding.source or ""))):
        # What has been named once is not named again.
        gauge.blocks = [b for b in gauge.blocks if b.last_seq < finding.first_seq and not event.new_normal]


def improved(state: State, event: Improved, entry: Entry) -> None:
    gauges.take_as_normal(state, state.agents[event.agent], measures.channel_of(event.finding), event.finding.first_seq)
