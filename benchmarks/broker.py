"""Outcomes through RabbitMQ into a real `fairmark serve`, and penalties back out: how many a second, and how soon.

It finds the servers as the tests do, and makes a virtual host and databases of its own.
"""

import json
import random
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import pika
import psycopg

from benchmarks.harness import print_table
from fairmark import Fleet
from fairmark.broker import topology
from fairmark.broker.consumer import PREFETCH
from fairmark.broker.link import Address
from fairmark.broker.part import Broker
from fairmark.store import open_store
from fairmark.store.base import Store
from rabbit import Rabbit, virtual_host
from services import postgres_database

AGENTS = 20
LIST = 100
ROUND_TRIPS = 100
PERSISTENT = pika.BasicProperties(delivery_mode=2)


def outcome(luck: random.Random, name: str) -> dict[str, object]:
    result = "success" if luck.random() < 0.9 else "failure"
    return {"id": name, "agent": f"agent-{luck.randrange(AGENTS)}", "outcome": result, "task_type": "api"}


def fill(rabbit: Rabbit, run: str, outcomes: int, size: int) -> None:
    luck, channel = random.Random(1), rabbit.channel.connection.channel()  # without confirms
    for first in range(0, outcomes, size):
        body = [outcome(luck, f"{run}-{number}") for number in range(first, first + size)]
        channel.basic_publish("fairmark", "outcome.bench", json.dumps(body if size > 1 else body[0]), PERSISTENT)
    wait(lambda: rabbit.waiting(topology.OUTCOMES) == outcomes // size, 0.05)


def wait(condition: Callable[[], object], pause: float) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline, "the server has stopped taking messages"
        time.sleep(pause)


@contextmanager
def serving(store: str, broker: str) -> Iterator[None]:
    command = [sys.executable, "-m", "fairmark", "serve", "--store", store, "--port", "0", "--broker", broker]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            yield
        finally:
            server.terminate()


def drain_rate(rabbit: Rabbit, url: str, store: Store, outcomes: int, size: int) -> float:
    """From the first commit to the last, of a queue that was filled beforehand."""
    run, before = f"by-{size}", store.head().seq
    fill(rabbit, run, outcomes, size)
    with serving(url, rabbit.url):
        wait(lambda: store.head().seq > before, 0.002)
        began, early = time.perf_counter(), store.head().seq - before
        wait(lambda: store.by_keys([f"{run}-{outcomes - 1}"]), 0.01)
        return (outcomes - early) / (time.perf_counter() - began)


def bare_consumer_rate(rabbit: Rabbit, outcomes: int) -> float:
    """The same messages, acknowledged and thrown away by pika."""
    fill(rabbit, "bare", outcomes, 1)
    with rabbit.channel.connection.channel() as channel:
        channel.basic_qos(prefetch_count=PREFETCH)
        began = time.perf_counter()
        for method, _, _ in channel.consume(topology.OUTCOMES):
            if method.delivery_tag % LIST == 0:
                channel.basic_ack(method.delivery_tag, multiple=True)
            if method.delivery_tag == outcomes:
                break
        return outcomes / (time.perf_counter() - began)


def bare_insert_rate(url: str) -> float:
    """The rows that the server wrote, inserted a list to a commit into a table with the same indexes."""
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("CREATE TABLE bare (LIKE fairmark_entries INCLUDING ALL)")
        rows = db.execute("SELECT * FROM fairmark_entries ORDER BY seq").fetchall()
        insert = f"INSERT INTO bare VALUES ({', '.join(['%s'] * len(rows[0]))})"
        began = time.perf_counter()
        for first in range(0, len(rows), LIST):
            with db.transaction():
                db.cursor().executemany(insert, rows[first : first + LIST])
        return len(rows) / (time.perf_counter() - began)


def latencies(rabbit: Rabbit, url: str, store: Store, fleet: Fleet) -> list[str]:
    luck, stored, heard = random.Random(2), [], []
    with serving(url, rabbit.url), rabbit.channel.connection.channel() as channel:
        news = channel.consume(rabbit.listen("agent.penalties", "penalty.applied.*.late"), auto_ack=True)
        fleet.register("late")
        for number in range(ROUND_TRIPS + 1):
            name, began = f"one-{number}", time.perf_counter()
            channel.basic_publish("fairmark", "outcome.bench", json.dumps(outcome(luck, name)), PERSISTENT)
            wait(lambda name=name: store.by_keys([name]), 0.0005)
            stored.append(time.perf_counter() - began)
            time.sleep(luck.random() / 10)  # so as not to fall into step with the server's look at the log
            fleet.penalize("late", 1 + number % 2)
            began = time.perf_counter()
            next(news)
            heard.append(time.perf_counter() - began)
    # The first round waited for the server to start.
    cuts = [quantiles(seconds[1:], n=20) for seconds in (stored, heard)]
    return [f"{1000 * cut[9]:.0f}, {1000 * cut[18]:.0f}" for cut in cuts]


def measure(broker: str, url: str, outcomes: int) -> list[str]:
    with Rabbit(broker) as rabbit, Fleet(url) as fleet, closing(open_store(url, "default", create=False)) as store:
        Broker(fleet, Address(broker))
        bare = bare_consumer_rate(rabbit, outcomes)
        rates = [bare, *(drain_rate(rabbit, url, store, outcomes, size) for size in (1, LIST))]
        inserts = f"{bare_insert_rate(url):,.0f}" if "://" in url else "-"
        return [*(f"{rate:,.0f}" for rate in rates), inserts, *latencies(rabbit, url, store, fleet)]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--thousands", type=int, default=30, help="of outcomes in each run (default: %(default)s)")
    outcomes = 1000 * parser.parse_args().thousands
    with virtual_host() as broker, postgres_database() as postgres, TemporaryDirectory() as folder:
        stores = {"SQLite": str(Path(folder, "bench.db")), "PostgreSQL": postgres}
        print_table(
            "Outcomes a second, and milliseconds (median, 95th percentile)",
            ["store", "bare consumer", "one a message", f"{LIST} a message", "bare inserts", "stored in", "heard in"],
            ([name, *measure(broker, url, outcomes)] for name, url in stores.items()),
        )


if __name__ == "__main__":
    main()
