"""The best of five agents has one bad hour, and nobody intervenes. Is it spared work then, and back a day later?"""

from datetime import timedelta
from random import Random
from statistics import fmean
from typing import NamedTuple

from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from fairmark import Fleet
from fairmark.simulation import VirtualClock

STAR = "star"
SUCCESS = {STAR: 0.95, "steady-1": 0.8, "steady-2": 0.8, "steady-3": 0.8, "steady-4": 0.8}
SUCCESS_IN_BAD_HOUR = SUCCESS | {STAR: 0.4}
TASKS_AN_HOUR = 360


class Story(NamedTuple):
    """The best agent's share of three hours' work, and its level at the end."""

    before: float
    bad_hour: float
    day_later: float
    level: int


def run(preset: str, seed: int, good_hours: int) -> Story:
    luck, clock = Random(seed), VirtualClock()
    with Fleet(":memory:", clock=clock, seed=seed, policy=preset) as fleet:
        for agent in SUCCESS:
            fleet.register(agent)

        def share_of_an_hour(success: dict[str, float]) -> float:
            taken = 0
            for _ in range(TASKS_AN_HOUR):
                clock.now += timedelta(hours=1) / TASKS_AN_HOUR
                job = fleet.assign("work")
                if job.agent:
                    succeeded = luck.random() < success[job.agent]
                    fleet.record(job.agent, "success" if succeeded else "failure", task_id=job.task_id)
                    taken += job.agent == STAR
            return taken / TASKS_AN_HOUR

        before = [share_of_an_hour(SUCCESS) for _ in range(good_hours)]
        bad_hour = share_of_an_hour(SUCCESS_IN_BAD_HOUR)
        after = [share_of_an_hour(SUCCESS) for _ in range(24)]
        return Story(before[-1], bad_hour, after[-1], fleet.standing(STAR).level)


def row(preset: str, stories: list[Story]) -> list[str]:
    back = sum(story.level < 2 and story.day_later >= 0.5 for story in stories)
    return [
        preset,
        f"{fmean(story.before for story in stories):.0%}",
        f"{fmean(story.bad_hour for story in stories):.0%}",
        f"{min(story.day_later for story in stories):.0%}",
        f"{back} of {len(stories)}",
    ]


def main() -> None:
    parser = parser_with_seeds(__doc__, seeds=20)
    parser.add_argument("--good-hours", type=int, default=6, help="before the bad one (default: %(default)s)")
    parser.add_argument("--presets", nargs="+", choices=["default", "classic"], default=["default", "classic"])
    options = parser.parse_args()
    print_table(
        "The best agent's share of the work. Back means unrestricted, with at least half of it.",
        ["preset", "hour before, mean", "bad hour, mean", "a day later, least", "seeds back"],
        (row(name, [run(name, seed, options.good_hours) for seed in seeds_of(options)]) for name in options.presets),
    )


if __name__ == "__main__":
    main()
