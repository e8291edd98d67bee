from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from cli.conftest import fairmark  # noqa: F401
from fairmark import Fleet
from server.conftest import bearer, start_server  # noqa: F401
from serving import LOCAL


@pytest.fixture
def start_nodes(start_server, postgres):  # noqa: F811
    """Starts a `fairmark serve` on each URL, all at once. Each gets an operator's HTTP client, as `api`."""
    with ExitStack() as stack:

        def start(*stores):
            with ThreadPoolExecutor() as pool:
                nodes = list(pool.map(lambda store: start_server("--log-json", store=store), stores))
            with Fleet(postgres) as fleet:
                headers = bearer(fleet.create_token("on-call", "operator").token)
            for node in nodes:
                client = httpx.Client(base_url=node.url, headers=headers, timeout=60, **LOCAL)
                node.api = stack.enter_context(client)
            return nodes

        yield start
