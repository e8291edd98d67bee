"""The monitor of resource use: a few samples running that are far over the agent's allocation."""

from datetime import datetime, timedelta

from fairmark.model.evidence import Finding, ResourceSample
from fairmark.model.inputs import Note
from fairmark.model.state import Agent, State

_SEVERITY = 3


def sample_of(seq: int, at: datetime, note: Note) -> ResourceSample:
    return ResourceSample(seq, at, note.cpu or 0, note.memory or 0, note.network or 0)


def finding(state: State, agent: Agent, now: datetime) -> Finding | None:
    policy, samples = state.policy.detection, agent.resources
    if len(samples) < policy.resource_samples or now - samples[0].at > timedelta(minutes=policy.resource_minutes):
        return None
    if not all(
        s.cpu > policy.cpu_over or s.memory > policy.memory_over or s.network > policy.network_over for s in samples
    ):
        return None
    return Finding(
        trigger="resource_abuse",
        basis="threshold",
        conclusive=True,
        severity=_SEVERITY,
        tasks=len(samples),
        observed=1,
        expected=0,
        first_seq=samples[0].seq,
        last_seq=samples[-1].seq,
        since=samples[0].at,
    )


def is_well(agent: Agent, finding: Finding) -> bool | None:
    since = _since(agent, finding)
    return _is_within(since[-1]) if since else None


def has_recovered(state: State, agent: Agent, finding: Finding) -> bool:
    since = _since(agent, finding)
    return len(since) >= state.policy.detection.resource_samples and all(map(_is_within, since))


def _since(agent: Agent, finding: Finding) -> list[ResourceSample]:
    return [sample for sample in agent.resources if sample.seq > finding.last_seq]


def _is_within(sample: ResourceSample) -> bool:
    return max(sample.cpu, sample.memory, sample.network) <= 1
