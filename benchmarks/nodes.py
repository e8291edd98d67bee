"""Durable outcomes a second on PostgreSQL, for several nodes and fleets, beside storing the same rows with no Fairmark.

A writer is a process with one fleet open, which commits a batch at a time. Each fleet has one writer for each node.
The baselines then store the very rows that each writer stored, from the same process and in the same commits, into a
table with the same indexes. They take no lock, look nothing up and decide nothing, and their rows are ready beforehand.

Then the writers are real servers, which wrk loads with one outcome a request.
"""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
from multiprocessing import Manager
from random import Random
from statistics import median, quantiles
from threading import Barrier
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg

from benchmarks.harness import print_table
from benchmarks.loading import CONNECTIONS, need_wrk, send_outcomes, served
from fairmark import Fleet

SHAPES = [(1, 1), (2, 1), (1, 4), (2, 4)]  # nodes, fleets
WARM_UP = 1000  # outcomes in each fleet before anything is timed

_TYPES = ("int4", "int8", "text", "text", "text", "text", "bool", "text", "bytea")


class Timing(NamedTuple):
    began: float
    ended: float
    commits: list[float]  # seconds


def main() -> None:
    parser = ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--postgres",
        default="postgresql://postgres@127.0.0.1/postgres",
        help="a user who may create databases (default: %(default)s)",
    )
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 100], help="their sizes (default: 1 100)")
    parser.add_argument("--seconds", type=int, default=3, help="of HTTP in a round; 0 leaves it out (default: 3)")
    options = parser.parse_args()
    if options.seconds:
        need_wrk()

    header = ("batch", "nodes", "fleets", "outcomes/s", "p50 ms", "p99 ms", "INSERT/s", "ratio", "COPY/s", "ratio")
    rows = (_row(options, batch, *shape) for batch, shape in product(options.batches, SHAPES))
    print_table(f"Medians of {options.rounds} rounds. Latency is of one commit.", header, rows)
    if options.seconds:
        title = f"Over HTTP, on {CONNECTIONS} connections in all. Latency is of a request, at the slowest server."
        print_table(title, header[1:6], (_served_row(options, *shape) for shape in SHAPES))
    print_table("Bytes for each outcome", ("table", "indexes"), [_sizes(options.postgres)])


