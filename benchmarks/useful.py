"""Who gets the task: routing from a cold start, and how well `predict` is calibrated, beside the baselines."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial
from math import log
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from benchmarks.markets import RECIPES, Market, generated, measured
from fairmark import Fleet
from fairmark.simulation import VirtualClock

TASKS = 2000
GAP = timedelta(seconds=30)
FILES = ("swebench_bash_only", "swebench_verified", "terminal_bench", "llmdrift")

Router = Callable[[Market, int], Iterator[float]]  # gives the true chance of success of each task that it placed
Markets = Mapping[str, Callable[[int], Market]]


def task_types(market: Market, luck: Random) -> list[str]:
    return luck.choices(list(market.mix), list(market.mix.values()), k=TASKS)


def fairmark(settings: Mapping[str, Any], market: Market, seed: int) -> Iterator[float]:
    luck, clock = Random(seed), VirtualClock()
    with Fleet(":memory:", clock=clock, seed=seed, **settings) as fleet:
        for agent in market.success:
            fleet.register(agent)
        for task_type in task_types(market, luck):
            clock.now += GAP
            job = fleet.assign(task_type)
            if job.agent:
                chance = market.success[job.agent][task_type]
                fleet.record(job.agent, "success" if luck.random() < chance else "failure", task_id=job.task_id)
                yield chance


def thompson(market: Market, seed: int) -> Iterator[float]:
    """One Beta posterior for each agent, whatever the task type."""
    luck = Random(seed)
    records = {agent: [1, 1] for agent in market.success}
    for task_type in task_types(market, luck):
        agent = max(records, key=lambda name: luck.betavariate(*records[name]))
        chance = market.success[agent][task_type]
        records[agent][luck.random() >= chance] += 1
        yield chance


_UNGATED_CLASSIC = {"preset": "classic", "routing": {"p2": "prediction"}}
ROUTERS: dict[str, Router] = {
    "fairmark": partial(fairmark, {}),
    "classic": partial(fairmark, {"policy": "classic"}),
    "classic-prediction": partial(fairmark, {"policy": _UNGATED_CLASSIC, "mode": "shadow"}),
    "thompson": thompson,
}


def score(router: Router, market_for: Callable[[int], Market], seeds: Sequence[int]) -> float:
    """0 is a random agent, and 100 the best single agent in hindsight. A task that nobody gets is lost."""
    gained = possible = 0.0
    for seed in seeds:
        market = market_for(seed)
        rates = [market.overall(agent) for agent in market.success]
        gained += sum(router(market, seed)) / TASKS - fmean(rates)
        possible += max(rates) - fmean(rates)
    return 100 * gained / possible


def forecasts(preset: str, market: Market, seed: int) -> Iterator[tuple[float, float]]:
    """Tasks go to random agents. Gives what was predicted just before each, and its true chance."""
    luck, clock, agents = Random(seed), VirtualClock(), list(market.success)
    with Fleet(":memory:", clock=clock, seed=seed, policy=preset, mode="shadow") as fleet:
        for agent in agents:
            fleet.register(agent)
        for task_type in task_types(market, luck):
            clock.now += GAP
            agent = luck.choice(agents)
            chance = market.success[agent][task_type]
            yield fleet.predict(agent, task_type).probability, chance
            fleet.record(agent, "success" if luck.random() < chance else "failure", task_type=task_type)


def calibration(pairs: list[tuple[float, float]]) -> list[str]:
    """The mean gap between forecast and truth over ten bands of forecast, and the expected Brier and log scores."""
    bands: defaultdict[int, float] = defaultdict(float)
    for said, true in pairs:
        bands[min(9, int(10 * said))] += said - true
    clipped = [(min(0.99, max(0.01, said)), true) for said, true in pairs]
    return [
        f"{100 * sum(map(abs, bands.values())) / len(pairs):.1f}",
        f"{fmean(true * (1 - said) ** 2 + (1 - true) * said**2 for said, true in pairs):.3f}",
        f"{fmean(-true * log(said) - (1 - true) * log(1 - said) for said, true in clipped):.3f}",
    ]


def report(title: str, markets: Markets, routers: Sequence[str], seeds: Sequence[int]) -> None:
    def routing_row(router: str) -> list[str]:
        scores = [score(ROUTERS[router], market_for, seeds) for market_for in markets.values()]
        return [router, *(f"{value:.0f}" for value in scores), f"{fmean(scores):.1f}"]

    def calibration_row(name: str, preset: str) -> list[str]:
        pairs = [pair for seed in seeds[:3] for pair in forecasts(preset, markets[name](seed), seed)]
        return [name, preset, *calibration(pairs)]

    print_table(f"Routing on {title}.", ["router", *markets, "mean"], map(routing_row, routers))
    print_table(
        f"Prediction on {title}, over the first three seeds. Lower is better.",
        ["fleet", "preset", "calibration error, points", "Brier score", "log loss"],
        (calibration_row(name, preset) for name in markets for preset in ("default", "classic")),
    )


def main() -> None:
    parser = parser_with_seeds(__doc__, seeds=20)
    parser.add_argument("data", nargs="?", type=Path, help="a folder of outcome files; without it, generated fleets")
    parser.add_argument("--files", nargs="+", default=FILES, help="names of its CSV files (default: %(default)s)")
    parser.add_argument("--routers", nargs="+", choices=ROUTERS, default=list(ROUTERS))
    options = parser.parse_args()
    markets: Markets
    if options.data:
        found = {name: measured(options.data / f"{name}.csv") for name in options.files}
        markets = {name: lambda _, market=market: market for name, market in found.items()}
    else:
        markets = {name: partial(generated, recipe) for name, recipe in RECIPES.items()}
    report("real agents' rates" if options.data else "generated fleets", markets, options.routers, seeds_of(options))


if __name__ == "__main__":
    main()
