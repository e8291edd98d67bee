"""The leaderboard as a visitor has sorted, filtered and paged it."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from typing import Generic, NamedTuple, TypeVar

from fairmark.model.views import Standing

T = TypeVar("T")
Query = Mapping[str, str]

SORTS: dict[str, Callable[[Standing], float | str]] = {
    "agent": lambda standing: standing.agent.casefold(),
    "success": lambda standing: standing.success_rate or 0,
    "tasks": lambda standing: standing.tasks,
    "trust": lambda standing: standing.trust,
    "reputation": lambda standing: standing.reputation,
    "penalty": lambda standing: standing.level,
}
FILTERS: dict[str, Callable[[Standing], bool]] = {
    "penalised": lambda standing: standing.level > 0,
    "unavailable": lambda standing: not standing.available,
    "low_trust": lambda standing: standing.status in ("warning", "probation", "critical"),
    "provisional": lambda standing: standing.provisional,
}


class Slice(NamedTuple, Generic[T]):
    rows: Sequence[T]
    number: int
    pages: int
    total: int


def page_of(rows: Sequence[T], query: Query, size: int) -> Slice[T]:
    """A page past the end gives the last, since lists shrink while people read them."""
    pages = max(1, ceil(len(rows) / size))
    number = min(whole_number(query, "page") or 1, pages)
    return Slice(rows[(number - 1) * size : number * size], number, pages, len(rows))


def whole_number(query: Query, name: str) -> int | None:
    given = query.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 19 else None


def arranged(standings: Sequence[Standing], query: Query) -> list[tuple[int, Standing]]:
    """Each keeps its rank in the whole fleet. A sort that starts with a minus runs downwards."""
    text, keep = query.get("q", "").strip().casefold(), FILTERS.get(query.get("show", ""))
    rows = [(rank, s) for rank, s in enumerate(standings, 1) if text in s.agent.casefold() and (not keep or keep(s))]
    sort = query.get("sort", "")
    # Beside a task type, these two columns are of that type, by which the rows are already ranked.
    if (key := SORTS.get(sort.removeprefix("-"))) and not (query.get("type") and sort.endswith(("success", "tasks"))):
        rows.sort(key=lambda row: key(row[1]), reverse=sort.startswith("-"))
    return rows
