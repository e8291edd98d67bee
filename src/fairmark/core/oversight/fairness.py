"""The figures of the fairness audit. A share with nothing behind it is None, never 0 or 1."""

from collections import defaultdict
from datetime import datetime, timedelta
from itertools import takewhile
from statistics import NormalDist
from typing import Literal, NamedTuple

from fairmark.core.scoring.odds import Share, differ, share
from fairmark.model.discipline import Penalty
from fairmark.model.state import State

Dimension = Literal["group", "provider"]
DIMENSIONS: tuple[Dimension, ...] = ("group", "provider")
# The hourly audit looks back this far.
AUDITED = timedelta(days=30)


class Cohort(NamedTuple):
    name: str
    penalised: Share  # of its agents
    penalties: list[Penalty]


class Bias(NamedTuple):
    """`ratio` is the lowest share of agents penalised over the highest."""

    ratio: float
    most_penalised: str
    significant: bool
    flagged: bool


def penalties_since(state: State, start: datetime) -> list[Penalty]:
    return [*takewhile(lambda penalty: penalty.opened_at >= start, reversed(state.penalties.values()))][::-1]


def false_positives(penalties: list[Penalty]) -> Share:
    return share(penalty.unfair for penalty in penalties)


def appealed(penalties: list[Penalty]) -> Share:
    return share(any(review.appeal and not review.appeal.automatic for review in p.reviews) for p in penalties)


def appeals_won(penalties: list[Penalty]) -> Share:
    return share(r.verdict != "uphold" for penalty in penalties for r in penalty.appeals_heard)


def reviews_on_time(penalties: list[Penalty], now: datetime) -> Share:
    reviews = (review for penalty in penalties for review in penalty.reviews)
    return share((r.closed_at or now) <= r.due_at for r in reviews if r.verdict or (r.closed_at or now) > r.due_at)


def cohorts(state: State, penalties: list[Penalty], by: Dimension, start: datetime) -> list[Cohort]:
    """An agent that had left before `start` could not be penalised, and would only flatter its cohort."""
    sizes: dict[str, int] = defaultdict(int)
    theirs: dict[str, list[Penalty]] = defaultdict(list)
    members = {agent.name for agent in state.working_since(start)} | {penalty.agent for penalty in penalties}
    for agent in map(state.agent, members):
        for name in agent.providers if by == "provider" else filter(None, [agent.profile.group]):
            sizes[name] += 1
    for penalty in penalties:
        ran_on = penalty.case.circumstances.provider if penalty.case and by == "provider" else None
        theirs[ran_on or getattr(state.agents[penalty.agent].profile, by)].append(penalty)
    return [
        Cohort(name, Share(len({p.agent for p in theirs[name]}), sizes[name]), theirs[name]) for name in sorted(sizes)
    ]


def bias(state: State, compared: list[Cohort]) -> Bias | None:
    """The four-fifths rule. The worst of many cohorts stands out by chance, so the test allows for their number."""
    if len(compared) < 2 or not any(cohort.penalties for cohort in compared):
        return None
    least, *_, most = sorted(compared, key=lambda cohort: (cohort.penalised.value, cohort.penalised.whole))
    ratio = (least.penalised.value or 0) / (most.penalised.value or 1)
    rest = Share(*(sum(c.penalised[i] for c in compared if c is not most) for i in (0, 1)))
    z = NormalDist().inv_cdf(1 - 0.05 / len(compared))
    significant, policy = differ(*most.penalised, *rest, z=z), state.policy.fairness
    return Bias(
        ratio, most.name, significant, ratio < policy.least_ratio and (significant or not policy.needs_significance)
    )
