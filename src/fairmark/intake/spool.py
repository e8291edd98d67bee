"""Checked rows on disk. A scratch SQLite file does the sorting, in a fixed amount of memory."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import msgspec

from fairmark.intake.ordering import RowOrder
from fairmark.model.inputs import Report
from fairmark.model.terms import NEVER

# The file's number, the line, the report, and its derived id if it has one.
Entry = tuple[int, int, Report, str | None]

MICROSECOND = timedelta(microseconds=1)

_encode = msgspec.msgpack.Encoder().encode
# Keys that are the very strings of the fields' names are matched at once.
_fields = msgspec.msgpack.Decoder(dict[Literal[Report.__struct_fields__], Any]).decode  # type: ignore[valid-type]
# One stage done for many rows together stays in the processor's cache.
_BATCH = 256

_SET_UP = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA temp_store = FILE;
PRAGMA cache_size = -32000;
CREATE TABLE entries (n INTEGER PRIMARY KEY, file, line, agent, turn, time, id, derived, body);
CREATE TABLE repeats (n INTEGER PRIMARY KEY, first);
CREATE TABLE first_times (agent INTEGER PRIMARY KEY, time);
"""
# The driver binds None and bytes only after a slow search for an adapter, so it is given "" and a bytearray.
_INSERT = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, nullif(?, ''), nullif(?, ''), ?, ?)"
_NUMBER_DERIVED_REPEATS = """
WITH shared AS (SELECT id FROM entries WHERE derived GROUP BY file, id HAVING count(*) > 1)
UPDATE entries SET id = id || '-' || repeat
FROM (
    SELECT n, row_number() OVER (PARTITION BY file, id ORDER BY n) AS repeat
    FROM entries WHERE derived AND id IN shared
) AS numbered
WHERE entries.n = numbered.n AND repeat > 1
"""
_FIND_REPEATS = """
WITH shared AS (SELECT id FROM entries WHERE id IS NOT NULL GROUP BY id HAVING count(*) > 1)
INSERT INTO repeats
SELECT n, first FROM (SELECT n, min(n) OVER (PARTITION BY id) AS first FROM entries WHERE id IN shared)
WHERE n > first ORDER BY n
"""
_REPEATS = """
SELECT later.file, later.line, later.body, earlier.file, earlier.line, earlier.body
FROM repeats JOIN entries later ON later.n = repeats.n JOIN entries earlier ON earlier.n = repeats.first
ORDER BY repeats.n
"""
_UNREPEATED = """
SELECT file, line, body, iif(derived, id, NULL) FROM entries WHERE n NOT IN (SELECT n FROM repeats) ORDER BY n
"""
_BY_TIME = """
SELECT coalesce(time, (SELECT time FROM first_times WHERE agent = entries.agent)) AS moment,
    iif(derived, id, NULL), body
FROM entries ORDER BY moment, n
"""
_BY_TURN = "SELECT turn, iif(derived, id, NULL), body FROM entries ORDER BY turn, agent"


class Spool:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, check_same_thread=False)
        self._database.executescript(_SET_UP)
        self._orders: dict[str, RowOrder] = {}
        self.has_ids = False
        self.nominal = False  # whether any row says of itself that its time is not real
        self.unordered_agents: set[str] = set()  # those whose rows say so of themselves
        self.sequenced_agents: set[str] = set()

    def close(self) -> None:
        self._database.close()

    @property
    def orders(self) -> Mapping[str, RowOrder]:
        return self._orders

    def fill(self, entries: Iterable[Entry]) -> None:
        rest = iter(entries)
        while batch := list(islice(rest, _BATCH)):
            self._database.executemany(_INSERT, [*self._rows(batch)])
        first_times = ((order.number, order.first_time) for order in self._orders.values())
        self._database.executemany("INSERT INTO first_times VALUES (?, ?)", first_times)

    def number_derived_repeats(self) -> None:
        self._database.execute(_NUMBER_DERIVED_REPEATS)

    def repeats(self) -> Iterator[tuple[Entry, Entry]]:
        """Each row whose id came before, with the first row that had it."""
        self._database.execute(_FIND_REPEATS)
        for file, line, body, first_file, first_line, first_body in self._database.execute(_REPEATS):
            yield (file, line, _decode(body), None), (first_file, first_line, _decode(first_body), None)

    def unrepeated(self) -> Iterator[Entry]:
        """The rows that `repeats` did not give."""
        for file, line, body, derived_id in self._database.execute(_UNREPEATED):
            yield file, line, _decode(body), derived_id

    def by_time(self) -> Iterator[tuple[int, Report]]:
        """A row without a time has that of its agent's row before, or failing that the agent's first."""
        return self._reports(_BY_TIME)

    def by_turn(self) -> Iterator[tuple[int, Report]]:
        """Every agent's first row, then every agent's second, and so on. Turns count from 1."""
        return self._reports(_BY_TURN)

    def _reports(self, query: str) -> Iterator[tuple[int, Report]]:
        rows = self._database.execute(query)
        while batch := rows.fetchmany(_BATCH):
            yield from [(key, _decode(body, derived_id)) for key, derived_id, body in batch]

    def _rows(self, entries: Iterable[Entry]) -> Iterator[tuple[object, ...]]:
        orders = self._orders
        for file, line, report, derived_id in entries:
            order = orders.get(report.agent)
            if order is None:
                order = orders[report.agent] = RowOrder(len(orders))
            order.add(report.task_type, None if report.at is None else (report.at - NEVER) // MICROSECOND)
            if row_id := report.id or derived_id:
                self.has_ids = True
            if report.timing != "clock":
                self.nominal = True
                (self.unordered_agents if report.timing == "unordered" else self.sequenced_agents).add(report.agent)
            time, derived = "" if order.last_time is None else order.last_time, 0 if derived_id is None else 1
            yield file, line, order.number, order.rows, time, row_id or "", derived, bytearray(_encode(report))


def _decode(body: bytes, derived_id: str | None = None) -> Report:
    """Without the checks, which the row has passed and which take longer than the decoding."""
    return Report(**_fields(body)) if derived_id is None else Report(**_fields(body), id=derived_id)
