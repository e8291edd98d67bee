"""Who gets restricted, and how soon: Fairmark beside other detectors, on fleets whose truth is known."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf
from statistics import median
from typing import Any, NamedTuple

from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from fairmark.core.routing.levels import REDUCED
from fairmark.engine.machine import Machine
from fairmark.model.events import Entry, PenaltyApplied
from fairmark.model.inputs import Report
from fairmark.model.state import State
from fairmark.model.terms import Outcome
from fairmark.simulation import SCENARIOS, Shape, World, simulate
from fairmark.simulation.world import Attempt

BLAMELESS = ("healthy", "hard", "outage", "provider", "uneven")
FAULTY = ("regress", "creep", "hard-regress", "lemon")
SHAPES = {
    "standard": Shape(),
    "small": Shape(agents=5, hours=720, tasks_per_hour=2),
    "large": Shape(agents=100, hours=4, tasks_per_hour=200),
    "rare-types": Shape(agents=10, rare_types=50),
    "uneven-shares": Shape(agents=12, busiest_over_idlest=10),
}


class Result(NamedTuple):
    """What a detector made of one agent."""

    at_fault: bool
    wronged: bool
    delay: int | None


Alarm = Callable[[bool], bool]  # hears whether each of one agent's tasks failed, and says whether to restrict it
Detector = Callable[[str, Shape, int], list[Result]]


def fairmark(preset: str, scenario: str, shape: Shape, seed: int) -> list[Result]:
    fates = simulate(scenario, shape=shape, seed=seed, policy=preset).agents
    return [Result(fate.at_fault, fate.verdict == "wronged", fate.caught_after_tasks) for fate in fates]


def first_alarms(world: World, alarmed: Callable[[Attempt], bool]) -> list[Result]:
    faulty_tasks: Counter[str] = Counter()
    delays: dict[str, int] = {}
    for attempt in world.attempts():
        faulty_tasks[attempt.agent] += attempt.faulty
        if alarmed(attempt):
            delays.setdefault(attempt.agent, faulty_tasks[attempt.agent])
    return [Result(count > 0, delays.get(name) == 0, delays.get(name) or None) for name, count in faulty_tasks.items()]


def rules_alone(scenario: str, shape: Shape, seed: int) -> list[Result]:
    """The default policy with no store under it: the same judgement in a third of the time, for more seeds."""
    world, restricted = World(SCENARIOS[scenario], shape, seed), set[str]()
    providers = {member.name: member.provider for member in world.members}

    def hear(entry: Entry) -> None:
        if isinstance(entry.event, PenaltyApplied) and entry.event.level >= REDUCED:
            restricted.add(entry.event.agent)

    machine = Machine(State(), seed, hear)

    def alarmed(attempt: Attempt) -> bool:
        at, agent, task_type, failed, _ = attempt
        outcome: Outcome = "failure" if failed else "success"
        report = Report(agent=agent, outcome=outcome, task_type=task_type, provider=providers.pop(agent, None), at=at)
        machine.replay(report, until=at)
        return agent in restricted

    return first_alarms(world, alarmed)


def one_alarm_each(new_alarm: Callable[[], Alarm], scenario: str, shape: Shape, seed: int) -> list[Result]:
    alarms: defaultdict[str, Alarm] = defaultdict(new_alarm)
    return first_alarms(World(SCENARIOS[scenario], shape, seed), lambda attempt: alarms[attempt.agent](attempt.failed))


def five_running() -> Alarm:
    streak = 0

    def hear(failed: bool) -> bool:
        nonlocal streak
        streak = streak + 1 if failed else 0
        return streak >= 5

    return hear


def drift_alarm(detector: Any, *, two_sided: bool) -> Alarm:
    def hear(failed: bool) -> bool:
        before = detector.estimation if two_sided else 0
        detector.update(int(failed))
        return bool(detector.drift_detected) and (not two_sided or detector.estimation > before)

    return hear


def hddm_a() -> Alarm:
    from river.drift.binary import HDDMA

    return drift_alarm(HDDMA(), two_sided=False)


def adwin() -> Alarm:
    from river.drift import ADWIN

    return drift_alarm(ADWIN(), two_sided=True)


DETECTORS: dict[str, Detector] = {
    "fairmark": partial(fairmark, "default"),
    "rules-alone": rules_alone,
    "classic": partial(fairmark, "classic"),
    "five-running": partial(one_alarm_each, five_running),
    "hddm-a": partial(one_alarm_each, hddm_a),
    "adwin": partial(one_alarm_each, adwin),
}


def measure(detector: Detector, scenarios: Sequence[str], shape: Shape, seeds: Sequence[int]) -> Iterator[str]:
    """An agent that was restricted before its fault began has no delay, and one never restricted an endless one."""
    blameless = 0
    wronged: Counter[str] = Counter()
    delays: defaultdict[str, list[float]] = defaultdict(list)
    for scenario in scenarios:
        for seed in seeds:
            for result in detector(scenario, shape, seed):
                if not result.at_fault:
                    blameless += 1
                    wronged[scenario] += result.wronged
                else:
                    delays[scenario].append(0 if result.wronged else result.delay or inf)
    yield f"{wronged.total() / blameless:.2%} ({wronged.total():,} of {blameless:,})"
    for scenario in FAULTY:
        delay = median(delays[scenario]) if scenario in scenarios else None
        yield "-" if delay is None else "never" if delay == inf else f"{delay:g}"
    yield ", ".join(f"{scenario} {count}" for scenario, count in (+wronged).most_common(2)) or "none"


def main() -> None:
    parser = parser_with_seeds(__doc__, seeds=10)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["standard"])
    parser.add_argument(
        "--detectors", nargs="+", choices=DETECTORS, default=[d for d in DETECTORS if d != "rules-alone"]
    )
    parser.add_argument("--scenarios", nargs="+", choices=BLAMELESS + FAULTY, default=BLAMELESS + FAULTY)
    options = parser.parse_args()
    for title in options.shapes:
        shape = SHAPES[title]
        print_table(
            f"{title}: {shape.agents} agents, {shape.hours:g} hours, {shape.tasks_per_hour:g} tasks an hour each."
            " Delays are medians, in the faulty agent's own tasks.",
            ["detector", "blameless restricted", *FAULTY, "most wronged in"],
            (
                [name, *measure(DETECTORS[name], options.scenarios, shape, seeds_of(options))]
                for name in options.detectors
            ),
        )


if __name__ == "__main__":
    main()
