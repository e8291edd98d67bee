"""What a task is expected to cost, and how long to take."""

from statistics import median

from fairmark.model.state import Agent, State
from fairmark.model.terms import Spent
from fairmark.model.work import Mean

# A type leans on the agent's other work by this many tasks, until it has enough of its own.
_TYPE_LEANS_ON_AGENT, _ENOUGH = 1, 5
_SAME_SIZE, _NOTHING = Mean(1, 1.0), Mean()


def expected(state: State, agent: Agent, spent: Spent, task_type: str | None) -> float | None:
    """Its own mean on that type, leaning on its mean in all, scaled by the type's size. None if it never said."""
    overall = agent.spending.get((spent, None))
    if overall is None or task_type is None:
        return overall.value if overall else None
    own = agent.spending.get((spent, task_type), _NOTHING)
    like = overall.value * state.type_sizes.get((spent, task_type), _SAME_SIZE).value
    lean = _TYPE_LEANS_ON_AGENT if own.count < _ENOUGH else 0
    return (own.count * own.value + lean * like) / (own.count + lean)


def typical(state: State, spent: Spent, task_type: str | None) -> float | None:
    """What stands in for an unknown amount, which is never taken for 0."""
    known = [amount for agent in state.working() if (amount := expected(state, agent, spent, task_type)) is not None]
    return median(known) if known else None


def forecast(state: State, agent: Agent, spent: Spent, task_type: str | None) -> float | None:
    own = expected(state, agent, spent, task_type)
    return typical(state, spent, task_type) if own is None else own
