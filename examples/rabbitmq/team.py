"""A coordinator and four workers on RabbitMQ. One worker degrades, is throttled, appeals and recovers.

    python examples/rabbitmq/team.py [amqp://guest:guest@127.0.0.1:5672/]

It starts `fairmark serve` on a temporary store, and afterwards removes the queues that it made. The workers know
nothing of Fairmark but its messages.
"""

import asyncio
import json
import random
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import aio_pika
from aio_pika.exceptions import AMQPConnectionError, ChannelNotFoundEntity

from fairmark import Fleet

WORKERS = ["worker-1", "worker-2", "worker-3", "worker-4"]
UNLUCKY, BREAKS_AT_TASK = "worker-3", 60
TASK_S = 0.02
QUEUES = [  # all that the server declares, for the example to clear up after itself
    *(f"agent.penalties.{name}" for name in ("applied", "appeals", "reviews", "reversed")),
    *(f"agent.retraining.{name}" for name in ("queue", "supervised-tasks")),
    *("agent.probation.queue", "agent.throttled.tasks"),
    *(f"fairmark.{name}" for name in ("dead", "appeals", "outcomes", "owner")),
]


async def send(channel, exchange, key, body, message_id=None):
    message = aio_pika.Message(json.dumps(body).encode(), message_id=message_id, delivery_mode=2)
    await (await channel.get_exchange(exchange, ensure=False)).publish(message, key)


class Worker:
    def __init__(self, name, channel):
        self.name, self.channel = name, channel
        self.luck = random.Random(name)
        self.done, self.success_rate, self.compute = 0, 0.97, 1.0
        self.appealed = False
        self.recovered = asyncio.Event()

    async def start(self):
        tasks = await self.channel.declare_queue(f"example.{self.name}", exclusive=True)
        news = await self.channel.declare_queue(exclusive=True)
        for key in ("applied.*", "removed", "reversed"):
            await news.bind("agent.penalties", f"penalty.{key}.{self.name}")
        await tasks.consume(self.work, no_ack=True)
        await news.consume(self.hear, no_ack=True)

    async def work(self, message):
        self.done += 1
        if (self.name, self.done) == (UNLUCKY, BREAKS_AT_TASK):
            print(f"{self.name} starts to fail: its cache has gone stale.")
            self.success_rate = 0.4
        await asyncio.sleep(TASK_S / self.compute)
        task_id = json.loads(message.body)["taskId"]
        outcome = "success" if self.luck.random() < self.success_rate else "failure"
        report = {"agent": self.name, "outcome": outcome, "taskId": task_id}
        await send(self.channel, "fairmark", f"outcome.{self.name}", report, message_id=task_id)

    async def hear(self, message):
        news = json.loads(message.body)
        penalty = news["penalty"]
        self.compute = penalty["restrictions"]["computeMultiplier"]
        if news["type"] != "penalty_applied":
            print(f"{self.name} has no penalty any more: {news['reason']}, after {self.done} tasks.")
            self.recovered.set()
        elif self.compute == 1:
            print(f"{self.name} is at level {penalty['level']} ({penalty['name']}).")
        else:
            print(f"{self.name} is throttled to {self.compute:.0%}, at level {penalty['level']}.")
            if not self.appealed:
                print(f"  Why: {penalty['reason']}")
                await self.mend_and_appeal(penalty)

    async def mend_and_appeal(self, penalty):
        print(f"{self.name} clears its cache, and appeals.")
        self.success_rate, self.appealed = 0.99, True
        grounds = {"type": "environmental_factors", "explanation": "My cache was stale, and I have cleared it."}
        appeal = {"penaltyId": penalty["id"], "agentId": self.name, "grounds": grounds}
        await send(self.channel, "agent.penalties", f"penalty.appeal.filed.{self.name}", appeal)


async def coordinate(fleet, channel):
    """Offer each worker tasks as fast as Fairmark admits them, and decide appeals."""

    async def decide(message):
        if appeal := json.loads(message.body)["appeal"]:
            print(f"The coordinator reads {appeal['grounds']['explanation']!r} and reduces the penalty.")
            await asyncio.to_thread(fleet.review, appeal["penaltyId"], "reduce", actor="coordinator")

    await (await channel.get_queue("agent.penalties.reviews")).consume(decide, no_ack=True)
    for number in count():
        for name in WORKERS:
            if (await asyncio.to_thread(fleet.admit, name)).allowed:
                await send(channel, "", f"example.{name}", {"taskId": f"{name}/{number}"})
        await asyncio.sleep(TASK_S)


@contextmanager
def served_fleet(url):
    with TemporaryDirectory() as folder, Fleet(store := Path(folder, "team.db")) as fleet:
        command = [sys.executable, "-m", "fairmark", "serve", "--store", store, "--port", "0", "--broker", url]
        server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            said = ""
            while "Serving" not in said:  # by then the queues are there
                said += server.stderr.readline() or sys.exit(said)
            yield fleet
        finally:
            server.terminate()
            server.communicate()


async def check_unused(connection):
    for queue in QUEUES:
        try:
            await (await connection.channel()).declare_queue(queue, passive=True)
        except ChannelNotFoundEntity:
            continue
        sys.exit(f"This virtual host is in use: it has {queue}. Give the URL of an empty one.")


async def play(fleet, channel):
    workers = {name: Worker(name, channel) for name in WORKERS}
    for name, worker in workers.items():
        fleet.register(name, rate=3600 / TASK_S)
        await worker.start()
    print(f"{len(workers)} workers are taking tasks.")
    jobs = [asyncio.create_task(job) for job in (coordinate(fleet, channel), workers[UNLUCKY].recovered.wait())]
    done, running = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
    for job in running:
        job.cancel()
    done.pop().result()
    for standing in fleet.leaderboard():
        print(f"  {standing.agent}: {standing.tasks} tasks, trust {standing.trust:.0f}, level {standing.level}")


async def main(url="amqp://guest:guest@127.0.0.1:5672/"):
    try:
        connection = await aio_pika.connect(url)
    except AMQPConnectionError:
        sys.exit("RabbitMQ cannot be reached. Start it, or give its URL.")
    async with connection:
        await check_unused(connection)
        try:
            with served_fleet(url) as fleet:
                async with connection.channel() as channel:
                    await play(fleet, channel)
        finally:
            channel = await connection.channel()
            for queue in QUEUES:
                await channel.queue_delete(queue)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:2]))
