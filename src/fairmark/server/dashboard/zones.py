"""Times as a viewer reads and types them."""

import re
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from fairmark.errors import InputError, shown

# A browser sets this cookie too, to its own zone, unless the viewer has chosen one.
COOKIE = "fairmark-zone"

# Both forms of `spelling.moment`, as they stand in Fairmark's sentences.
_IN_UTC = re.compile(r"\b(?:(\d{4}-\d\d-\d\d \d\d:\d\d)|(\d\d? [A-Z][a-z]{2} \d{4}, \d\d:\d\d)) UTC\b")


@cache
def names() -> list[str]:
    return sorted(available_timezones() - {"localtime"})


def named(name: str) -> ZoneInfo:
    if name not in names():
        raise InputError(f"there is no time zone {shown(name)}", "Choose one from the list.")
    return ZoneInfo(name)


def moment(at: datetime, zone: ZoneInfo) -> str:
    at = at.astimezone(zone)
    return f"{at.day} {at:%b %Y, %H:%M %Z}"


def localised(sentences: str, zone: ZoneInfo) -> str:
    def converted(found: re.Match[str]) -> str:
        spelling = "%Y-%m-%d %H:%M UTC" if found[1] else "%d %b %Y, %H:%M UTC"
        try:
            return moment(datetime.strptime(found[0], spelling).replace(tzinfo=UTC), zone)
        except (ValueError, OverflowError):  # a user's text that only looks like a time
            return found[0]

    return _IN_UTC.sub(converted, sentences)


def typed(field: str, text: str, zone: ZoneInfo) -> datetime:
    """A time without an offset is in `zone`, where it must name exactly one moment."""
    try:
        at = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{field} cannot be {shown(text)}", "Give a time such as 2026-03-02T09:15.") from None
    if at.tzinfo:
        return at
    if at.replace(tzinfo=zone).utcoffset() != at.replace(tzinfo=zone, fold=1).utcoffset():
        cause = f"the clocks in {zone.key} change around {text}, so that time comes twice or never"
        raise InputError(cause, "Choose UTC as your time zone, and give it in that.")
    return at.replace(tzinfo=zone)
