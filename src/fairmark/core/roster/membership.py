"""Who is in the fleet, and what people set by hand."""

from collections.abc import Collection, Iterator

from msgspec.structs import asdict, replace

from fairmark import limits
from fairmark.core.scoring import trust
from fairmark.errors import ConflictError, InputError, shown
from fairmark.model import presets
from fairmark.model.events import Event, PolicySet, Registered, Retired, Seeded, TrustSet
from fairmark.model.inputs import ManualAction, Profile, Seed
from fairmark.model.policy import Policy
from fairmark.model.state import State
from fairmark.model.terms import Mode


def check_room(state: State, agents: Collection[str], task_types: Collection[str | None] = ()) -> None:
    """Only what is new can be refused, so a full fleet goes on with what it has."""
    if joining := sum(name not in state.agents for name in agents):
        _check_places(state, joining)
    known, most = state.work.in_use, limits.FLEET_TASK_TYPES
    new = sum(bool(name) and name not in known for name in task_types)
    if new and len(known) - ("" in known) + new > most:
        raise InputError(
            f"a fleet holds at most {most:,} task types",
            "Use task_type for kinds of work and task_id for single tasks. A type that goes unused frees its place.",
        )


def register(state: State, profile: Profile, actor: str | None = None) -> Iterator[Event]:
    """Add an agent, change its profile, or bring it back from retirement. A repeat changes nothing."""
    if agent := state.agents.get(profile.agent):
        profile = replace(
            agent.profile, **{name: value for name, value in asdict(profile).items() if value is not None}
        )
        if profile == agent.profile and not agent.retired:
            return
    if profile.agent not in state.queue:
        _check_places(state, 1)
    if profile.supervisor == profile.agent:
        raise InputError(f"{shown(profile.agent)} cannot be its own supervisor", "Name someone else.")
    yield Registered(agent=profile.agent, profile=profile, actor=actor)


def retire(state: State, order: ManualAction) -> Iterator[Event]:
    if not state.agent(order.agent).retired:
        yield Retired(agent=order.agent, reason=order.reason, actor=order.actor)


def set_trust(state: State, order: ManualAction, score: float) -> Iterator[Event]:
    agent = state.agent(order.agent)
    check_not_own_case(agent.name, order.actor, "set its own trust")
    was = agent.trust
    yield TrustSet(agent=agent.name, trust=trust.moved(0, score), reason=order.reason, actor=order.actor)
    yield from trust.announce(state, agent, was=was)


def seed_affinity(state: State, seed: Seed, actor: str | None) -> Iterator[Event]:
    check_not_own_case(seed.agent, actor, "seed its own affinity")
    check_room(state, [seed.agent], [seed.task_type])
    if seed.agent not in state.agents:
        yield from register(state, Profile(agent=seed.agent), actor)
    known = state.agents[seed.agent].seeds.get(seed.task_type or "")
    if known is None or (known.faded_tasks, known.faded_successes) != (seed.tasks, seed.tasks * seed.affinity / 100):
        yield Seeded(agent=seed.agent, seed=seed, actor=actor)


def set_policy(
    state: State, policy: Policy | None, mode: Mode | None, reason: str | None = None, actor: str | None = None
) -> Iterator[Event]:
    policy, mode = policy or state.policy, mode or state.mode
    if state.seq == 0 or (policy, mode) != (state.policy, state.mode):
        changed = [f"mode from {state.mode} to {mode}"] * (mode != state.mode) + presets.changes(state.policy, policy)
        yield PolicySet(
            policy=policy, mode=mode, reason=reason, actor=actor, changed=tuple(changed if state.seq else ())
        )


def check_not_own_case(agent: str, actor: str | None, deed: str) -> None:
    if actor == agent:
        raise ConflictError(f"{shown(agent)} cannot {deed}", "Have someone else do it.")


def _check_places(state: State, joining: int) -> None:
    if len(state.queue) + joining > limits.FLEET_AGENTS:
        raise InputError(
            f"a fleet holds at most {limits.FLEET_AGENTS:,} agents", "Retire some, or split them over several fleets."
        )
