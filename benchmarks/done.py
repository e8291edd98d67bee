"""Work that gets done, at a price: routing around a dead provider, and to the cheapest agent that is good enough."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from fairmark import Fleet
from fairmark.simulation import VirtualClock

SUCCESS = {"best": 0.95, "second": 0.85, "third": 0.8, "fourth": 0.75}
AN_HOUR = 720  # tasks
TASKS = 3000
PASS_MARK = 0.8


def dead_provider(erring: float, seed: int) -> tuple[float, float]:
    """The share of the bad hour's tasks that were lost, and the best agent's share from 10 minutes after."""
    luck, clock, done = Random(seed), VirtualClock(), []
    with Fleet(":memory:", clock=clock, seed=seed) as fleet:
        for agent in SUCCESS:
            fleet.register(agent, provider=f"provider of {agent}")
        for number in range(3 * AN_HOUR):
            clock.now += timedelta(seconds=5)
            job = fleet.assign("work")
            assert job.agent
            lost = job.agent == "best" and number // AN_HOUR == 1 and luck.random() < erring
            outcome = "system_error" if lost else "success" if luck.random() < SUCCESS[job.agent] else "failure"
            fleet.record(job.agent, outcome, task_id=job.task_id)
            done.append((lost, job.agent == "best"))
    return sum(lost for lost, _ in done) / AN_HOUR, fmean(is_best for _, is_best in done[2 * AN_HOUR + 120 :])


class Result(NamedTuple):
    succeeded: bool
    cost_usd: float


class Table(NamedTuple):
    """What every agent did with every task."""

    results: dict[str, dict[str, Result]]
    task_types: dict[str, str]

    def draws(self, seed: int) -> list[str]:
        return Random(seed).choices(list(self.task_types), k=TASKS)

    def means(self) -> list[tuple[float, float]]:
        """Each agent's success and cost."""
        return [tuple(map(fmean, zip(*own.values(), strict=True))) for own in self.results.values()]


def table_of(path: Path) -> Table:
    results: defaultdict[str, dict[str, Result]] = defaultdict(dict)
    task_types = {}
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            passed = float(row["judge_score"]) >= PASS_MARK if "judge_score" in row else row["outcome"] == "success"
            results[row["agent"]][row["task_id"]] = Result(passed, float(row["cost_usd"] or 0))
            task_types[row["task_id"]] = row["task_type"]
    return Table(results, task_types)


def fairmark(wishes: dict[str, Any], table: Table, seed: int) -> Iterator[Result]:
    clock = VirtualClock()
    with Fleet(":memory:", clock=clock, seed=seed) as fleet:
        for agent in table.results:
            fleet.register(agent)
        for task in table.draws(seed):
            clock.now += timedelta(seconds=30)
            job = fleet.assign(table.task_types[task], **wishes)
            assert job.agent
            yield (result := table.results[job.agent][task])
            outcome = "success" if result.succeeded else "failure"
            fleet.record(job.agent, outcome, task_id=job.task_id, cost_usd=result.cost_usd)


def thompson(worth: Callable[[float, float], Any], table: Table, seed: int) -> Iterator[Result]:
    """One Beta posterior for each agent, and its mean cost so far, ranked by `worth`."""
    luck, records = Random(seed), {agent: [1, 1, 0.0] for agent in table.results}
    for task in table.draws(seed):
        drawn = {
            a: worth(luck.betavariate(won, lost), spent / max(1, won + lost - 2))
            for a, (won, lost, spent) in records.items()
        }
        agent = max(drawn, key=drawn.__getitem__)
        yield (result := table.results[agent][task])
        records[agent][not result.succeeded] += 1
        records[agent][2] += result.cost_usd


def averaged(
    router: Callable[[Table, int], Iterator[Result]], table: Table, seeds: Sequence[int]
) -> tuple[float, float]:
    success, cost = map(fmean, zip(*(result for seed in seeds for result in router(table, seed)), strict=True))
    return success, cost


def good_enough(name: str, table: Table, least: float, seeds: Sequence[int]) -> Iterator[list[str]]:
    _, unasked = averaged(partial(fairmark, {}), table, seeds)
    hindsight = min((mean for mean in table.means() if mean[0] >= least), key=lambda mean: mean[1])
    by_thompson = partial(thompson, lambda chance, cost: (min(chance, least), -cost))
    for router, (success, cost) in {
        "fairmark": averaged(partial(fairmark, {"min_chance": least}), table, seeds),
        "Thompson": averaged(by_thompson, table, seeds),
        "best in hindsight": hindsight,
    }.items():
        yield [name, f"{least:.0%}", router, f"{success:.1%}", f"{cost / unasked:.0%}", f"{cost / hindsight[1]:.1f}"]


def value(name: str, table: Table, usd: float, seeds: Sequence[int]) -> list[str]:
    worths = [usd * success - cost for success, cost in table.means()]
    routers = [partial(fairmark, {"value_usd": usd, "priority": priority}) for priority in ("P2", "P1")]
    routers.append(partial(thompson, lambda chance, cost: usd * chance - cost))
    gained = (usd * success - cost for success, cost in (averaged(router, table, seeds) for router in routers))
    return [name, f"${usd:g}", *(f"{100 * (g - fmean(worths)) / (max(worths) - fmean(worths)):.0f}" for g in gained)]


def main() -> None:
    parser = parser_with_seeds(__doc__, seeds=10)
    parser.add_argument("data", nargs="?", type=Path, help="a folder with pareto.csv and swebench_bash_only.csv")
    options = parser.parse_args()
    seeds = seeds_of(options)

    def erring_row(erring: float) -> list[str]:
        lost, back = zip(*(dead_provider(erring, seed) for seed in seeds), strict=True)
        return [f"{erring:.0%}", f"{fmean(lost):.1%}", f"{fmean(back):.0%}"]

    header = ["its calls that err", "that hour's tasks lost", "its share from 10 minutes after"]
    print_table("The best of four agents has system errors for an hour.", header, map(erring_row, (1, 0.4)))
    if options.data:
        asked = {"pareto": (0.85, 0.05), "swebench_bash_only": (0.55, 1)}
        tables = {name: table_of(options.data / f"{name}.csv") for name in asked}
        print_table(
            f"The cheapest that is good enough, over {TASKS:,} tasks from cold.",
            ["data", "min_chance", "router", "success", "spend, beside asking for nothing", "beside hindsight"],
            (row for name, (least, _) in asked.items() for row in good_enough(name, tables[name], least, seeds)),
        )
        print_table(
            "Value less cost, from 0 (a random agent) to 100 (the best in hindsight).",
            ["data", "value_usd", "fairmark at P2", "fairmark at P1", "Thompson"],
            (value(name, tables[name], usd, seeds) for name, (_, usd) in asked.items()),
        )


if __name__ == "__main__":
    main()
