"""JSON Lines, a JSON list, an object that wraps a list, and objects one after another."""

import json
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from fairmark import limits
from fairmark.errors import InputError, shown
from fairmark.intake.formats.json_stream import DECODER, JsonStream, malformed
from fairmark.intake.headers import ShapeError, fold, is_header, no_header
from fairmark.intake.options import Options
from fairmark.intake.table import Header, Row, Structure, Table
from fairmark.intake.text import TextFile
from fairmark.model.parsing import check_depth, too_deep

_Records = Iterator[tuple[int, Any]]

_LIST_START = re.compile(r"^\s*\[\s*(?:[\[\]{\"]|//|$)", re.MULTILINE)
_NOT_DATA = ("//", "#", "```")
_LIST, _OBJECT = Structure("[...]"), Structure("{...}")


def is_json(text: TextFile) -> bool:
    start = "".join(_first_lines(text)[:1]).lstrip()
    return start.startswith("{") or _LIST_START.match(start) is not None


def _first_lines(text: TextFile) -> list[str]:
    with text.open() as file:
        head = file.read(2 * limits.LINE_BYTES)
    return [line for line in re.split(r"[\r\n]+", head.lstrip("\ufeff"), maxsplit=1000) if _is_data(line)]


def open_json(text: TextFile, options: Options) -> Table:
    lines = _first_lines(text)
    if lines[0].lstrip().startswith("{") and _is_one_a_line(lines, options):
        rows = partial(record_rows, partial(_line_records, text))
        return Table(format="jsonl", rows=rows, expected_rows=text.line_count or None, encoding=text.encoding)
    return Table(format="json", rows=partial(record_rows, partial(_records, text, options)), encoding=text.encoding)


def _is_data(line: str) -> bool:
    line = line.strip()
    return bool(line) and not line.startswith(_NOT_DATA)


def _is_one_a_line(lines: list[str], options: Options) -> bool:
    if len(lines) < 2:
        return False
    if isinstance(first := _parsed(lines[0]), dict):
        return is_record(first, options) or not _lists_records(first, options)
    # A broken first line is only a bad row, unless it opens something that the next lines go on with.
    return "[" not in lines[0] and lines[1].startswith("{") and not lines[0].rstrip().endswith(":")


def _parsed(line: str) -> Any:
    try:
        return DECODER.decode(line.strip().removeprefix("\ufeff").removesuffix(","))
    except json.JSONDecodeError as error:
        return malformed(error.msg, error.doc[error.pos :])
    except RecursionError:
        return too_deep()


def _line_records(text: TextFile) -> Generator[tuple[int, Any], None, None]:
    with closing(text.lines()) as lines:
        for number, line in enumerate(lines, 1):
            if line[0] == "{" or _is_data(line):
                yield number, _parsed(line)


def _records(text: TextFile, options: Options) -> Generator[tuple[int, Any], None, None]:
    with text.open() as file:
        is_wrapper = _starts_with_wrapper(JsonStream(file, text.source), options)
        file.seek(0)
        stream = JsonStream(file, text.source)
        while start := stream.peek():
            if start == "[":
                yield from listed(stream)
            elif is_wrapper:
                yield from _Wrapper(stream, options).records()
            else:
                yield stream.line, stream.value()


def listed(stream: JsonStream) -> _Records:
    for _ in stream.items():
        yield stream.line, stream.value()


def _starts_with_wrapper(stream: JsonStream, options: Options) -> bool:
    if stream.peek() != "{":
        return False
    try:
        first = stream.value()
    except InputError:
        return True  # too large for one record; if it is broken instead, the search will say where
    return not is_record(first, options) or (_lists_records(first, options) and not stream.peek())


def _lists_records(value: dict[str, Any], options: Options) -> bool:
    return any(is_record(items[0], options) for items in value.values() if isinstance(items, list) and items)


def is_record(value: Any, options: Options) -> bool:
    try:
        return isinstance(value, dict) and is_header(tuple(flattened(value)), options)
    except InputError:
        return True  # so that it is refused as a row, with its line


class _Wrapper:
    """Finds the one list of outcomes in an object, at any depth."""

    def __init__(self, stream: JsonStream, options: Options) -> None:
        self._stream = stream
        self._options = options
        self._found: str | None = None
        self._nearest: list[Header] = []
        self._has_empty_list = False

    def records(self) -> _Records:
        place = self._stream.place
        yield from self._search("", 1)
        if self._found is not None:
            return
        if self._options.sheet is not None:
            cause = f"the JSON has no list called {shown(self._options.sheet)}"
            raise ShapeError(cause, "Give --sheet the key of the list of outcomes.", place=place)
        if self._nearest:
            raise no_header(self._nearest, self._options, place)
        if not self._has_empty_list:
            raise ShapeError(
                "the JSON holds no list of outcomes",
                "Give a list of objects, each with an agent and an outcome; --column FIELD=KEY names other keys.",
                place=place,
            )

    def _search(self, key: str, depth: int) -> _Records:
        stream = self._stream
        if depth > limits.NESTING_DEPTH:
            raise too_deep(stream.place)
        if stream.peek() == "{":
            for _ in stream.items():
                yield from self._search(stream.key(), depth + 1)
        elif stream.peek() == "[":
            items = listed(stream)
            first = next(items, None)
            if first is None:
                self._has_empty_list = True
            elif self._takes(key, first[1]):
                yield first
                yield from items
            for _ in items:
                pass
        else:
            stream.value()

    def _takes(self, key: str, first: Any) -> bool:
        if self._options.sheet is not None:
            if key != self._options.sheet:
                return False
        elif not is_record(first, self._options):
            if isinstance(first, dict) and first and len(self._nearest) < 10:
                self._nearest.append(tuple(first))
            return False
        elif self._found is not None:
            raise InputError(
                f"both {shown(self._found)} and {shown(key)} hold outcomes",
                "Choose one with --sheet KEY.",
                place=self._stream.place,
            )
        self._found = key
        return True


def record_rows(records: Callable[[], Generator[tuple[int, Any], None, None]]) -> Generator[Row, None, None]:
    header: Header = ()
    with closing(records()) as numbered:
        for line, record in numbered:
            try:
                cells = _cells(record)
            except InputError as error:
                yield line, (), error
                continue
            if (keys := tuple(cells)) != header:
                header = keys
            yield line, header, list(cells.values())


def _cells(record: Any) -> dict[str, str]:
    if isinstance(record, InputError):
        raise record
    if not isinstance(record, dict):
        raise InputError(f"{shown(record)} is not an object", 'Give objects such as {"agent": "a", "outcome": "pass"}.')
    return flattened(record)


def flattened(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Keys of inner objects become columns such as `agent.name`."""
    cells: dict[str, str] = {}
    for key, value in record.items():
        name = prefix + key
        if isinstance(value, str):
            cells[name] = value
        elif isinstance(value, dict | list):
            if not prefix:
                check_depth([value])
            if isinstance(value, list):
                cells[name] = _LIST
            elif fold(key) == "quality":
                cells[name] = Structure(json.dumps(value))
            else:
                cells[name] = _OBJECT
                cells |= flattened(value, f"{name[: limits.NAME_CHARS]}.")
        else:
            cells[name] = cell_of(value)
    return cells


def cell_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, bool):
        return "" if value is None else "true" if value else "false"
    return _OBJECT if isinstance(value, dict) else _LIST
