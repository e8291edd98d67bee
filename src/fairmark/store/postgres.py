"""The PostgreSQL store. Each fleet has an advisory lock, so its writers take turns while other fleets carry on.

A writer takes the lock, catches up, decides and commits, so timers fire once. The clock is the database's. A commit
waits for the disk even with `synchronous_commit` off, and look-ups are held to their indexes, so no ANALYZE is needed.

A connection that is lost before a commit, or is silent too long, is opened afresh: a write is tried three times, and an
import once. If a commit's reply is lost, the writer looks for its entry, and returns or runs again.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fairmark.errors import NotFoundError, StoreError
from fairmark.store import schema
from fairmark.store.backups import write_backup
from fairmark.store.base import Head, NewRow, RolledBackError, Row, Search, T
from fairmark.store.postgres_link import SILENCE_SECONDS, Link
from fairmark.store.sql import COLUMNS, SqlStore

_COLUMN_TYPES = ("int4", "int8", "text", "text", "text", "text", "bool", "text", "bytea")
_ROWS_WITH_COMMIT = 8  # more are quicker by COPY, though that takes two round trips
_ROWS_REWRITTEN_AT_ONCE = 1_000
_VACUUM_SECONDS = 3600
_MIGRATION_LOCK = int.from_bytes(b"Fairmark")
_SETTLING_SECONDS = 10
_SETTLING_PAUSE_SECONDS = 0.2

# Every query here is a short walk along an index. Compiling one would take far longer than running it.
_PLAIN_PLANS = "SET LOCAL enable_sort = off; SET LOCAL jit = off;"

# Each statement must see what the lock's last holder wrote. A node that freezes while it has the lock is cut off, and
# a commit is on disk even where the server's own setting would not wait for that.
_BEGIN = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    {_PLAIN_PLANS}
    SET LOCAL lock_timeout = '{SILENCE_SECONDS / 2}s';
    SET LOCAL idle_in_transaction_session_timeout = '45s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
"""


