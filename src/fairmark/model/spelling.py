"""Terms, shares, money and times as people read them, for commands, reports and messages alike."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from math import floor, log10

ABSENT = "-"
MODES = {
    "enforce": "automatic penalties restrict agents",
    "shadow": "automatic penalties are shown, but restrict nobody",
    "manual": "scores and penalties change only by hand",
}


def spoken(term: str) -> str:
    """One of Fairmark's own terms, such as `very_good`, as it is said."""
    return term.replace("_", " ")


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def percent(share: float | None, places: int = 1, *, absent: str = ABSENT) -> str:
    return absent if share is None else f"{share:.{places}%}"


def mark(score: float) -> str:
    """Trust or reputation. Rounding up could carry it over the line that its status or tier is named for."""
    return f"{floor(round(10 * score, 6)) / 10:g}"


def dollars(amount: float | None, *, absent: str = ABSENT) -> str:
    """In cents, or to two figures where cents would hide the amount."""
    if amount is None:
        return absent
    places = min(8, 1 - floor(log10(amount))) if 0 < amount < 0.1 else 2
    return f"${amount:,.{places}f}"


def seconds(span: float | None, *, absent: str = ABSENT) -> str:
    return absent if span is None else f"{span:,.0f} s" if span >= 100 else f"{span:.3g} s"


def duration(span: timedelta | float | None, *, absent: str = ABSENT) -> str:
    """Of a timedelta or of seconds: in minutes, or once there are two of them in hours or days."""
    if span is None:
        return absent
    hours = span / timedelta(hours=1) if isinstance(span, timedelta) else span / 3600
    if hours < 2:
        return counted(max(1, 60 * hours), "minute")
    return counted(hours, "hour") if hours < 48 else counted(hours / 24, "day")


def spread(typical: float | None, high: float | None, spell: Callable[[float | None], str]) -> str:
    """A median beside its 95th percentile."""
    return ABSENT if typical is None else f"{spell(typical)}; 1 in 20 over {spell(high)}"


def moment(at: datetime | None, *, spelt_out: bool = False) -> str:
    """A time in UTC. The short form sorts, and leaves the zone for its column or sentence to name."""
    if at is None:
        return ABSENT
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, %H:%M} UTC" if spelt_out else f"{at:%Y-%m-%d %H:%M}"
