"""The arithmetic of rates that several rules share.

Constants on the path of every outcome are written as floats: CPython's fast arithmetic needs both sides to be one type.
"""

from collections.abc import Iterable
from hashlib import blake2b
from math import log, sqrt
from typing import NamedTuple

Z_95 = 1.96


class Share(NamedTuple):
    part: int
    whole: int

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None


def share(truths: Iterable[object]) -> Share:
    counted = [bool(truth) for truth in truths]
    return Share(sum(counted), len(counted))


def shifted(rate: float, factor: float) -> float:
    """The rate whose odds are `factor` times those of `rate`."""
    return rate * factor / (1.0 + rate * (factor - 1.0))


def odds_ratio(rate: float, other: float) -> float:
    return rate * (1.0 - other) / (other * (1.0 - rate))


def support(bad: float, claim: float, against: float) -> float:
    """How far one reading speaks for the rate `claim` over the rate `against`, in nats.

    For a reading of 0 or 1 this is the log-likelihood ratio. Being linear inside the logarithm, it is also a fair
    bet on readings in between, such as quality, whatever their distribution.
    """
    return log(bad * claim / against + (1 - bad) * (1 - claim) / (1 - against))


def fit(hits: float, tries: float) -> float:
    """The log-likelihood of some tries under their own rate."""
    return sum(count * log(count / tries) for count in (hits, tries - hits) if count > 1e-6)


def wilson(successes: float, tasks: float) -> tuple[float, float]:
    """A 95% interval for a rate."""
    weight = tasks + Z_95**2
    centre = (successes + Z_95**2 / 2) / weight
    spread = Z_95 * sqrt(max(0, successes * (tasks - successes)) / (tasks or 1) + Z_95**2 / 4) / weight
    return max(0, centre - spread), min(1, centre + spread)


def lot(seed: int, key: object) -> int:
    """A 48-bit draw that depends only on its arguments, so that reopening a store does not change the luck."""
    return int.from_bytes(blake2b(f"{seed}:{key}".encode(), digest_size=6).digest())


def differ(hits: int, tries: int, other_hits: int, other_tries: int, *, z: float = Z_95) -> bool:
    """Whether two rates are further apart than chance explains, by the two-proportion test with Yates's correction."""
    if not tries or not other_tries:
        return False
    pooled, scale = (hits + other_hits) / (tries + other_tries), 1 / tries + 1 / other_tries
    return abs(hits / tries - other_hits / other_tries) - scale / 2 > z * sqrt(pooled * (1 - pooled) * scale)
