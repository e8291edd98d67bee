"""Where the log is kept. Only this package imports a database driver."""

from fairmark.errors import InputError
from fairmark.store.base import Store
from fairmark.store.sqlite import SqliteStore


def open_store(location: str, fleet: str, *, create: bool) -> Store:
    scheme, is_url, _ = location.partition("://")
    if is_url or not location:
        what = f"{scheme}:// is not a kind of store" if is_url else "the store's name is empty"
        raise InputError(what, "Give the path of a SQLite file, or ':memory:'.")
    return SqliteStore(location, fleet, create=create)
