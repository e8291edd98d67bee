"""The difference between two means of values from 0 to 1, and what it allows one to say.

Each interval is a normal one, taken after adding one imagined task at each extreme. That keeps it honest with few tasks
and with rates near 0 and 1. On passes and failures it is Bonett and Price's for pairs, or else Agresti and Caffo's.
"""

from collections.abc import Iterable, Sequence
from math import ceil, fsum, sqrt
from statistics import NormalDist, fmean, harmonic_mean
from typing import NamedTuple

from fairmark.model.differences import DifferenceVerdict

# With fewer, even a change in every task could be a run of coin tosses.
_FEWEST_TO_DIFFER = 6
_FEWEST_TO_AGREE = 20


class Block(NamedTuple):
    """Comparable work. If it is paired, both sides hold the same tasks in the same order."""

    baseline: Sequence[float]
    candidate: Sequence[float]
    paired: bool = False


class Estimate(NamedTuple):
    baseline: float
    candidate: float
    low: float
    high: float
    tasks: float  # on each side, in effect

    @property
    def difference(self) -> float:
        return self.candidate - self.baseline


def estimate(blocks: Iterable[Block], *, looks: int = 1) -> Estimate | None:
    """Both sides are weighed to the same mix of blocks. The 95% holds for `looks` such intervals together."""
    sized = [(b, harmonic_mean([len(b.baseline), len(b.candidate)])) for b in blocks if b.baseline and b.candidate]
    if not sized:
        return None
    tasks = fsum(size for _, size in sized)
    weighed = [(block, size / tasks) for block, size in sized]
    centre = variance = 0.0
    for block, weight in weighed:
        if block.paired:
            shift, spread = _padded([new - old for old, new in zip(*block[:2], strict=True)], -1, weight)
        else:
            (old, of_old), (new, of_new) = _padded(block.baseline, 0, weight), _padded(block.candidate, 0, weight)
            shift, spread = new - old, of_old + of_new
        centre += weight * shift
        variance += weight**2 * spread
    reach = NormalDist().inv_cdf(1 - 0.025 / looks) * sqrt(variance)
    old = fsum(size * fmean(block.baseline) for block, size in sized) / tasks
    new = fsum(size * fmean(block.candidate) for block, size in sized) / tasks
    return Estimate(old, new, max(-1, min(centre - reach, new - old)), min(1, max(centre + reach, new - old)), tasks)


def verdict(found: Estimate, margin: float) -> DifferenceVerdict:
    if -margin <= found.low and found.high <= margin and found.tasks >= _FEWEST_TO_AGREE:
        return "same"
    return ("worse" if found.high < 0 else "better") if differs(found) else "undecided"


def differs(found: Estimate) -> bool:
    return found.tasks >= _FEWEST_TO_DIFFER and not found.low <= 0 <= found.high


def more_tasks(found: Estimate, margin: float) -> int:
    """Until the interval would leave out 0 or fit the margin, if the difference and the spread stayed as they are."""
    room = max(abs(found.difference), margin - abs(found.difference))
    needed = found.tasks * ((found.high - found.low) / 2 / room) ** 2
    return max(1, ceil(max(needed, _FEWEST_TO_AGREE) - found.tasks))


def _padded(values: Sequence[float], least: float, weight: float) -> tuple[float, float]:
    """A mean and its variance. The blocks share the imagined tasks, so that many small ones are not swamped."""
    count = len(values) + 2 * weight
    mean = (fsum(values) + weight * (least + 1)) / count
    squares = fsum((value - mean) ** 2 for value in values) + weight * ((least - mean) ** 2 + (1 - mean) ** 2)
    # A small block gives up a degree of freedom to its own mean.
    return mean, squares / (count - 1 + weight) / count
