"""A sequential test of two versions, which may be looked at after every task.

Each claim is a gap between the versions' rates. Its likelihood is taken at the best common level for each period.
"""

from collections.abc import Iterable
from datetime import datetime
from math import acos, cos, exp, log, pi, sqrt
from typing import Literal

from fairmark.core.scoring.odds import wilson
from fairmark.model.policy import Rollouts
from fairmark.model.rollouts import Arm, Count, Rollout, Side, Test, Weighing
from fairmark.model.terms import Spent

# "Worse" is any of these many margins, so that a plain fault is found soon and a slight one in the end.
_MARGINS_WORSE = (1, 3, 6)
_EDGE = 1e-6
# An amount is looked at after every task too, so it must be this many standard errors past half its factor.
_SURE, _LEAST_AMOUNTS = 3.0, 10

_NOTHING = Count()


def weigh(rollout: Rollout, policy: Rollouts, now: datetime) -> Weighing:
    tests: tuple[Test, ...] = ("verdicts", "runs", "scores")
    gaps = {test: [_for_gap(rollout, test, times * policy.margin) for times in _MARGINS_WORSE] for test in tests}
    troubles: dict[Literal["worse", "slower", "dearer"], float] = {
        "worse": max(map(_for_any, gaps.values())) / log(max(2, policy.roll_back_odds)),
        "slower": _towards_too_much(rollout, "duration_s", policy.slower_factor),
        "dearer": _towards_too_much(rollout, "cost_usd", policy.dearer_factor),
    }
    trouble = max(troubles, key=troubles.__getitem__)
    # Scores can stand in the way, but only verdicts and runs are needed: not every fleet has scores.
    no_worse = min(-gaps["verdicts"][0], -gaps["runs"][0]) / log(max(2, policy.promote_odds))
    is_in_doubt = gaps["scores"][0] > 0 or max(troubles["slower"], troubles["dearer"]) > 0
    return Weighing(
        at=now,
        baseline=_side([period.old for period in rollout.periods]),
        candidate=_side([period.new for period in rollout.periods]),
        towards_promotion=_share(min(no_worse, 0.99) if is_in_doubt else no_worse),
        towards_rollback=_share(troubles[trouble]),
        trouble=trouble,
    )


def _for_gap(rollout: Rollout, test: Test, gap: float) -> float:
    """The log of the odds that the new version is `gap` worse, and not the same."""
    pairs = [(p.old.tests.get(test, _NOTHING), p.new.tests.get(test, _NOTHING)) for p in rollout.periods]
    return sum(_best_fit(old, new, gap) - _best_fit(old, new, 0) for old, new in pairs if old.tasks and new.tasks)


def _for_any(weights: list[float]) -> float:
    most = max(weights)
    return most + log(sum(exp(weight - most) for weight in weights) / len(weights))


def _best_fit(old: Count, new: Count, gap: float) -> float:
    gap = min(gap, 1 - 3 * _EDGE)
    rate = max(_EDGE, min(1 - gap - _EDGE, _likeliest_rate(old, new, gap)))
    return _fit(old, rate) + _fit(new, rate + gap)


def _likeliest_rate(old: Count, new: Count, gap: float) -> float:
    """The old version's, if the new one's is `gap` above it. The likelihood peaks at the middle root of a cubic."""
    tasks, total = old.tasks + new.tasks, old.total + new.total
    if not gap:
        return total / tasks
    # The cubic is x³ + 3ax² + bx + c.
    a = (gap * (2 * old.tasks + new.tasks) - tasks - total) / (3 * tasks)
    b = (gap * (gap * old.tasks - tasks - 2 * old.total) + total) / tasks
    c = old.total * gap * (1 - gap) / tasks
    radius = sqrt(a * a - b / 3)
    cosine = (a**3 - a * b / 2 + c / 2) / radius**3
    return 2 * radius * cos((pi + acos(max(-1.0, min(1.0, cosine)))) / 3) - a


def _fit(count: Count, rate: float) -> float:
    return count.total * log(rate) + (count.tasks - count.total) * log(1 - rate)


def _towards_too_much(rollout: Rollout, spent: Spent, factor: float) -> float:
    """0 unless the new version seems to take `factor` times as much, and then how sure that is."""
    pairs = [(p.old.spent.get(spent, _NOTHING), p.new.spent.get(spent, _NOTHING)) for p in rollout.periods]
    pairs = [(old, new) for old, new in pairs if old.tasks and new.tasks]
    if sum(new.tasks for _, new in pairs) < _LEAST_AMOUNTS:
        return 0.0
    weights = [1 / (1 / old.tasks + 1 / new.tasks) for old, new in pairs]
    gaps = [new.total / new.tasks - old.total / old.tasks for old, new in pairs]
    gap = sum(weight * gap for weight, gap in zip(weights, gaps, strict=True)) / sum(weights)
    counts = [count for pair in pairs for count in pair]
    variance = sum(c.squares - c.total**2 / c.tasks for c in counts) / max(1, sum(c.tasks - 1 for c in counts))
    error = sqrt(max(_EDGE, variance) / sum(weights))
    return 0.0 if gap < log(factor) else (gap - log(factor) / 2) / (_SURE * error)


def _side(arms: list[Arm]) -> Side:
    runs, verdicts = (_sum(arm.tests.get(test, _NOTHING) for arm in arms) for test in ("runs", "verdicts"))
    ran = 1 - runs.total / runs.tasks if runs.tasks else 1.0
    low, high = wilson(verdicts.tasks - verdicts.total, verdicts.tasks)
    cost, duration = (_sum(arm.spent.get(spent, _NOTHING) for arm in arms) for spent in ("cost_usd", "duration_s"))
    return Side(
        tasks=runs.tasks,
        graded=verdicts.tasks,
        success_rate=ran * (1 - verdicts.total / verdicts.tasks) if verdicts.tasks else None,
        low=ran * low,
        high=ran * high,
        typical_cost_usd=exp(cost.total / cost.tasks) if cost.tasks else None,
        typical_duration_s=exp(duration.total / duration.tasks) if duration.tasks else None,
    )


def _sum(counts: Iterable[Count]) -> Count:
    whole = Count()
    for count in counts:
        whole.tasks += count.tasks
        whole.total += count.total
    return whole


def _share(progress: float) -> float:
    return max(0.0, min(1.0, progress))
