"""A gauge keeps its readings in the order of the work, whenever they come, and is added up again when that changes."""

from bisect import bisect_left
from collections.abc import Set
from operator import attrgetter

from fairmark.core.detection import cusum, drift, findings, measures, parts, runs
from fairmark.core.detection.apply import baselines, expectation
from fairmark.core.detection.measures import MEASURES
from fairmark.core.scoring.apply import CUT_AT, KEPT
from fairmark.core.scoring.odds import shifted
from fairmark.model.evidence import Baseline, Block, Channel, Finding, Gauge, Reading
from fairmark.model.policy import Detection
from fairmark.model.state import Agent, State
from fairmark.model.terms import Trigger
from fairmark.model.work import Attempts

# Readings go into the long records a block at a time, once an outage has had the time to excuse them.
_BLOCK, _UNSETTLED, _MOST_BLOCKS = 64, 24, 48
_TIDY_EVERY = 8
_KEPT_FOR_PARTS = 100
# Expectations are made again once readings out of order make up this share of a baseline.
_LATE_SHARE, _LEAST_LATE = 0.2, 10

_SEQ = attrgetter("seq")


def of(agent: Agent, channel: Channel) -> Gauge:
    return agent.gauges.get(channel) or agent.gauges.setdefault(channel, Gauge())


def observe(state: State, agent: Agent, channel: Channel, reading: Reading, attempts: Attempts | None = None) -> None:
    """Take in a reading of the latest work."""
    gauge, group = agent.gauges.get(channel) or of(agent, channel), baselines.of_group(state, agent, channel)
    if gauge.accused is None and gauge.baseline.muted:
        baselines.mute(gauge.baseline, group, muted=False)
    _take(state, gauge, group, channel, reading, attempts)
    readings = gauge.readings
    readings.append(reading)
    gauge.until_seq = 0
    _add(gauge, reading, channel[0], state.policy.detection)
    if len(readings) % _TIDY_EVERY == 0:
        _tidy(state, agent, gauge)


def revise(
    state: State, agent: Agent, channel: Channel, was: Reading | None, now: Reading | None, attempts: Attempts | None
) -> None:
    """Change, add or remove the reading of earlier work. The gauge must be added up again afterwards."""
    gauge, group = of(agent, channel), baselines.of_group(state, agent, channel)
    seq = now.seq if now else was.seq if was else 0
    index = bisect_left(gauge.readings, seq, key=_SEQ)
    old = gauge.readings[index] if index < len(gauge.readings) and gauge.readings[index].seq == seq else None
    if old:
        learned = old.learned
        _unlearn(gauge, group, old)
        if now is None:
            del gauge.readings[index]
            return
        old.bad = now.bad
        if learned:
            _learn(gauge, group, old)
    elif now:
        if was and seq <= gauge.dropped_seq and _learns(gauge, was):
            baselines.unlearn(gauge.baseline, group, was.kind, was.bad)
        _take(state, gauge, group, channel, now, attempts)
        gauge.late += 1
        if seq > gauge.dropped_seq:
            gauge.readings.insert(index, now)
            _tidy(state, agent, gauge)


def add_up(state: State, agent: Agent, channel: Channel, *, peak_from: int = 0) -> None:
    """With `peak_from`, the sums stop where they are highest from that entry on."""
    gauge, policy = agent.gauges[channel], state.policy.detection
    if gauge.late >= max(_LEAST_LATE, _LATE_SHARE * gauge.baseline.overall.tasks):
        _expect_again(state, gauge, baselines.of_group(state, agent, channel), channel)
    caution, highest, gauge.until_seq = gauge.caution, 0.0, 0
    for until_seq in (0, -1) if peak_from else (0,):
        start_afresh(gauge, gauge.since_seq)
        gauge.recovery = 0
        for reading in gauge.readings:
            if reading.seq > gauge.since_seq:
                _add(gauge, reading, channel[0], policy)
            if until_seq and reading.seq == gauge.until_seq:
                break
            if not until_seq and 0 < peak_from <= reading.seq and gauge.worse > highest:
                highest, gauge.until_seq = gauge.worse, reading.seq
    gauge.worst_part = max(gauge.by_part.values(), default=0.0)
    gauge.caution = 1.0 if _is_calm(gauge) else caution


def forget(state: State, agent: Agent, channel: Channel, seqs: Set[int]) -> None:
    """Take readings out of the evidence."""
    for reading in [reading for reading in agent.gauges[channel].readings if reading.seq in seqs]:
        revise(state, agent, channel, reading, None, None)
    add_up(state, agent, channel)


