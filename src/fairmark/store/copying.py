"""Copying fleets from one store into another, and making a file that appears only once it is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairmark.errors import ConflictError, StoreError, shown
from fairmark.store.base import Search, Store


def copy_fleet(source: Store, destination: Store) -> None:
    """While `destination` is writing, and holds nothing of this fleet: copy it as of one moment."""

    def copy() -> None:
        page = source.search(Search())
        while page:
            destination.append(page)
            page = source.search(Search(after=page[-1].seq))
        if destination.head() != source.head():
            remedy = "Run `fairmark verify` on it."
            raise StoreError("the log does not end where the store says it does", remedy, place=source.name)
        if snapshot := source.snapshot():
            destination.save_snapshot(snapshot)
        for kind in source.record_kinds():
            for key, value in source.records(kind).items():
                destination.put_record(kind, key, value)

    source.reading(copy)


@contextmanager
def new_file(destination: Path, *, mode: int) -> Iterator[Path]:
    """Gives an empty file to fill, which then takes the name `destination`."""
    if os.path.lexists(destination):
        raise ConflictError(f"{destination} already exists", "Give the path of a new file.")
    unfinished = Path(f"{destination}.{os.getpid()}.part")
    try:
        unfinished.touch(mode)
        yield unfinished
        unfinished.rename(destination)
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not a usable path"
        raise StoreError(f"{shown(str(destination))} cannot be written: {why}", "Give another path.") from error
    finally:
        with suppress(OSError, ValueError):
            unfinished.unlink()
