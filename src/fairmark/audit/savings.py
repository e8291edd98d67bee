"""Success against cost, and what a cheaper agent would save. Half the tasks choose it, and the other half test it.

The first half picks the cheapest agent that is about as good as the best. The second tests it against the best of the
dearer agents: the 95% interval of the difference must leave out a loss of more than `MARGIN`, that of the saving must
lie above 0, and no dearer agent may be over `MARGIN` ahead. The saving is at the second half's prices. Escalations are
left out, and so is work before a lasting change.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from math import sqrt
from operator import sub
from statistics import pvariance
from typing import NamedTuple

from fairmark.audit import tallies
from fairmark.audit.ledger import COST, COSTED, GROUPS, Cells, joined
from fairmark.audit.replay import Replay
from fairmark.audit.results import Estimate, Offer, Saving
from fairmark.audit.series import Counts
from fairmark.core.scoring.odds import wilson

MARGIN = 0.05  # "about as good" is at most this far behind
_HALF = GROUPS // 2
_T_95 = 2.131  # Student's t, for the groups of one half
_LEAST_TASKS = 20
# Rates over all work can be compared only if this little of the agents' mixes of task types differs.
_MOST_UNALIKE = 0.1


class _Figures(NamedTuple):
    success: float
    cost: float


class _Sample:
    """An agent's figures on some groups of tasks."""

    def __init__(self, groups: Sequence[Counts], independent_share: float) -> None:
        self._groups, self._total = groups, tallies.summed(groups)
        self.whole = _figures(self._total)
        # As evidence: five tries at one task are not five tasks.
        self.graded = tallies.work_of(self._total).graded * independent_share
        self.costed = self._total[COSTED] * independent_share

    @cached_property
    def without(self) -> list[_Figures]:
        """With each group left out in turn."""
        return [_figures([*map(sub, self._total, group)]) for group in self._groups]


def offers(replay: Replay, ledger: Mapping[str, Cells]) -> tuple[Offer, ...]:
    """The cheapest first. There are none unless two agents can be compared."""
    samples = _samples(replay, _all_work(ledger), slice(None))
    return compared(
        {
            agent: (
                Estimate(sample.whole.success, *wilson(sample.whole.success * sample.graded, sample.graded)),
                _estimate(lambda figures: figures.cost, sample),
            )
            for agent, sample in samples.items()
        }
    )


def compared(field: Mapping[str, tuple[Estimate, Estimate]]) -> tuple[Offer, ...]:
    """Offers from each agent's success and cost."""
    places = [(success.value, cost.value) for success, cost in field.values()]
    found = [
        Offer(
            agent=agent,
            success=success,
            cost_usd=cost,
            unbeaten=not any(other != own and other[0] >= own[0] and other[1] <= own[1] for other in places),
        )
        for (agent, (success, cost)), own in zip(field.items(), places, strict=True)
    ]
    return tuple(sorted(found, key=lambda offer: (offer.cost_usd.value, offer.agent))) if len(found) > 1 else ()


def savings(replay: Replay, ledger: Mapping[str, Cells]) -> tuple[Saving, ...]:
    """For each task type where the log can tell, the largest first. If it can for none, then for all work."""
    by_type: dict[str, dict[str, list[Counts]]] = {}
    for agent, cells in ledger.items():
        for task_type in filter(None, cells):
            by_type.setdefault(task_type, {})[agent] = cells[task_type]
    found = [saving for task_type, field in by_type.items() for saving in _saving(replay, task_type, field)]
    found = found or [s for s in _saving(replay, None, _all_work(ledger)) if _do_alike(replay, s.agent, s.against)]
    return tuple(sorted(found, key=lambda saving: -saving.saved_usd.value))


