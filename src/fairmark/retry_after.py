"""The header Retry-After, for the client, webhooks and providers' errors alike."""

import re
from datetime import UTC, datetime


def seconds(header: str | None, *, otherwise: float) -> float:
    """The wait that it asks for, as a count of seconds or as a date."""
    if header and re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    from email.utils import parsedate_to_datetime  # slow to load, and seldom needed

    try:
        at = parsedate_to_datetime(header or "")
    except (ValueError, OverflowError):
        return otherwise
    return max(0, (at.replace(tzinfo=at.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
