"""The backup of a store that is not itself a SQLite file."""

from contextlib import closing
from functools import partial
from pathlib import Path

from fairmark.store.base import Store
from fairmark.store.copying import copy_fleet, new_file
from fairmark.store.sqlite import SqliteStore


def write_backup(source: Store, destination: Path) -> None:
    """Copy every fleet to a new SQLite file, which only its owner can read. It leaves `source` using the last one."""
    with new_file(destination, mode=0o600) as unfinished, closing(SqliteStore(str(unfinished), create=True)) as copy:
        for fleet in source.fleets():
            source.use(fleet, create=False)
            copy.use(fleet, create=True)
            copy.writing(partial(copy_fleet, source, copy))
