"""Ten simulated years, in which agents, versions and task types come and go. Does any call get slower?

A machine's speed drifts by more than a fleet's does. So each year is run beside the first year of a new fleet, a week
of each in turn, and its times are given as multiples of that one's.
"""

import argparse
import sqlite3
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory
from typing import TypeVar

from fairmark import Fleet

T = TypeVar("T")
CALLS = ("assign", "admit", "record", "penalize", "lift")
AGENTS, TASK_TYPES, WEEKS = 10, 8, 52
YEAR = timedelta(weeks=WEEKS)


class Life:
    """Each week brings an agent, a task type, a version, a penalty and incidents. The oldest agent and type go."""

    def __init__(self, path: Path) -> None:
        self.now, self.luck = datetime(2026, 1, 1, tzinfo=UTC), Random(1)
        self.fleet = Fleet(path, clock=lambda: self.now, seed=1)
        self.took: defaultdict[str, list[float]] = defaultdict(list)
        for number in range(AGENTS):
            self.fleet.register(f"agent-{number}", provider="acme")

    def timed(self, call: Callable[..., T], *arguments: object, **options: object) -> T:
        start = time.process_time()
        result = call(*arguments, **options)
        self.took[call.__name__].append(time.process_time() - start)
        return result

    def week(self, week: int, tasks: int) -> None:
        fleet, luck = self.fleet, self.luck
        fleet.retire(f"agent-{week}")
        fleet.register(f"agent-{week + AGENTS}", provider="acme")
        fleet.register(f"agent-{week + AGENTS // 2}", version=f"v{week}")
        fleet.incident(provider="acme", start=self.now - timedelta(hours=1), end=self.now)
        fleet.incident(provider="other", start=self.now + timedelta(days=7), end=self.now + timedelta(days=8))
        self.timed(fleet.lift, self.timed(fleet.penalize, f"agent-{week + AGENTS}", 2).id)
        for _ in range(tasks):
            self.now += timedelta(weeks=1) / tasks
            task_type = f"type-{week + luck.randrange(TASK_TYPES)}"
            job = self.timed(fleet.assign, task_type)
            self.timed(fleet.admit, job.agent, task_type=task_type, task_id=job.task_id)
            outcome = "success" if luck.random() < 0.9 else "failure"
            self.timed(fleet.record, job.agent, outcome, task_id=job.task_id, cost_usd=luck.uniform(0.01, 0.02))


def year_beside_a_first(life: Life, year: int, tasks: int) -> list[tuple[float, float]]:
    """For each call, its mean time in seconds, and that as a multiple of a new fleet's."""
    with TemporaryDirectory() as folder, (new := Life(Path(folder, "new.db"))).fleet:
        life.took.clear()
        for week in range(WEEKS):
            life.week(year * WEEKS + week, tasks)
            new.week(week, tasks)
    return [(statistics.fmean(life.took[call]), sum(life.took[call]) / sum(new.took[call])) for call in CALLS]


def disk_bytes(path: Path) -> int:
    """The write-ahead log is left out: it is reused, and does not grow with the years."""
    with closing(sqlite3.connect(path)) as db:
        return int(db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0])


def show(years: int, tasks: int, *, prune: bool) -> None:
    title = "Pruned to the last year" if prune else "Never pruned"
    print(f"\n{title}; mean CPU time of a call in ms, and as a multiple of a first year's")
    print("year" + "".join(f"{call:>13}" for call in CALLS) + "   peak MB   disk MB")
    with TemporaryDirectory() as folder, (life := Life(path := Path(folder, "fleet.db"))).fleet:
        for year in range(years):
            times = "".join(f"{1000 * s:7.2f}{ratio:5.2f}x" for s, ratio in year_beside_a_first(life, year, tasks))
            if prune and year:
                life.fleet.prune(life.now - YEAR)
            peak_mb = getrusage(RUSAGE_SELF).ru_maxrss / 1024
            print(f"{year + 1:4}{times}{peak_mb:10.0f}{disk_bytes(path) / 2**20:10.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=10)
    parser.add_argument("--tasks", type=int, default=14, help="a week")
    options = parser.parse_args()
    for prune in (False, True):
        # A process each, so that the peak of memory is its own.
        process = get_context("spawn").Process(target=partial(show, options.years, options.tasks, prune=prune))
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(process.exitcode)


if __name__ == "__main__":
    main()
