"""Numbers, times and lists as they are said in a report."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from math import floor, log10

from fairmark.queries.sentences import counted
from fairmark.rules.levels import RUNGS

NOTHING = "\N{EN DASH}"


def percent(share: float | None, places: int = 1) -> str:
    return NOTHING if share is None else f"{share:.{places}%}"


def dollars(amount: float | None) -> str:
    """In cents, or to two figures where cents would hide the amount."""
    if amount is None:
        return NOTHING
    places = min(8, 1 - floor(log10(amount))) if 0 < amount < 0.1 else 2
    return f"${amount:,.{places}f}"


def moment(at: datetime) -> str:
    return f"{at.day} {at:%b %Y, %H:%M} UTC"


def duration(span: timedelta) -> str:
    minutes = span / timedelta(minutes=1)
    return counted(max(1, minutes), "minute") if minutes < 120 else counted(minutes / 60, "hour")


def level(number: int) -> str:
    return f"level {number} ({RUNGS[number].name})" if number else "no penalty"


def listed(names: Sequence[str], most: int = 3) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
