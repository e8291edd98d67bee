from contextlib import contextmanager

import pytest
from litestar.testing import TestClient

from fairmark.broker import consumer, part, publisher
from fairmark.broker.link import Address
from rabbit import Rabbit, virtual_host
from serving import intake_app


@pytest.fixture(scope="session")
def _virtual_host():
    with virtual_host() as url:
        yield url


@pytest.fixture
def rabbit(_virtual_host):
    """A client of a virtual host that has no queues yet."""
    with Rabbit(_virtual_host) as rabbit:
        yield rabbit


@pytest.fixture
def node(rabbit, monkeypatch):
    """`with node(fleet)` runs the server with its broker, in this process, and gives an HTTP client."""
    monkeypatch.setattr(part, "LONGEST_PAUSE_S", 0.1)
    monkeypatch.setattr(consumer, "RETRY_S", 0.05)
    monkeypatch.setattr(publisher, "POLL_S", 0.05)
    monkeypatch.setattr(publisher, "PAUSE_S", 0)

    @contextmanager
    def running(fleet, url=rabbit.url):
        with TestClient(intake_app(fleet, parts=[part.Broker(fleet, Address(url)).routes])) as http:
            yield http

    return running


@pytest.fixture
def served(fleet, node):
    """The `fleet` fixture, with a node running."""
    with node(fleet):
        yield fleet
