"""JSON objects whose fields are checked as they are taken, with errors that give the line."""

import json
import re
from dataclasses import dataclass
from typing import Any, Self

from fairmark.errors import InputError, shown
from fairmark.intake.formats.json_stream import malformed
from fairmark.intake.sources import Source
from fairmark.model.parsing import parse_value, too_deep

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}\[\]]')
# Canavar shortens its text by UTF-16 units, which can cut a character in half.
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Node:
    source: Source
    first_line: int
    text: str
    path: tuple[str, ...]
    fields: dict[str, Any]

    @classmethod
    def parse(cls, text: str, source: Source, first_line: int = 1) -> Self:
        place = source.place(first_line)
        try:
            fields = json.loads(text)
        except json.JSONDecodeError as error:
            raise malformed(error.msg, text[error.pos :], source.place(first_line + error.lineno - 1)) from None
        except RecursionError:
            raise too_deep(place) from None
        except ValueError:
            raise InputError("a number is too long to read", "Correct it.", place=place) from None
        if not isinstance(fields, dict):
            raise InputError(f"the JSON cannot be {shown(fields)}", "Give an object of named fields.", place=place)
        return cls(source, first_line, text, (), fields)

    def child(self, key: str) -> "Node":
        """An empty one, if the key is missing."""
        fields = self.fields.get(key)
        if fields is not None and not isinstance(fields, dict):
            cause = f"{shown(key)} cannot be {shown(fields)}"
            raise self.located(InputError(cause, "Give an object of named fields."), key)
        return Node(self.source, self.first_line, self.text, (*self.path, key), fields or {})

    def get(self, key: str, kind: Any) -> Any:
        """None for a field that is missing, null or blank."""
        value = self.fields.get(key)
        if isinstance(value, str):
            value = _HALF_CHARACTER.sub("\ufffd", value).strip() or None
        elif isinstance(value, float) and value.is_integer():
            value = int(value)
        return None if value is None else self.checked(key, kind, key, value)

    def require(self, key: str, kind: Any) -> Any:
        if (value := self.get(key, kind)) is None:
            raise self.located(InputError(f"{key} is missing", "Add it."), key)
        return value

    def checked(self, key: str, kind: Any, label: str, value: object) -> Any:
        try:
            return parse_value(kind, label, value)
        except InputError as error:
            raise self.located(error, key) from None

    def located(self, error: InputError, *keys: str) -> InputError:
        line = self.first_line + self.text.count("\n", 0, self._offset((*self.path, *keys)))
        return InputError(error.cause, error.remedy, place=self.source.place(line))

    def _offset(self, wanted: tuple[str, ...]) -> int:
        """Where the key is, or else the nearest one that encloses it."""
        keys: list[str | None] = []
        offset = 0
        for token in _TOKEN.finditer(self.text):
            if token[0] in "{[":
                keys.append(None)
            elif token[0] in "}]":
                keys.pop()
            elif token[2]:
                keys[-1] = json.loads(token[1])
                if tuple(keys) == wanted[: len(keys)]:
                    offset = token.start()
        return offset
