"""Results and costs by agent and task type, with the tasks dealt into groups by lot.

Every attempt at a task falls in the same group, whoever made it. So the spread between groups gives intervals that
allow for repeated attempts and gain from agents doing the same tasks, and no task has to be remembered.
"""

from fairmark.audit import tallies
from fairmark.audit.series import Counts
from fairmark.core.scoring.odds import lot
from fairmark.model.state import State
from fairmark.model.work import ScoredOutcome

GROUPS = 32
COSTED, COST = tallies.RESULTS, tallies.RESULTS + 1  # their places in a group's counts
_MOST_CELLS = 5000


class Ledger:
    def __init__(self, state: State) -> None:
        self._state = state
        self.cells: dict[str, dict[str, list[Counts]]] = {}  # by agent, task type and group
        self.overflowed = False
        self._size = 0
        self._since_seq: dict[str, int] = {}
        self._opened_seq: int | None = None  # a log with no costs needs no ledger

    def count(self, agent: str, scored: ScoredOutcome, sign: int = 1) -> None:
        if self._opened_seq is None:
            if scored.cost_usd is None:
                return
            self._opened_seq = scored.seq
        # An escalation is harder than the work that others get.
        if self.overflowed or scored.escalated or not scored.counts:
            return
        if scored.seq < self._since_seq.get(agent, self._opened_seq):
            return
        of_agent = self.cells.get(agent) or self.cells.setdefault(agent, {})
        groups = of_agent.get(scored.task_type or "") or self._open(of_agent, scored.task_type or "")
        counts = groups[lot(0, scored.task_id or scored.seq) % GROUPS]
        counts[tallies.result_of(self._state, scored)] += sign
        if scored.cost_usd is not None:
            counts[COSTED] += sign
            counts[COST] += sign * scored.cost_usd

    def restart(self, agent: str, seq: int) -> None:
        """The agent has changed, so its earlier work says little of what it would do now."""
        self._size -= len(self.cells.pop(agent, ()))
        self._since_seq[agent] = seq

    def _open(self, of_agent: dict[str, list[Counts]], task_type: str) -> list[Counts]:
        self._size += 1
        self.overflowed = self._size > _MOST_CELLS
        return of_agent.setdefault(task_type, [[0] * (COST + 1) for _ in range(GROUPS)])
