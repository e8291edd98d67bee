"""One task's look through the fleet: the agents in order of merit, and what stands in each one's way."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from enum import IntEnum
from heapq import merge
from operator import itemgetter
from typing import NamedTuple

from fairmark.core.detection import incidents
from fairmark.core.routing import availability, gates, wishes
from fairmark.core.routing.capacity import wait_for
from fairmark.core.routing.levels import DEPRIORITISED
from fairmark.core.routing.ranking import Place, Rankings, merit
from fairmark.core.routing.wishes import Wishes
from fairmark.model.inputs import Task
from fairmark.model.policy import Strategy
from fairmark.model.state import Agent, State
from fairmark.model.terms import Priority, difficulty_of

_NAME = itemgetter(2)  # of a place


class Weight(IntEnum):
    """How much an objection weighs. If there is one to every agent, the lightest gives way."""

    WISH = 1
    RESERVATION = 2
    FAILED_IT = 3
    BARRIER = 4
    UNAVAILABLE = 5
    CANNOT = 6  # never gives way


class Objection(NamedTuple):
    weight: Weight
    why: str
    until: datetime | None = None


class Search:
    def __init__(self, state: State, task: Task, now: datetime, rankings: Rankings) -> None:
        self.state, self.task, self.now, self._rankings = state, task, now, rankings
        self.priority: Priority = task.priority or "P2"
        self.difficulty = difficulty_of(task.difficulty)
        self._is_demanding = self.priority == "P0" or self.difficulty is not None
        self.strategy: Strategy = getattr(state.policy.routing, self.priority.lower())
        self.wishes = Wishes(state, task, self.strategy, now) if wishes.are_stated(task) else None
        self.among = None if task.among is None else {name: state.agent(name) for name in task.among}
        self._excluded = frozenset(task.exclude or ())
        attempts = state.tasks.get(task.task_id) if task.task_id else None
        self._failed_by = attempts.failed_by if attempts else ()

    def in_order(self) -> Iterator[Agent]:
        """Those that are asked for and do such work, each as it stands for this task."""
        return self.these(self._names_in_order())

    def these(self, names: Iterable[str]) -> Iterator[Agent]:
        state, task_type = self.state, self.task.task_type
        for name in names:
            agent = state.agents[name]
            is_asked_for = name not in self._excluded and (self.among is None or name in self.among)
            if is_asked_for and not agent.retired and gates.does(agent, task_type):
                yield gates.for_task(state, agent, task_type)

    def objection(self, agent: Agent, *, trying: bool = False, probing: bool = False) -> Objection | None:
        """The heaviest. A trial tests availability, and a probe the marks, so each overlooks those."""
        state, now = self.state, self.now
        may_be_barred = self._is_demanding or not gates.is_in_good_standing(state, agent)
        if may_be_barred and (why := gates.exclusion(state, agent)):
            return Objection(Weight.CANNOT, why)
        if wait := wait_for(state, agent, self.task.tokens, now):
            return Objection(Weight.CANNOT, *wait)
        if (state.troubled or state.circuits) and not trying and availability.is_down(state, agent, now):
            return Objection(Weight.UNAVAILABLE, availability.why_down(state, agent))
        if may_be_barred and not probing and (why := gates.barrier(state, agent, self.priority, self.difficulty, now)):
            return Objection(Weight.BARRIER if state.policy.routing.never_strand else Weight.CANNOT, why)
        if agent.name in self._failed_by:
            return Objection(Weight.FAILED_IT, "it has already failed this task")
        if agent.penalty_id and not probing and (level := gates.enforced_level(state, agent)) >= DEPRIORITISED:
            return Objection(Weight.RESERVATION, f"it is at level {level}")
        if state.incidents and not probing and incidents.provider_is_down(state, agent, self.task.task_type, now):
            return Objection(Weight.RESERVATION, "its provider has an outage")
        if self.wishes and (why := self.wishes.missed(agent)) and not (probing and self.wishes.is_affordable(agent)):
            return Objection(Weight.WISH, why)
        return None

    def _names_in_order(self) -> Iterable[str]:
        state, rankings = self.state, self._rankings
        names = state.queue if self.among is None else self.among
        if wished := self.wishes:
            return sorted(names, key=lambda name: (wished.rank(state.agents[name]), rankings.place(name, 0)))
        if self.strategy == "round_robin":
            return state.queue
        if self.among is not None:
            return map(_NAME, sorted(map(self._place, names)))
        places: Iterable[Place] = rankings.best_first(state, self.task.task_type, self.strategy)
        if state.troubled:
            # How many calls get through changes with the time, so these are placed afresh for each task.
            others = (place for place in places if _NAME(place) not in state.troubled)
            places = merge(sorted(map(self._place, state.troubled)), others)
        return map(_NAME, places)

    def _place(self, name: str) -> Place:
        state, agent = self.state, self.state.agents[name]
        score = merit(state, agent, self.task.task_type, self.strategy)
        return self._rankings.place(name, score * availability.share_getting_through(state, agent, self.now))
