"""Trying a new version of an agent on a share of its work."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from fairmark.core.rollouts import steps, views
from fairmark.engine import history
from fairmark.fleet.base import Base
from fairmark.model.inputs import ManualAction
from fairmark.model.parsing import parse, parse_value
from fairmark.model.rollouts import RolloutView
from fairmark.model.state import State
from fairmark.model.terms import Name


class Rollouts(Base):
    def rollout(self, agent: str, version: str, *, reason: str | None = None, actor: str | None = None) -> RolloutView:
        """Give a new version a growing share of the agent's low-risk work, or resume a rollout that has stopped.

        `assign` and `admit` say which `version` to run, and an outcome counts for the new one only if it states that
        version. It is promoted once it is shown to be no worse, and rolled back if it is worse, slower or dearer.
        """
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        version = parse_value(Name, "version", version)
        return self._engine.decide(lambda state, now: steps.start(state, order, version, now), _latest_of(agent))

    def pause_rollout(self, agent: str, *, reason: str | None = None, actor: str | None = None) -> RolloutView:
        """Give the new version no more work until `rollout` resumes it. Its evidence keeps."""
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        return self._engine.decide(lambda state, now: steps.pause(state, order, now), _latest_of(agent))

    def promote(self, agent: str, *, reason: str | None = None, actor: str | None = None) -> RolloutView:
        """End the rollout, and make its version the agent's."""
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        return self._engine.decide(lambda state, now: steps.promote(state, order, now), _latest_of(agent))

    def roll_back(self, agent: str, *, reason: str | None = None, actor: str | None = None) -> RolloutView:
        """Stop the rollout, or undo its promotion. The agent stands as if that version had never run."""
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        outcomes_since = partial(history.outcomes_since, self._engine.store)
        return self._engine.decide(
            lambda state, now: steps.roll_back(state, order, now, outcomes_since), _latest_of(agent)
        )

    def rollouts(self, agent: str | None = None) -> tuple[RolloutView, ...]:
        """One agent's latest 20 rollouts, or every agent's. The newest come first."""

        def query(state: State, now: datetime) -> tuple[RolloutView, ...]:
            agents = [state.agent(name) for name in (state.rolling if agent is None else [agent])]
            found = sorted(((of, one) for of in agents for one in of.rollouts), key=lambda pair: -pair[1].started_seq)
            return tuple(views.view(state, of, one, now) for of, one in found)

        return self._engine.read(query)


def _latest_of(name: str) -> Callable[[State, datetime], RolloutView]:
    return lambda state, now: views.view(state, state.agents[name], state.agents[name].rollouts[-1], now)
