"""The real servers that tests use, and a relay that lets a test break the network to one."""

import os
import socket
import threading
from contextlib import contextmanager, suppress
from functools import cache
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pytest

POSTGRES = os.environ.get("FAIRMARK_TEST_POSTGRES", "postgresql://postgres@127.0.0.1:5432/postgres")


def unavailable(why):
    """On a laptop this skips the test. In CI nothing may be missing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def sql(url, statement, *values):
    with psycopg.connect(url, autocommit=True, connect_timeout=10) as db:
        cursor = db.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


@cache
def _postgres_problem():
    try:
        sql(POSTGRES, "SELECT 1")
    except psycopg.Error as error:
        return str(error).partition("\n")[0]
    return None


@contextmanager
def postgres_database(options=""):
    """The URL of a new, empty database, which is dropped afterwards."""
    if problem := _postgres_problem():
        unavailable(f"Set FAIRMARK_TEST_POSTGRES to the URL of a PostgreSQL user who may create databases: {problem}")
    name = f"fairmark_test_{uuid4().hex}"
    sql(POSTGRES, f"CREATE DATABASE {name} {options}")
    try:
        yield urlsplit(POSTGRES)._replace(path=f"/{name}").geturl()
    finally:
        sql(POSTGRES, f"DROP DATABASE {name} WITH (FORCE)")


class Relay:
    """Passes TCP on to the server of `url`. Its own `url` is the same one through the relay."""

    def __init__(self, url, default_port):
        parts = urlsplit(url)
        self._server = (parts.hostname, parts.port or default_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        user, at, _ = parts.netloc.rpartition("@")
        self.url = parts._replace(netloc=f"{user}{at}127.0.0.1:{self._listener.getsockname()[1]}").geturl()
        self.down = False  # while it is, new connections are dropped
        self.cuts = 0
        self._open = set()
        self._traps = []
        self._silenced = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Break every open connection."""
        for end in list(self._open):
            _hang_up(end)

    def silence(self):
        """Keep every open connection open, and pass nothing more along it."""
        self._silenced |= self._open

    def cut_at(self, marker, *, delivered, then_down=False):
        """Break the next connection whose client sends `marker`. The server may get it, but no reply comes back."""
        self._traps.append((marker, delivered, then_down))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError):
            if self.down:
                return
            with socket.create_connection(self._server) as server:
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._open |= {client, server}
                replies = threading.Thread(target=self._pass_replies, args=[server, client], daemon=True)
                replies.start()
                self._pass_requests(client, server)
                replies.join()
                self._open -= {client, server}

    def _pass_requests(self, client, server):
        with suppress(OSError):
            while data := client.recv(65536):
                if self._traps and self._traps[0][0] in data:
                    _, delivered, self.down = self._traps.pop(0)
                    self.cuts += 1
                    _hang_up(client)
                    server.sendall(data if delivered else b"")
                    break
                if client not in self._silenced:
                    server.sendall(data)
            server.shutdown(socket.SHUT_WR)

    def _pass_replies(self, server, client):
        with suppress(OSError):
            while data := server.recv(65536):
                client.sendall(data)
        _hang_up(client)


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
