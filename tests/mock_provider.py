"""A model provider on a local port. It speaks OpenAI's chat completions, streamed or not, and fails when told to.

As a script it serves until interrupted: python tests/mock_provider.py PORT
"""

import json
import socket
import struct
import sys
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "Paris is the capital."
USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}


@dataclass(frozen=True)
class Failure:
    status: int = 503
    message: str = "The service is unavailable."
    code: str | None = None
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """A failure in any provider's dialect, byte for byte."""

    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)
    is_cut: bool = False  # the connection closes before the length that was promised


HANG_UP, RESET = "hang up", "reset"  # failures with no reply at all


class MockProvider:
    """Set `failure`, `delay` or `cut_streams` at any time. `stop` closes the port, and `start` opens the same one."""

    def __init__(self, port=0):
        self.port = port
        self.failure = None
        self.delay = 0.0
        self.cut_streams = False
        self.requests = []
        self._server = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def fail(self, *status, **details):
        self.failure = Failure(*status, **details)

    def recover(self):
        self.failure, self.delay, self.cut_streams = None, 0.0, False

    def start(self):
        self._server = server = _Server(("127.0.0.1", self.port), _Handler)
        server.provider, server.lines, self.port = self, set(), server.server_port
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self):
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()
            for line in list(server.lines):  # or connections that are kept alive would still be answered
                with suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.lines.add(self.connection)
        with suppress(ConnectionError):  # a client that timed out has hung up
            super().handle()
        self.server.lines.discard(self.connection)

    def do_POST(self):
        provider = self.server.provider
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider.requests.append(request)
        time.sleep(provider.delay)
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": request.get("model")}
        if (failure := provider.failure) and not isinstance(failure, Failure):
            self._misbehave(failure)
        elif failure:
            error = {"message": failure.message, "type": "error", "param": None, "code": failure.code}
            self._reply(failure.status, {"error": error}, failure.headers)
        elif request.get("stream"):
            self._stream(head, with_usage=(request.get("stream_options") or {}).get("include_usage"))
        else:
            choice = {"index": 0, "message": {"role": "assistant", "content": ANSWER}, "finish_reason": "stop"}
            self._reply(200, {**head, "object": "chat.completion", "choices": [choice], "usage": USAGE}, {})

    def _misbehave(self, failure):
        self.close_connection = True
        if failure == RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif failure != HANG_UP:
            length = len(failure.body) + failure.is_cut
            self._begin(failure.status, {"Content-Length": length, "Connection": "close", **failure.headers})
            self.wfile.write(failure.body)

    def _reply(self, status, content, headers):
        body = json.dumps(content).encode()
        self._begin(status, {"Content-Type": "application/json", "Content-Length": len(body), **headers})
        self.wfile.write(body)

    def _stream(self, head, with_usage):
        def event(**fields):
            self._chunk(f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', **fields})}\n\n")

        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for piece in (ANSWER[:5], ANSWER[5:]):
            event(choices=[{"index": 0, "delta": {"role": "assistant", "content": piece}, "finish_reason": None}])
            if self.server.provider.cut_streams:
                self.close_connection = True
                return
        event(choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}])
        if with_usage:
            event(choices=[], usage=USAGE)
        self._chunk("data: [DONE]\n\n")
        self._chunk("")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _chunk(self, text):
        self.wfile.write(f"{len(text.encode()):x}\r\n{text}\r\n".encode())

    def log_message(self, *ignored):
        pass


if __name__ == "__main__":
    with MockProvider(int(sys.argv[1])) as served, suppress(KeyboardInterrupt):
        print(f"Answering at {served.url}", flush=True)
        threading.Event().wait()
