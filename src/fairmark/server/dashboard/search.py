"""Searching the log for the words that a page shows."""

from itertools import islice
from typing import Any

from fairmark.audit import words
from fairmark.core.routing.levels import RUNGS
from fairmark.fleet import Fleet
from fairmark.model.spelling import spoken
from fairmark.model.views import LogEntry
from fairmark.server.dashboard.wording import gist

_PAGE, _MOST_PAGES = 500, 10
# Words that a line may show, though its entry does not hold them.
_ONLY_SHOWN = " ".join(
    [*map(words.level, range(len(RUNGS))), "by trust only for not enforced as is excuses verdict withdrawn"]
).casefold()


def search(fleet: Fleet, text: str, before: int, limit: int, **among: Any) -> tuple[list[LogEntry], int | None]:
    """The newest entries that have every word, and the entry to go on from if there may be more."""
    wanted = text.casefold().split()
    stored = (word for word in wanted if word.isascii() and word.isalpha() and word not in _ONLY_SHOWN)
    narrowing, size = max(stored, key=len, default=None), _PAGE if wanted else limit + 1
    found: list[LogEntry] = []
    for _ in range(_MOST_PAGES):
        page = fleet.log(before=before, text=narrowing, newest_first=True, limit=size, **among)
        matching = (entry for entry in page for said in [_said(entry)] if all(word in said for word in wanted))
        found += islice(matching, limit + 1 - len(found))
        if len(found) > limit:
            return found[:limit], found[limit - 1].seq
        if len(page) < size:
            return found, None
        before = page[-1].seq
    return found, before


def _said(entry: LogEntry) -> str:
    by = f"by {entry.actor}" if entry.actor else ""
    return f"{entry.agent or ''} {spoken(entry.kind)} {entry.kind} {gist(entry)} {by} {entry.data}".casefold()
