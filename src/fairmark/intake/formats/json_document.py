"""A JSON file of any size as plain dicts and lists. A list too long to hold stays in the file until it is iterated."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from fairmark import limits
from fairmark.errors import InputError
from fairmark.intake.formats.json_stream import JsonStream
from fairmark.intake.text import TextFile, TooLongError
from fairmark.model.parsing import too_deep

Record = dict[str, Any]

_HELD_CHARS = 15_000_000
_TEXT_KEPT_CHARS = 1_000


class LongList:
    def __init__(self, document: "JsonDocument", position: int, depth: int) -> None:
        self._document, self._position, self._depth = document, position, depth

    def __iter__(self) -> Iterator[Any]:
        with self._document.stream_at(self._position) as stream:
            for _ in stream.items():
                yield self._document.read(stream, self._depth + 1)


class JsonDocument:
    """Iterates over the outermost objects: the only one, those of a list, or those of JSON Lines."""

    def __init__(self, text: TextFile) -> None:
        self._text = text
        self._chunk_starts = [0]
        self._long_first: tuple[Record, int, int] | None = None  # with where it ends; kept, as reading it is slow
        self.broken: dict[int, InputError] = {}  # lines passed over so far

    def __iter__(self) -> Iterator[Record]:
        position, line, is_lines = 0, 1, False
        if self._long_first:
            first, position, line = self._long_first
            is_lines = line == 1
            yield first
        with self.stream_at(position, line) as stream:
            while start := stream.peek():
                position, line = stream.position, stream.line
                if start == "[" and not is_lines:
                    yield from records_in(self.read(stream, 2) for _ in stream.items())
                    continue
                try:
                    value = self.read(stream, 1)
                except InputError as error:
                    if not is_lines:
                        raise
                    self.broken[line] = error
                    stream.seek(position, line)
                    stream.skip_line()
                    continue
                is_lines = stream.line == line
                if isinstance(value, dict) and line == 1 and position < 10 and stream.position > limits.LINE_BYTES * 3:
                    self._long_first = value, stream.position, stream.line
                yield from records_in(value if isinstance(value, list | LongList) else [value])
                if stream.peek() == ",":
                    stream.seek(stream.position + 1, stream.line)

    @contextmanager
    def stream_at(self, position: int, line: int = 1) -> Iterator[JsonStream]:
        with self._text.open() as file:
            stream = JsonStream(file, self._text.source, self._chunk_starts)
            stream.seek(position, line)
            yield stream

    def read(self, stream: JsonStream, depth: int) -> Any:
        try:
            return stream.value(limited=False)
        except TooLongError:
            if depth > limits.NESTING_DEPTH:
                raise too_deep(stream.place) from None
        if stream.peek() == "{":
            return self._long_object(stream, depth)
        if stream.peek() != "[":
            return stream.skip_text()[:_TEXT_KEPT_CHARS]
        long_list = LongList(self, stream.position, depth)
        for _ in stream.items():
            self.read(stream, depth + 1)
        return long_list

    def _long_object(self, stream: JsonStream, depth: int) -> Record:
        record, held = {}, 0
        for _ in stream.items():
            key, start = stream.key(), stream.position
            value = self.read(stream, depth + 1)
            if type(value) is str:
                value = value[:_TEXT_KEPT_CHARS]
            record[key] = value
            held += len(key) + (min(stream.position - start, 3 * limits.LINE_BYTES) if _is_held(value) else 100)
            if held > _HELD_CHARS:
                cause = f"one JSON object is over the limit of {_HELD_CHARS // 10**6} MB, apart from its long lists"
                raise InputError(cause, "Save its records as a list, or one a line.", place=stream.place)
        return record


def _is_held(value: Any) -> bool:
    return isinstance(value, dict | list)


def at(value: Any, path: str) -> Any:
    """What a path such as `eval.model` or `events.0.timestamp` leads to, or None. `a|b` is `a`, or failing that `b`."""
    for choice in path.split("|"):
        found = value.get(choice) if isinstance(value, dict) else None  # a key may hold dots of its own
        if found is None and "." in choice:
            found = value
            for step in choice.split("."):
                found = _member(found, step)
        if found is not None and found != "":
            return found
    return None


def _member(value: Any, step: str) -> Any:
    if isinstance(value, dict):
        return value.get(step)
    return next((item for index, item in enumerate(list_of(value)) if str(index) == step), None)


def text_at(value: Any, path: str) -> str:
    return found if isinstance(found := at(value, path), str) else ""


def object_at(value: Any, path: str) -> Record:
    return found if isinstance(found := at(value, path), dict) else {}


def records_at(value: Any, path: str) -> Iterator[Record]:
    return records_in(list_of(at(value, path)))


def list_of(value: Any) -> Iterable[Any]:
    return value if isinstance(value, list | LongList) else ()


def records_in(values: Iterable[Any]) -> Iterator[Record]:
    return (value for value in values if isinstance(value, dict))
