"""Gauges take in readings, and are added up again when the past is corrected."""

from bisect import bisect_left
from collections.abc import Set
from datetime import datetime
from operator import attrgetter

from msgspec.structs import replace

from fairmark.core.detection import cusum, expectation
from fairmark.core.detection.apply import baselines
from fairmark.core.scoring.apply import CUT_AT, KEPT
from fairmark.model.evidence import Baseline, Finding, Gauge, Reading
from fairmark.model.policy import Detection
from fairmark.model.state import Agent, State
from fairmark.model.terms import Trigger
from fairmark.model.work import ScoredOutcome

_OF_OUTCOMES: tuple[Trigger, ...] = ("error_rate", "timeout_frequency", "quality_drop")


def observe_outcome(state: State, agent: Agent, scored: ScoredOutcome, *, ordered: bool) -> Reading:
    """Take a mark in on every measure that it speaks to. Returns its reading for errors."""
    policy, kind = state.policy.detection, expectation.kind_of_work(scored)
    if scored.quality is not None:
        observe(state, agent, "quality_drop", scored.seq, scored.at, kind, 1 - scored.quality, ordered)
    if scored.outcome == "timeout" or policy.time_limit_s or "timeout_frequency" in state.baselines:
        late = expectation.badness(scored, "timeout_frequency", policy)
        if late is not None and _watches_timeouts(state, late):
            observe(state, agent, "timeout_frequency", scored.seq, scored.at, kind, late, ordered)
    return observe(state, agent, "error_rate", scored.seq, scored.at, kind, expectation.failed(scored), ordered)


def observe(
    state: State, agent: Agent, trigger: Trigger, seq: int, at: datetime, kind: str, bad: float, ordered: bool = True
) -> Reading:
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
    return reading


def correct(state: State, agent: Agent, work: list[ScoredOutcome]) -> None:
    policy = state.policy.detection
    for trigger in _OF_OUTCOMES:
        values = [
            expectation.badness(scored, trigger, policy) if scored.counts and scored.evidence else None
            for scored in work
        ]
        if trigger == "timeout_frequency" and not _watches_timeouts(state, max(value or 0 for value in values)):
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
    bad, tolerated = reading.bad, cusum.tolerance(trigger, policy)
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
    elif trigger == "error_rate":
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


def _watches_timeouts(state: State, late: float) -> bool:
    """Many fleets never time out, so those gauges begin at the first timeout, from the work that had none."""
    if late and "timeout_frequency" not in state.baselines:
        state.baselines["timeout_frequency"] = {}
        for agent in state.agents.values():
            if errors := agent.gauges.get("error_rate"):
                gauge = agent.gauges["timeout_frequency"] = Gauge(dropped_seq=errors.dropped_seq)
                least = expectation.LEAST_RATE
                gauge.readings = [replace(r, bad=0.0, own=least, peers=None, usual=0.0) for r in errors.readings]
                group = baselines.of_group(state, agent, "timeout_frequency")
                for kind, tally in errors.baseline.by_kind.items():
                    baselines.learn(gauge.baseline, group, kind, tally.tasks, 0, 0)
    return "timeout_frequency" in state.baselines
