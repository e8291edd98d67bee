"""Changing every value of one type inside an entry or a state, whatever fields they come to have."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

T = TypeVar("T")
Whole = TypeVar("Whole", bound=Struct)


class Place(NamedTuple):
    owners: tuple[Struct, ...]  # the outermost first
    field: str
    is_key: bool = False


def with_each(whole: Whole, kind: type[T], change: Callable[[T, Place], T]) -> Whole:
    """A copy with each `kind` changed. Whatever holds no change is shared, so with none it is `whole` itself."""

    def walk(value: Any, owners: tuple[Struct, ...], field: str, is_key: bool = False) -> Any:
        new: Any
        if isinstance(value, kind):
            new = change(value, Place(owners, field, is_key))
        elif isinstance(value, Struct):
            inner, fields = (*owners, value), ((name, getattr(value, name)) for name in value.__struct_fields__)
            changes = {name: now for name, was in fields if was and (now := walk(was, inner, name)) is not was}
            return replace(value, **changes) if changes else value
        elif isinstance(value, dict):
            new = {walk(key, owners, field, True): walk(item, owners, field) for key, item in value.items()}
        elif isinstance(value, list | tuple | set | frozenset):
            new = type(value)(walk(item, owners, field, is_key) for item in value)
        else:
            return value
        return value if new == value else new

    changed: Whole = walk(whole, (), "")
    return changed
