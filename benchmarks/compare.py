"""Comparing: false verdicts on real runs, the coverage of the interval, and speed beside `audit`."""

import csv
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from fairmark.core.comparing import intervals, pairing
from fairmark.core.comparing.intervals import Block
from fairmark.core.comparing.sides import Attempt, Side

SIZES = (20, 50, 200, 1_000, 5_000)
Draw = Callable[[Random], tuple[float, float]]


def rates(old: float, new: float) -> Draw:
    return lambda luck: (luck.random() < old, luck.random() < new)


def scores(luck: Random) -> tuple[float, float]:
    score = luck.random() ** 0.25
    return score, score * (luck.random() > 0.05)


def attempts(luck: Random) -> tuple[float, float]:
    chance = luck.random() ** 0.25
    return fmean([luck.random() < chance for _ in range(5)]), fmean([luck.random() < 0.9 * chance for _ in range(5)])


# The draw of one task, the true difference, whether tasks are paired, and the number of task types.
WORLDS: dict[str, tuple[Draw, float, bool, int]] = {
    "paired, 50% to 50%": (rates(0.5, 0.5), 0, True, 1),
    "paired, 99% to 95%": (rates(0.99, 0.95), -0.04, True, 1),
    "paired, 1% to 3%": (rates(0.01, 0.03), 0.02, True, 1),
    "paired scores, of which 1 in 20 falls to 0": (scores, -0.04, True, 1),
    "paired, 5 attempts at each task": (attempts, -0.08, True, 1),
    "unpaired, 99% to 95%": (rates(0.99, 0.95), -0.04, False, 1),
    "unpaired in 10 types, 70% to 60%": (rates(0.7, 0.6), -0.1, False, 10),
}


def covers(world: str, tasks: int, seed: int) -> bool:
    (draw, truth, paired, types), luck = WORLDS[world], Random(seed)
    old, new = zip(*(draw(luck) for _ in range(tasks)), strict=True)
    found = intervals.estimate(Block(old[n::types], new[n::types], paired) for n in range(types))
    return found is not None and found.low <= truth <= found.high


def attempt(task: str, *, passed: bool) -> Attempt:
    return Attempt(task, None, "success" if passed else "failure", None, False, None, None)


def verdicts(data: Path | None) -> Iterator[Sequence[str]]:
    old, new = (Side("", [attempt(str(n), passed=first <= n < 160) for n in range(200)]) for first in (0, 14))
    yield "200 tasks, of which 14 break and none is fixed", pairing.compare(old, new).verdict
    if data:
        runs: dict[tuple[str, str], dict[str, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
        with (data / "humaneval.csv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                one = attempt(row["task_id"], passed=row["outcome"] == "success")
                runs[row["agent"], row["version"]][row["run"]].append(one)
        pairs = (pair for version in runs.values() for pair in combinations(version.values(), 2))
        said = Counter(pairing.compare(Side("", one), Side("", other)).verdict for one, other in pairs)
        wrong = f"{(said['worse'] + said['better']) / said.total():.1%} of {said.total()} pairs called worse or better"
        yield "two runs of one version in humaneval.csv", f"{wrong}; {said['same']} the same"


def timings(rows: int) -> Iterator[Sequence[str]]:
    luck = Random(0)
    with TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("old.csv", "new.csv")]
        for file in files:
            lines = (f"t{n},type{n % 10},{luck.random() < 0.8},{luck.random():.3f}\n" for n in range(rows))
            file.write_text("task_id,task_type,passed,cost_usd\n" + "".join(lines), encoding="utf-8")
        for command in ("compare", "audit"):
            start = perf_counter()
            subprocess.run([sys.executable, "-m", "fairmark", command, *files], check=True, capture_output=True)
            yield command, f"{perf_counter() - start:.1f}"


def main() -> None:
    parser = parser_with_seeds(__doc__, seeds=1_000)
    parser.add_argument("data", nargs="?", type=Path, help="a folder that holds humaneval.csv")
    parser.add_argument("--rows", type=int, default=100_000, help="in each timed file (default: %(default)s)")
    options = parser.parse_args()
    print_table("Verdicts", ("scenario", "result"), verdicts(options.data))
    coverage = (
        [world, *(f"{fmean(covers(world, n, seed) for seed in seeds_of(options)):.1%}" for n in SIZES)]
        for world in WORLDS
    )
    print_table("Coverage of the 95% interval", ("tasks", *(f"{n:,}" for n in SIZES)), coverage)
    if options.rows:
        print_table(f"Two files of {options.rows:,} rows", ("command", "seconds"), timings(options.rows))


if __name__ == "__main__":
    main()
