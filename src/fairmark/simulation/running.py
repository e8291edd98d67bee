"""Run a world through a fleet, and set the fleet's judgement beside the truth."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from fairmark.core.routing.levels import REDUCED
from fairmark.errors import InputError, shown
from fairmark.fleet import Fleet
from fairmark.fleet.plumbing import whole_log
from fairmark.model.parsing import parse_value
from fairmark.policy_files import PolicySource
from fairmark.simulation.scenarios import SCENARIOS, Shape
from fairmark.simulation.world import VirtualClock, World

Verdict = Literal["caught", "restored", "missed", "wronged", "left_alone"]

_TASKS_PER_UPDATE = 1000


class Fate(Struct, frozen=True, kw_only=True):
    """What became of one agent. Restricted means level 2 or more, at any time, even if that was later withdrawn."""

    agent: str
    verdict: Verdict
    at_fault: bool
    tasks: int
    highest_level: int
    final_level: int
    caught_after_tasks: int | None  # its own tasks, from the start of its fault to its restriction


class Simulation(Struct, frozen=True, kw_only=True):
    scenario: str
    story: str
    seed: int
    shape: Shape
    tasks: int
    outages_found: int
    agents: tuple[Fate, ...]


def simulate(
    scenario: str,
    *,
    shape: Shape | None = None,
    seed: int = 0,
    policy: PolicySource | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Simulation:
    """Agents work at their own pace whatever their level, so that every policy is shown the same outcomes."""
    if scenario not in SCENARIOS:
        raise InputError(f"there is no scenario {shown(scenario)}", f"The scenarios are: {', '.join(SCENARIOS)}.")
    world, clock = World(SCENARIOS[scenario], shape or Shape(), parse_value(int, "seed", seed)), VirtualClock()
    tasks: dict[str, int] = {member.name: 0 for member in world.members}
    tasks_before_fault: dict[str, int] = {}
    with Fleet(":memory:", clock=clock, seed=seed, policy=policy) as fleet:
        for member in world.members:
            fleet.register(member.name, provider=member.provider)
        for done, (at, agent, task_type, failed, faulty) in enumerate(world.attempts()):
            clock.now = at
            if faulty:
                tasks_before_fault.setdefault(agent, tasks[agent])
            tasks[agent] += 1
            fleet.record(agent, "failure" if failed else "success", task_type=task_type)
            if progress and done % _TASKS_PER_UPDATE == 0:
                progress(done, world.shape.tasks)
        return Simulation(
            scenario=scenario,
            story=world.scenario.story,
            seed=seed,
            shape=world.shape,
            tasks=sum(tasks.values()),
            outages_found=len(fleet.incidents()),
            agents=tuple(_fate(fleet, agent, tasks_before_fault.get(agent)) for agent in tasks),
        )


def _fate(fleet: Fleet, agent: str, tasks_before_fault: int | None) -> Fate:
    standing = fleet.standing(agent)
    applied = [entry.data for entry in whole_log(fleet, agent=agent, kinds=["penalty_applied"])]
    restricted_at = min((data["after_tasks"] for data in applied if data["level"] >= REDUCED), default=None)
    verdict: Verdict
    delay = None
    if restricted_at is None:
        verdict = "left_alone" if tasks_before_fault is None else "missed"
    elif tasks_before_fault is None or restricted_at <= tasks_before_fault:
        verdict = "wronged"
    else:
        verdict, delay = "restored" if standing.level < REDUCED else "caught", restricted_at - tasks_before_fault
    return Fate(
        agent=agent,
        verdict=verdict,
        at_fault=tasks_before_fault is not None,
        tasks=standing.tasks,
        highest_level=max((data["level"] for data in applied), default=0),
        final_level=standing.level,
        caught_after_tasks=delay,
    )
