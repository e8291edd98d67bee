"""Routing: who gets a task, why, and why not the runner-up."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal, NamedTuple

from fairmark.core.detection import incidents
from fairmark.core.routing import gates, probes
from fairmark.core.routing.capacity import Wait, wait_for
from fairmark.core.routing.levels import DEPRIORITISED
from fairmark.core.routing.ranking import Rankings, merit
from fairmark.core.scoring import prediction
from fairmark.core.scoring.odds import lot
from fairmark.errors import InputError
from fairmark.model.events import Assigned
from fairmark.model.inputs import Task
from fairmark.model.policy import Strategy
from fairmark.model.state import Agent, State
from fairmark.model.terms import LOW_RISK, Priority, difficulty_of

_OPINIONS_FROM = 3  # of the best other agents
_MEASURES = {
    "lower_bound": "the highest lower bound on its chance of success",
    "prediction": "the highest chance of success",
    "optimism": "the highest chance of success, allowing for what is untried",
    "trust": "the highest trust",
    "affinity": "the highest affinity",
    "round_robin": "the next turn",
    "value": "the highest expected value less cost",
}


class Nobody(NamedTuple):
    why: str
    retry_at: datetime | None


class _Choice(NamedTuple):
    agent: Agent
    way: Literal["best", "longest_waiting", "probe", "last_resort", "second_opinion"]
    why: str


def assign(state: State, task: Task, now: datetime, rankings: Rankings) -> Assigned | Nobody:
    if task.deadline and task.deadline <= now:
        raise InputError(f"the deadline {task.deadline.isoformat()} has passed", "Give a later deadline, or none.")
    search = _Search(state, task, now, rankings)
    choice = search.side_turn() or search.best()
    if isinstance(choice, Nobody):
        return choice

    draw = lot(rankings.seed, state.seq)
    sampled = choice.way == "second_opinion" or draw % 1000 < 1000 * state.policy.reputation.tier_s_sampled
    supervised, qa = gates.oversight(state, choice.agent, now, sampled=sampled)
    return Assigned(
        agent=choice.agent.name,
        task_id=task.task_id or f"task-{state.seq + 1}-{draw >> 24:06x}",
        task_type=task.task_type,
        priority=search.priority,
        difficulty=search.difficulty,
        deadline=task.deadline,
        until=task.deadline or now + timedelta(minutes=state.policy.routing.lease_minutes),
        way=choice.way,
        supervised=supervised or choice.way in ("probe", "last_resort"),
        qa=qa,
        why=choice.why,
        tokens=task.tokens if choice.agent is state.agents[choice.agent.name] or choice.agent.profile.rate else 0,
        actor=task.actor,
    )


class _Search:
    """One task's look through the fleet."""

    def __init__(self, state: State, task: Task, now: datetime, rankings: Rankings) -> None:
        self.state, self.task, self.now, self.rankings = state, task, now, rankings
        self.priority: Priority = task.priority or "P2"
        self.difficulty = difficulty_of(task.difficulty)
        self.strategy: Strategy = getattr(state.policy.routing, self.priority.lower())
        self.by_value = task.value_usd is not None and self.strategy == "optimism"
        self.among = None if task.among is None else {name: state.agent(name) for name in task.among}

    def side_turn(self) -> _Choice | None:
        """The few low-risk tasks that go to someone other than the best, so that evidence keeps coming."""
        state, every = self.state, self.state.policy.routing.longest_waiting_every_tasks
        if self.priority not in LOW_RISK:
            return None
        if state.waiting and (choice := self._second_opinion()):
            return choice
        restricted = (self._agent(name) for name in state.restricted)
        if state.restricted and (
            agent := probes.due_for_probe(state, restricted, self.priority, self.difficulty, self.now, self._can_work)
        ):
            return _Choice(
                agent, "probe", f"{agent.name} is restricted, and gets this as a probe ahead of better agents."
            )
        if every and self.strategy == "optimism" and state.turns + 1 - state.waited_turn >= every:
            for name in state.queue:
                if self._is_free(agent := self._agent(name)):
                    why = f"{name} has waited longest, and 1 task in {every} goes to that agent ahead of better ones."
                    return _Choice(agent, "longest_waiting", why)
        return None

    def best(self) -> _Choice | Nobody:
        passing: list[Agent] = []
        reserve: list[tuple[Agent, str]] = []
        barred: list[tuple[Agent, str]] = []
        waits: list[tuple[Agent, Wait]] = []
        passed_over = ""
        favourite = None
        has_favourites = self.priority == "P0" and self.strategy == "lower_bound"

        for agent in self._in_order():
            if not gates.does(agent, self.task.task_type) or agent.retired:
                continue
            if objection := gates.exclusion(self.state, agent):
                pass
            elif wait := wait_for(self.state, agent, self.task.tokens, self.now):
                waits.append((agent, wait))
                objection = wait.why
            elif objection := self._barrier(agent):
                barred.append((agent, objection))
            elif objection := self._reservation(agent):
                reserve.append((agent, objection))
            else:
                passing.append(agent)
                if has_favourites and not favourite and gates.enforced_status(self.state, agent) == "excellent":
                    favourite = agent
                if len(passing) > 1 and (favourite or not has_favourites):
                    break
            if objection and not passed_over:
                passed_over = f"Not {agent.name}: {objection}."

        if passing:
            winner = favourite or passing[0]
            return _Choice(winner, "best", self._why(winner, passing, passed_over))
        for agent, objection in reserve or (barred if self.state.policy.routing.never_strand else []):
            why = f"No agent is free of objection, so {agent.name} gets it under supervision, although {objection}."
            return _Choice(agent, "last_resort", why)
        return self._nobody(waits, passed_over)

    def _second_opinion(self) -> _Choice | None:
        """While a conviction waits to learn whether others are failing too, the next best take turns to show it."""
        for name in self.state.waiting:
            wait = self.state.agents[name].waiting
            if wait and wait.opinions and (not wait.task_types or self.task.task_type in wait.task_types):
                others = (agent for agent in self._in_order() if not agent.waiting and self._is_free(agent))
                if agent := min(islice(others, _OPINIONS_FROM), key=lambda agent: agent.last_turn, default=None):
                    why = f"{agent.name} gets this as a second opinion: {name} is failing, and others may be too."
                    return _Choice(agent, "second_opinion", why)
        return None

    def _agent(self, name: str) -> Agent:
        return gates.for_task(self.state, self.state.agents[name], self.task.task_type)

    def _is_free(self, agent: Agent) -> bool:
        return self._can_work(agent) and not self._barrier(agent) and not self._reservation(agent)

    def _in_order(self) -> Iterable[Agent]:
        state, rankings = self.state, self.rankings
        if self.strategy == "round_robin":
            return (self._agent(name) for name in state.queue if self.among is None or name in self.among)
        if self.among is None and not self.by_value:
            places = rankings.best_first(state, self.task.task_type, self.strategy)
        else:
            agents = state.agents if self.among is None else self.among
            places = sorted(rankings.place(name, self._worth(agent)) for name, agent in agents.items())
        return (self._agent(name) for _, _, name in places)

    def _worth(self, agent: Agent) -> float:
        score = merit(self.state, agent, self.task.task_type, self.strategy)
        if not self.by_value or self.task.value_usd is None:
            return score
        return score * self.task.value_usd - (agent.totals.cost_usd or 0) / max(1, agent.totals.costed)

    def _can_work(self, agent: Agent) -> bool:
        return (
            (self.among is None or agent.name in self.among)
            and gates.does(agent, self.task.task_type)
            and not gates.exclusion(self.state, agent)
            and not wait_for(self.state, agent, self.task.tokens, self.now)
        )

    def _barrier(self, agent: Agent) -> str | None:
        return gates.barrier(self.state, agent, self.priority, self.difficulty, self.now)

    def _reservation(self, agent: Agent) -> str | None:
        """Why the agent should get this task only if nobody else can."""
        if (level := gates.enforced_level(self.state, agent)) >= DEPRIORITISED:
            return f"it is at level {level}"
        if agent.profile.provider and incidents.provider_is_down(self.state, agent, self.task.task_type, self.now):
            return "its provider has an outage"
        return None

    def _why(self, winner: Agent, passing: list[Agent], passed_over: str) -> str:
        measure = _MEASURES["value" if self.by_value else self.strategy]
        why = f"{winner.name} has {measure} ({self._figure(winner)})."
        if winner is not passing[0]:
            return f"{why} Not {passing[0].name}: excellent agents come first for P0."
        if len(passing) > 1:
            why += f" Next was {passing[1].name} ({self._figure(passing[1])})."
        elif not passed_over:
            why += " No other agent does this work."
        return f"{why} {passed_over}" if passed_over else why

    def _figure(self, agent: Agent) -> str:
        if self.by_value:
            return f"${self._worth(agent):.2f}"
        if self.strategy in ("trust", "round_robin"):
            return f"trust {agent.trust:g}"
        if self.strategy == "affinity":
            return f"affinity {100 * prediction.affinity(self.state, agent, self.task.task_type):.0f}"
        chance, error = prediction.predict(self.state, agent, self.task.task_type)
        return f"{100 * chance:.0f}% ± {100 * error:.0f}"

    def _nobody(self, waits: list[tuple[Agent, Wait]], passed_over: str) -> Nobody:
        if self.among == {}:
            return Nobody("among is empty. Name some agents, or leave it out.", None)
        if not passed_over:
            work = f"{self.task.task_type} tasks" if self.task.task_type else "this work"
            return Nobody(f"No agent does {work}. Register one.", None)
        retry_at = min((wait.until for _, wait in waits if wait.until), default=None)
        return Nobody(f"Nobody may take this task now. {passed_over}", retry_at)
