"""Turn plain values into typed inputs, or into an error that names the field, the value and the remedy."""

import difflib
import numbers
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from fairmark import limits
from fairmark.errors import InputError, shown

T = TypeVar("T")

_LOCATED = re.compile(r"(?P<problem>.*?)(?: - at (?:`key` in )?`\$(?P<path>.*)`)?", re.DOTALL)
_FIELD_PROBLEM = re.compile(r"Object (?P<problem>contains unknown|missing required) field `(?P<field>.*)`", re.DOTALL)
_STEP = re.compile(r"\.(\w+)|\[(\d+)\]")

_type_of = cache(inspect.type_info)


def parse(kind: type[T], values: object, *, place: str = "") -> T:
    """Check `values`, usually a mapping of field names, against the struct `kind`."""
    try:
        return _convert(values, kind)
    except msgspec.ValidationError as error:
        raise _explained(error, kind, values, place) from None
    except UnicodeError:
        raise InputError("some text holds a lone surrogate", "Give valid Unicode.", place=place) from None
    except InputError as error:
        error.place = place
        raise


def parse_each(kind: type[T], batch: Sequence[object], noun: str, *, first: int = 1) -> list[T]:
    """Check a whole batch at once. Only if that fails is each item checked alone, to say which one is at fault."""
    # A struct would pass unseen, and building one checks nothing.
    batch = [msgspec.structs.asdict(values) if isinstance(values, msgspec.Struct) else values for values in batch]
    try:
        return msgspec.convert(batch, list[kind])  # type: ignore[valid-type]
    except (msgspec.ValidationError, UnicodeError, InputError):
        return [parse(kind, values, place=f"{noun} {number}") for number, values in enumerate(batch, first)]


def parse_value(kind: Any, name: str, value: object) -> Any:
    """Check one argument against an annotated type from `terms`."""
    try:
        return _convert(value, kind)
    except (msgspec.ValidationError, UnicodeError):
        raise InputError(f"{name} cannot be {shown(value)}", f"Give {_wanted(_type_of(kind))}.") from None


def check_depth(value: object) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.NESTING_DEPTH):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if type(child) in (dict, list)]
        if not level:
            return
    raise too_deep()


def too_deep(place: str = "") -> InputError:
    cause = f"the JSON's nesting is over the limit of {limits.NESTING_DEPTH} levels"
    return InputError(cause, "Flatten it.", place=place)


def unknown_field(field: str, known: Collection[str], *, within: Sequence[str] = (), place: str = "") -> InputError:
    close = difflib.get_close_matches(field[: limits.NAME_CHARS], known, n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"The fields are: {', '.join(known) or 'none'}."
    return InputError(f"{shown('.'.join([*within, field]))} is not a known field", remedy, place=place)


def _convert(values: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError:
        return msgspec.convert(_with_plain_numbers(values), kind)


def _with_plain_numbers(value: object, depth: int = 2) -> object:
    """Callers often hold NumPy's numbers, which msgspec does not take for numbers."""
    if isinstance(value, Mapping) and depth:
        return {key: _with_plain_numbers(item, depth - 1) for key, item in value.items()}
    if isinstance(value, numbers.Integral):
        return value if isinstance(value, int) else int(value)
    if isinstance(value, numbers.Real):
        with suppress(OverflowError):
            return float(value)
    return value


def _explained(error: msgspec.ValidationError, kind: type, values: object, place: str) -> InputError:
    located = _LOCATED.fullmatch(str(error))
    assert located
    expected: inspect.Type = _type_of(kind)
    names: list[str] = []
    for name, index in _STEP.findall(located["path"] or ""):
        if name in (fields := _fields(expected)) and isinstance(values, Mapping):
            expected, values = fields[name], values.get(name)
            names.append(name)
        elif index and isinstance(values, Sequence) and (item := _item(expected)):
            expected, values = item, values[int(index)]
            names[-1] += f"[{index}]"
        else:
            break

    if about := _FIELD_PROBLEM.fullmatch(located["problem"]):
        known, field = _fields(expected), about["field"]
        if about["problem"] == "missing required":
            label = ".".join([*names, field])
            return InputError(f"{label} is missing", f"Give {_wanted(known.get(field, expected))}.", place=place)
        return unknown_field(field, known, within=names, place=place)

    label = ".".join(names) or "the input"
    return InputError(f"{label} cannot be {shown(values)}", f"Give {_wanted(expected)}.", place=place)


def _fields(expected: inspect.Type) -> dict[str, inspect.Type]:
    structs = [option for option in _options(expected) if isinstance(option, inspect.StructType)]
    return {field.encode_name: field.type for struct in structs for field in struct.fields}


def _item(expected: inspect.Type) -> inspect.Type | None:
    for option in _options(expected):
        if isinstance(option, inspect.CollectionType):
            return option.item_type
        if isinstance(option, inspect.TupleType):
            return option.item_types[0]
    return None


def _options(expected: inspect.Type) -> Iterator[inspect.Type]:
    if isinstance(expected, inspect.UnionType):
        yield from (option for option in expected.types if not isinstance(option, inspect.NoneType))
    else:
        yield expected


def _wanted(expected: inspect.Type) -> str:
    return ", or ".join(_described(option) for option in _options(expected))


def _described(expected: inspect.Type) -> str:
    match expected:
        case inspect.Metadata(extra_json_schema={"description": str(description)}):
            return description
        case inspect.Metadata(type=inner):
            return _wanted(inner)
        case inspect.LiteralType(values=choices):
            return f"one of {', '.join(map(str, choices))}"
        case inspect.CollectionType(item_type=item, max_length=most):
            return f"a list{f' of at most {most:,}' if most else ''}, each {_wanted(item)}"
        case inspect.TupleType(item_types=items):
            return f"a list of {len(items)}, each {_wanted(items[0])}"
        case inspect.BoolType():
            return "true or false"
        case inspect.IntType():
            return "a whole number"
        case inspect.StrType():
            return "text"
    return "an object of named fields"
