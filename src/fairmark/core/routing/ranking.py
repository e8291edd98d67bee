"""Agents in order of merit for a task, kept sorted so that an assignment does not have to score the whole fleet.

The fleet-wide figures move in steps, and between steps only the agent that worked moves in the order. That keeps the
cost of `assign` flat in history, and nearly flat in agents.
"""

from bisect import bisect_left, insort
from dataclasses import dataclass

from fairmark.core.routing import gates
from fairmark.core.scoring import prediction
from fairmark.core.scoring.odds import lot
from fairmark.model.policy import Strategy
from fairmark.model.state import Agent, State

Place = tuple[float, int, str]  # merit negated, the agent's lot to break ties, its name

_LOWER_BOUND_ERRORS = 1.64
_MOST_ORDERS = 256


def merit(state: State, agent: Agent, task_type: str | None, strategy: Strategy) -> float:
    """Higher is better."""
    agent = gates.for_task(state, agent, task_type)
    if strategy == "trust":
        score = agent.trust / 100
    elif strategy == "affinity":
        score = prediction.affinity(state, agent, task_type)
    elif strategy == "optimism":
        score = prediction.promise(state, agent, task_type)
    else:
        score, error = prediction.predict(state, agent, task_type)
        if strategy == "lower_bound":
            score = max(0.0, score - _LOWER_BOUND_ERRORS * error)
    return score * gates.precedence(state, agent)


@dataclass(slots=True)
class _Order:
    places: list[Place]
    by_name: dict[str, Place]
    step: int
    seq: int


class Rankings:
    """A memo of `merit`. It holds nothing that the state does not, provided that it hears of each changed agent."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._lots: dict[str, int] = {}
        self._changed: dict[str, int] = {}  # the entry that last changed each agent, the latest at the end
        self._orders: dict[tuple[str | None, Strategy], _Order] = {}

    def touch(self, name: str, seq: int) -> None:
        self._changed.pop(name, None)
        self._changed[name] = seq

    def best_first(self, state: State, task_type: str | None, strategy: Strategy) -> list[Place]:
        order = self._orders.get((task_type, strategy))
        if order is None or order.step != state.priors.step:
            if len(self._orders) >= _MOST_ORDERS:
                del self._orders[next(iter(self._orders))]
            by_name = {a.name: self.place(a.name, merit(state, a, task_type, strategy)) for a in state.working()}
            order = _Order(sorted(by_name.values()), by_name, state.priors.step, state.seq)
            self._orders[task_type, strategy] = order

        for name, seq in reversed(self._changed.items()):
            if seq <= order.seq:
                break
            if old := order.by_name.get(name):
                del order.places[bisect_left(order.places, old)]
            order.by_name[name] = place = self.place(name, merit(state, state.agents[name], task_type, strategy))
            insort(order.places, place)
        order.seq = state.seq
        return order.places

    def place(self, name: str, score: float) -> Place:
        if name not in self._lots:
            self._lots[name] = lot(self.seed, name)
        return -score, self._lots[name], name
