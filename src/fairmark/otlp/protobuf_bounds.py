"""Counting the values of a protobuf before it is parsed, since the two bytes of an empty span become hundreds."""

from functools import cache
from typing import Any

from fairmark import limits
from fairmark.errors import InputError

# A span or a log record takes as much memory to read as this many other values do.
_ITEM_VALUES = 10
_ITEMS = frozenset({"spans", "log_records"})
_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def check_values(descriptor: Any, body: bytes) -> None:
    """Raises `ValueError` for a body that cannot be walked to its end."""
    left = limits.OTLP_VALUES
    if len(body) // 2 * _ITEM_VALUES <= left:
        return
    at, end, parts = 0, len(body), _parts_of(descriptor)
    outer: list[tuple[int, dict[int, tuple[Any, int]]]] = []
    while at < len(body):
        while at == end:
            end, parts = outer.pop()
        tag, at = _varint(body, at)
        values = 1
        if tag & 7 == _SIZED:
            size, at = _varint(body, at)
            if tag in parts and at + size <= end:
                outer.append((end, parts))
                inner, values = parts[tag]
                end, parts = at + size, _parts_of(inner)
            else:
                at += size
        elif tag & 7 == _VARINT:
            _, at = _varint(body, at)
        else:
            at += _FIXED_BYTES.get(tag & 7, len(body))  # OTLP uses no other type
        if at > end:
            raise ValueError("a value runs past the end of its message")
        if (left := left - values) < 0:
            cause = f"the protobuf holds over the limit of {limits.OTLP_VALUES:,} values"
            raise InputError(f"{cause}, where a span counts as {_ITEM_VALUES}", "Send it in smaller parts.")


@cache
def _parts_of(descriptor: Any) -> dict[int, tuple[Any, int]]:
    """By tag: the fields that are messages themselves, and what each counts as."""
    fields = (field for field in descriptor.fields if field.message_type)
    return {f.number << 3 | _SIZED: (f.message_type, _ITEM_VALUES if f.name in _ITEMS else 1) for f in fields}


def _varint(body: bytes, at: int) -> tuple[int, int]:
    """A number, and where the next thing begins."""
    if at < len(body) and body[at] < 0x80:
        return body[at], at + 1
    number = 0
    for index, byte in enumerate(body[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise ValueError("a number has no end")
