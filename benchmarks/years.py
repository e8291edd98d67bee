"""Ten simulated years, in which agents, versions and task types come and go. Does any call get slower?"""

import argparse
import sqlite3
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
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
    """Each week brings an agent, a task type, a version, a penalty and an incident. The oldest agent and type go."""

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
        self.timed(fleet.lift, self.timed(fleet.penalize, f"agent-{week + AGENTS}", 2).id)
        for _ in range(tasks):
            self.now += timedelta(weeks=1) / tasks
            task_type = f"type-{week + luck.randrange(TASK_TYPES)}"
            job = self.timed(fleet.assign, task_type)
            self.timed(fleet.admit, job.agent, task_type=task_type, task_id=job.task_id)
            outcome = "success" if luck.random() < 0.9 else "failure"
            self.timed(fleet.record, job.agent, outcome, task_id=job.task_id, cost_usd=luck.uniform(0.01, 0.02))


def rows(years: int, tasks: int, prune: bool) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        life = Life(path := Path(folder, "fleet.db"))
        with life.fleet:
            for year in range(years):
                life.took.clear()
                for week in range(year * WEEKS, (year + 1) * WEEKS):
                    life.week(week, tasks)
                if prune and year:
                    life.fleet.prune(life.now - YEAR)
                times = "".join(f"{1000 * statistics.fmean(life.took[call]):10.2f}" for call in CALLS)
                # The write-ahead log is left out: it is reused, and does not grow with the years.
                with closing(sqlite3.connect(path)) as db:
                    [(disk,)] = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
                yield f"{year + 1:4}{times}{getrusage(RUSAGE_SELF).ru_maxrss / 1024:10.0f}{disk / 2**20:10.1f}"


def show(years: int, tasks: int, *, prune: bool) -> None:
    print(f"\n{'Pruned to the last year' if prune else 'Never pruned'}; mean CPU time of a call in ms")
    print("year" + "".join(f"{title:>10}" for title in (*CALLS, "peak MB", "disk MB")))
    for row in rows(years, tasks, prune):
        print(row, flush=True)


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
