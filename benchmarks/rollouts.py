"""Rollouts: how soon a bad version is stopped, and how surely and soon a good one is promoted."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from heapq import heappop, heappush
from random import Random
from statistics import median
from typing import NamedTuple

from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from fairmark import Fleet
from fairmark.core.routing.levels import REDUCED
from fairmark.simulation import VirtualClock

PRESENT = 0.9
GAP = timedelta(seconds=10)


class Story(NamedTuple):
    state: str
    tasks: int
    new_tasks: int
    restricted: bool


def run(right: float, graded: float, seed: int) -> Story:
    """Where only a share is graded, the verdicts come up to an hour late."""
    luck, clock, versions, waiting = Random(seed), VirtualClock(), Counter[str | None](), []
    with Fleet(":memory:", clock=clock, seed=seed) as fleet:
        for _ in range(200):
            fleet.record("coder", "success" if luck.random() < PRESENT else "failure", version="v1")
        fleet.rollout("coder", "v2")
        while (state := fleet.rollouts("coder")[0].state) == "running":
            clock.now += GAP
            job = fleet.assign()
            versions[job.version] += 1
            verdict = "success" if luck.random() < (right if job.version == "v2" else PRESENT) else "failure"
            receipt = fleet.record(
                "coder", verdict if graded == 1 else "finished", task_id=job.task_id, version=job.version
            )
            if graded < 1 and luck.random() < graded:
                heappush(waiting, (clock.now + timedelta(hours=luck.random()), receipt.id, verdict))
            while waiting and waiting[0][0] <= clock.now:
                fleet.grade(*heappop(waiting)[1:])
        restricted = any(penalty.peak >= REDUCED for penalty in fleet.penalties(past=True))
        return Story(state, versions.total(), versions["v2"], restricted)


def row(right: float, graded: float, seeds: Sequence[int]) -> list[str]:
    stories = [run(right, graded, seed) for seed in seeds]
    states = Counter(story.state for story in stories)
    return [
        f"{right:.0%}",
        f"{graded:.0%}",
        *(f"{states[state] / len(seeds):.0%}" for state in ("promoted", "rolled_back", "stalled")),
        f"{median(story.new_tasks for story in stories):,.0f}",
        f"{median(story.tasks for story in stories):,.0f}",
        str(sum(story.restricted for story in stories)),
    ]


def main() -> None:
    parser = parser_with_seeds(__doc__, seeds=50)
    parser.add_argument("--graded", type=float, nargs="+", default=[1, 0.1], help="default: %(default)s")
    options = parser.parse_args()
    print_table(
        f"The present version is right {PRESENT:.0%} of the time. Counts of tasks are medians.",
        [
            "new version",
            "graded",
            "promoted",
            "rolled back",
            "stalled",
            "its tasks",
            "tasks in all",
            "agent restricted",
        ],
        (row(right, graded, seeds_of(options)) for graded in options.graded for right in (0.7, 0.85, 0.9)),
    )


if __name__ == "__main__":
    main()