def is_frozen(gauge: Gauge) -> bool:
    """The baseline of an agent that got worse stops learning, so that its target stays what it could do before.

    One that never did well goes on learning. Frozen, it would hold only the lucky tasks before each conviction.
    """
    return gauge.accused is not None and gauge.accused.conclusive and gauge.accused.basis != "peers"


def accuse(state: State, agent: Agent, finding: Finding) -> None:
    channel = measures.channel_of(finding)
    gauge, group = of(agent, channel), baselines.of_group(state, agent, channel)
    gauge.accused, gauge.recovery = finding, 0
    if is_frozen(gauge):
        for reading in findings.since_it_began(agent, finding):
            _unlearn(gauge, group, reading)
        gauge.blocks = [block for block in gauge.blocks if block.last_seq < finding.first_seq]
    elif finding.conclusive:
        baselines.mute(gauge.baseline, group, muted=True)
    if finding.conclusive and (finding.basis != "threshold" or state.policy.detection.method != "windows"):
        start_afresh(gauge, state.seq)


def start_afresh(gauge: Gauge, seq: int) -> None:
    gauge.since_seq, gauge.caution, gauge.by_part = seq, 1.0, {}
    gauge.worse = gauge.much_worse = gauge.below_peers = gauge.better = gauge.worst_part = 0


def take_as_normal(state: State, agent: Agent, channel: Channel, first_seq: int) -> None:
    """Forget the baseline, and learn a new one from the readings since `first_seq`."""
    gauge, group = of(agent, channel), baselines.of_group(state, agent, channel)
    baselines.move(gauge.baseline, group, -1)
    gauge.baseline, gauge.blocks = Baseline(), []
    for reading in gauge.readings:
        reading.learned = False
        if reading.seq >= first_seq:
            again = Reading(reading.seq, reading.at, reading.kind, reading.bad)
            expectation.expect(state, gauge.baseline, group, channel[0], again)
            reading.usual = again.usual
            _learn(gauge, group, reading)
    start_afresh(gauge, state.seq)


def _take(
    state: State, gauge: Gauge, group: Baseline, channel: Channel, reading: Reading, attempts: Attempts | None
) -> None:
    foretold = expectation.expect(state, gauge.baseline, group, channel[0], reading, attempts)
    if gauge.accused is None or _learns(gauge, reading):
        baselines.learn(gauge.baseline, group, reading.kind, 1.0, reading.bad, reading.usual)
        reading.learned = True
        if attempts:
            gauge.baseline.over += reading.bad * (1 - foretold)
            gauge.baseline.under += (1 - reading.bad) * foretold
        if attempts and MEASURES[channel[0]].is_success:
            surprise = reading.bad - shifted(foretold, 1 / reading.task_odds)
            state.task_covariance += surprise * (attempts.failures - attempts.expected) / attempts.tries
            state.task_variance += reading.usual * (1 - reading.usual)


def _learns(gauge: Gauge, reading: Reading) -> bool:
    accused = gauge.accused if is_frozen(gauge) else None
    return not (accused and reading.seq >= accused.first_seq and accused.holds(reading.task_type, reading.version))


def _expect_again(state: State, gauge: Gauge, group: Baseline, channel: Channel) -> None:
    """Set each reading against all that is now known of the work before it, whatever the order of arrival."""
    learned = [reading.learned for reading in gauge.readings]
    for reading in gauge.readings:
        _unlearn(gauge, group, reading)
    for reading, was_learned in zip(gauge.readings, learned, strict=True):
        expectation.expect(state, gauge.baseline, group, channel[0], reading)
        if was_learned:
            _learn(gauge, group, reading)
    gauge.late = 0


