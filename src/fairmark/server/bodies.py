"""Reading a request's body within the limits."""

import asyncio
import codecs
import re
import zlib
from typing import Any

import msgspec

from fairmark import limits
from fairmark.calls import TooLargeError
from fairmark.errors import InputError, shown
from fairmark.model.parsing import check_depth, too_deep
from fairmark.server.guard import header
from fairmark.server.replies import AnyRequest

ARRIVAL_S = 30.0
_WINDOW_BITS = {"gzip": 31, "x-gzip": 31, "deflate": 15}
ENCODINGS = frozenset({"identity", *_WINDOW_BITS})
# Each member of a gzip stream costs a copy of the rest, so very many tiny ones would be slow to refuse.
_MOST_MEMBERS = 100
MOST_VALUES = 50 * limits.BATCH_ITEMS
# Up to the next comma or opening bracket that is outside any string. One of these comes before each value.
_TO_NEXT_VALUE = rb'(?:[^"[{,]++|"(?:[^"\\]++|\\.)*+")*+[\[{,]'


async def read_body(request: AnyRequest, most: int = limits.REQUEST_BYTES) -> bytes:
    """The body, decompressed. Reading stops as soon as it is over the limit."""
    declared = header(request, b"content-length")
    if declared and int(declared) > most:
        raise _too_large("the request", most)
    body = bytearray()
    try:
        async with asyncio.timeout(ARRIVAL_S):
            while True:
                message = await request.receive()
                if message["type"] != "http.request":
                    raise InputError("the connection closed before the body was complete", "Send it again.")
                body += message.get("body", b"")
                if len(body) > most:
                    raise _too_large("the request", most)
                if not message.get("more_body"):
                    break
    except TimeoutError:
        raise InputError(f"the body did not arrive within {ARRIVAL_S:g} seconds", "Send it again.") from None
    encoding = encoding_of(request)
    return bytes(body) if encoding == "identity" else decompressed(bytes(body), encoding, most)


def encoding_of(request: AnyRequest) -> str:
    return (header(request, b"content-encoding") or "identity").strip().lower()


def parse_json(body: bytes) -> Any:
    """An empty body is an empty object."""
    check_values(body, MOST_VALUES)
    try:
        value = msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8) or b"{}")
    except RecursionError:
        raise too_deep() from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"the body is not valid JSON ({error})", "Send JSON in UTF-8, with finite numbers.") from None
    if body.count(b"[") + body.count(b"{") > limits.NESTING_DEPTH:
        check_depth(value)
    return value


def check_values(json: bytes, most: int) -> None:
    """Count before decoding, since the three bytes of `[],` become a list of 64."""
    if len(json) > most and re.match(b"(?:%b){%d}+" % (_TO_NEXT_VALUE, most + 1), json, re.DOTALL):
        raise TooLargeError(f"the body holds over the limit of {most:,} values", "Send it in smaller parts.")


def decompressed(data: bytes, encoding: str, most: int = limits.REQUEST_BYTES) -> bytes:
    if encoding not in _WINDOW_BITS:
        raise InputError(f"Content-Encoding cannot be {shown(encoding)}", "Use gzip, deflate or none.")
    body = b""
    for _ in range(_MOST_MEMBERS):
        member = zlib.decompressobj(_WINDOW_BITS[encoding])
        try:
            body += member.decompress(data, most + 1 - len(body))
        except zlib.error:
            break
        if len(body) > most:
            raise _too_large("the decompressed request", most)
        if not member.eof:
            break
        if not (data := member.unused_data):
            return body
    raise InputError(f"the body is not one whole {encoding} stream", "Compress it again, or drop Content-Encoding.")


def _too_large(what: str, most: int) -> TooLargeError:
    return TooLargeError(f"{what} is over the limit of {most // 10**6} MB", "Send it in smaller parts.")
