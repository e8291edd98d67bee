"""The header Retry-After, for the client and for webhooks alike."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def seconds(header: str | None, *, otherwise: float) -> float:
    """The wait that it asks for, as a count of seconds or as a date."""
    if header and header.isdecimal():
        return float(header)
    try:
        at = parsedate_to_datetime(header or "")
    except (ValueError, OverflowError):
        return otherwise
    return max(0, (at.replace(tzinfo=at.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
