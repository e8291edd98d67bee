"""Running the application on a socket until a signal says to stop."""

import gc
import logging
import os
import signal
import socket
import threading
import time
from ipaddress import ip_address
from types import FrameType
from typing import Any

import uvicorn
from litestar.types import ASGIApp

from fairmark.errors import ConflictError
from fairmark.server.app import App
from fairmark.server.connections import ImpatientProtocol
from fairmark.server.service import logger

# Under the 30 seconds that Kubernetes and ECS allow before they kill.
_DRAIN_S, _STOP_S = 20, 25
_OBJECTS_BETWEEN_COLLECTIONS = 20_000

_requests = logging.getLogger("fairmark.requests")


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is not a host's name"
        raise ConflictError(
            f"cannot listen on {host}, port {port}: {cause}", "Give another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def run(app: App, listener: socket.socket, *, access_log: bool = False) -> None:
    """Serve until SIGTERM or SIGINT, answer the requests under way, close the fleet, and return."""
    last_resort = threading.Timer(_STOP_S, _abandon)
    last_resort.daemon = True

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            was_asked = self.should_exit
            super().handle_exit(sig, frame)
            if not was_asked:
                last_resort.start()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.service.stop()  # or open streams would hold up the drain
            await super().shutdown(sockets)

    config = uvicorn.Config(
        _logged(app) if access_log else app,
        interface="asgi3",
        http=ImpatientProtocol,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_DRAIN_S,
    )
    server = Server(config)
    # After draining, uvicorn raises the signal again, which by default would kill before the store is closed.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, server.handle_exit)
    # Requests that wait for a commit outlive the default threshold, so the collector would keep walking the fleet.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    server.run([listener])
    app.service.fleet.close()
    last_resort.cancel()


def _abandon() -> None:
    """A thread that waits for a store cannot be interrupted, and Python would wait for it before exiting."""
    logger.warning("Stopped without closing the store, which did not answer. Every acknowledged write is in it.")
    os._exit(0)


def _logged(app: App) -> ASGIApp:
    async def logged(scope: Any, receive: Any, send: Any) -> None:
        began = time.perf_counter()

        async def sending(message: Any) -> None:
            if message["type"] == "http.response.start":
                fields = {
                    "method": scope["method"],
                    "path": scope["path"],  # never the query
                    "status": message["status"],
                    "ms": round(1000 * (time.perf_counter() - began), 1),
                    "actor": token.holder if (token := scope.get("auth")) else None,
                }
                _requests.info("request", extra={"fields": fields})
            await send(message)

        await app(scope, receive, sending)

    return logged