def _row(options: Namespace, batch: int, nodes: int, fleets: int) -> list[str]:
    writers = [(f"fleet-{fleet}", node) for fleet in range(fleets) for node in range(nodes)]
    commits = max(10, min(800, 16_000 // batch) // len(writers))
    rounds = []
    with _database(options.postgres) as url, Manager() as manager, ProcessPoolExecutor(len(writers)) as pool:
        for name in {name for name, _ in writers}:
            with Fleet(url, fleet=name) as fleet:
                fleet.record_many(_outcomes("warm-up", WARM_UP))
        with psycopg.connect(url) as db:
            for table in ("by_insert", "by_copy"):
                db.execute(f"CREATE TABLE {table} (LIKE fairmark_entries INCLUDING ALL)")
                db.execute(f"INSERT INTO {table} SELECT * FROM fairmark_entries")
        together = manager.Barrier(len(writers), timeout=600)
        for number in range(options.rounds):
            started = [
                pool.submit(_write, url, name, f"{number}-{node}", batch, commits, together) for name, node in writers
            ]
            ours, inserted, copied = zip(*(writer.result() for writer in started), strict=True)
            rate, by_insert, by_copy = (batch * _commits_a_second(each) for each in (ours, inserted, copied))
            cuts = quantiles([1000 * seconds for timing in ours for seconds in timing.commits], n=100)
            rounds.append((rate, cuts[49], cuts[98], by_insert, rate / by_insert, by_copy, rate / by_copy))
        _check_count(url, fleets * WARM_UP + options.rounds * len(writers) * commits * batch)
    figures = map(median, zip(*rounds, strict=True))
    return [*map(str, (batch, nodes, fleets)), *map(format, figures, (",.0f", ".1f", ".1f", *(",.0f", ".2f") * 2))]


def _served_row(options: Namespace, nodes: int, fleets: int) -> list[str]:
    rounds, acknowledged = [], 0
    with _database(options.postgres) as url, ExitStack() as stack, ThreadPoolExecutor(nodes * fleets) as pool:
        servers = []
        for name in (f"fleet-{fleet}" for fleet in range(fleets)):
            with Fleet(url, fleet=name) as fleet:
                fleet.record_many(_outcomes("warm-up", WARM_UP))
                token = fleet.create_token("benchmark", "reporter").token
            servers += [(stack.enter_context(served(url, "--fleet", name)), token) for _ in range(nodes)]
        send = partial(send_outcomes, seconds=options.seconds, connections=CONNECTIONS // len(servers))
        for number in range(options.rounds):
            started = [pool.submit(send, *server, run=run) for run, server in enumerate(servers, number * len(servers))]
            answered, rates, p50s, p99s = zip(*(each.result() for each in started), strict=True)
            rounds.append((sum(rates), max(p50s), max(p99s)))
            acknowledged += sum(answered)
        with psycopg.connect(url) as db:
            [(stored,)] = db.execute("SELECT count(key) FROM fairmark_entries")
    if stored < acknowledged + fleets * WARM_UP:
        raise SystemExit("Acknowledged outcomes were lost.")
    rate, p50, p99 = map(median, zip(*rounds, strict=True))
    return [str(nodes), str(fleets), f"{rate:,.0f}", f"{p50:.0f}", f"{p99:.0f}"]


def _write(url: str, name: str, label: str, batch: int, commits: int, together: Barrier) -> list[Timing]:
    """One writer's round: through Fairmark, and then the same rows by each baseline."""
    outcomes = _outcomes(f"{name}-{label}", batch * commits)
    batches = [outcomes[start : start + batch] for start in range(0, len(outcomes), batch)]
    with Fleet(url, fleet=name) as fleet, psycopg.connect(url, autocommit=True) as db:
        fleet.tick()  # loads it
        ours = _timed(fleet.record_many, batches, together)
        rows = _rows_by_commit(db, {outcome["id"] for outcome in outcomes}, together)

        def insert(rows: list[Any]) -> None:
            # psycopg prepares the statement, and sends all of the rows in one pipeline, which is one transaction.
            db.cursor().executemany(f"INSERT INTO by_insert VALUES ({', '.join(['%b'] * len(_TYPES))})", rows)

        def copy(rows: list[Any]) -> None:
            with db.cursor().copy("COPY by_copy FROM STDIN (FORMAT binary)") as stream:
                stream.set_types(_TYPES)
                for row in rows:
                    stream.write_row(row)

        return [ours, _timed(insert, rows, together), _timed(copy, rows, together)]


def _rows_by_commit(db: psycopg.Connection[Any], ids: set[str], together: Barrier) -> list[list[Any]]:
    """The rows of each commit that stored one of these outcomes: its decisions too."""
    together.wait()  # so that reading them slows no writer
    query = """
        SELECT xmin::text, * FROM fairmark_entries
        WHERE xmin::text IN (SELECT xmin::text FROM fairmark_entries WHERE key = ANY(%s)) ORDER BY seq
    """
    commits: dict[str, list[Any]] = {}
    for transaction, *row in db.execute(query, [list(ids)]):
        commits.setdefault(transaction, []).append(row)
    return list(commits.values())


def _timed(commit: Callable[[Any], object], batches: Sequence[Any], together: Barrier) -> Timing:
    together.wait()
    began, commits = time.time(), []
    for batch in batches:
        start = time.perf_counter()
        commit(batch)
        commits.append(time.perf_counter() - start)
    return Timing(began, time.time(), commits)


def _commits_a_second(timings: Sequence[Timing]) -> float:
    seconds = max(timing.ended for timing in timings) - min(timing.began for timing in timings)
    return sum(len(timing.commits) for timing in timings) / seconds


def _outcomes(seed: str, count: int) -> list[dict[str, Any]]:
    """100 agents on 3 task types, failing 1 task in 20. Each outcome has a random id, so each is looked up."""
    luck = Random(seed)
    return [
        {
            "id": f"{luck.getrandbits(128):032x}",
            "agent": f"agent-{luck.randrange(100)}",
            "task_type": f"type-{luck.randrange(3)}",
            "outcome": "failure" if luck.random() < 0.05 else "success",
        }
        for _ in range(count)
    ]


def _check_count(url: str, sent: int) -> None:
    with psycopg.connect(url) as db:
        counts = {
            db.execute(f"SELECT count(*), count(key) FROM {table}").fetchone()
            for table in ("fairmark_entries", "by_insert", "by_copy")
        }
    if [outcomes for _, outcomes in counts] != [sent]:
        raise SystemExit(f"{sent:,} outcomes were sent, but the tables' rows and outcomes are {counts}.")


def _sizes(server: str, count: int = 50_000) -> list[str]:
    outcomes = _outcomes("sizes", count)
    with _database(server) as url, Fleet(url) as fleet, psycopg.connect(url, autocommit=True) as db:
        for start in range(0, count, 100):
            fleet.record_many(outcomes[start : start + 100])
        [sizes] = db.execute("SELECT pg_table_size('fairmark_entries'), pg_indexes_size('fairmark_entries')")
    return [f"{size / count:,.0f}" for size in sizes]


@contextmanager
def _database(server: str) -> Iterator[str]:
    name = f"fairmark_bench_{uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as db:
        db.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            db.execute(f"DROP DATABASE {name} WITH (FORCE)")


if __name__ == "__main__":
    main()
