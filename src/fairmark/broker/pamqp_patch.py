"""Reading message properties that the broker passes on and the library cannot decode.

A binary message id or a timestamp in nanoseconds makes pamqp raise while it reads a frame. That closes the
connection before any consumer sees the message, so it would come back for ever and block its queue. There is no
setting for this, only the table of decoders.
"""

from typing import Any

from pamqp import decode


def install() -> None:
    decode.METHODS.update(shortstr=_text, timestamp=_timestamp, table=_table)


def _text(data: bytes) -> tuple[int, Any]:
    end = 1 + data[0]
    return end, data[1:end].decode(errors="backslashreplace")


def _timestamp(data: bytes) -> tuple[int, Any]:
    try:
        return decode.timestamp(data)
    except (ValueError, OverflowError, OSError):
        return 8, None


def _table(data: bytes) -> tuple[int, Any]:
    try:
        return decode.field_table(data)
    except (ValueError, ArithmeticError, OSError, RecursionError):
        return 4 + int.from_bytes(data[:4]), {}
