"""Circuits open on system errors, and close on any run that gets through."""

from datetime import datetime, timedelta

from fairmark.core.routing import availability
from fairmark.model.state import Agent, State
from fairmark.model.terms import NEVER
from fairmark.model.work import Circuit, ScoredOutcome

_RESTS_GROW = 3
_MOST_TURNS_RESTED = 10
_EACH_CALL_FADES = 0.95
# A report older than this says nothing of how things are now.
_STALE = timedelta(minutes=15)


def erred(state: State, agent: Agent, scored: ScoredOutcome, retry_after_s: float | None, now: datetime) -> None:
    policy = state.policy.availability
    if not policy.errors_running or now - scored.at > _STALE:
        return
    own = agent.circuit = agent.circuit or Circuit()
    state.troubled[agent.name] = None
    shared = state.circuits.setdefault(scored.provider, Circuit()) if scored.provider else None
    for circuit in filter(None, (own, shared)):
        circuit.streak += 1
        circuit.agents = tuple(dict.fromkeys([*circuit.agents, agent.name]))[:2]
        is_enough = circuit.streak >= policy.errors_running and (circuit is own or len(circuit.agents) > 1)
        # Calls that were under way when it went down fail too, and must not lengthen its rest.
        if is_enough and (circuit.down_since is None or circuit.retry_at <= now):
            circuit.down_since = circuit.down_since or now
            rest(state, circuit, now)
            state.stir()
    if retry_after_s:
        asked = timedelta(seconds=min(retry_after_s, 60 * policy.longest_retry_after_minutes))
        own.retry_at = max(own.retry_at, scored.at + asked)


def got_through(state: State, agent: Agent, scored: ScoredOutcome, now: datetime) -> None:
    if now - scored.at > _STALE:
        return
    if (shared := state.circuits.pop(scored.provider or "", None)) and shared.down_since:
        state.stir()
        for other in [
            other for name in state.troubled if (other := state.agents[name]).profile.provider == scored.provider
        ]:
            _forget(state, other)  # its errors were the provider's
    if (own := agent.circuit) is None:
        return
    # A spell of being down is over once it is over, and leaves no share of errors behind.
    left, errors = _EACH_CALL_FADES * availability.remembered(state, own, now), 0 if own.down_since else own.streak
    agent.circuit = Circuit(
        retry_at=NEVER if own.down_since else own.retry_at,
        errors=left * own.errors + errors,
        calls=left * own.calls + errors + 1,
        counted_at=now,
        counted_turn=state.assignments,
    )
    if own.down_since:
        state.stir()
    forget_if_well(state, agent, now)


def tried(state: State, agent: Agent, now: datetime) -> None:
    """A trial task was given out. The next waits, whether or not its outcome is ever reported."""
    for circuit in filter(None, (agent.circuit, state.circuits.get(agent.profile.provider or ""))):
        if circuit.down_since:
            rest(state, circuit, now)


def rest(state: State, circuit: Circuit, now: datetime) -> None:
    policy = state.policy.availability
    seconds = min(policy.first_rest_seconds * _RESTS_GROW**circuit.rests, 60 * policy.longest_rest_minutes)
    circuit.retry_at = now + timedelta(seconds=seconds)
    circuit.retry_turn = state.assignments + min(2**circuit.rests - 1, _MOST_TURNS_RESTED)
    circuit.rests = min(circuit.rests + 1, _MOST_TURNS_RESTED)


def forget_if_well(state: State, agent: Agent, now: datetime) -> None:
    circuit = agent.circuit
    if (
        circuit
        and not circuit.streak
        and circuit.retry_at <= now
        and availability.share_getting_through(state, agent, now) == 1
    ):
        _forget(state, agent)


def _forget(state: State, agent: Agent) -> None:
    agent.circuit = None
    state.troubled.pop(agent.name, None)
    if f"unavailable:{agent.name}" in state.alerts:
        state.stir()
