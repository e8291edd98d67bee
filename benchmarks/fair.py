"""Who gets restricted, and how soon: Fairmark beside other detectors, on fleets whose truth is known."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf
from statistics import median
from typing import Any, NamedTuple

from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from fairmark.simulation import SCENARIOS, Shape, World, simulate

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


def one_alarm_each(new_alarm: Callable[[], Alarm], scenario: str, shape: Shape, seed: int) -> list[Result]:
    world = World(SCENARIOS[scenario], shape, seed)
    alarms = {member.name: new_alarm() for member in world.members}
    faulty_tasks: Counter[str] = Counter()
    delays: dict[str, int] = {}
    for attempt in world.attempts():
        faulty_tasks[attempt.agent] += attempt.faulty
        if attempt.agent not in delays and alarms[attempt.agent](attempt.failed):
            delays[attempt.agent] = faulty_tasks[attempt.agent]
    return [Result(faulty_tasks[name] > 0, delays.get(name) == 0, delays.get(name) or None) for name in alarms]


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
    "classic": partial(fairmark, "classic"),
    "five-running": partial(one_alarm_each, five_running),
    "hddm-a": partial(one_alarm_each, hddm_a),
    "adwin": partial(one_alarm_each, adwin),
}


def measure(detector: Detector, shape: Shape, seeds: Sequence[int]) -> Iterator[str]:
    """An agent that was restricted before its fault began has no delay, and one never restricted an endless one."""
    blameless = 0
    wronged: Counter[str] = Counter()
    delays: defaultdict[str, list[float]] = defaultdict(list)
    for scenario in BLAMELESS + FAULTY:
        for seed in seeds:
            for result in detector(scenario, shape, seed):
                if not result.at_fault:
                    blameless += 1
                    wronged[scenario] += result.wronged
                else:
                    delays[scenario].append(0 if result.wronged else result.delay or inf)
    yield f"{wronged.total() / blameless:.2%} ({wronged.total():,} of {blameless:,})"
    for scenario in FAULTY:
        delay = median(delays[scenario])
        yield "never" if delay == inf else f"{delay:g}"
    yield ", ".join(f"{scenario} {count}" for scenario, count in (+wronged).most_common(2)) or "none"


def main() -> None:
    parser = parser_with_seeds(__doc__, seeds=10)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["standard"])
    parser.add_argument("--detectors", nargs="+", choices=DETECTORS, default=list(DETECTORS))
    options = parser.parse_args()
    for title in options.shapes:
        shape = SHAPES[title]
        print_table(
            f"{title}: {shape.agents} agents, {shape.hours:g} hours, {shape.tasks_per_hour:g} tasks an hour each."
            " Delays are medians, in the faulty agent's own tasks.",
            ["detector", "blameless restricted", *FAULTY, "most wronged in"],
            ([name, *measure(DETECTORS[name], shape, seeds_of(options))] for name in options.detectors),
        )


if __name__ == "__main__":
    main()
