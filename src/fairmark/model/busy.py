"""For the structs that every outcome changes."""

from typing import TypeVar

from msgspec import Struct

S = TypeVar("S", bound=type[Struct])


def busy(struct: S) -> S:
    """Make setting a field a plain store, which is a third of the work.

    msgspec looks at each value, in case the collector must begin to track the struct. With `gc=False` it never will.
    """
    assert not (struct.__struct_config__.gc or struct.__struct_config__.frozen)
    for name in ("__setattr__", "__delattr__"):
        setattr(struct, name, getattr(object, name))
    return struct
