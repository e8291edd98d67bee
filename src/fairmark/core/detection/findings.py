"""Detection by accumulated evidence: turn a gauge's sums into a finding."""

from collections.abc import Callable
from functools import partial
from statistics import fmean

from msgspec.structs import replace

from fairmark.core.detection import cusum, measures, parts
from fairmark.core.detection.cusum import Run
from fairmark.core.detection.measures import MEASURES
from fairmark.core.detection.parts import ESCALATION
from fairmark.model.evidence import Channel, Finding, Gauge, Part, Reading
from fairmark.model.policy import Detection
from fairmark.model.state import Agent, State
from fairmark.model.terms import Basis, Trigger

Weigh = Callable[[Reading], float]

# A run is picked for being bad, so its rate overstates the truth.
# Severity leans on the expected rate by this many tasks.
_RUN_LEANS_ON_EXPECTED = 5
# The share of its good results that an agent must have lost for severity 3, and for 4.
_SEVERE, _GRAVE = 0.3, 0.55
_HINT_OF_CHANGE = 3.0  # odds of about 20 to 1
_NEVER_RIGHT_SEVERITY = 3


def strength(own: float, peers: float, policy: Detection) -> int:
    """0 for nothing, 1 for suggestive evidence, 2 for conclusive."""
    needed = cusum.thresholds(policy)
    if own >= needed.conclusive or peers >= needed.peers_conclusive:
        return 2
    return 1 if own >= needed.suggestive or peers >= needed.peers_suggestive else 0


def strength_of(gauge: Gauge, policy: Detection, caution: float | None = None, *, times: float = 1) -> int:
    """With `times`, as if the bars were that many times as high."""
    own, peers = _sums(gauge, caution or gauge.caution)
    return strength(own / times, peers / times, policy)


def accusation(state: State, agent: Agent, channel: Channel, caution: float) -> Finding | None:
    gauge, policy = agent.gauges[channel], state.policy.detection
    if not (grade := strength_of(gauge, policy, caution)) or not (basis := _basis(gauge, policy, caution)):
        return None
    readings = [r for r in gauge.readings if is_summed(gauge, r) and r.seq <= (gauge.until_seq or r.seq)]
    weighers = _weighers(channel[0], policy, basis)
    run, weigh = _heaviest([r for r in readings if r.seq > gauge.dropped_seq], weighers)
    if basis == "own_past" and gauge.worst_part - cusum.PART_NEEDS_MORE > run.weight and gauge.by_part:
        key = max(gauge.by_part, key=gauge.by_part.__getitem__)
        alone, weigh = _heaviest([reading for reading in readings if parts.is_in(reading, key)], weighers)
        run = alone._replace(readings=[r for r in readings if alone.readings and r.seq >= alone.readings[0].seq])
    if not run.readings:
        return None
    part = parts.narrowest(agent, gauge, run.readings, weigh)
    within = cusum.run_of((r for r in run.readings if not part or part.holds(r.task_type, r.version)), weigh).readings
    if not within:
        return None
    if gauge.accused and gauge.accused.conclusive:
        part = parts.joined(part, gauge.accused.part)
    expected = fmean(r.own if basis == "own_past" or r.peers is None else r.peers for r in within)
    return _finding(state, agent, channel, basis, within, expected, part, conclusive=grade == 2, caution=caution)


def never_right(state: State, agent: Agent, channel: Channel) -> Finding | None:
    """A baseline takes any new work as it comes, and on work that nobody else does there are no peers to go by."""
    gauge, least = agent.gauges[channel], state.policy.detection.never_right_tasks
    latest = gauge.readings[-1]
    own = gauge.baseline.by_kind.get(latest.kind)
    if own is None or not least <= own.tasks <= own.bad or gauge.accepted or latest.kind == ESCALATION:
        return None
    if state.baselines[channel][agent.profile.group or ""].by_kind[latest.kind].tasks > own.tasks + 1e-6:
        return None
    run = [reading for reading in gauge.readings if reading.kind == latest.kind and is_summed(gauge, reading)]
    if len(run) < least or not MEASURES[channel[0]].is_success:
        return None
    part = Part(task_types=(latest.task_type,)) if latest.task_type and len(agent.work.by_type) > 1 else None
    finding = _finding(state, agent, channel, "threshold", run, 1 - 1 / least, part, conclusive=True)
    return replace(finding, severity=_NEVER_RIGHT_SEVERITY)


