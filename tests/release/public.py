"""What is public in Python, read off the code. The reference and the recorded surface are both made from this."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import Parameter
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin, get_type_hints

import msgspec

from fairmark import Fleet, types
from fairmark.watch import Watching

# None stands for the module's `__all__`. Intake exports more, for the commands alone.
MODULES = {
    "fairmark": None,
    "fairmark.client": None,
    "fairmark.adapters.langgraph": None,
    "fairmark.adapters.litellm": None,
    "fairmark.adapters.openai_agents": None,
    "fairmark.adapters.pydantic_ai": None,
    "fairmark.intake": ["read_history", "Options", "History", "FileSummary"],
    "fairmark.intake.canavar": ["read_canavar", "write_canavar", "Canavar"],
    "fairmark.types": None,
}
# Of these classes only some members are promised. The others serve Fairmark's own adapters and commands.
ONLY = {
    "AsyncClient": {"close"},  # the other calls of these two are listed under `Fleet` and `Client`
    "AsyncFleet": {"close"},
    "Canavar": {"failures_for", "work_for"},
    "FileSummary": {"name", "format", "encoding", "columns", "ignored", "rows"},
    "History": {"rows", "timed", "duplicates", "files"},
    "NewToken": {"holder", *types.NewToken.__struct_fields__},
    "Parcel": {"outcomes", "at", "refusal"},
    "Run": {"report"},
    "Token": {"holder", *types.Token.__struct_fields__},
}
# Users make these themselves, so their constructors are promised too. Any other class is only ever handed out.
BUILT = {
    "AsyncClient",
    "AsyncFleet",
    "Client",
    "Fairmark",
    "FairmarkRunner",
    "Fleet",
    "Options",
    "PastFailure",
    "PastWork",
    "Report",
    "Tally",
}


def exports(module_name):
    module = import_module(module_name)
    return {name: getattr(module, name) for name in MODULES[module_name] or module.__all__}


def members(cls):
    """Methods and properties, without those that a client shares with `Fleet` or that a framework asks for."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("fairmark.")]
    foreign = {name for base in cls.__mro__ if base not in ours for name in vars(base)}
    return {
        name: member
        for base in ([cls] if cls.__name__ == "Client" else ours)
        for name, member in vars(base).items()
        if (inspect.isfunction(member) or isinstance(member, property))
        and _is_promised(cls, name)
        and name not in foreign
    }


def fields(cls):
    """Each field's type, by its name."""
    if issubclass(cls, msgspec.Struct):
        found = {field.name: field.type for field in msgspec.structs.fields(cls)}
    elif issubclass(cls, tuple) or (dataclasses.is_dataclass(cls) and cls.__base__ is object):
        found = get_type_hints(cls)
    else:
        return {}
    return {name: kind for name, kind in found.items() if _is_promised(cls, name)}


def parameters(function):
    """With `**fields: Unpack[...]` spelt out, and without `self`."""
    found = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is Parameter.VAR_KEYWORD and get_args(parameter.annotation):
            hints = get_type_hints(get_args(parameter.annotation)[0], include_extras=True)
            found += [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hints[name]) for name in hints]
        elif dataclasses.is_dataclass(function) and repr(parameter.default) == "<factory>":
            found.append(parameter.replace(default=function.__dataclass_fields__[parameter.name].default_factory()))
        elif parameter.name != "self":
            found.append(parameter)
    return found


def returned(function):
    return inspect.signature(function).return_annotation


def spelt(kind, *, words=True):
    """A type as a user would write it. Without `words`, a choice of words that has no public name is just `str`."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin and (alias := next((name for name, named in _aliases().items() if named == kind), None)):
        return alias
    if kind is Watching:
        return "Fleet | Client"
    if origin is Annotated:
        return spelt(parts[0], words=words)
    if origin is Literal:
        return f"Literal[{', '.join(map(quoted, parts))}]" if words else "str"
    if origin in (Union, UnionType):
        names = [spelt(part, words=words) for part in parts]
        if set(get_args(types.Difficulty)) < set(parts):
            names = ["Difficulty", *(spelt(part) for part in parts if part not in get_args(types.Difficulty))]
        return " | ".join(sorted(set(names), key=lambda name: (name == "None", name.lower())))
    if origin is Callable or isinstance(kind, list):
        inner = ", ".join(spelt(part, words=words) for part in parts or kind)
        return f"{'Callable' if origin else ''}[{inner}]"
    if origin:
        return f"{origin.__name__}[{', '.join(spelt(part, words=words) for part in parts)}]"
    return "None" if kind in (None, NoneType) else "..." if kind is ... else getattr(kind, "__name__", str(kind))


def words_in(kind):
    """The words that a type offers a choice of, leaving those of a public name to be listed once, under that name."""
    if kind in (*_aliases().values(), *get_args(types.Difficulty)):
        return []
    return choices(kind) if get_origin(kind) is Literal else [w for part in get_args(kind) for w in words_in(part)]


def choices(kind):
    return list(get_args(kind)) if get_origin(kind) is Literal else [w for p in get_args(kind) for w in choices(p)]


def quoted(value):
    return f'"{value}"' if isinstance(value, str) else repr(value)


def calls_of_fleet():
    """Grouped as in the source, under each group's own summary."""
    groups = {}
    for name, member in members(Fleet).items():
        groups.setdefault(inspect.getmodule(getattr(member, "fget", member)), {})[name] = member
    return {module.__doc__.partition("\n")[0]: calls for module, calls in groups.items()}


def _is_promised(cls, name):
    return not name.startswith("_") and name in ONLY.get(cls.__name__, {name})


@cache
def _aliases():
    return {name: kind for name, kind in exports("fairmark.types").items() if not inspect.isclass(kind)}
