"""Durable outcomes a second over HTTP, one a request, beside an empty route on the same server. Needs wrk."""

import re
import shutil
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from benchmarks.harness import print_table
from fairmark import Fleet

CONNECTIONS = 64

# 100 agents on 3 task types, failing 1 task in 20. Every outcome has an id of its own, so each is checked and stored.
_OUTCOMES = """
local sent, round, headers = 0
function init(args)
  round, headers = args[1], {["Authorization"] = "Bearer " .. args[2], ["Content-Type"] = "application/json"}
  math.randomseed(tonumber(round))
end
function request()
  sent = sent + 1
  local body = string.format(
    '{"id":"%s-%d","agent":"agent-%d","task_type":"type-%d","outcome":"%s"}',
    round, sent, math.random(100), math.random(3), math.random(20) == 1 and "failure" or "success")
  return wrk.format("POST", nil, headers, body)
end
"""


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--seconds", type=int, default=3, help="for each route in a round (default: %(default)s)")
    parser.add_argument("--folder", default=".", help="where the store goes: choose a real disk (default: here)")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk: apt install wrk, or brew install wrk.")

    with tempfile.TemporaryDirectory(dir=options.folder, prefix=".bench-") as folder:
        store, script = Path(folder, "fleet.db"), Path(folder, "outcomes.lua")
        script.write_text(_OUTCOMES)
        with Fleet(store) as fleet:
            token = fleet.create_token("benchmark", "reporter").token
        rounds, acknowledged = [], 0
        with _served(store) as url:
            for number in range(1, options.rounds + 1):
                _, empty = _load(options.seconds, f"{url}/healthz")
                count, rate = _load(options.seconds, "-s", str(script), f"{url}/v1/outcomes", "--", str(number), token)
                rounds.append((empty, rate, rate / empty))
                acknowledged += count
        with Fleet(store) as fleet:
            stored = sum(standing.tasks for standing in fleet.leaderboard())

    rows = [*enumerate(rounds, 1), ("median", tuple(map(median, zip(*rounds, strict=True))))]
    print_table(
        f"Requests a second, on {CONNECTIONS} connections",
        ("round", "GET /healthz", "POST /v1/outcomes", "ratio"),
        ((str(name), f"{empty:,.0f}", f"{rate:,.0f}", f"{ratio:.2f}") for name, (empty, rate, ratio) in rows),
    )
    print(f"\nAcknowledged: {acknowledged:,}. In the store after SIGKILL: {stored:,}.")
    if stored < acknowledged:
        sys.exit("Acknowledged outcomes were lost.")


@contextmanager
def _served(store: Path) -> Iterator[str]:
    log = store.with_suffix(".log")
    command = [sys.executable, "-m", "fairmark", "serve", "--store", str(store), "--host", "127.0.0.1", "--port", "0"]
    with log.open("w") as written, subprocess.Popen(command, stderr=written) as server:
        try:
            while not (found := re.search(r"http://[\d.:]+", log.read_text())):
                with suppress(subprocess.TimeoutExpired):
                    server.wait(0.1)
                    sys.exit(f"The server did not start:\n{log.read_text()}")
            _load(1, f"{found[0]}/healthz")  # warms it up
            yield found[0]
        finally:
            server.kill()


def _load(seconds: int, *arguments: str) -> tuple[int, float]:
    """How many requests were answered, and how many a second."""
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "30s", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.search(r"(\d+) requests in.*Requests/sec: +([\d.]+)", report, re.DOTALL)
    if not found or "Non-2xx" in report or "Socket errors" in report:
        sys.exit(f"Some requests failed:\n{report}")
    return int(found[1]), float(found[2])


if __name__ == "__main__":
    main()
