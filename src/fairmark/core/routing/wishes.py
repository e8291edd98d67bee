"""What a caller asks of the agent for a task: a least chance, a most cost or time, or the best value for money."""

from datetime import datetime
from math import log

from fairmark.core.routing import availability, gates
from fairmark.core.routing.ranking import merit
from fairmark.core.scoring import prediction, spending
from fairmark.model.inputs import Task
from fairmark.model.policy import Strategy
from fairmark.model.spelling import dollars, seconds
from fairmark.model.state import Agent, State
from fairmark.model.terms import Spent

# How many standard errors of doubt count for an agent. Only low-risk work pays for finding out.
_BENEFIT: dict[Strategy, float] = {"optimism": 1.0, "prediction": 0.0, "lower_bound": -1.0}
_TINY = 1e-12  # so that a limit of 0 can still be missed by more or less


def are_stated(task: Task) -> bool:
    return not (task.min_chance is task.max_cost_usd is task.max_seconds is task.value_usd is None)


class Wishes:
    def __init__(self, state: State, task: Task, strategy: Strategy, now: datetime) -> None:
        self._state, self._task, self._now = state, task, now
        by_chance = task.min_chance is not None or task.value_usd is not None
        self._strategy: Strategy = "prediction" if by_chance and strategy not in _BENEFIT else strategy
        if task.value_usd is not None and self._strategy == "prediction":
            self._strategy = "optimism"  # with the stakes stated in dollars, what a trial would teach has a price too
        self._typical: dict[Spent, float | None] = {}

    def rank(self, agent: Agent) -> tuple[float, ...]:
        """The lowest first: those that meet every wish, by price or worth, and then the nearest of the others."""
        task, worth = self._task, self.worth(agent)
        if shortfall := sum(gap for gap, _ in self._missed(agent)):
            return shortfall, 0, -worth
        return 0, 0 if task.min_chance is None else self._amount(agent, "cost_usd") or 0, -worth

    def worth(self, agent: Agent) -> float:
        state, task = self._state, self._task
        score = (
            agent.last_turn * -1.0
            if self._strategy == "round_robin"
            else merit(state, agent, task.task_type, self._strategy)
        )
        if task.value_usd is None:
            return score * availability.share_getting_through(state, agent, self._now)
        gain = score * availability.share_getting_through(state, agent, self._now) * task.value_usd
        return gain - (self._amount(agent, "cost_usd") or 0)

    def missed(self, agent: Agent) -> str | None:
        return " and ".join(said for _, said in self._missed(agent)) or None

    def is_affordable(self, agent: Agent) -> bool:
        return not self._overruns(agent)

    def why(self, agent: Agent) -> str | None:
        """Why it is the best of those that meet every wish. None if the wishes only left others out."""
        cost = self._amount(agent, "cost_usd")
        if self._task.min_chance is not None:
            price = "no cost is known yet" if cost is None else f"about {dollars(cost)}"
            return f"is the cheapest with a chance of {self._task.min_chance:.0%} ({self._chance_said(agent)}; {price})"
        if self._task.value_usd is not None:
            return f"has the highest expected value less cost (${self.worth(agent):.2f})"
        return None

    def _missed(self, agent: Agent) -> list[tuple[float, str]]:
        """Each wish that it misses, and by what share."""
        missed, wanted = self._overruns(agent), self._task.min_chance
        if wanted:
            state, stands = self._state, gates.for_task(self._state, agent, self._task.task_type)
            chance, error = prediction.predict(state, stands, self._task.task_type)
            bound = (chance + _BENEFIT[self._strategy] * error) * availability.share_getting_through(
                state, agent, self._now
            )
            if bound < wanted:
                missed.append((1 - bound / wanted, f"its chance ({self._chance_said(agent)}) is under {wanted:.0%}"))
        return missed

    def _overruns(self, agent: Agent) -> list[tuple[float, str]]:
        task, found = self._task, []
        if task.max_cost_usd is not None and (cost := self._amount(agent, "cost_usd") or 0) > task.max_cost_usd:
            said = f"it is expected to cost {dollars(cost)}, over {dollars(task.max_cost_usd)}"
            found.append((_excess(cost, task.max_cost_usd), said))
        if task.max_seconds is not None and (span := self._amount(agent, "duration_s") or 0) > task.max_seconds:
            said = f"it is expected to take {seconds(span)}, over {seconds(task.max_seconds)}"
            found.append((_excess(span, task.max_seconds), said))
        return found

    def _amount(self, agent: Agent, spent: Spent) -> float | None:
        own = spending.expected(self._state, agent, spent, self._task.task_type)
        if own is None and spent not in self._typical:
            self._typical[spent] = spending.typical(self._state, spent, self._task.task_type)
        return self._typical[spent] if own is None else own

    def _chance_said(self, agent: Agent) -> str:
        return prediction.in_words(self._state, agent, self._task.task_type)


def _excess(amount: float, most: float) -> float:
    return log((amount + _TINY) / (most + _TINY))
