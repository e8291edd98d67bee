"""Copying a whole store into another of either kind, and checking the copy before it counts."""

from contextlib import closing

from fairmark.engine import integrity
from fairmark.errors import ConflictError, StoreError, shown
from fairmark.model.views import Verification
from fairmark.store import open_database
from fairmark.store.base import Store
from fairmark.store.copying import copy_fleet


def copy_store(source_location: str, destination_location: str) -> dict[str, Verification]:
    """Each fleet is copied whole or not at all. One that is there already is left alone, so a copy can be resumed."""
    with (
        closing(open_database(source_location, create=False)) as source,
        closing(open_database(destination_location, create=True)) as destination,
    ):
        fleets = source.fleets()
        for fleet in set(fleets).intersection(destination.fleets()):
            _is_copied(source, destination, fleet)  # refuse before anything is written
        return {fleet: _copy(source, destination, fleet) for fleet in fleets}


def _copy(source: Store, destination: Store, fleet: str) -> Verification:
    destination.use(fleet, create=True)

    def copy() -> Verification:
        if not _is_copied(source, destination, fleet):
            copy_fleet(source, destination)
        checked = integrity.verify(destination)
        if not checked.ok:
            cause = f"the copy of fleet {shown(fleet)} does not verify: {checked.problem}"
            raise StoreError(cause, "Run `fairmark verify` on the source. Nothing of this fleet was copied.")
        return checked

    return destination.writing(copy)


def _is_copied(source: Store, destination: Store, fleet: str) -> bool:
    source.use(fleet, create=False)
    destination.use(fleet, create=False)
    head = destination.head()
    if head.seq and head != source.head():
        remedy = "Copy into a new file, an empty database or an empty schema. A log is never overwritten."
        raise ConflictError(f"it already holds another log of fleet {shown(fleet)}", remedy, place=destination.name)
    return head.seq > 0
