import re
import subprocess
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
import uvicorn
from litestar.testing import TestClient

from fairmark import Fleet
from fairmark.server import running
from fairmark.server.app import PARTS
from fairmark.server.connections import ImpatientProtocol
from fairmark.server.followers import webhooks
from forked import Forked
from serving import LOCAL, api_app


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture
def sign(fleet):
    """Headers with a new token: `sign("reviewer")`, or `sign("agent", "coder")`."""
    return lambda role, name=None: bearer(fleet.create_token(name or f"{role}-1", role).token)


@pytest.fixture
def app(fleet):
    """The application, less its dashboard, on the `fleet` and `clock` fixtures."""
    return api_app(fleet)


@pytest.fixture
def http(app):
    """A client of the running application, in this process. It sends no token unless given headers."""
    with TestClient(app) as client:
        yield client


@dataclass
class Server:
    process: Forked | subprocess.Popen
    url: str
    store: Path
    log: Path

    def token(self, role, name=None):
        with Fleet(self.store) as fleet:
            return fleet.create_token(name or f"{role}-1", role).token

    def client(self, role, name=None):
        return httpx.Client(base_url=self.url, headers=bearer(self.token(role, name)), timeout=30, **LOCAL)


@pytest.fixture
def start_server(tmp_path):
    """Starts a real `fairmark serve`, on a free port unless given one. Each start uses the same store."""
    with ExitStack() as stack:

        def start(*flags, port=0, store=tmp_path / "served.db", launch=Forked):
            (log := tmp_path / f"server-{time.monotonic_ns()}.log").touch()
            process = launch(["serve", "--store", str(store), "--port", str(port), *flags], log)
            stack.callback(process.wait)
            stack.callback(process.kill)
            deadline = time.monotonic() + 60
            while not (found := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            httpx.get(f"{found[0]}/readyz", timeout=30, **LOCAL).raise_for_status()
            return Server(process, found[0], store, log)

        yield start


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def no_deliveries(monkeypatch):
    """Applications made from now on send no webhooks, whatever address a test happens to register."""
    monkeypatch.setattr("fairmark.server.app.PARTS", [part for part in PARTS if part is not webhooks.routes])


@pytest.fixture
def url(app):
    """The application on a real socket of this process, for streams and for tools that bring their own client."""
    server = uvicorn.Server(
        uvicorn.Config(app, interface="asgi3", http=ImpatientProtocol, lifespan="on", log_config=None)
    )
    with running.listen("127.0.0.1", 0) as listener:
        address = running.url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            httpx.get(f"{address}/readyz", timeout=30, **LOCAL).raise_for_status()
            yield address
        finally:
            server.should_exit = True
            thread.join()
