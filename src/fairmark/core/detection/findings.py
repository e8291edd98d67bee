"""Detection by accumulated evidence: turn a gauge's sums into a finding."""

from statistics import fmean

from fairmark.core.detection import cusum
from fairmark.core.detection.cusum import Run
from fairmark.core.detection.measures import MEASURES, SUCCESS
from fairmark.model.evidence import Finding, Gauge, Reading
from fairmark.model.policy import Detection
from fairmark.model.state import Agent, State
from fairmark.model.terms import Basis, Trigger

# A run is picked for being bad, so its rate overstates the truth.
# Severity leans on the expected rate by this many tasks.
_RUN_LEANS_ON_EXPECTED = 5
# The share of its good results that an agent must have lost for severity 3, and for 4.
_SEVERE, _GRAVE = 0.3, 0.55
_HINT_OF_CHANGE = 3.0  # odds of about 20 to 1
_WAITS_UP_TO = 2  # times the conclusive weight


def strength(own: float, peers: float, policy: Detection) -> int:
    """0 for nothing, 1 for suggestive evidence, 2 for conclusive."""
    needed = cusum.thresholds(policy)
    if own >= needed.conclusive or peers >= needed.peers_conclusive:
        return 2
    return 1 if own >= needed.suggestive or peers >= needed.peers_suggestive else 0


def strength_of(gauge: Gauge, policy: Detection) -> int:
    return strength(max(gauge.worse, gauge.much_worse), gauge.below_peers, policy)


def can_wait(gauge: Gauge, policy: Detection) -> bool:
    """A verdict may be put off to see what lies behind it, but not once the evidence is far past conclusive."""
    own, peers = max(gauge.worse, gauge.much_worse), gauge.below_peers
    return strength(own / _WAITS_UP_TO, peers / _WAITS_UP_TO, policy) < 2


def accusation(state: State, agent: Agent, trigger: Trigger) -> Finding | None:
    gauge, policy = agent.gauges[trigger], state.policy.detection
    if not (grade := strength_of(gauge, policy)):
        return None
    if not (basis := _basis(gauge, policy)):
        return None
    own, peers = _runs(gauge, trigger, gauge.since_seq, policy)
    run = (own if basis == "own_past" else peers).readings
    if not run:
        return None
    expected = fmean(r.own if basis == "own_past" or r.peers is None else r.peers for r in run)
    return _finding(state, agent, trigger, basis, run, expected, conclusive=grade == 2)


def improvement(state: State, agent: Agent) -> Finding | None:
    gauge = agent.gauges[SUCCESS.trigger]
    recent = [reading for reading in gauge.readings if reading.seq > gauge.since_seq]
    run = cusum.run_of(recent, lambda reading: cusum.against_past(reading, cusum.BETTER, 0)).readings
    if not run:
        return None
    return _finding(state, agent, SUCCESS.trigger, "own_past", run, fmean(r.own for r in run), conclusive=True)


def strength_now(state: State, agent: Agent, finding: Finding) -> int:
    """How strong a finding is once its outcomes have been corrected. Work since then can still bear it out."""
    policy = state.policy.detection
    own, peers = _runs(agent.gauges[finding.trigger], finding.trigger, finding.first_seq - 1, policy)
    return strength(own.peak, peers.peak, policy)


def _basis(gauge: Gauge, policy: Detection) -> Basis | None:
    """An agent that collapses falls behind its peers too. None while it is too soon to say whether it has changed."""
    worse = max(gauge.worse, gauge.much_worse)
    if worse >= gauge.below_peers or strength(worse, 0, policy):
        return "own_past"
    return None if worse >= _HINT_OF_CHANGE and can_wait(gauge, policy) else "peers"


def _runs(gauge: Gauge, trigger: Trigger, after_seq: int, policy: Detection) -> tuple[Run, Run]:
    recent = [reading for reading in gauge.readings if reading.seq > after_seq]
    tolerated = MEASURES[trigger].tolerance(policy)
    worse = cusum.run_of(recent, lambda r: cusum.against_past(r, cusum.WORSE, tolerated))
    much_worse = cusum.run_of(recent, lambda r: cusum.against_past(r, cusum.MUCH_WORSE, tolerated))
    own = max(worse, much_worse, key=lambda run: run.weight)._replace(peak=max(worse.peak, much_worse.peak))
    return own, cusum.run_of(recent, lambda r: cusum.against_peers(r, policy.peer_slack, tolerated))


def _finding(
    state: State, agent: Agent, trigger: Trigger, basis: Basis, run: list[Reading], expected: float, *, conclusive: bool
) -> Finding:
    observed = fmean(reading.bad for reading in run)
    lost = (observed - expected) / (1 - expected) * len(run) / (len(run) + _RUN_LEANS_ON_EXPECTED)
    peers = [
        peer.gauges[trigger]
        for peer in state.agents.values()
        if peer is not agent
        and peer.profile.group == agent.profile.group
        and trigger in peer.gauges
        and not peer.retired
    ]
    return Finding(
        trigger=trigger,
        basis=basis,
        conclusive=conclusive,
        severity=(4 if lost >= _GRAVE else 3 if lost >= _SEVERE else 2) if conclusive else 1,
        tasks=len(run),
        observed=observed,
        expected=expected,
        earlier_tasks=max(0, round(agent.gauges[trigger].baseline.overall.tasks) - sum(r.learned for r in run)),
        peers=len(peers),
        peers_failing=sum(bool(peer.accused or strength_of(peer, state.policy.detection)) for peer in peers),
        first_seq=run[0].seq,
        last_seq=run[-1].seq,
        since=run[0].at,
    )
