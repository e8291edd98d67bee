import json
import socket
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import uvicorn

from cli.conftest import fairmark  # noqa: F401
from fairmark import Fleet
from fairmark.client import Client, connection, delivery
from server.conftest import start_server  # noqa: F401
from serving import api_app
from waiting import until


@pytest.fixture(autouse=True)
def own_surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("FAIRMARK_TOKEN", raising=False)
    monkeypatch.delenv("FAIRMARK_STORE", raising=False)


@pytest.fixture
def eager(monkeypatch):
    """A client tries again almost at once after a failure."""
    monkeypatch.setattr(connection, "REST_SECONDS", 0.02)
    monkeypatch.setattr(delivery, "_RETRY_SECONDS", 0.02)


class Site:
    """One port, on which a test runs the server, another program, or nothing."""

    def __init__(self, fleet, stack):
        self.fleet, self._stack = fleet, stack
        self.token = fleet.create_token("on-call", "operator").token
        self._held = stack.enter_context(self._bound(0))  # so that no other test is given the port meanwhile
        self.port = self._held.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def client(self, **options):
        return self._stack.enter_context(Client(self.url, **{"token": self.token, "timeout": 30} | options))

    @contextmanager
    def up(self, make_app=api_app):
        app = make_app(self.fleet)
        server = uvicorn.Server(uvicorn.Config(app, interface="asgi3", ws="none", log_config=None))
        with self._bound(self.port) as listener:
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                until(lambda: server.started)
                yield
            finally:
                server.should_exit = True
                thread.join()

    @contextmanager
    def hanging(self):
        """Takes connections, and never reads them."""
        with self._bound(self.port) as listener:
            listener.listen()
            yield listener

    @contextmanager
    def answering(self, status, body, headers=()):
        """Another program. Gives the paths that it is asked for."""
        asked = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                asked.append(self.path)
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", self.port), Handler) as other:
            threading.Thread(target=other.serve_forever, args=(0.01,)).start()
            try:
                yield asked
            finally:
                other.shutdown()

    @staticmethod
    def _bound(port):
        bound = socket.socket()
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound.bind(("127.0.0.1", port))
        return bound


@pytest.fixture
def site():
    """On the real clock, as the client is."""
    with Fleet(":memory:") as fleet, ExitStack() as stack:
        yield Site(fleet, stack)


@pytest.fixture
def twins(clock):
    """Two fleets alike in clock, seed and history: one to call directly, and the site of the other, which is up."""
    with ExitStack() as stack:
        local, remote = (stack.enter_context(Fleet(":memory:", clock=clock, seed=1)) for _ in range(2))
        local.create_token("on-call", "operator")
        site = Site(remote, stack)
        with site.up():
            yield local, site
