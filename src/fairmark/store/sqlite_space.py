"""A SQLite file's unused space: wiping removed text from it, and giving it back. Only VACUUM holds up writers."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from mmap import ACCESS_READ, mmap
from pathlib import Path
from struct import unpack_from
from tempfile import TemporaryDirectory

from fairmark.store import sqlite_file
from fairmark.store.sqlite_file import run

_PIECE_BYTES = 8
_PAGES_AT_ONCE = 200
_INCREMENTAL = 2
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # by the type of a b-tree's page


def wipe(db: sqlite3.Connection, folder: Path, traces: Sequence[str]) -> None:
    """`secure_delete` misses the copies that page splits leave behind. If there may be one, write the file afresh."""
    if not traces or _holds_a_piece(db, folder, [trace.encode() for trace in traces]):
        run(db, "VACUUM")
    _empty_the_wal(db)


def shrink(db: sqlite3.Connection) -> None:
    if run(db, "PRAGMA auto_vacuum") != [(_INCREMENTAL,)]:
        run(db, f"PRAGMA auto_vacuum = {_INCREMENTAL}")  # which a file from the first release takes only this way
        run(db, "VACUUM")
    for _ in range(0, run(db, "PRAGMA freelist_count")[0][0], _PAGES_AT_ONCE):
        run(db, "BEGIN IMMEDIATE")
        for _ in range(_PAGES_AT_ONCE):
            run(db, "PRAGMA incremental_vacuum(1)")  # whatever it is asked, the driver runs it for one page
        run(db, "COMMIT")
        time.sleep(2 * sqlite_file.LOCK_POLL_SECONDS)
    _empty_the_wal(db)


def _empty_the_wal(db: sqlite3.Connection) -> None:
    run(db, "PRAGMA wal_checkpoint(PASSIVE)")  # the bulk of the work, which writers do not wait for
    deadline = time.monotonic() + sqlite_file.LOCK_WAIT_SECONDS
    while run(db, "PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
        if time.monotonic() > deadline:
            raise sqlite3.OperationalError("another connection is still reading it")
        time.sleep(sqlite_file.LOCK_POLL_SECONDS)


def _holds_a_piece(db: sqlite3.Connection, folder: Path, traces: Sequence[bytes]) -> bool:
    pieces = {trace[at : at + _PIECE_BYTES] for trace in traces for at in range(max(1, len(trace) - _PIECE_BYTES + 1))}
    [(page_bytes,)] = run(db, "PRAGMA page_size")
    # It reads a copy, page for page, because closing the file itself would drop this process's locks on it.
    with TemporaryDirectory(dir=folder) as scratch:
        with closing(sqlite3.connect(copy := Path(scratch, "pages"))) as other:
            run(other, "PRAGMA synchronous = OFF")
            db.backup(other)
        with copy.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as pages:
            leftovers = filter(None, (space.strip(b"\0") for space in _unused(pages, page_bytes)))
            return any(piece in leftover for leftover in leftovers for piece in pieces)


def _unused(pages: mmap, size: int) -> Iterator[bytes]:
    """As https://www.sqlite.org/fileformat.html lays it out."""
    for start in range(size, len(pages), size):
        kind, free_block, cells, content = unpack_from(">BHHH", pages, start)
        if kind in _HEADER_BYTES:
            yield pages[start + _HEADER_BYTES[kind] + 2 * cells : start + (content or size)]
            while 0 < free_block <= size - 4:
                following, length = unpack_from(">HH", pages, start + free_block)
                yield pages[start + free_block + 4 : start + free_block + length]
                free_block = following if following > free_block else 0
    [trunk] = unpack_from(">I", pages, 32)
    while trunk:
        following, leaves = unpack_from(">II", pages, (trunk - 1) * size)
        for page in (trunk, *unpack_from(f">{leaves}I", pages, (trunk - 1) * size + 8)):
            yield pages[(page - 1) * size : page * size]
        trunk = following
