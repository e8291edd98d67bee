"""How an agent has done over a stretch of new work, against its target."""

from collections.abc import Sequence
from datetime import datetime
from math import sqrt
from typing import NamedTuple

from msgspec.structs import replace

from fairmark.core.detection import cusum, measures
from fairmark.core.detection.measures import MEASURES, SUCCESS
from fairmark.core.scoring.odds import shifted, support
from fairmark.model.evidence import Channel, Finding
from fairmark.model.state import Agent, State
from fairmark.model.terms import NEVER, RUN

# Odds of about 20 to 1 against the target.
_SIGNIFICANT = 3.0


class Stretch(NamedTuple):
    """Rates run from 0 (good) to 1 (bad)."""

    channel: Channel
    tasks: int
    rate: float
    target: float
    absolute: bool

    @property
    def is_failing(self) -> bool:
        """Worse than an absolute target at all, or than a relative one by more than chance explains."""
        if self.rate <= self.target + 1e-9:
            return False
        if self.absolute:
            return True
        each = self.rate * support(1, self.rate, self.target) if self.rate else 0
        each += (1 - self.rate) * support(0, self.rate, self.target) if self.rate < 1 else 0
        return self.tasks * each > _SIGNIFICANT

    @property
    def margin(self) -> float:
        """One standard error of a well agent's rate over this many tasks."""
        return 0 if self.absolute else sqrt(self.target * (1 - self.target) / self.tasks)

    def improvement_on(self, rate: float) -> float:
        """The share of an earlier rate that has gone. An agent at its target has improved in full."""
        return 1.0 if self.rate <= self.target else 1 - self.rate / max(rate, 1e-9)


def measure(
    state: State,
    agent: Agent,
    channel: Channel,
    *,
    after_seq: int,
    finding: Finding | None = None,
    after: datetime = NEVER,
    expected_as_of: int | None = None,
) -> Stretch | None:
    """None when nothing has been reported on this measure, which is then not required of the agent.

    A baseline that is still learning would make failures their own target. `expected_as_of` holds it at that entry.
    """
    gauge, policy = agent.gauges.get(channel), state.policy
    readings = gauge.readings if gauge else []
    if expected_as_of is not None:
        first: dict[str, float] = {}
        readings = [replace(r, own=first.setdefault(r.kind, r.own)) for r in readings if r.seq > expected_as_of]
    readings = [r for r in readings if r.seq > after_seq and r.at > after]
    readings = [r for r in readings if finding is None or finding.holds(r.task_type, r.version)]
    if not readings:
        return None
    absolute, tasks = policy.discipline.targets == "absolute", len(readings)
    if absolute:
        target = MEASURES[channel[0]].target(policy)
    else:
        target = sum(cusum.target(reading, finding, policy.detection) for reading in readings) / tasks
    return Stretch(channel, tasks, sum(reading.bad for reading in readings) / tasks, target, absolute)


def always_checked(agent: Agent) -> list[Channel]:
    return [channel for channel in agent.gauges if MEASURES[channel[0]].always_checked]


def of_success(agent: Agent, finding: Finding | None) -> Channel:
    """Where the agent's success is read: on the evidence that convicted it, or else where there is most of it."""
    if finding:
        return measures.channel_of(finding)
    known = (channel for channel in agent.gauges if MEASURES[channel[0]].is_success)
    return max(known, key=lambda c: (c[1] != RUN, len(agent.gauges[c].readings)), default=(SUCCESS.trigger, RUN))


def of_findings(
    state: State, agent: Agent, findings: Sequence[Finding], *, after_seq: int
) -> list[tuple[Finding, Stretch]]:
    measured = ((f, measure(state, agent, measures.channel_of(f), after_seq=after_seq, finding=f)) for f in findings)
    return [(finding, stretch) for finding, stretch in measured if stretch]


def target_for(state: State, finding: Finding) -> float:
    """The target before there is any new work to weigh it on."""
    if measures.of(finding).monitor:
        return finding.expected
    if state.policy.discipline.targets == "absolute":
        return measures.of(finding).target(state.policy)
    return (
        shifted(finding.expected, state.policy.detection.peer_slack) if finding.basis == "peers" else finding.expected
    )
