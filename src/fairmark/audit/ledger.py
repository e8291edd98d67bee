"""Results and costs by agent and task type, with the tasks dealt into groups by lot.

Every attempt at a task falls in the same group, whoever made it. So the spread between groups gives intervals that
allow for repeated attempts and gain from agents doing the same tasks, and no task has to be remembered.
"""

from collections.abc import Collection, Iterable, Sequence

from fairmark.audit import tallies
from fairmark.audit.series import Counts
from fairmark.core.scoring.odds import lot
from fairmark.model.state import State
from fairmark.model.work import ScoredOutcome

GROUPS = 32
COSTED, COST = tallies.RESULTS, tallies.RESULTS + 1  # their places in a group's counts
_MOST_CELLS = 5000  # of an agent and a task type. Past that the ledger is given up.

Cells = dict[str, list[Counts]]  # an agent's groups, by task type


class Ledger:
    def __init__(self, state: State) -> None:
        self._state = state
        self._present: dict[str, Cells] = {}
        self._earlier: dict[str, Cells] = {}
        self._changed_seq: dict[str, int] = {}
        self._opened_seq: dict[str, int] = {}  # at an agent's first cost: a log with none needs no ledger
        self._cells = 0

    def count(self, agent: str, work: Sequence[ScoredOutcome], sign: int = 1) -> None:
        opened_seq = self._opened_seq.get(agent) or next((s.seq for s in work if s.cost_usd is not None), None)
        if opened_seq is None or self._cells > _MOST_CELLS:
            return
        self._opened_seq[agent], changed_seq = opened_seq, self._changed_seq.get(agent, 0)
        present, earlier = self._present.setdefault(agent, {}), self._earlier.setdefault(agent, {})
        for scored in work:
            # An escalation is harder than the work that others get.
            if scored.escalated or not scored.counts or scored.seq < opened_seq:
                continue
            cells, task_type = present if scored.seq > changed_seq else earlier, scored.task_type or ""
            if task_type not in cells:
                cells[task_type] = [[0] * (COST + 1) for _ in range(GROUPS)]
                self._cells += task_type not in earlier
            counts = cells[task_type][lot(0, scored.task_id or scored.seq) % GROUPS]
            counts[tallies.result_of(self._state, scored)] += sign
            if scored.cost_usd is not None:
                counts[COSTED] += sign
                counts[COST] += sign * scored.cost_usd

    def mark_change(self, agent: str) -> None:
        self._earlier[agent] = self._whole(agent)
        self._present[agent], self._changed_seq[agent] = {}, self._state.seq

    def cells(self, changed: Collection[str]) -> dict[str, Cells]:
        """The earlier work of an agent that has `changed` for good says little of what it would do now."""
        present = self._present if self._cells <= _MOST_CELLS else {}
        found = {agent: cells if agent in changed else self._whole(agent) for agent, cells in present.items()}
        return {agent: cells for agent, cells in found.items() if cells}

    def _whole(self, agent: str) -> Cells:
        earlier, present = self._earlier.get(agent, {}), self._present.get(agent, {})
        return earlier | present | {name: joined([earlier[name], present[name]]) for name in earlier.keys() & present}


def joined(cells: Iterable[list[Counts]]) -> list[Counts]:
    return [tallies.summed(group) for group in zip(*cells, strict=True)]
