"""Everything that programs may rely on, as lines of `subject: item; item`. `make reference` adds to surface.txt.

A release may add subjects and items, and may drop none. Under `needs` it is the other way round: asking less of a
caller is safe, and asking more is not.
"""

import inspect
import sys
from dataclasses import is_dataclass
from functools import partial
from inspect import Parameter
from pathlib import Path

import msgspec

from cli.reference import app_at, commands
from fairmark import Fleet
from fairmark.adapters.mcp.tools import TOOLS
from fairmark.calls import CALLS
from fairmark.cli.app import build
from fairmark.model.events import KINDS
from fairmark.model.policy import Policy
from fairmark.server import signatures
from fairmark.server.api import openapi
from fairmark.server.app import create_app
from release import public
from release.public import quoted, spelt

FILE = Path(__file__).with_name("surface.txt")
_HEADING = "# What every release keeps. `make reference` adds to this file, and nothing is ever taken out.\n"
_NEEDS = "needs "


def current():
    surface = {}
    for subject, items, needed in (*_python(), *_commands(), *_routes(), *_tools(), *_policy(), *_events()):
        surface[subject] = list(dict.fromkeys(items))
        if needed:
            surface[_NEEDS + subject] = needed
    return surface


def recorded():
    lines = [line.partition(":") for line in FILE.read_text(encoding="utf-8").splitlines()[1:]]
    return {subject: items.strip().split("; ") if items else [] for subject, _, items in lines}


def breaks(old, new):
    """How a program written against `old` could fail on `new`."""
    kept = [subject for subject in old if not subject.startswith(_NEEDS)]
    found = [f"{subject} is gone" for subject in kept if subject not in new]
    for subject in filter(new.__contains__, kept):
        found += [f"{subject} has lost or changed {item}" for item in old[subject] if item not in new[subject]]
        needed = old.get(_NEEDS + subject, ())
        found += [f"{subject} now needs {item}" for item in new.get(_NEEDS + subject, ()) if item not in needed]
    return found


def text(surface):
    return _HEADING + "".join(f"{subject}: {'; '.join(items)}".rstrip() + "\n" for subject, items in surface.items())


def _python():
    for module in public.MODULES:
        for name, thing in public.exports(module).items():
            if inspect.isfunction(thing):
                yield _call(f"{module}.{name}", thing)
            elif inspect.isclass(thing):
                yield from _class(f"{module}.{name}", thing)
            else:
                yield f"words {module}.{name}", map(quoted, public.choices(thing)), ()


def _class(path, cls):
    members, fields = public.members(cls), public.fields(cls)
    fields |= {name: public.returned(member.fget) for name, member in members.items() if isinstance(member, property)}
    items = [] if cls is Policy else [item for name, kind in fields.items() for item in _typed(name, kind)]
    if issubclass(cls, Exception):
        items += [f"code={quoted(cls.code)}", *(f"is {base.__name__}" for base in cls.__mro__[1:-3])]
        items += vars(cls("cause"))
    yield f"class {path}", items, ()
    if cls.__name__ in public.BUILT:
        yield _call(path, cls)
    yield from (_call(f"{path}.{name}", member) for name, member in members.items() if inspect.isfunction(member))


def _call(path, function):
    items, needed = [], []
    for place, parameter in enumerate(public.parameters(function), 1):
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            items.append("*" if parameter.kind is Parameter.VAR_POSITIONAL else "**")
            continue
        if parameter.kind is not Parameter.KEYWORD_ONLY:
            items.append(f"{parameter.name}@{place}")
        if parameter.default is Parameter.empty:
            needed.append(parameter.name)
            items += [parameter.name] * (parameter.kind is Parameter.KEYWORD_ONLY)
        else:
            items.append(f"{parameter.name}={quoted(parameter.default)}")
        items += _words(parameter.name, parameter.annotation)
    if not inspect.isclass(function):
        items.append(f"gives {spelt(public.returned(function), words=False)}")
    return f"call {path}", items, needed


def _typed(name, kind):
    return [f"{name} {spelt(kind, words=False)}", *_words(name, kind)]


def _words(name, kind):
    return [f"{name} may be {quoted(word)}" for word in public.words_in(kind)]


def _commands():
    app = build()
    for path in commands(app):
        command, items, needed = app_at(app, path), [], []
        flags = partial(command.assemble_argument_collection, default_parameter=app.default_parameter)
        for argument in flags() if command.default_command else ():
            if is_dataclass(argument.hint) or not argument.parse:
                continue  # a group of flags, each of which is listed by itself
            place = [] if argument.index is None else [f"argument {argument.index + 1}"]
            names, default = (
                [*(name for name in argument.names if name.startswith("-")), *place],
                argument.field_info.default,
            )
            is_plain = isinstance(default, str | int | float) and default is not False
            items += [*names, *([f"{names[0]}={quoted(default)}"] if is_plain else [])] if names else []
            items += _words(argument.name, argument.hint)
            needed += names[:1] * argument.required
        yield f"command {' '.join(path)}", items, needed


def _routes():
    with Fleet(":memory:") as fleet:
        document = openapi.document(create_app(fleet))
    schemas = document["components"]["schemas"]
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            body = _object_in(route.get("requestBody", {}), schemas)
            items = [*(each["name"] for each in route["parameters"]), *body.get("properties", ())]
            items += [f"open to {role}" for role in route["x-roles"] or ["anyone"]]
            if route["operationId"] not in CALLS:  # a call's reply is its Python result
                items += [
                    f"gives {name}" for name in _object_in(route["responses"]["200"], schemas).get("properties", ())
                ]
            needed = [*(each["name"] for each in route["parameters"] if each["required"]), *body.get("required", ())]
            yield f"route {method.upper()} {path}", items, needed
    yield "reply problem+json", schemas["Problem"]["properties"], ()


def _object_in(message, schemas):
    schema = message.get("content", {}).get("application/json", {}).get("schema", {})
    named = [option["$ref"] for option in schema.get("anyOf", [schema]) if "$ref" in option]
    return schemas[named[0].rpartition("/")[2]] if named else {}


def _tools():
    for tool in TOOLS:
        arguments = signatures.signature(tool.call).arguments
        needed = [name for name in tool.arguments if arguments[name].default is signatures.REQUIRED]
        yield f"tool {tool.name}", [*tool.arguments, f"makes {tool.call}", *filter(None, [tool.listed_as])], needed


def _policy():
    """Keys without their defaults: a store holds its whole policy, so a better default moves no existing fleet."""
    for section, kind in public.fields(Policy).items():
        keys = public.fields(kind) if inspect.isclass(kind) else {section: kind}
        yield f"policy {section}", [item for key, kind in keys.items() for item in (key, *_words(key, kind))], ()


def _events():
    for kind, event in KINDS.items():
        fields = msgspec.structs.fields(event)
        yield f"event {kind}", [field.name for field in fields], [field.name for field in fields if field.required]


if __name__ == "__main__":
    surface = current()
    if FILE.exists() and (broken := breaks(recorded(), surface)):
        sys.exit("\n".join([f"{FILE.name} was left as it is, since this would break programs:", *broken]))
    FILE.write_text(text(surface), encoding="utf-8")
