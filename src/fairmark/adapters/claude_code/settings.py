"""A JSON file that belongs to the user: read strictly, and written back in its own layout."""

import json
import re
import shutil
from math import isfinite
from pathlib import Path
from typing import Any

from fairmark.errors import InputError, shown


class Settings:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._text = path.read_bytes().decode() if path.exists() else "{}\n"
            self.values: dict[str, Any] = self._parsed()
            _check_shape(self.values)
        except (ValueError, RecursionError) as error:
            remedy = "Mend it and try again. Nothing was changed."
            raise InputError(f"it cannot be read as settings ({error})", remedy, place=str(path)) from None

    def save(self) -> None:
        if self._path.exists() and self.values == self._parsed():
            return
        indent = re.search(r'^([ \t]+)"', self._text, re.MULTILINE)
        text = json.dumps(self.values, indent=indent[1] if indent else 2, ensure_ascii=False)
        text = text.replace("\n", "\r\n") if "\r\n" in self._text else text
        mark = "\ufeff" * self._text.startswith("\ufeff")
        replace(self._path, mark + text + self._text[len(self._text.rstrip()) :])

    def _parsed(self) -> Any:
        text = self._text.removeprefix("\ufeff").rstrip()
        return json.loads(text or "{}", object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite)


def replace(path: Path, text: str) -> None:
    """All or nothing, through a link, and keeping the file's permissions."""
    path = path.resolve()
    draft = path.with_name(f"{path.name}.fairmark-draft")
    try:
        draft.touch()
        if path.exists():
            shutil.copymode(path, draft)
        draft.write_bytes(text.encode(errors="backslashreplace"))  # a lone surrogate goes back to JSON's own escape
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Writing the file back would drop one of the two."""
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in values:
            raise ValueError(f"{shown(name)} is given twice")
        values[name] = value
    return values


def _finite(text: str) -> float:
    if not isfinite(number := float(text)):
        raise ValueError(f"{shown(text)} is not a finite number")
    return number


def _check_shape(values: object) -> None:
    if not isinstance(values, dict):
        raise ValueError("it is not a JSON object")
    if not isinstance(hooks := values.get("hooks", {}), dict):
        raise ValueError("'hooks' is not an object")
    for event, groups in hooks.items():
        if not (_are_objects(groups) and all(_are_objects(group.get("hooks", [])) for group in groups)):
            raise ValueError(f"the hooks of {shown(event)} are not a list of matchers, each with a list of hooks")


def _are_objects(items: object) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict) for item in items)
