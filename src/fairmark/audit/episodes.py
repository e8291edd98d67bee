"""From the rules' signals to episodes: how long each change lasted, and the rates before, during and after it.

The rules alone decide that something changed. They convict on a short run and may do so again and again, so this
joins their signals and measures the episodes between.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

from fairmark.audit.replay import Signal, Track
from fairmark.audit.results import Rate
from fairmark.audit.series import Point
from fairmark.core.scoring.odds import differ
from fairmark.model.terms import Trigger

# Spells are cut at the likeliest of many places, so the usual tests would find a difference in noise.
_Z, _TURN_WEIGHT = 3.0, 9.0
# A change is over when at most this share of it is left.
_LEFT_OVER = 1 / 3
_NEGLIGIBLE = 0.02
_LEAST_TASKS = 10
# The work between two convictions is good by selection, so it must be longer to count as a recovery.
_LEAST_LULL = 50


@dataclass
class Episode:
    """One change. `until` is where the record of it stops: at the next change, or at the last row."""

    signal: Signal
    before: Rate
    until: Point
    turn: Point | None = None  # where the agent went back to its old level

    @property
    def worse(self) -> bool:
        return self.signal.penalty_id is not None

    @property
    def measure(self) -> Trigger:
        return self.signal.finding.trigger

    @property
    def end(self) -> Point:
        return self.turn or self.until

    @property
    def during(self) -> Rate:
        return self.end.since(self.signal.onset, self.measure)

    @property
    def after(self) -> Rate | None:
        return self.until.since(self.turn, self.measure) if self.turn else None


def episodes_of(track: Track) -> list[Episode]:
    signals = [signal for signal in track.signals if signal.finding.basis == "own_past"]
    points, episodes = track.series.points, list[Episode]()
    for signal, limit in zip(signals, [*(s.onset for s in signals[1:]), points[-1]], strict=False):
        last = episodes[-1] if episodes else None
        if last is None or _is_new(last, signal, limit):
            if last and last.worse and last.turn is None and last.measure == signal.finding.trigger:
                last.turn, last.until = signal.onset, limit  # it recovered, and went on past its old level
            last = Episode(signal, _level_before(signal, last, points[0]), limit)
            episodes.append(last)
        last.until = max(limit, signal.noticed, key=lambda point: point.tasks)
        last.turn = _turn(last, signal, points)
    return episodes


def _is_new(last: Episode, signal: Signal, limit: Point) -> bool:
    """False when the signal only repeats the last change, or marks the recovery from it."""
    if signal.penalty_id:
        return not last.worse or last.turn is not None
    if last.measure != signal.finding.trigger:
        return True
    level = last.before if last.worse or last.turn else last.during
    since = limit.since(signal.onset)
    return since.share > level.share and _differ(since, level)


def _level_before(signal: Signal, last: Episode | None, origin: Point) -> Rate:
    measure = signal.finding.trigger
    if last is None or last.measure != measure:
        return signal.onset.since(origin, measure)
    if not last.worse and last.turn is None:
        return last.during
    back = signal.onset.since(last.turn, measure) if last.turn else None
    return back if back and back.tasks >= _LEAST_LULL else last.before


def _turn(episode: Episode, signal: Signal, points: Sequence[Point]) -> Point | None:
    """The likeliest place at which the change ended, if the work from there on shows that it did."""
    onset, until, measure = episode.signal.onset, episode.until, episode.measure
    is_last = until.tasks == points[-1].tasks
    # An improvement that belongs to a regression is its recovery, and starts at its onset.
    first = episode.turn or (signal.onset if episode.worse and not signal.penalty_id else signal.noticed)
    last_task = until.tasks - (_LEAST_TASKS if is_last else _LEAST_LULL)
    places = [point for point in (first, *points) if first.tasks <= point.tasks <= last_task]
    if not places:
        return None
    place = max(places, key=lambda point: _fit(point.since(onset, measure)) + _fit(until.since(point, measure)))
    during, after = place.since(onset, measure), until.since(place, measure)
    shown = _fit(during) + _fit(after) - _fit(until.since(onset, measure)) > _TURN_WEIGHT
    return place if (shown or (is_last and signal.lifted)) and _is_back(episode, during, after) else None


def _is_back(episode: Episode, during: Rate, after: Rate) -> bool:
    sign = 1 if episode.worse else -1
    change, left = sign * (episode.before.share - during.share), sign * (episode.before.share - after.share)
    at_old_level = left <= _NEGLIGIBLE or not _differ(episode.before, after)
    return after.tasks > 0 and left <= _LEFT_OVER * change and at_old_level


def _differ(one: Rate, other: Rate) -> bool:
    return differ(round(one.good), one.tasks, round(other.good), other.tasks, z=_Z)


def _fit(rate: Rate) -> float:
    """The log-likelihood of a stretch under its own rate."""
    return sum(count * log(count / rate.tasks) for count in (rate.good, rate.tasks - rate.good) if count > 1e-6)