class PostgresStore(SqlStore):
    durable = True
    _prefix = "fairmark_"
    _body_holds = 'strpos(lower(body), lower(? COLLATE "C")) > 0'

    def __init__(self, url: str, *, create: bool) -> None:
        self._link = Link(url)
        self.name = self._link.name
        self._url = url
        self._held_head: Head | None = None  # known without asking while the lock is held
        self._unsent: list[NewRow] = []
        self._clock_offset = time.time() - time.monotonic()
        try:
            self._migrate(create=create)
        except BaseException:
            self.close()
            raise

    def writing(self, work: Callable[[], T]) -> T:
        def commit() -> tuple[T, Head, Head, RolledBackError | None]:
            before, result, after = self.head(), work(), self.head()
            try:
                self._commit(after if after != before else None)
            except RolledBackError as error:
                return result, before, after, error
            return result, before, after, None

        result, before, after, unanswered = self._locked(commit)
        if unanswered:
            self._settle(before, after, unanswered)
        return result

    def reading(self, work: Callable[[], T]) -> T:
        return self._link.transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", lambda _: work())

    def head(self) -> Head:
        return self._held_head or self._head_from(self._link.run(self._head_query()))

    def now(self) -> datetime:
        """The database's clock, as of the last look at the head and counted on from there."""
        return datetime.fromtimestamp(time.monotonic() + self._clock_offset, UTC)

    def search(self, search: Search) -> list[Row]:
        """Leaves the planner one index to choose. With missing or stale statistics it would read the whole log."""
        self._send()
        column, name = ("task", search.task) if search.task is not None else ("agent", search.agent)
        where, values = self._where(search._replace(task=None) if column == "task" else search._replace(agent=None))
        order = ["seq"]
        if name is not None:
            # Unlike an equality, a range keeps the column in the order, which then only its own index can give.
            where, values, order = f"{where} AND {column} BETWEEN ? AND ?", [*values, name, name], [column, "seq"]
        ordered = ", ".join(f"{each} DESC" if search.newest_first else each for each in order)
        sql = f"{_PLAIN_PLANS} SELECT {COLUMNS} FROM fairmark_entries WHERE {where} ORDER BY {ordered} LIMIT ?"
        return [Row(*row) for row in self._link.run(sql.replace("?", "%s"), [*values, search.limit], inline=True)]

    def by_keys(self, keys: Sequence[str]) -> list[Row]:
        # Written so that only the index of keys can serve: a young fleet has no statistics, and would be scanned.
        one = f"SELECT {COLUMNS} FROM fairmark_entries WHERE key = wanted AND fleet + 0 = ? LIMIT 1"
        sql = f"SELECT found.* FROM unnest(?::text[]) AS wanted, LATERAL ({one}) AS found"
        wanted = set(keys)
        rows = map(Row._make, [*self._run(sql, list(wanted), self._fleet), *self._unsent])
        return [row for row in rows if row.key in wanted]

    def append(self, rows: Sequence[NewRow]) -> None:
        self._unsent += rows
        self._held_head = Head(rows[-1][0], rows[-1][-1])
        if len(self._unsent) > _ROWS_WITH_COMMIT:
            self._send()

    def rewrite(self, rows: Sequence[Row]) -> None:
        self._send()
        given = "unnest(?::int8[], ?::text[], ?::text[], ?::text[], ?::text[]) AS new (seq, body, agent, key, task)"
        sql = (
            "UPDATE fairmark_entries AS old SET body = new.body, agent = new.agent, key = new.key, task = new.task"
            f" FROM {given} WHERE old.fleet = ? AND old.seq BETWEEN ? AND ? AND old.seq = new.seq"
        )
        for start in range(0, len(rows), _ROWS_REWRITTEN_AT_ONCE):
            some = [(r.seq, r.body, r.agent, r.key, r.task) for r in rows[start : start + _ROWS_REWRITTEN_AT_ONCE]]
            self._run(sql, *map(list, zip(*some, strict=True)), self._fleet, some[0][0], some[-1][0])

    def backup(self, destination: Path) -> None:
        """Copy every fleet to a SQLite file, each as of one moment, while writers carry on."""
        with closing(PostgresStore(self._url, create=False)) as source:
            write_backup(source, destination)

    def wipe(self, traces: Sequence[str]) -> None:
        self.shrink()

    def shrink(self) -> None:
        """A plain VACUUM frees space for new entries, and holds up nobody. If it fails, autovacuum comes later."""
        with suppress(StoreError), closing(Link(self._url, patience=_VACUUM_SECONDS)) as link:
            link.run("VACUUM fairmark_entries, fairmark_snapshots, fairmark_records")

    def close(self) -> None:
        self._link.close()

    def _run(self, sql: str, *values: object) -> list[Any]:
        return self._link.run(sql.replace("?", "%s"), values)

    def _locked(self, work: Callable[[], T]) -> T:
        def from_head(rows: list[Any]) -> T:
            self._held_head = self._head_from(rows)
            return work()

        # The table's own number keeps the locks of stores in different schemas apart.
        lock = f"SELECT pg_advisory_xact_lock('fairmark_fleets'::regclass::oid::int, {self._fleet})"
        try:
            return self._link.transaction(f"{_BEGIN} {lock}; {self._head_query()}", from_head)
        finally:
            self._held_head, self._unsent = None, []

    def _send(self) -> None:
        if self._unsent:
            sql = "COPY fairmark_entries FROM STDIN (FORMAT binary)"
            self._link.copy_in(sql, _COLUMN_TYPES, ((self._fleet, *row) for row in self._unsent))
            self._unsent = []

    def _commit(self, head: Head | None) -> None:
        """Send the last few entries, move the head and commit, all in one round trip."""
        statements, values = [], [value for row in self._unsent for value in row]
        if self._unsent:
            row = f"({self._fleet}{', %s' * len(Row._fields)})"
            statements.append(f"INSERT INTO fairmark_entries VALUES {', '.join([row] * len(self._unsent))}")
        if head:
            statements.append(f"UPDATE fairmark_fleets SET head_seq = %s, head_chain = %s WHERE id = {self._fleet}")
            values += head
        self._link.run("; ".join([*statements, "COMMIT"]), values, inline=True)

    def _settle(self, before: Head, after: Head, unanswered: RolledBackError) -> None:
        """The reply to a commit was lost. Return if it went through, which its last entry's hash tells."""
        if after == before:
            raise StoreError(unanswered.cause, unanswered.remedy, place=self.name)
        deadline = time.monotonic() + _SETTLING_SECONDS
        while True:
            try:
                # The lock comes only once the old session has committed or gone.
                found = self._locked(lambda: self.search(Search.at(after.seq)))
                break
            except StoreError as error:
                if time.monotonic() > deadline:
                    cause = "the connection was lost during a commit, which may or may not have been stored"
                    raise StoreError(cause, "Send it again: its id makes it count once.", place=self.name) from error
                time.sleep(_SETTLING_PAUSE_SECONDS)
        if [row.chain for row in found] != [after.chain]:
            raise unanswered

    def _head_query(self) -> str:
        seconds = "extract(epoch FROM clock_timestamp())::float8"
        return f"SELECT head_seq, head_chain, {seconds} FROM fairmark_fleets WHERE id = {self._fleet}"

    def _head_from(self, rows: list[Any]) -> Head:
        if not rows:
            raise StoreError("the fleet has been removed", "Restore it from a backup.", place=self.name)
        [(seq, chain, seconds)] = rows
        self._clock_offset = seconds - time.monotonic()
        return Head(seq, chain)

    def _migrate(self, *, create: bool) -> None:
        scripts = schema.migrations("postgres")
        version = self._version(len(scripts))
        if version == len(scripts):
            return
        if version == 0 and not create:
            raise NotFoundError(f"there is no store in {self.name}", "Check the URL, or make one with `fairmark init`.")
        [(encoding,)] = self._link.run("SHOW server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            remedy = "Create the database with ENCODING 'UTF8'."
            raise StoreError(f"its encoding, {encoding}, cannot hold every name", remedy, place=self.name)

        def migrate(_: object) -> None:
            # Another node may have migrated while this one waited for the lock.
            for script in scripts[self._version(len(scripts)) :]:
                self._link.run(script)
            self._link.run(f"UPDATE fairmark_format SET version = {len(scripts)}; COMMIT")

        self._link.transaction(f"{_BEGIN} SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})", migrate)

    def _version(self, known: int) -> int:
        # A query of the catalog sees a table that was made a moment ago, which a cached look-up by name may not.
        exists = (
            "SELECT 1 FROM pg_tables WHERE tablename = 'fairmark_format' AND schemaname = ANY(current_schemas(false))"
        )
        version = self._link.run("SELECT version FROM fairmark_format")[0][0] if self._link.run(exists) else 0
        schema.check_version(self.name, version, known)
        return int(version)
