"""Terms, shares, money and times as people read them, for commands, reports and messages alike."""

from collections.abc import Callable
from datetime import UTC, datetime
from math import floor, log10

ABSENT = "-"


def spoken(term: str) -> str:
    """One of Fairmark's own terms, such as `very_good`, as it is said."""
    return term.replace("_", " ")


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def percent(share: float | None, places: int = 1, *, absent: str = ABSENT) -> str:
    return absent if share is None else f"{share:.{places}%}"


def dollars(amount: float | None, *, absent: str = ABSENT) -> str:
    """In cents, or to two figures where cents would hide the amount."""
    if amount is None:
        return absent
    places = min(8, 1 - floor(log10(amount))) if 0 < amount < 0.1 else 2
    return f"${amount:,.{places}f}"


def seconds(span: float | None, *, absent: str = ABSENT) -> str:
    return absent if span is None else f"{span:,.0f} s" if span >= 100 else f"{span:.3g} s"


def spread(typical: float | None, high: float | None, spell: Callable[[float | None], str]) -> str:
    """A median beside its 95th percentile."""
    return ABSENT if typical is None else f"{spell(typical)}; 1 in 20 over {spell(high)}"


def moment(at: datetime | None, *, spelt_out: bool = False) -> str:
    """A time in UTC. The short form sorts, and leaves the zone for its column or sentence to name."""
    if at is None:
        return ABSENT
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, %H:%M} UTC" if spelt_out else f"{at:%Y-%m-%d %H:%M}"