def _saving(replay: Replay, task_type: str | None, field: Mapping[str, list[Counts]]) -> Iterator[Saving]:
    choosing, testing = _samples(replay, field, slice(_HALF)), _samples(replay, field, slice(_HALF, None))
    ranked = sorted(choosing.keys() & testing.keys(), key=lambda agent: (-choosing[agent].whole.success, agent))
    if not ranked:
        return
    by_cost = sorted(ranked, key=lambda agent: choosing[agent].whole.cost)
    chosen = next(agent for agent in by_cost if agent == ranked[0] or _is_near(choosing[agent], choosing[ranked[0]]))
    dearer = [agent for agent in ranked if choosing[agent].whole.cost > choosing[chosen].whole.cost]
    if not dearer:
        return
    own, rival = testing[chosen], testing[dearer[0]]
    # The rival may have led the first half by luck, and then matching it proves little.
    if any(testing[agent].whole.success > own.whole.success + MARGIN for agent in dearer):
        return
    works = [replay.state.agents[agent].work for agent in dearer]
    moved = [(work.by_type[task_type] if task_type else work.overall).tasks for work in works]

    def saved(new: _Figures, *old: _Figures) -> float:
        return sum(tasks * (figures.cost - new.cost) for tasks, figures in zip(moved, old, strict=True))

    lead, saved_usd = _lead(own, rival), _estimate(saved, own, *(testing[agent] for agent in dearer))
    if lead.low >= -MARGIN and saved_usd.low > 0 and own.whole.success > MARGIN and own.whole.cost < rival.whole.cost:
        yield Saving(
            task_type=task_type,
            agent=chosen,
            against=dearer[0],
            success_rate=own.whole.success,
            lead=lead,
            cost_usd=own.whole.cost,
            against_cost_usd=rival.whole.cost,
            moved_tasks=sum(moved),
            saved_usd=saved_usd,
            saved_share=saved_usd.value / (saved_usd.value + sum(moved) * own.whole.cost),
        )


def _all_work(ledger: Mapping[str, Cells]) -> dict[str, list[Counts]]:
    return {agent: joined(cells.values()) for agent, cells in ledger.items()}


def _samples(replay: Replay, field: Mapping[str, list[Counts]], half: slice) -> dict[str, _Sample]:
    """Of the agents with enough graded and costed work in those groups."""
    found = {agent: _Sample(groups[half], replay.tracks[agent].independent_share) for agent, groups in field.items()}
    return {agent: sample for agent, sample in found.items() if min(sample.graded, sample.costed) >= _LEAST_TASKS}


def _figures(counts: Counts) -> _Figures:
    return _Figures(tallies.work_of(counts).success_rate or 0, counts[COST] / (counts[COSTED] or 1))


def _is_near(one: _Sample, best: _Sample) -> bool:
    """One that only just makes the margin in the half that chooses would seldom pass the test."""
    lead = _lead(one, best)
    return (lead.value + lead.low) / 2 >= -MARGIN


def _lead(one: _Sample, other: _Sample) -> Estimate:
    # Two spotless records have no spread, and yet may differ by about a task in each.
    unseen = one.graded**-2 + other.graded**-2
    return _estimate(lambda own, others: own.success - others.success, one, other, variance=unseen)


def _estimate(figure: Callable[..., float], *samples: _Sample, variance: float = 0.0) -> Estimate:
    """With a 95% interval, by the jackknife."""
    value = figure(*(sample.whole for sample in samples))
    without: Sequence[float] = [*map(figure, *(sample.without for sample in samples))]
    spread = _T_95 * sqrt(variance + (len(without) - 1) * pvariance(without))
    return Estimate(value, value - spread, value + spread)


def _do_alike(replay: Replay, *agents: str) -> bool:
    one, other = (replay.state.agents[agent].work for agent in agents)
    shared = sum(
        min(work.tasks / one.overall.tasks, other.by_type[task_type].tasks / other.overall.tasks)
        for task_type, work in one.by_type.items()
        if task_type in other.by_type
    )
    return shared >= 1 - _MOST_UNALIKE
