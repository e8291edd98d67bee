"""A connection to PostgreSQL that comes back after it is lost, and whose errors never show the password.

It keeps nothing in the session, neither settings, locks nor prepared statements, so a transaction pooler can stand in
between.
"""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict

from fairmark.addresses import without_password
from fairmark.errors import InputError, StoreError
from fairmark.store.base import RolledBackError, T

# A proxy or a frozen server keeps TCP alive, so a connection that says nothing for this long is given up.
SILENCE_SECONDS = 20.0
_LOCK_WAIT_SECONDS = 60
_LOCK_TIMED_OUT = "55P03"

# With these a server that has vanished is noticed within half a minute. The URL can set each one otherwise.
_DEFAULTS = {
    "application_name": "fairmark",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
# An @ anywhere but once before the host means that the driver would take part of the password for something else.
_STRAY_AT = re.compile(r"://[^@/]*[@/][^?]*@|://[^@]*:[^@/]*/[^@]*\?[^=]*@")

_REMEDIES = {
    "25006": "Give the primary's address: this server takes no writes.",
    "3F000": "Create the schema that the search path names, or grant this user the use of it.",
    "42501": "Grant this user the right to create and use tables in the schema.",
    "53100": "Free some disk space and try again. Nothing acknowledged was lost.",
    _LOCK_TIMED_OUT: "Another writer is holding the fleet. Try again.",
}


class _LockTimeoutError(StoreError):
    pass


class Connection(psycopg.Connection[tuple[Any, ...]]):
    patience: float

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._until_silent(gen), *args, **kwargs)

    def _until_silent(self, exchange: PQGen[T]) -> PQGen[T]:
        """The driver resumes an exchange several times a second, saying whether the socket is ready."""
        heard = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.patience:
                    raise TimeoutError
                wanted = exchange.send(ready)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]


class Link:
    def __init__(self, url: str, *, patience: float | None = None) -> None:
        self._patience = patience or SILENCE_SECONDS
        self.name = without_password(url)
        self._settings = _DEFAULTS | _settings_in(url, self.name) | {"client_encoding": "UTF8"}
        self._db: Connection | None = None
        self._pid = os.getpid()
        self._in_transaction = False

    def run(self, sql: str, values: Sequence[object] = (), *, inline: bool = False) -> list[Any]:
        """Give the rows of the last statement. Several may be sent at once if values are absent, or quoted `inline`."""

        def rows(db: Connection) -> list[Any]:
            cursor = psycopg.ClientCursor(db) if inline else db.cursor(binary=bool(values))
            cursor.execute(sql, values or None).set_result(-1)
            return cursor.fetchall() if cursor.rownumber is not None else []

        return self._attempt(rows)

    def copy_in(self, sql: str, types: Sequence[str], rows: Iterator[Sequence[object]]) -> None:
        def send(db: Connection) -> None:
            with db.cursor().copy(sql) as copy:
                copy.set_types(types)
                for row in rows:
                    copy.write_row(row)

        self._attempt(send)

    def transaction(self, begin: str, work: Callable[[list[Any]], T]) -> T:
        """`work` is given the rows of `begin`. Whatever it has not committed is rolled back.

        A wait for a lock is silent too, so `begin` must cut it short. It is then run again.
        """
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while True:
            try:
                rows = self.run(begin)
                self._in_transaction = True
                return work(rows)
            except _LockTimeoutError:
                if self._in_transaction or time.monotonic() > deadline:
                    raise
            finally:
                self._in_transaction = False
                if self._db:
                    try:
                        self._db.rollback()
                    except (psycopg.Error, TimeoutError):
                        self.close()

    def close(self) -> None:
        # After a fork the connection is the parent's, and closing it would end the parent's session.
        if self._db and self._pid == os.getpid():
            with suppress(psycopg.Error):
                self._db.close()
        self._db = None

    def _attempt(self, work: Callable[[Connection], T]) -> T:
        if self._pid != os.getpid():
            self.close()
        was_open = self._db is not None
        db = self._db or self._connect()
        try:
            db.patience = self._patience
            return work(db)
        except TimeoutError:
            pass
        except psycopg.Error as error:
            if not db.closed:
                raise self._explained(error, _REMEDIES.get(error.sqlstate or "", "Try again.")) from None
        except BaseException:
            self.close()  # Ctrl-C may have left it anywhere in an exchange
            raise
        self.close()
        if was_open and not self._in_transaction:
            return self._attempt(work)  # a connection that died while it was idle
        raise self._lost()

    def _connect(self) -> Connection:
        if self._in_transaction:
            raise self._lost()
        try:
            self._db = Connection.connect(autocommit=True, prepare_threshold=None, **self._settings)  # type: ignore[arg-type]
        except psycopg.Error as error:
            remedy = "Check that PostgreSQL is running, that the database exists, and the user and password."
            raise self._explained(error, remedy) from None
        self._pid = os.getpid()
        return self._db

    def _lost(self) -> RolledBackError:
        return RolledBackError("the connection was lost, or fell silent", "Try again.", place=self.name)

    def _explained(self, error: psycopg.Error, remedy: str) -> StoreError:
        kind = _LockTimeoutError if error.sqlstate == _LOCK_TIMED_OUT else StoreError
        return kind(str(error).partition("\n")[0], remedy, place=self.name)


def _settings_in(url: str, name: str) -> dict[str, Any]:
    with suppress(psycopg.Error, UnicodeError):  # their messages quote the URL
        if not _STRAY_AT.search(url) and "\0" not in url:
            return conninfo_to_dict(url)
    remedy = "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any @ / ? or % in the password."
    raise InputError("this is not a URL that PostgreSQL can use", remedy, place=name[:200])
