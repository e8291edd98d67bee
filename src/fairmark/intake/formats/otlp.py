"""Saved OTLP: a request in protobuf or JSON, or many, as the collector's file exporter writes them."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import IO, NamedTuple

from fairmark import limits
from fairmark.errors import InputError
from fairmark.intake.formats.trace_dialects import requests_in
from fairmark.intake.options import Options
from fairmark.intake.sources import Source
from fairmark.intake.text import TextFile, decoded
from fairmark.otlp import from_json
from fairmark.otlp.spans import Item

_JSON_START = re.compile(
    rb'[^\w{\["]*[{\[].{0,1000}?(?<![\\"])"(?:resource_?(?:[Ss]pans|[Ll]ogs|[Mm]etrics)"\s*:\s*\['
    rb'|batches"\s*:\s*\[\s*\{\s*"(?:resource|scopeSpans|instrumentationLibrarySpans)"'  # Tempo
    rb'|(?:traceID|spanID)"\s*:(?=.*"operationName"\s*:)|processes"\s*:\s*\{\s*"p\d+")',  # Jaeger
    re.DOTALL,
)
_SPAN_IDS = re.compile(rb"\x0a\x10.{16}\x12\x08", re.DOTALL)
_RESOURCE_SPANS = b"\x0a"  # the tag of a request's only field
_BETWEEN = re.compile(r"[\s\ufeff]*")


class Requests(NamedTuple):
    """Reading a request raises if it is broken, which leaves the others to be read."""

    format: str
    unit: str
    each: Iterator[tuple[int, Callable[[], Iterator[Item]]]]


def open_otlp(source: Source, options: Options) -> Requests | None:
    head = source.head
    if _JSON_START.match(head[:8000].replace(b"\0", b"")):
        return Requests("OTLP JSON", "line", _json_requests(decoded(source, options.encoding)))
    is_framed = head[:1] == b"\0" and head[4:5] == _RESOURCE_SPANS
    if (is_framed or head[:1] == _RESOURCE_SPANS) and _SPAN_IDS.search(head):
        return Requests("OTLP protobuf", "part", _protobuf_requests(source, _framed if is_framed else _resource))
    return None


def _json_requests(text: TextFile) -> Iterator[tuple[int, Callable[[], Iterator[Item]]]]:
    with text.open() as file:
        lines = filter(str.strip, _lines(file))
        first, second = (next(lines, "").strip() for _ in range(2))
        file.seek(0)
        if first.endswith("}") or (second.startswith('{"resource') and not first.startswith("[")):
            pieces = _lines(file)
        else:
            pieces = iter([file.read(limits.REQUEST_BYTES + 1)])
        for number, piece in enumerate(pieces, 1):
            yield number, partial(_json_items, piece)


def _lines(file: IO[str]) -> Iterator[str]:
    """One that is too long is cut just over the limit, so that it is refused alone."""
    while line := file.readline(limits.REQUEST_BYTES + 1):
        rest = line
        while len(rest) > limits.REQUEST_BYTES and not rest.endswith("\n"):
            rest = file.readline(limits.REQUEST_BYTES + 1)
        yield line


def _json_items(text: str) -> Iterator[Item]:
    """Of requests one after another, or in a list."""
    if len(text) > limits.REQUEST_BYTES:
        raise _too_large()
    end = 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        with from_json.explained():
            value, end = json.JSONDecoder().raw_decode(text, gap.end())
        for request in requests_in(value):
            yield from from_json.items(request)


def _protobuf_requests(
    source: Source, measure: Callable[[IO[bytes]], int]
) -> Iterator[tuple[int, Callable[[], Iterator[Item]]]]:
    from fairmark.otlp import from_protobuf  # needs an extra

    with source.path.open("rb") as file:
        for number in count(1):
            if not file.peek(1):
                return
            if (size := measure(file)) > limits.REQUEST_BYTES:
                raise _too_large(source.place(number, "part"))
            yield number, partial(from_protobuf.read_spans, file.read(size))


def _framed(file: IO[bytes]) -> int:
    """The collector writes each request's length before it."""
    return int.from_bytes(file.read(4), "big")


def _resource(file: IO[bytes]) -> int:
    """The length of the request's next field, which is a request by itself. So any number may follow each other."""
    start, head = file.tell(), file.read(6)
    file.seek(start)
    size = 0
    for place, byte in enumerate(head[1:] if head[:1] == _RESOURCE_SPANS else b""):
        size |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return place + 2 + size
    return limits.REQUEST_BYTES  # no such field: protobuf is left to judge what follows


def _too_large(place: str = "") -> InputError:
    return InputError(
        f"one OTLP request is over the limit of {limits.REQUEST_BYTES // 10**6} MB",
        "Save smaller requests: in JSON, one a line.",
        place=place,
    )