def _add(gauge: Gauge, reading: Reading, trigger: Trigger, policy: Detection) -> None:
    if accused := gauge.accused:
        if reading.seq > accused.last_seq and accused.holds(reading.task_type, reading.version):
            gauge.recovery = max(0.0, gauge.recovery + cusum.for_recovery(reading, accused, policy))
        if not findings.is_summed(gauge, reading):
            return
    measure, bad = MEASURES[trigger], reading.bad
    tolerated = measure.tolerance(policy) if measure.tolerance else 0.0
    worse, weight, better = cusum.against_its_past(reading, tolerated)
    if measure.is_success and not accused:
        better += gauge.better
        gauge.better = better if better > 0.0 else 0.0

    # A good reading only lowers a sum, so a sum at 0 can be left alone.
    gauge.worst_part = 0.0
    if not (bad or gauge.worse or gauge.much_worse or gauge.below_peers or gauge.by_part) and reading.in_order:
        return
    worse, much_worse = gauge.worse + worse, gauge.much_worse + weight
    gauge.worse, gauge.much_worse = worse if worse > 0.0 else 0.0, much_worse if much_worse > 0.0 else 0.0
    if reading.task_type and (bad or reading.task_type in gauge.by_part):
        _add_to_part(gauge, reading.task_type, weight)
    if reading.version and (bad or gauge.by_part):
        _add_to_part(gauge, parts.version_key(reading.version), weight)
    if (bad or gauge.below_peers or not reading.in_order) and not gauge.accepted:
        below = gauge.below_peers + cusum.against_peers(reading, policy.peer_slack, tolerated)
        gauge.below_peers = below if below > 0.0 or not reading.in_order else 0.0
    if gauge.caution != 1.0 and _is_calm(gauge):
        gauge.caution = 1.0


def _add_to_part(gauge: Gauge, key: str, weight: float) -> None:
    total = gauge.by_part.get(key, 0.0) + weight
    if total > 0.0:
        gauge.by_part[key] = total
        if total > gauge.worst_part:
            gauge.worst_part = total
    elif key in gauge.by_part:
        del gauge.by_part[key]


def _is_calm(gauge: Gauge) -> bool:
    return max(gauge.worse, gauge.much_worse, gauge.below_peers, gauge.better, *gauge.by_part.values()) < cusum.STIRRING


def _tidy(state: State, agent: Agent, gauge: Gauge) -> None:
    readings = gauge.readings
    if len(readings) > _BLOCK + _UNSETTLED and readings[-_BLOCK - _UNSETTLED].seq > gauge.settled_seq:
        _settle(state, agent, gauge, readings[bisect_left(readings, gauge.settled_seq + 1, key=_SEQ) : -_UNSETTLED])
    if len(readings) > CUT_AT and readings[-CUT_AT].seq > gauge.dropped_seq:
        # A rare part's trouble can take longer to show, or to end, than the latest readings reach back.
        troubled = [key for key, weight in gauge.by_part.items() if weight > cusum.STIRRING / 2]
        troubled += gauge.accused.part.task_types if gauge.accused and gauge.accused.part else ()
        rare = [key for key in troubled if sum(parts.is_in(r, key) for r in readings[-KEPT:]) < _UNSETTLED]
        gauge.dropped_seq = readings[-KEPT - 1].seq
        spared = [r for r in readings[:-KEPT] if any(parts.is_in(r, key) for key in rare)] if rare else []
        readings[:-KEPT] = spared[-_KEPT_FOR_PARTS:]


def _settle(state: State, agent: Agent, gauge: Gauge, readings: list[Reading]) -> None:
    runs.followed(gauge.runs, readings)
    gauge.settled_seq, blocks = readings[-1].seq, gauge.blocks
    if usual := [reading for reading in readings if reading.learned and reading.has_past]:
        bad, load = sum([reading.bad for reading in usual]), sum([reading.hardness for reading in usual])
        blocks.append(Block(usual[0].seq, usual[-1].seq, usual[0].at, len(usual), bad, load))
    if len(blocks) > _MOST_BLOCKS:
        # The older half is coarsened evenly, so that a slide of any length keeps a start to be set against.
        index = min(range(_MOST_BLOCKS // 2), key=lambda index: blocks[index].tasks + blocks[index + 1].tasks)
        one, other = blocks[index : index + 2]
        totals = one.tasks + other.tasks, one.bad + other.bad, one.load + other.load
        blocks[index : index + 2] = [Block(one.first_seq, other.last_seq, one.since, *totals)]
    if agent.concerns or drift.may_be_sliding(blocks):
        agent.look_seq = state.seq


def _learn(gauge: Gauge, group: Baseline, reading: Reading) -> None:
    baselines.learn(gauge.baseline, group, reading.kind, 1.0, reading.bad, reading.usual)
    reading.learned = True


def _unlearn(gauge: Gauge, group: Baseline, reading: Reading) -> None:
    if reading.learned:
        baselines.unlearn(gauge.baseline, group, reading.kind, reading.bad)
        reading.learned = False
