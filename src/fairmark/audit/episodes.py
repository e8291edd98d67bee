"""From the rules' signals to episodes: how long each change lasted, and the rates before, during and after it.

The rules alone decide that something changed. They convict on a short run and may do so again and again, so this
joins their signals and measures the episodes between.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from fairmark.audit.results import Rate
from fairmark.audit.series import Point
from fairmark.audit.tracks import Signal, Subject, Track
from fairmark.core.scoring.odds import differ, fit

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
    caught: Signal  # the first, which may have been about only a part of the trouble
    turn: Point | None = None  # where the agent went back to its old level

    @property
    def worse(self) -> bool:
        return self.signal.penalty_id is not None

    @property
    def subject(self) -> Subject:
        return self.signal.subject

    @property
    def end(self) -> Point:
        return self.turn or self.until

    @property
    def during(self) -> Rate:
        return self.end.since(self.signal.onset)

    @property
    def after(self) -> Rate | None:
        return self.until.since(self.turn) if self.turn else None


def episodes_of(track: Track) -> list[Episode]:
    """In the order in which they began. One change can show in several subjects, and is told in the widest."""
    found = [episode for subject in track.subjects for episode in _of_subject(track, subject)]
    kept: list[Episode] = []
    for episode in sorted(found, key=_precedence):
        if (same := next((other for other in kept if _tells(other, episode)), None)) is None:
            kept.append(episode)
        elif episode.worse and episode.caught.noticed.tasks < same.caught.noticed.tasks:
            same.caught = episode.caught
    return sorted(kept, key=lambda episode: episode.signal.onset.tasks)


def _precedence(episode: Episode) -> tuple[bool, bool, int, int]:
    task_types = episode.subject.task_types
    return not episode.worse, bool(task_types), -len(task_types), episode.signal.noticed.tasks


def _tells(one: Episode, other: Episode) -> bool:
    """Whether `other` is only the same change again, or the recovery from it."""
    if one.subject == other.subject or one.subject.source != other.subject.source:
        return False
    if one.signal.onset.tasks > other.signal.noticed.tasks:
        return False
    if one.worse != other.worse:
        return one.turn is not None and other.signal.onset.tasks <= one.turn.tasks + _LEAST_LULL
    wide, narrow = set(one.subject.task_types), set(other.subject.task_types)
    return (not wide or narrow <= wide) and other.signal.onset.tasks <= one.end.tasks


def _of_subject(track: Track, subject: Subject) -> list[Episode]:
    signals = [s for s in track.signals if s.subject == subject and s.finding.basis == "own_past"]
    points, episodes = track.subjects[subject].points, list[Episode]()
    for signal, limit in zip(signals, [*(s.onset for s in signals[1:]), points[-1]], strict=False):
        last = episodes[-1] if episodes else None
        if last is None or _is_new(last, signal, limit):
            if last and last.worse and last.turn is None:
                last.turn, last.until = signal.onset, limit  # it recovered, and went on past its old level
            last = Episode(signal, _level_before(signal, last, points[0]), limit, signal)
            episodes.append(last)
        last.until = max(limit, signal.noticed, key=lambda point: point.tasks)
        last.turn = _turn(last, signal, points)
    return episodes


def _is_new(last: Episode, signal: Signal, limit: Point) -> bool:
    """False when the signal only repeats the last change, or marks the recovery from it."""
    if signal.penalty_id:
        return not last.worse or last.turn is not None
    level = last.before if last.worse or last.turn else last.during
    since = limit.since(signal.onset)
    return since.share > level.share and _differ(since, level)


def _level_before(signal: Signal, last: Episode | None, origin: Point) -> Rate:
    if last is None:
        return signal.onset.since(origin)
    if not last.worse and last.turn is None:
        return last.during
    back = signal.onset.since(last.turn) if last.turn else None
    return back if back and back.tasks >= _LEAST_LULL else last.before


def _turn(episode: Episode, signal: Signal, points: Sequence[Point]) -> Point | None:
    """The likeliest place at which the change ended, if the work from there on shows that it did."""
    onset, until = episode.signal.onset, episode.until
    is_last = until.tasks == points[-1].tasks
    # An improvement that belongs to a regression is its recovery, and starts at its onset.
    first = episode.turn or (signal.onset if episode.worse and not signal.penalty_id else signal.noticed)
    least = _LEAST_TASKS if is_last else _LEAST_LULL
    places = [point for point in (first, *points) if point.tasks >= first.tasks and until.since(point).tasks >= least]
    if not places:
        return None
    place = max(places, key=lambda point: _likelihood(point.since(onset)) + _likelihood(until.since(point)))
    during, after = place.since(onset), until.since(place)
    shown = _likelihood(during) + _likelihood(after) - _likelihood(until.since(onset)) > _TURN_WEIGHT
    return place if (shown or (is_last and signal.lifted)) and _is_back(episode, during, after) else None


def _is_back(episode: Episode, during: Rate, after: Rate) -> bool:
    sign = 1 if episode.worse else -1
    change, left = sign * (episode.before.share - during.share), sign * (episode.before.share - after.share)
    at_old_level = left <= _NEGLIGIBLE or not _differ(episode.before, after)
    return after.tasks > 0 and left <= _LEFT_OVER * change and at_old_level


def _differ(one: Rate, other: Rate) -> bool:
    return differ(round(one.good), one.tasks, round(other.good), other.tasks, z=_Z)


def _likelihood(rate: Rate) -> float:
    return fit(rate.good, rate.tasks)