def improvement(state: State, agent: Agent, channel: Channel) -> Finding | None:
    gauge = agent.gauges[channel]
    recent = [reading for reading in gauge.readings if reading.seq > max(gauge.since_seq, gauge.dropped_seq)]
    run = cusum.run_of(recent, partial(cusum.against_past, factor=cusum.BETTER, tolerated=0)).readings
    if not run:
        return None
    return _finding(state, agent, channel, "own_past", run, fmean(r.own for r in run), None, conclusive=True)


def strength_now(state: State, agent: Agent, finding: Finding, *, times: float = 1) -> int:
    """How strong a finding is once its outcomes have been corrected. Work since then can still bear it out."""
    policy, readings = state.policy.detection, since_it_began(agent, finding)
    own, peers = (
        max(cusum.run_of(readings, weigh).peak for weigh in _weighers(finding.trigger, policy, basis))
        for basis in ("own_past", "peers")
    )
    own, peers = (cusum.discounted(weight, finding.caution) for weight in (own, peers))
    return strength(own / times, peers / times, policy)


def since_it_began(agent: Agent, finding: Finding) -> list[Reading]:
    gauge = agent.gauges.get(measures.channel_of(finding)) or Gauge()
    return [r for r in gauge.readings if r.seq >= finding.first_seq and finding.holds(r.task_type, r.version)]


def is_summed(gauge: Gauge, reading: Reading) -> bool:
    """A part that stands convicted is weighed only for its recovery, so that the sums are free to watch the rest."""
    accused = gauge.accused
    if accused and accused.part and accused.conclusive and accused.part.holds(reading.task_type, reading.version):
        return False
    return reading.seq > gauge.since_seq


def _sums(gauge: Gauge, caution: float) -> tuple[float, float]:
    own = max(gauge.worse, gauge.much_worse, gauge.worst_part - cusum.PART_NEEDS_MORE)
    return cusum.discounted(own, caution), cusum.discounted(gauge.below_peers, caution)


def _basis(gauge: Gauge, policy: Detection, caution: float) -> Basis | None:
    """An agent that collapses falls behind its peers too. None while it is too soon to say whether it has changed."""
    own, peers = _sums(gauge, caution)
    if own >= peers or strength(own, 0, policy):
        return "own_past"
    return None if own >= _HINT_OF_CHANGE and strength_of(gauge, policy, caution, times=2) < 2 else "peers"


def _weighers(trigger: Trigger, policy: Detection, basis: str) -> list[Weigh]:
    tolerated = tolerance(policy) if (tolerance := MEASURES[trigger].tolerance) else 0.0
    if basis == "peers":
        return [partial(cusum.against_peers, slack=policy.peer_slack, tolerated=tolerated)]
    return [partial(cusum.against_past, factor=f, tolerated=tolerated) for f in (cusum.WORSE, cusum.MUCH_WORSE)]


def _heaviest(readings: list[Reading], weighers: list[Weigh]) -> tuple[Run, Weigh]:
    return max(((cusum.run_of(readings, weigh), weigh) for weigh in weighers), key=lambda pair: pair[0].weight)


def _finding(
    state: State,
    agent: Agent,
    channel: Channel,
    basis: Basis,
    run: list[Reading],
    expected: float,
    part: Part | None,
    *,
    conclusive: bool,
    caution: float = 1.0,
) -> Finding:
    observed = fmean(reading.bad for reading in run)
    lost = (observed - expected) / (1 - expected) * len(run) / (len(run) + _RUN_LEANS_ON_EXPECTED)
    peers = [peer.gauges[channel] for peer in state.peers_of(agent) if channel in peer.gauges]
    kinds = agent.gauges[channel].baseline.by_kind.items()
    alike = (tally for kind, tally in kinds if not part or part.holds(kind.partition("\0")[0], part.version))
    return Finding(
        trigger=channel[0],
        source=channel[1],
        basis=basis,
        conclusive=conclusive,
        severity=(4 if lost >= _GRAVE else 3 if lost >= _SEVERE else 2) if conclusive else 1,
        tasks=len(run),
        observed=observed,
        expected=expected,
        earlier_tasks=max(0, round(sum(tally.tasks for tally in alike)) - sum(r.learned for r in run)),
        peers=len(peers),
        peers_failing=sum(bool(peer.accused or strength_of(peer, state.policy.detection)) for peer in peers),
        first_seq=run[0].seq,
        last_seq=run[-1].seq,
        since=run[0].at,
        part=part,
        caution=caution,
    )
