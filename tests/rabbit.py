"""The real broker that tests use, reached with pika, which shares no code with the product's client."""

import json
import os
import subprocess
from contextlib import contextmanager
from functools import cache
from urllib.parse import unquote, urlsplit
from uuid import uuid4

import pika
from pika.exceptions import AMQPError, UnroutableError

from fairmark.broker import topology
from services import unavailable
from waiting import until

RABBITMQ = os.environ.get("FAIRMARK_TEST_RABBITMQ", "amqp://guest:guest@127.0.0.1:5672/")


def rabbitmqctl(*arguments):
    subprocess.run(["rabbitmqctl", "--quiet", *arguments], check=True, capture_output=True)


@cache
def _problem():
    try:
        pika.BlockingConnection(pika.URLParameters(RABBITMQ)).close()
    except (AMQPError, OSError) as error:
        return repr(error)
    return None


@contextmanager
def virtual_host():
    """The URL of a new virtual host, which is removed afterwards. Making one takes seconds."""
    if problem := _problem():
        unavailable(f"Start RabbitMQ, or set FAIRMARK_TEST_RABBITMQ to its URL: {problem}")
    name, parts = f"fairmark-test-{uuid4().hex}", urlsplit(RABBITMQ)
    try:
        rabbitmqctl("add_vhost", name)
    except (OSError, subprocess.CalledProcessError) as error:
        unavailable(f"These tests need a rabbitmqctl that may make virtual hosts: {error}")
    try:
        rabbitmqctl("set_permissions", "-p", name, unquote(parts.username or "guest"), ".*", ".*", ".*")
        yield parts._replace(path=f"/{name}").geturl()
    finally:
        rabbitmqctl("delete_vhost", name)


class Rabbit:
    """Another program on the same virtual host."""

    def __init__(self, url):
        self.url = url
        self._connection = pika.BlockingConnection(pika.URLParameters(f"{url}?heartbeat=0"))
        self.channel = self._connection.channel()
        self.channel.confirm_delivery()

    def send(self, body, key="outcome.test", exchange="fairmark", **properties):
        body = body if isinstance(body, bytes) else json.dumps(body)
        self.channel.basic_publish(exchange, key, body, pika.BasicProperties(**properties), mandatory=True)

    def is_routed(self, body):
        try:
            self.send(body)
        except UnroutableError:
            return False
        return True

    def appeal(self, body, **properties):
        self.send(body, "penalty.appeal.filed.test", "agent.penalties", **properties)

    def listen(self, exchange, key):
        queue = self.channel.queue_declare("", exclusive=True).method.queue
        self.channel.queue_bind(queue, exchange, key)
        return queue

    def waiting(self, queue):
        return self.channel.queue_declare(queue, passive=True).method.message_count

    def take(self, queue, count=1):
        """The next `count` messages, each as its key, properties and body."""

        def get():
            method, properties, body = self.channel.basic_get(queue, auto_ack=True)
            return method and (method.routing_key, properties, json.loads(body))

        return [until(get) for _ in range(count)]

    def bodies(self, queue, count=1):
        return [body for _, _, body in self.take(queue, count)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        channel = self._connection.channel()
        for queue in [*topology.QUEUES, topology.OWNER]:
            channel.queue_delete(queue)
        self._connection.close()
