"""Spans as either encoding gives them. They still hold prompts, so they are never stored."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from fairmark.errors import InputError

Value = str | bool | int | float
Attributes = Mapping[str, Value]  # lists and maps are left out

STATUS_OK, STATUS_ERROR = 1, 2
RUN_ID = re.compile(r"[0-9a-f]{32}-[0-9a-f]{16}")

_HEX = re.compile(r"[0-9a-f]*[1-9a-f][0-9a-f]*")


class Place(NamedTuple):
    """Which span, in lower-case hex."""

    trace: str
    span: str

    @property
    def run_id(self) -> str:
        return f"{self.trace}-{self.span}"


class Event(NamedTuple):
    name: str
    attributes: Attributes


class Span(NamedTuple):
    place: Place
    parent: str | None
    name: str
    start_ns: int
    end_ns: int
    status: int
    status_text: str
    attributes: Attributes
    resource: Attributes
    events: tuple[Event, ...]
    links: tuple[Place, ...]


class LogRecord(NamedTuple):
    place: Place | None
    event: Event


# What cannot be read stands as its error, so that the items beside it are kept.
Item = Span | LogRecord | InputError


def place_of(trace: str, span: str) -> Place:
    return Place(_checked_id("trace id", trace, 32), _checked_id("span id", span, 16))


def place_if_any(trace: str, span: str) -> Place | None:
    try:
        return place_of(trace, span)
    except InputError:
        return None


def parent_of(span: str) -> str | None:
    """Some senders write a root's parent as zeros."""
    return _checked_id("parent span id", span, 16) if span.strip("0") else None


def _checked_id(what: str, given: str, digits: int) -> str:
    if len(given) != digits or not _HEX.fullmatch(given := given.lower()):
        remedy = f"Give {digits // 2} bytes, not all zero. In JSON that is {digits} hex digits, not base64."
        raise InputError(f"a span has no valid {what}", remedy)
    return given
