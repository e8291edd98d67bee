"""The geometry of charts whose axis is time. Places are percentages, as in the audit's charts."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from fairmark.model.rollouts import RolloutView, Side
from fairmark.reports.charts import place


class Level(NamedTuple):
    """A rate at one time, with its 95% interval."""

    at: datetime
    rate: float
    low: float
    high: float


class Timeline(NamedTuple):
    start: datetime
    end: datetime

    @property
    def middle(self) -> datetime:
        return self.start + (self.end - self.start) / 2

    def across(self, at: datetime) -> float:
        whole = (self.end - self.start).total_seconds()
        return min(100, max(0, place((at - self.start).total_seconds(), whole))) if whole else 50

    def line(self, levels: Sequence[Level]) -> str:
        return self._points((level.at, level.rate) for level in levels)

    def band(self, levels: Sequence[Level]) -> str:
        return self._points([*((of.at, of.high) for of in levels), *((of.at, of.low) for of in reversed(levels))])

    def _points(self, points: Iterable[tuple[datetime, float]]) -> str:
        return " ".join(f"{self.across(at):g},{place(1 - rate):g}" for at, rate in points)


def of_rollout(rollout: RolloutView) -> tuple[Timeline, list[Level], list[Level]]:
    """The present version's rates, and the new one's. Each begins with its first verdict."""
    weighings = [*rollout.history, rollout.evidence]
    return (
        Timeline(rollout.started_at, rollout.evidence.at),
        _levels((weighing.at, weighing.baseline) for weighing in weighings),
        _levels((weighing.at, weighing.candidate) for weighing in weighings),
    )


def _levels(sides: Iterable[tuple[datetime, Side]]) -> list[Level]:
    return [Level(at, side.success_rate, side.low, side.high) for at, side in sides if side.success_rate is not None]
