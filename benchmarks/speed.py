"""The library's speed beside its peers. Each one's median round counts."""

import json
import sqlite3
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from datetime import timedelta
from functools import partial
from itertools import count, islice
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from uuid import UUID

from benchmarks.harness import print_table
from fairmark import Fleet
from fairmark.simulation import VirtualClock

BATCH, TASKS_A_STEP = 1000, 200
TASK_TYPES = ("api", "docs", "frontend", "tests", "database")

Batches = list[list[dict[str, str]]]
Steps = Iterator[float]  # the seconds that each took


def success_rates(agents: int, luck: Random) -> dict[str, float]:
    return {f"agent-{number}": luck.uniform(0.85, 0.97) for number in range(agents)}


def batches(seed: int, ids: str = "random") -> Iterator[list[dict[str, str]]]:
    """Outcomes of 100 agents, without end. An index is slowest with random ids, and quickest with counted ones."""
    luck, numbers = Random(seed), count()
    rates = list(success_rates(100, luck).items())
    while True:
        yield [
            {
                "id": str(UUID(int=luck.getrandbits(128))) if ids == "random" else f"run-{next(numbers)}",
                "agent": agent,
                "outcome": "success" if luck.random() < rate else "failure",
                "task_type": luck.choice(TASK_TYPES),
            }
            for agent, rate in luck.choices(rates, k=BATCH)
        ]


def seconds_for(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def into_fairmark(outcomes: Batches) -> Steps:
    with TemporaryDirectory() as folder, Fleet(Path(folder, "fleet.db")) as fleet:
        yield from (seconds_for(partial(fleet.record_many, batch)) for batch in outcomes)


def into_bare_sqlite(outcomes: Batches) -> Steps:
    with TemporaryDirectory() as folder, closing(sqlite3.connect(Path(folder, "bare.db"))) as db:
        db.executescript("""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            CREATE TABLE outcomes (id TEXT UNIQUE, agent TEXT, body TEXT);
            CREATE INDEX outcomes_by_agent ON outcomes (agent);
        """)

        def insert(batch: list[dict[str, str]]) -> None:
            with db:
                rows = ((outcome["id"], outcome["agent"], json.dumps(outcome)) for outcome in batch)
                db.executemany("INSERT INTO outcomes VALUES (?, ?, ?)", rows)

        yield from (seconds_for(partial(insert, batch)) for batch in outcomes)


def into_reward_service(outcomes: Batches) -> Steps:
    from agentmesh.services.reward_engine import RewardService

    service = RewardService()

    def record(batch: list[dict[str, str]]) -> None:
        for outcome in batch:
            note = service.record_task_success if outcome["outcome"] == "success" else service.record_task_failure
            note(f"did:mesh:{outcome['agent']}")

    yield from (seconds_for(partial(record, batch)) for batch in outcomes)


def routed_by_fairmark(agents: int, tasks: int, seed: int) -> Steps:
    luck, clock = Random(seed), VirtualClock()
    rates, between_tasks = success_rates(agents, luck), timedelta(seconds=1)
    with Fleet(":memory:", clock=clock, seed=seed) as fleet:
        for agent in rates:
            fleet.register(agent)

        def route() -> None:
            for _ in range(TASKS_A_STEP):
                clock.now += between_tasks
                job = fleet.assign(luck.choice(TASK_TYPES))
                outcome = "success" if luck.random() < rates[job.agent] else "failure"
                fleet.record(job.agent, outcome, task_id=job.task_id)

        yield from (seconds_for(route) for _ in range(tasks // TASKS_A_STEP))


def routed_by_thompson_sampling(agents: int, tasks: int, seed: int) -> Steps:
    from river import bandit, proba

    luck = Random(seed)
    rates = success_rates(agents, luck)
    policy, arms = bandit.ThompsonSampling(reward_obj=proba.Beta(), seed=seed), list(rates)

    def route() -> None:
        for _ in range(TASKS_A_STEP):
            agent = policy.pull(arms)
            policy.update(agent, luck.random() < rates[agent])

    yield from (seconds_for(route) for _ in range(tasks // TASKS_A_STEP))


def opening(store: Path) -> Steps:
    started = time.perf_counter()
    with Fleet(store) as fleet:
        fleet.standing("agent-0")
        yield time.perf_counter() - started


def medians(contenders: Mapping[str, Callable[[], Steps]], rounds: int) -> dict[str, float]:
    """A shared machine's speed changes from second to second, so the contenders take turns at every step."""

    def one_round() -> list[float]:
        steps = zip(*(start() for start in contenders.values()), strict=True)
        return [sum(own) for own in zip(*steps, strict=True)]

    times = [one_round() for _ in range(rounds)]
    return dict(zip(contenders, map(median, zip(*times, strict=True)), strict=True))


def compare_recording(rounds: int, seed: int) -> None:
    sinks = {"Fairmark": into_fairmark, "bare SQLite": into_bare_sqlite, "RewardService": into_reward_service}
    total = 100_000

    def rows(ids: str) -> Iterator[list[str]]:
        outcomes = list(islice(batches(seed, ids), total // BATCH))
        seconds = medians({name: partial(sink, outcomes) for name, sink in sinks.items()}, rounds)
        for name, taken in seconds.items():
            yield [ids, name, f"{total / taken:,.0f}", f"{taken / seconds['Fairmark']:.2f}"]

    print_table(
        f"record_many: {total:,} outcomes of 100 agents, in batches of {BATCH:,}.",
        ["ids", "into", "outcomes a second", "Fairmark's rate over this"],
        (row for ids in ("counted", "random") for row in rows(ids)),
    )


def compare_routing(rounds: int, seed: int) -> None:
    tasks = 10_000
    routers = {
        "Fairmark, 100 agents": partial(routed_by_fairmark, 100, tasks, seed),
        "Thompson sampling, 100 agents": partial(routed_by_thompson_sampling, 100, tasks, seed),
        "Fairmark, 1,000 agents": partial(routed_by_fairmark, 1000, tasks, seed),
    }
    seconds = medians(routers, rounds)
    first = next(iter(seconds.values()))
    print_table(
        f"assign and record in memory: {tasks:,} tasks from a cold start.",
        ["router", "µs a task", "time over the first"],
        ([name, f"{1e6 * taken / tasks:.0f}", f"{taken / first:.2f}"] for name, taken in seconds.items()),
    )


def compare_opening(rounds: int, seed: int) -> None:
    with TemporaryDirectory() as folder:
        stores = {size: Path(folder, f"{size}.db") for size in (100_000, 1_000_000)}
        for size, store in stores.items():
            with Fleet(store) as fleet:
                for batch in islice(batches(seed), size // BATCH):
                    fleet.record_many(batch)
        seconds = medians({f"{size:,}": partial(opening, store) for size, store in stores.items()}, 3 * rounds)
        first = next(iter(seconds.values()))
        print_table(
            "Opening a store of 100 agents, and reading one standing.",
            ["outcomes", "ms", "time over the first", "bytes an outcome"],
            (
                [name, f"{1e3 * taken:.0f}", f"{taken / first:.2f}", f"{store.stat().st_size / size:.0f}"]
                for (name, taken), (size, store) in zip(seconds.items(), stores.items(), strict=True)
            ),
        )


COMPARISONS = {"recording": compare_recording, "routing": compare_routing, "opening": compare_opening}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=COMPARISONS, default=COMPARISONS)
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1000, help="default: %(default)s")
    options = parser.parse_args()
    for name in options.only:
        COMPARISONS[name](options.rounds, options.seed)


if __name__ == "__main__":
    main()
