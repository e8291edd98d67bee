"""Small, bounded summaries of many rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import log

from fairmark.core.scoring.scored_outcomes import is_complaint
from fairmark.model.state import State
from fairmark.model.work import ScoredOutcome, Skill

PASSED, FAILED, UNGRADED, CRASHED, COMPLAINED_OF = range(RESULTS := 5)

_BINS_PER_E = 25.0  # each is 4% wide
_TINY = 1e-12


def result_of(state: State, scored: ScoredOutcome) -> int:
    """Which of the five results a task had, if its outcome is one that counts."""
    if scored.outcome == "success":
        return PASSED
    if scored.outcome == "finished":
        return UNGRADED
    return CRASHED if not scored.ran else COMPLAINED_OF if is_complaint(state, scored) else FAILED


def work_of(counts: Sequence[float]) -> Skill:
    """From counts that begin with those of the five results."""
    passed, failed, ungraded, crashed, complained_of = [round(count) if count > 0 else 0 for count in counts[:RESULTS]]
    tasks = passed + failed + ungraded + crashed + complained_of
    return Skill(tasks, passed, ungraded=ungraded, crashes=crashed, complaints=complained_of)


def counts_of(work: Skill) -> list[float]:
    return [work.successes, work.verdicts - work.successes, work.ungraded, work.crashes, work.complaints]


def summed(rows: Iterable[Sequence[float]]) -> list[float]:
    return [sum(column) for column in zip(*rows, strict=True)]


class Histogram:
    """Amounts in bins on a log scale, each with its count and sum."""

    def __init__(self) -> None:
        self._bins: defaultdict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def add(self, amounts: Iterable[float]) -> None:
        for amount in amounts:
            found = self._bins[int(_BINS_PER_E * log(amount + _TINY))]
            found[0] += 1.0
            found[1] += amount

    def percentile(self, share: float) -> float | None:
        left = share * sum(count for count, _ in self._bins.values())
        for _, (count, total) in sorted(self._bins.items()):
            if (left := left - count) <= 0:
                return float(f"{total / count:.4g}")
        return None
