"""JUnit XML, as pytest, Jest and most other test runners write it."""

import re
from collections.abc import Iterator
from typing import NoReturn
from xml.parsers import expat

from fairmark import limits
from fairmark.errors import InputError, shown
from fairmark.intake.formats.json_document import Record
from fairmark.intake.headers import ShapeError
from fairmark.intake.text import TextFile, too_long
from fairmark.intake.tools.tool import Tool

_ENDINGS = {"failure": "failure", "error": "crashed", "skipped": "cancelled"}
_ZONED = re.compile(r".*T.*(?:Z|[-+]\d\d:?\d\d)")  # most runners write local time, which could be hours off
_CHUNK_CHARS = 1 << 16


def is_xml(text: TextFile) -> bool:
    with text.open() as file:
        return re.match(r"\s*<(?:\?xml|!--|!DOCTYPE|[\w:]+(?:\s+[\w:]+=|\s*/?>\s*<))", file.read(1_000)) is not None


class Cases:
    """Streams the test cases. The text inside elements, which holds the output, is never gathered."""

    def __init__(self, text: TextFile) -> None:
        self._text = text

    def __iter__(self) -> Iterator[Record]:
        reading = _Reading(self._text)
        with self._text.open() as file:
            while chunk := file.read(_CHUNK_CHARS):
                yield from reading.feed(chunk)
        yield from reading.feed("")


class _Reading:
    def __init__(self, text: TextFile) -> None:
        self._source = text.source
        self._open: list[Record] = []  # for each open element, its test case or else what its suite says
        self._done: list[Record] = []
        self._unparsed = 0
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.CharacterDataHandler = self._advance
        self._parser.EntityDeclHandler = self._refuse_entities

    def feed(self, chunk: str) -> list[Record]:
        self._unparsed += len(chunk)
        if self._unparsed > 2 * limits.LINE_BYTES:
            raise too_long("one XML tag", self._place)
        try:
            self._parser.Parse(chunk if self._open else chunk.lstrip(), not chunk)
        except expat.ExpatError as error:
            cause = f"the XML is broken ({expat.ErrorString(error.code)})"
            raise InputError(cause, "Run the tests again.", place=self._place) from None
        done, self._done = self._done, []
        return done

    @property
    def _place(self) -> str:
        return self._source.place(self._parser.CurrentLineNumber)

    def _advance(self, _: str) -> None:
        self._unparsed = 0

    def _refuse_entities(self, *_: object) -> NoReturn:
        raise InputError("the XML declares entities, which can grow without end", "Remove them.", place=self._place)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._advance(tag)
        if not self._open and tag not in ("testsuites", "testsuite"):
            cause = f"the file is XML of {shown(tag)}, and only JUnit's is read"
            raise ShapeError(cause, "Save it as JUnit XML, CSV or JSON.", place=self._source.name)
        if len(self._open) >= limits.NESTING_DEPTH:
            cause = f"the XML's nesting is over the limit of {limits.NESTING_DEPTH} levels"
            raise InputError(cause, "Flatten it.", place=self._place)
        record = self._open[-1] if self._open else {}
        name = attributes.get("name", "")
        if tag == "testsuite":
            time = attributes.get("timestamp", "")[:50]
            record = record | {"suite": name, "timestamp": time if _ZONED.fullmatch(time) else None}
        elif tag == "testcase":
            group = attributes.get("classname", "")
            record = record | attributes | {"its result": "success", "test": f"{group}::{name}".removeprefix("::")}
            if attributes.get("status") in ("notrun", "disabled"):
                record["its result"] = "cancelled"
        elif tag == "property" and len(record) < 200:
            record[f"properties.{name}"] = attributes.get("value")
        elif tag in _ENDINGS and record.get("its result") == "success":
            record |= {"its result": _ENDINGS[tag], "type": attributes.get("type") if tag != "skipped" else None}
            # pytest calls any exception in a test a failure, and starts the message with its class.
            message = attributes.get("message", "")
            record["message"] = message if tag == "error" else "".join(re.findall(r"^[\w.]+(?=: )", message))
        self._open.append(record)

    def _end(self, tag: str) -> None:
        record = self._open.pop()
        if tag == "testcase":
            self._done.append(record)


CASES = Tool(
    name="JUnit XML",
    wrote=lambda _: True,
    fields={
        "agent": "properties.agent|properties.model",
        "outcome": "its result",
        "error": "message",
        "error_class": "type",
        "task_id": "test",
        "task_type": "properties.task_type|classname|suite",
        "version": "properties.version",
        "at": "timestamp",
        "duration_s": "time",
        "cost_usd": "properties.cost_usd",
    },
    one_time=True,
)
