"""The time and peak memory of `fairmark audit`, as a whole process, on generated files: at scale, or beside another."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice, product
from math import exp
from pathlib import Path
from typing import Any

from benchmarks.harness import print_table

FAIRMARK = str(Path(sys.executable).with_name("fairmark"))
AGENTS, TASK_TYPES = 50, 12
FALLEN = "agent-0"
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", help="default: 1000000 10000000, or with --beside 30000")
    parser.add_argument("--beside", metavar="PATH", help="another installation's fairmark, to set this one against")
    parser.add_argument("--runs", type=int, default=3, help="with --beside; the least counts (default: %(default)s)")
    options = parser.parse_args()
    if options.beside:
        header = ["file", "rows", "CPU a row, µs", "beside", "ratio", "ratio, less the start"]
        cases = product((_log, _evaluation), options.rows or [30_000])
        print_table(
            f"Beside {options.beside}", header, (_beside(*case, options.beside, options.runs) for case in cases)
        )
    else:
        header = ["rows", "file, MB", "CPU, s", "CPU a row, µs", "wall, s", "peak memory, MB"]
        sizes = options.rows or [1_000_000, 10_000_000]
        print_table(f"{AGENTS} agents, {TASK_TYPES} task types", header, map(_at_scale, sizes))


def _at_scale(rows: int) -> list[str]:
    with _saved(_log(rows)) as log:
        began = time.perf_counter()
        result, cpu, memory = _audited(FAIRMARK, log, rows, "--html", str(log.with_name("report.html")))
        figures = (rows, log.stat().st_size / 1e6, cpu, 1e6 * cpu / rows, time.perf_counter() - began, memory / 1e6)
    assert ("worse", FALLEN) in {(finding["kind"], finding["agent"]) for finding in result["findings"]}
    return [f"{figure:,.0f}" for figure in figures]


def _beside(shape: Callable[[int], Iterator[str]], rows: int, other: str, runs: int) -> list[str]:
    """The two take turns, so that both meet the same noise. The start is the time for a file of ten rows."""
    with _saved(shape(rows)) as whole, _saved(islice(shape(rows), 11)) as head:
        cases = list(product([(whole, rows), (head, 10)], [FAIRMARK, other]))
        times = [[_audited(program, *file)[1] for file, program in cases] for _ in range(runs)]
    ours, theirs, our_start, their_start = map(min, zip(*times, strict=True))
    a_row = (f"{1e6 * cpu / rows:,.0f}" for cpu in (ours, theirs))
    ratios = (f"{ratio:.2f}" for ratio in (ours / theirs, (ours - our_start) / (theirs - their_start)))
    return [shape.__name__.strip("_"), f"{rows:,}", *a_row, *ratios]


@contextmanager
def _saved(lines: Iterator[str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "outcomes.csv")).open("w") as file:
            file.writelines(lines)
        yield path


def _audited(program: str, path: Path, rows: int, *flags: str) -> tuple[dict[str, Any], float, int]:
    """The result, the seconds of CPU, and the peak memory in bytes."""
    answer, notices = path.with_name("audit.json"), path.with_name("notices.txt")
    with answer.open("wb") as output, notices.open("wb") as errors:
        process = subprocess.Popen([program, "audit", str(path), "--json", *flags], stdout=output, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, notices.read_text()
    result = json.loads(answer.read_bytes())
    assert sum(agent["tasks"] for agent in result["agents"]) == rows
    return result, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * MAXRSS_BYTES


def _evaluation(rows: int) -> Iterator[str]:
    """No times. Agents from weak to strong each do the same tasks, which differ in hardness and come type by type."""
    chance, tasks = random.Random(1000), -(-rows // AGENTS)
    hardness = [chance.gauss(0, 2) for _ in range(tasks)]
    yield "agent,task_id,task_type,outcome,cost_usd\n"
    for agent, task in islice(product(range(AGENTS), range(tasks)), rows):
        passed = chance.random() < 1 / (1 + exp(hardness[task] + 2 - 4 * agent / AGENTS))
        yield (
            f"agent-{agent},task-{task},type-{task * TASK_TYPES // tasks},"
            f"{'success' if passed else 'failure'},{chance.lognormvariate(-2, 0.5):.4f}\n"
        )


def _log(rows: int) -> Iterator[str]:
    """A row every 2 s, up to a minute out of order. Agents fail 10% of their tasks, and one 40% from halfway."""
    chance, start = random.Random(1000), datetime(2024, 1, 1, tzinfo=UTC)
    yield "id,agent,outcome,task_type,task_id,at,duration_s,cost_usd\n"
    for row in range(rows):
        agent, task_type = f"agent-{int(chance.random() * AGENTS)}", f"type-{int(chance.random() * TASK_TYPES)}"
        failed = chance.random() < (0.4 if agent == FALLEN and row > rows / 2 else 0.1)
        at = start + timedelta(seconds=2 * row + int(chance.random() * 60))
        yield (
            f"{chance.getrandbits(64):x},{agent},{'failure' if failed else 'success'},{task_type},task-{row},"
            f"{at.isoformat()[:19]}Z,{5 + 85 * chance.random():.1f},{chance.random():.3f}\n"
        )


if __name__ == "__main__":
    main()
