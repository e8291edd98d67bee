"""The geometry of the charts in `charts.html`.

Places are percentages, so a chart fills any width while its text keeps its size, and all colour comes from classes.
"""

from bisect import bisect
from collections.abc import Iterable, Sequence
from math import ceil, floor, log, log10
from typing import NamedTuple

from fairmark.audit.results import Offer, Stretch
from fairmark.core.scoring.odds import odds_ratio

_THINNEST = 0.5
_COST_ROOM = 1.7  # a factor, on either side
# A cell leans on its column's rate by this many tasks, so that a lucky 1 of 1 stays pale.
_LEANS_ON_COLUMN = 8
_HEAT_STEPS = (-1.4, -0.7, -0.25, 0.25, 0.7, 1.4)  # in log odds
_HEATS = ("down3", "down2", "down1", "even", "up1", "up2", "up3")


class Band(NamedTuple):
    left: float
    width: float
    value: float


class Column(NamedTuple):
    """A task type in the heat map: how all agents did at it, and its clear leader if it has one."""

    task_type: str
    tasks: int
    rate: float | None
    leader: str | None = None


class Dot(NamedTuple):
    """An offer on the plot of success against cost, with the ends of its intervals."""

    offer: Offer
    x: float
    y: float
    left: float
    right: float
    top: float
    bottom: float


class Scatter(NamedTuple):
    dots: list[Dot]
    steps: str  # the points of a line along the best success that each cost buys
    costs: list[tuple[float, float]]  # this and the next: each tick's place and value
    rates: list[tuple[float, float]]


def place(part: float, whole: float = 1) -> float:
    return round(100 * part / whole, 2)


def line(stretches: Iterable[Stretch], tasks: int) -> str:
    """The points of a line through the middle of each stretch, on a square of 100 with shares running upwards."""
    corners = [(stretch, place(1 - stretch.value)) for stretch in stretches]
    middles = [(place((stretch.start + stretch.end) / 2, tasks), height) for stretch, height in corners]
    ends = [(place(corners[0][0].start, tasks), corners[0][1]), (place(corners[-1][0].end, tasks), corners[-1][1])]
    return " ".join(f"{x:g},{y:g}" for x, y in (ends[0], *middles, ends[1]))


def bands(stretches: Iterable[Stretch], tasks: int) -> list[Band]:
    """Each is wide enough to see. Those that would overlap are joined, which bounds how many there are."""
    found: list[Band] = []
    for stretch in stretches:
        left = min(place(stretch.start, tasks), 100 - _THINNEST)
        right, value = max(place(stretch.end, tasks), left + _THINNEST), stretch.value
        if found and left < found[-1].left + _THINNEST:
            last = found.pop()
            left, value = last.left, max(last.value, value)
        found.append(Band(left, round(right - left, 2), value))
    return found


def heat(successes: float, tasks: int, usual: float) -> str:
    """The class of a cell, by how far its rate is from the `usual` one."""
    rate = (successes + _LEANS_ON_COLUMN * usual) / (tasks + _LEANS_ON_COLUMN)
    return _HEATS[bisect(_HEAT_STEPS, log(odds_ratio(*(min(0.995, max(0.005, share)) for share in (rate, usual)))))]


def scatter(offers: Sequence[Offer]) -> Scatter:
    """Cost runs rightwards on a log scale, with what is free at the left edge. `offers` come cheapest first."""
    paid = [offer.cost_usd.value for offer in offers if offer.cost_usd.value > 0] or [1.0]
    least, most = paid[0] / _COST_ROOM, paid[-1] * _COST_ROOM
    lowest = floor(10 * min(offer.success.low for offer in offers))
    highest = max(lowest + 1, ceil(10 * max(offer.success.high for offer in offers)))

    def across(cost: float) -> float:
        return place(log(min(most, max(least, cost)) / least), log(most / least))

    def down(rate: float) -> float:
        return place(highest - 10 * rate, highest - lowest)

    dots = [
        Dot(
            o,
            across(cost.value),
            down(rate.value),
            across(cost.low),
            across(cost.high),
            down(rate.high),
            down(rate.low),
        )
        for o in offers
        for cost, rate in [(o.cost_usd, o.success)]
    ]
    front = [dot for dot in dots if dot.offer.unbeaten]
    ends = [*(dot.x for dot in front[1:]), 100]
    decades = range(floor(log10(least)), ceil(log10(most)))
    ticks = [digit * 10.0**power for power in decades for digit in ((1, 2, 5) if most < 200 * least else (1,))]
    return Scatter(
        dots,
        " ".join(f"{dot.x:g},{dot.y:g} {end:g},{dot.y:g}" for dot, end in zip(front, ends, strict=True)),
        [(across(cost), cost) for cost in ticks if least < cost < most],
        [(down(tenth / 10), tenth / 10) for tenth in range(lowest, highest + 1)],
    )
