"""Durable outcomes a second over HTTP, one a request, beside an empty route on the same server. Needs wrk."""

import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from statistics import median

from benchmarks.harness import print_table
from benchmarks.loading import CONNECTIONS, load, need_wrk, send_outcomes, served
from fairmark import Fleet


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--seconds", type=int, default=3, help="for each route in a round (default: %(default)s)")
    parser.add_argument("--folder", default=".", help="where the store goes: choose a real disk (default: here)")
    options = parser.parse_args()
    need_wrk()

    with tempfile.TemporaryDirectory(dir=options.folder, prefix=".bench-") as folder:
        store = Path(folder, "fleet.db")
        with Fleet(store) as fleet:
            token = fleet.create_token("benchmark", "reporter").token
        rounds, acknowledged = [], 0
        with served(str(store)) as url:
            for number in range(1, options.rounds + 1):
                empty = load(options.seconds, CONNECTIONS, f"{url}/healthz").rate
                count, rate, *_ = send_outcomes(url, token, run=number, seconds=options.seconds)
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


if __name__ == "__main__":
    main()
