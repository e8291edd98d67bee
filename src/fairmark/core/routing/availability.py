"""Availability is not blame: a system error never costs a mark, and always moves traffic.

A few running open a circuit, the agent's or its provider's, which trial tasks then test with growing gaps. Errors on
only some calls lower the agent's place in the ranking for as long as they are remembered.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from math import pow

from fairmark.model.state import Agent, State
from fairmark.model.work import Circuit

_CALLS_ASSUMED = 2.0  # that got through, so that an old error fades beside them
_NEGLIGIBLE = 0.02
# In a slow fleet time alone would forget every error between one task and the next.
_FORGET_TURNS, _FORGET_ANYHOW = 6, timedelta(hours=6)


def is_down(state: State, agent: Agent, now: datetime) -> bool:
    return any(circuit.down_since or circuit.retry_at > now for circuit in _circuits(state, agent))


def retry_at(state: State, agent: Agent, now: datetime) -> datetime | None:
    """When an unavailable agent is next worth trying. None if it is available."""
    return max(now, *(circuit.retry_at for circuit in _circuits(state, agent))) if is_down(state, agent, now) else None


def is_due_for_trial(state: State, agent: Agent, now: datetime) -> bool:
    circuits = list(_circuits(state, agent))
    is_rested = all(circuit.retry_at <= now and circuit.retry_turn <= state.assignments for circuit in circuits)
    return is_rested and any(circuit.down_since for circuit in circuits)


def why_down(state: State, agent: Agent) -> str:
    provider = state.circuits.get(agent.profile.provider or "")
    return (
        f"its provider, {agent.profile.provider}, is unavailable"
        if provider and provider.down_since
        else "it is unavailable"
    )


def share_getting_through(state: State, agent: Agent, now: datetime) -> float:
    circuit = agent.circuit
    if circuit is None or not circuit.errors:
        return 1.0
    left = remembered(state, circuit, now)
    erring = left * circuit.errors / (left * circuit.calls + _CALLS_ASSUMED)
    return 1.0 if erring < _NEGLIGIBLE else 1 - erring


def remembered(state: State, circuit: Circuit, now: datetime) -> float:
    """The share of a circuit's counts that has not yet faded."""
    idle = now - circuit.counted_at
    by_time = idle / timedelta(minutes=state.policy.availability.forget_minutes)
    by_work = (state.assignments - circuit.counted_turn) / _FORGET_TURNS + idle / _FORGET_ANYHOW
    return pow(0.5, max(0.0, min(by_time, by_work)))


def _circuits(state: State, agent: Agent) -> Iterator[Circuit]:
    if agent.circuit:
        yield agent.circuit
    if state.circuits and (circuit := state.circuits.get(agent.profile.provider or "")):
        yield circuit
