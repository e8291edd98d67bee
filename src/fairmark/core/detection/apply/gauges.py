"""Gauges take in readings, and are added up again when the past is corrected."""

from bisect import bisect_left
from collections.abc import Set
from datetime import datetime
from operator import attrgetter

from msgspec.structs import replace

from fairmark.core.detection import cusum, expectation, measures
from fairmark.core.detection.apply import baselines
from fairmark.core.detection.measures import MEASURES, SUCCESS, Measure
from fairmark.core.scoring.apply import CUT_AT, KEPT
from fairmark.model.evidence import Baseline, Finding, Gauge, Reading
from fairmark.model.policy import Detection
from fairmark.model.state import Agent, State
from fairmark.model.terms import Trigger
from fairmark.model.work import ScoredOutcome


def observe_outcome(state: State, agent: Agent, scored: ScoredOutcome, *, ordered: bool) -> None:
    """Take an outcome in on every measure that it speaks to. A rare one may start from the others, so it goes first."""
    policy, kind = state.policy.detection, expectation.kind_of_work(scored)
    for measure, read in reversed(measures.OF_OUTCOMES):
        if (bad := read(scored, policy)) is not None and (not measure.is_rare or _is_gauged(state, measure, bad)):
            observe(state, agent, measure.trigger, scored.seq, scored.at, kind, bad, ordered)


def observe(
    state: State, agent: Agent, trigger: Trigger, seq: int, at: datetime, kind: str, bad: float, ordered: bool = True
) -> None:
    gauge = agent.gauges.get(trigger) or agent.gauges.setdefault(trigger, Gauge())
    group, policy = baselines.of_group(state, agent, trigger), state.policy
    reading = expectation.read(gauge.baseline, group, trigger, seq, at, kind, bad, policy)
    if not ordered:
        reading.has_past = reading.in_order = False
    if gauge.accused is None:
        if gauge.baseline.muted:
            baselines.mute(gauge.baseline, group, muted=False)
        _learn(gauge, group, reading)
    elif not is_frozen(gauge):
        _learn(gauge, group, reading)
    gauge.readings.append(reading)
    if len(gauge.readings) > CUT_AT:
        gauge.dropped_seq = gauge.readings[-KEPT - 1].seq
        del gauge.readings[:-KEPT]
    _add(gauge, reading, trigger, policy.detection)


def correct(state: State, agent: Agent, work: list[ScoredOutcome]) -> None:
    policy = state.policy.detection
    for measure, read in measures.OF_OUTCOMES:
        trigger, values = measure.trigger, [read(s, policy) if s.counts and s.evidence else None for s in work]
        if measure.is_rare and not _is_gauged(state, measure, max(value or 0 for value in values)):
            continue
        if trigger in agent.gauges or any(value is not None for value in values):
            gauge = agent.gauges.setdefault(trigger, Gauge())
            for scored, bad in zip(work, values, strict=True):
                _substitute(state, gauge, baselines.of_group(state, agent, trigger), trigger, scored, bad)
            _add_up(gauge, trigger, policy)


def forget(state: State, agent: Agent, trigger: Trigger, seqs: Set[int]) -> None:
    """Take readings out of the evidence."""
    gauge, group = agent.gauges[trigger], baselines.of_group(state, agent, trigger)
    for reading in gauge.readings:
        if reading.seq in seqs:
            _unlearn(gauge, group, reading)
    gauge.readings = [reading for reading in gauge.readings if reading.seq not in seqs]
    _add_up(gauge, trigger, state.policy.detection)


def is_frozen(gauge: Gauge) -> bool:
    """The baseline of an agent that got worse stops learning, so that its target stays what it could do before.

    One that never did well goes on learning. Frozen, it would hold only the lucky tasks before each conviction.
    """
    return gauge.accused is not None and gauge.accused.conclusive and gauge.accused.basis != "peers"


def accuse(state: State, agent: Agent, finding: Finding) -> None:
    gauge, group = agent.gauges[finding.trigger], baselines.of_group(state, agent, finding.trigger)
    gauge.accused, gauge.recovery = finding, 0
    if is_frozen(gauge):
        for reading in gauge.readings:
            if reading.seq >= finding.first_seq:
                _unlearn(gauge, group, reading)
    elif finding.conclusive:
        baselines.mute(gauge.baseline, group, muted=True)
    if finding.conclusive and finding.basis != "threshold":
        start_afresh(gauge, state.seq)


def start_afresh(gauge: Gauge, seq: int) -> None:
    gauge.since_seq = seq
    gauge.worse = gauge.much_worse = gauge.below_peers = gauge.better = 0


