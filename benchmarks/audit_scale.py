"""The time and peak memory of `fairmark audit`, as a whole process, on generated files of growing size."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.harness import print_table

FAIRMARK = str(Path(sys.executable).with_name("fairmark"))
AGENTS, TASK_TYPES = 50, 12
FALLEN = "agent-0"
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000], help="default: %(default)s")
    header = ["rows", "file, MB", "CPU, s", "CPU a row, µs", "wall, s", "peak memory, MB"]
    print_table(f"{AGENTS} agents, {TASK_TYPES} task types", header, map(_measured, parser.parse_args().rows))


def _measured(rows: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        log, answer = Path(folder, "outcomes.csv"), Path(folder, "audit.json")
        with log.open("w") as file:
            file.writelines(_lines(rows))
        began = time.perf_counter()
        with answer.open("wb") as output:
            command = [FAIRMARK, "audit", str(log), "--json", "--html", str(Path(folder, "report.html"))]
            process = subprocess.Popen(command, stdout=output)
            _, process.returncode, usage = os.wait4(process.pid, 0)
        wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
        assert process.returncode == 0
        result = json.loads(answer.read_bytes())
        assert sum(agent["tasks"] for agent in result["agents"]) == rows
        assert ("worse", FALLEN) in {(finding["kind"], finding["agent"]) for finding in result["findings"]}
        figures = (rows, log.stat().st_size / 1e6, cpu, 1e6 * cpu / rows, wall, usage.ru_maxrss * MAXRSS_BYTES / 1e6)
    return [f"{figure:,.0f}" for figure in figures]


def _lines(rows: int) -> Iterator[str]:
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
