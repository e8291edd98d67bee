"""Replies as read-only objects with the attributes of the library's results.

JSON does not say which texts are times, nor what a field that was left out stands for. `shapes.json` does, and
`make reference` writes it from the library's own types.
"""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

_SHAPES = json.loads(Path(__file__).with_name("shapes.json").read_bytes())
CALL_SHAPES: Mapping[str, Mapping[str, Any]] = _SHAPES["calls"]
RESULT_SHAPES: Mapping[str, Mapping[str, Any]] = _SHAPES["results"]


class Result:
    """`vars(result)` gives its fields."""

    def __init__(self, /, **fields: Any) -> None:
        vars(self).update(fields)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a result cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a result cannot be changed")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class Brief(Result):
    text: str

    def __str__(self) -> str:
        return self.text


class Explanation(Result):
    summary: str

    def __str__(self) -> str:
        return self.summary


class PenaltyView(Result):
    penalty_id: str

    @property
    def id(self) -> str:
        return self.penalty_id


class Case(Result):
    findings: tuple[Any, ...]

    @property
    def conclusive(self) -> bool:
        return any(finding.conclusive for finding in self.findings)


class Token(Result):
    name: str
    agent: str | None

    @property
    def holder(self) -> str:
        return self.agent or self.name


class NewToken(Token):
    pass


_WITH_BEHAVIOUR = {kind.__name__: kind for kind in (Brief, Explanation, PenaltyView, Case, Token, NewToken)}


def shaped(value: Any, shape: str | None) -> Any:
    """A shape is "time", a result's name, or None for plain values. In a list, it is that of each item."""
    if isinstance(value, list):
        return tuple(shaped(item, shape) for item in value)
    if value is None or shape is None:
        return value
    if shape == "time":
        return datetime.fromisoformat(value)
    shapes, fields = RESULT_SHAPES[shape]["fields"], RESULT_SHAPES[shape]["omitted"] | value
    kind = _WITH_BEHAVIOUR.get(shape.rpartition(".")[2], Result)
    return kind(**{name: shaped(v, shapes.get(name)) for name, v in fields.items()})
