"""Where the log is kept. Only this package imports a database driver.

The tables are the same in both databases, with the prefix `fairmark_` in PostgreSQL:

- `fleets`: a fleet's name, and the number and hash of its last entry.
- `entries`: `seq` runs without gaps from 1, or from the last prune. `body` is JSON with `seq`, `at` and `event`, and
  `chain` is as `engine.codec` says. `kind`, `agent`, `key` (the caller's id), `task` and `notable` serve look-ups.
- `snapshots`: a fleet's state as of one entry.
- `records`: what the chain leaves out, such as a webhook's secret, a follower's cursor and attachments.

The format's version is SQLite's `user_version`, or PostgreSQL's table `fairmark_format`.
"""

import re

from fairmark.addresses import without_password
from fairmark.errors import InputError, MissingExtraError, NotFoundError
from fairmark.store.base import Store
from fairmark.store.memory import MEMORY, MemoryStore
from fairmark.store.sqlite import SqliteStore

_KINDS = "Give the path of a SQLite file, a postgresql:// URL, or ':memory:'."
_KEYWORD_SETTINGS = re.compile(r"(^|\s)(host|dbname|user|password)\s*=")


def open_store(location: str, fleet: str, *, create: bool) -> Store:
    store = open_database(location, create=create)
    try:
        store.use(fleet, create=create)
    except BaseException:
        store.close()
        raise
    return store


def open_database(location: str, *, create: bool) -> Store:
    """A store that has not yet been told which of its fleets to use."""
    if location == MEMORY:
        if not create:
            raise NotFoundError("a store in memory holds nothing yet", "Give a SQLite file or a postgresql:// URL.")
        return MemoryStore()
    scheme, is_url, _ = location.partition("://")
    if is_url and scheme in ("postgresql", "postgres"):
        try:
            from fairmark.store.postgres import PostgresStore
        except ImportError as error:
            raise MissingExtraError("A PostgreSQL store", "postgres") from error
        return PostgresStore(location, create=create)
    if is_url:
        raise InputError(f"{without_password(scheme)[:40]}:// is not a kind of store", _KINDS)
    if scheme.lower().startswith(("postgresql:", "postgres:")):
        raise InputError("the store's URL lacks the two slashes after its scheme", _KINDS)
    if not location:
        raise InputError("the store's name is empty", _KINDS)
    if _KEYWORD_SETTINGS.search(location):
        raise InputError("the store is given as keyword settings, which would make a file of that name", _KINDS)
    return SqliteStore(location, create=create)