def take_as_normal(state: State, agent: Agent, trigger: Trigger, first_seq: int) -> None:
    """Forget the baseline, and learn a new one from the readings since `first_seq`."""
    gauge, group = agent.gauges[trigger], baselines.of_group(state, agent, trigger)
    baselines.move(gauge.baseline, group, -1)
    gauge.baseline = Baseline()
    for reading in gauge.readings:
        reading.learned = False
        if reading.seq >= first_seq:
            again = expectation.read(gauge.baseline, group, trigger, 0, reading.at, reading.kind, 0, state.policy)
            reading.usual = again.usual
            _learn(gauge, group, reading)
    start_afresh(gauge, state.seq)


def _add(gauge: Gauge, reading: Reading, trigger: Trigger, policy: Detection) -> None:
    # A good reading only lowers a sum, so a sum at 0 can be left alone.
    bad, tolerated = reading.bad, MEASURES[trigger].tolerance(policy)
    if bad or gauge.worse:
        worse = gauge.worse + cusum.against_past(reading, cusum.WORSE, tolerated)
        gauge.worse = worse if worse > 0.0 else 0.0
    if bad or gauge.much_worse:
        worse = gauge.much_worse + cusum.against_past(reading, cusum.MUCH_WORSE, tolerated)
        gauge.much_worse = worse if worse > 0.0 else 0.0
    if (bad or gauge.below_peers or not reading.in_order) and not gauge.accepted:
        below = gauge.below_peers + cusum.against_peers(reading, policy.peer_slack, tolerated)
        gauge.below_peers = below if below > 0.0 or not reading.in_order else 0.0
    if gauge.accused:
        if reading.seq > gauge.accused.last_seq:
            gauge.recovery = max(0.0, gauge.recovery + cusum.for_recovery(reading, gauge.accused, policy))
    elif MEASURES[trigger].is_success:
        better = gauge.better + cusum.against_past(reading, cusum.BETTER, 0.0)
        gauge.better = better if better > 0.0 else 0.0


def _add_up(gauge: Gauge, trigger: Trigger, policy: Detection) -> None:
    start_afresh(gauge, gauge.since_seq)
    gauge.recovery = 0
    for reading in gauge.readings:
        if reading.seq > gauge.since_seq:
            _add(gauge, reading, trigger, policy)


def _substitute(
    state: State, gauge: Gauge, group: Baseline, trigger: Trigger, scored: ScoredOutcome, bad: float | None
) -> None:
    if scored.seq <= gauge.dropped_seq:
        return
    index = bisect_left(gauge.readings, scored.seq, key=attrgetter("seq"))
    old = None
    if index < len(gauge.readings) and gauge.readings[index].seq == scored.seq:
        old = gauge.readings.pop(index)
    learned = old.learned if old else not is_frozen(gauge)
    if old:
        _unlearn(gauge, group, old)
    if bad is not None:
        kind = expectation.kind_of_work(scored)
        new = old or expectation.read(gauge.baseline, group, trigger, scored.seq, scored.at, kind, bad, state.policy)
        new.bad = bad
        gauge.readings.insert(index, new)
        if learned:
            _learn(gauge, group, new)


def _learn(gauge: Gauge, group: Baseline, reading: Reading) -> None:
    baselines.learn(gauge.baseline, group, reading.kind, 1.0, reading.bad, reading.usual)
    reading.learned = True


def _unlearn(gauge: Gauge, group: Baseline, reading: Reading) -> None:
    if reading.learned:
        baselines.unlearn(gauge.baseline, group, reading.kind, reading.bad)
        reading.learned = False


def _is_gauged(state: State, measure: Measure, bad: float) -> bool:
    """The gauges of a rare measure begin at the fleet's first bad reading, from the work that had none."""
    if bad and measure.trigger not in state.baselines:
        state.baselines[measure.trigger] = {}
        for agent in state.agents.values():
            if errors := agent.gauges.get(SUCCESS.trigger):
                gauge = agent.gauges[measure.trigger] = Gauge(dropped_seq=errors.dropped_seq)
                least = expectation.LEAST_RATE
                gauge.readings = [replace(r, bad=0.0, own=least, peers=None, usual=0.0) for r in errors.readings]
                group = baselines.of_group(state, agent, measure.trigger)
                for kind, tally in errors.baseline.by_kind.items():
                    baselines.learn(gauge.baseline, group, kind, tally.tasks, 0, 0)
    return measure.trigger in state.baselines
