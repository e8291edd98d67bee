"""How much one reading weighs for each claim about an agent, and how much weight settles a claim.

Each claim has a CUSUM: the sum of its weights, held at 0 or above, so that evidence gathers at any pace of work and
old good work cannot hide new bad work. Where rows are not in time order none is old, so their sum has no floor.

For a claim that the odds of failure are `f` times those of the expected rate `p`, a task weighs `ln((1 + (f - 1) *
failed) / (1 + (f - 1) * p))`. At 5%, a failure adds 1.9 to "much worse" and a success takes off 0.4. By default a sum
warns at 9.7 and is conclusive at 11.3, so six failures running convict.
"""

from collections.abc import Callable, Iterable
from functools import cache
from math import log
from typing import NamedTuple

from msgspec import Struct

from fairmark.core.scoring.odds import shifted, support
from fairmark.model.evidence import Finding, Reading
from fairmark.model.policy import Detection

# No record is so good, or so bad, that one task against it settles the matter.
LEAST_RATE, MOST_RATE = 0.01, 0.99

# Each claim says that the odds of a bad reading are this many times what was expected.
WORSE, MUCH_WORSE, BELOW_PEERS, BETTER = 4.0, 10.0, 3.0, 1 / 3
# Chance takes a sum this high now and then. Runs of hard tasks stretch only what lies above.
STIRRING = 3.0
# Every task is in its part's sum as well as in the whole's, so a part needs more, or false alarms would double.
PART_NEEDS_MORE = 2.0

# A sum crosses h by chance at most once in e^h tasks. At common error rates, any of an agent's sums does so about
# this many times more rarely.
_RARER_THAN_THE_BOUND = 3
# The more readings vary, the more often chance crosses a threshold. Weights are discounted by this times the
# variance, so that hard work brings about as few false alarms as easy work.
_VARIANCE_DISCOUNT = 0.3
# An improvement is never urgent, and forgets the old baseline, so it can wait for odds 100 times as long.
_BETTER_NEEDS_MORE = log(100)
# The slack given against peers already makes a false alarm unlikely, so that sum needs only this share.
_PEERS_NEED = 0.62
# Odds of 100 to 1 that the agent is back at its target.
RECOVERED = log(100)
_CLEARLY_OFF = 5.0


class Thresholds(Struct, frozen=True):
    suggestive: float
    conclusive: float
    peers_suggestive: float
    peers_conclusive: float
    better: float


class Run(NamedTuple):
    """The readings since a sum last stood at 0, their weight, and the most that the sum ever reached."""

    readings: list[Reading]
    weight: float
    peak: float


def thresholds(policy: Detection) -> Thresholds:
    return _thresholds(policy.false_warning_every_tasks, policy.false_alarm_every_tasks)


@cache
def _thresholds(warning_every: int, alarm_every: int) -> Thresholds:
    suggestive, conclusive = (max(3, log(every / _RARER_THAN_THE_BOUND)) for every in (warning_every, alarm_every))
    peers = _PEERS_NEED * suggestive, _PEERS_NEED * conclusive
    return Thresholds(suggestive, conclusive, *peers, conclusive + _BETTER_NEEDS_MORE)


def discounted(weight: float, caution: float) -> float:
    """What a sum would stand at with independent tasks."""
    return weight if weight <= STIRRING else STIRRING + (weight - STIRRING) / caution


def against_past(reading: Reading, factor: float, tolerated: float) -> float:
    if not reading.has_past:
        return 0.0
    own = reading.own
    return _weight(reading.bad, own, factor, tolerated) * (1.0 - _VARIANCE_DISCOUNT * own * (1.0 - own))


def against_its_past(reading: Reading, tolerated: float) -> tuple[float, float, float]:
    """`against_past` for `WORSE`, `MUCH_WORSE` and `BETTER` at once, since every outcome needs all three."""
    if not reading.has_past:
        return 0.0, 0.0, 0.0
    own, bad = reading.own, reading.bad
    discount = 1.0 - _VARIANCE_DISCOUNT * own * (1.0 - own)
    if tolerated:
        own = min(MOST_RATE, own + tolerated * (1.0 - own))
    return (
        discount * log((1.0 + (WORSE - 1.0) * bad) / (1.0 + (WORSE - 1.0) * own)),
        discount * log((1.0 + (MUCH_WORSE - 1.0) * bad) / (1.0 + (MUCH_WORSE - 1.0) * own)),
        discount * log((1.0 + (BETTER - 1.0) * bad) / (1.0 + (BETTER - 1.0) * own)),
    )


def against_peers(reading: Reading, slack: float, tolerated: float) -> float:
    if reading.peers is None:
        return 0.0
    return _weight(reading.bad, shifted(reading.peers, slack), BELOW_PEERS, tolerated)


def target(reading: Reading, finding: Finding | None, policy: Detection) -> float:
    """What a well agent would show: its own rate before the trouble, or its peers' if it never did well."""
    if finding and finding.basis == "peers" and reading.peers is not None:
        return shifted(reading.peers, policy.peer_slack)
    return reading.own


def for_recovery(reading: Reading, finding: Finding, policy: Detection) -> float:
    """For "back at its target" over "still clearly off", where clearly off is no worse than what convicted it."""
    well = target(reading, finding, policy)
    room = 1 - well
    clearly_off = max(shifted(well, _CLEARLY_OFF), well + 0.2 * room)
    unwell = max(min(clearly_off, finding.observed), well + 0.1 * room)
    return support(reading.bad, well, unwell)


def run_of(readings: Iterable[Reading], weigh: Callable[[Reading], float]) -> Run:
    run: list[Reading] = []
    weight = peak = 0.0
    for reading in readings:
        weight += weigh(reading)
        if weight > 0 or not reading.in_order:
            run.append(reading)
            peak = max(peak, weight)
        else:
            run, weight = [], 0.0
    return Run(run, weight, peak)


def _weight(bad: float, expected: float, factor: float, tolerated: float) -> float:
    """`support` for odds `factor` times as high, reduced to one division."""
    if tolerated:
        expected = min(MOST_RATE, expected + tolerated * (1 - expected))
    return log((1.0 + (factor - 1.0) * bad) / (1.0 + (factor - 1.0) * expected))
