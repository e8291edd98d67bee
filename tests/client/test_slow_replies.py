"""A reply may be long, but it must keep coming."""

import json
import socket
import threading
import time
from contextlib import closing, contextmanager, suppress

import pytest

from fairmark import StoreError
from fairmark.client.connection import Connection


@contextmanager
def trickling(reply, piece):
    def send():
        with listener.accept()[0] as peer, suppress(ConnectionError):
            peer.recv(10_000)
            for start in range(0, len(reply), piece):
                peer.sendall(reply[start : start + piece])
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (sender := threading.Thread(target=send)).start()
        with closing(Connection(f"http://127.0.0.1:{listener.getsockname()[1]}", None, 0.5)) as connection:
            yield connection
        sender.join()


def reply_of(text):
    body = json.dumps(text).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


def test_a_reply_that_comes_a_byte_at_a_time_runs_out_of_time():
    with trickling(reply_of("x"), 1) as connection, pytest.raises(StoreError, match="in time"):
        connection.request("GET", "/", None)


def test_a_long_reply_may_outlast_the_timeout():
    with trickling(reply_of("x" * 150_000), 10_000) as connection:
        assert len(connection.request("GET", "/", None)) == 150_000
