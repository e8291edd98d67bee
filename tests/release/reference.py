"""The reference in docs/reference.md, made from signatures and docstrings. `make reference` rewrites it."""

import inspect
import re
from inspect import Parameter
from pathlib import Path

from fairmark import Fleet, types
from release import public
from release.public import spelt

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
MARK = "<!-- `make reference` writes the rest of this page. -->\n"
_WIDTH = 110
_STARS = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}


def page():
    parts = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK.rstrip()]
    for module in public.MODULES:
        parts.append(f"## {module}")
        # The errors come after the fleet, and each plain name after the classes that use it.
        for name, thing in sorted(public.exports(module).items(), key=lambda item: _place(item[1])):
            parts += [f"### {name}", *_described(name, thing)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _place(thing):
    return 0 if thing is Fleet else 1 if inspect.isclass(thing) or inspect.isfunction(thing) else 2


def _described(name, thing):
    if inspect.isfunction(thing):
        yield from (_signature(name, thing), _prose(thing.__doc__))
    elif not inspect.isclass(thing):
        words = ", ".join(f"`{public.quoted(word)}`" for word in public.choices(thing))
        yield f"A number from 0 to 1, or one of {words}." if thing is types.Difficulty else f"One of {words}."
    elif issubclass(thing, Exception):
        yield f"{_prose(thing.__doc__)} Its base is `{thing.__base__.__name__}`, and its `code` is `{thing.code}`."
    else:
        yield from _class(name, thing)


def _class(name, cls):
    fields = public.fields(cls)
    if not (cls.__doc__ or "").startswith(f"{name}("):  # what a dataclass gets for want of one
        yield _prose(cls.__doc__)
    if cls is types.Policy:
        yield "Its sections and keys are in [Tables](tables.md#policy-keys)."
    elif name in public.BUILT:
        yield _signature(name, cls)
        yield "" if fields else _prose(cls.__init__.__doc__)
    elif fields:
        yield _code("\n".join(f"{field}: {spelt(kind)}" for field, kind in fields.items()))
    for summary, members in (public.calls_of_fleet() if cls is Fleet else {"": public.members(cls)}).items():
        yield summary and f"---\n\n*{summary}*"
        for member_name, member in members.items():
            yield f"#### {name}.{member_name}"
            if isinstance(member, property):
                yield _code(f"{member_name}: {spelt(public.returned(member.fget))}")
            else:
                yield _signature(member_name, member)
            yield _prose(member.__doc__)


def _signature(name, function):
    listed, starred = [], False
    for parameter in public.parameters(function):
        if parameter.kind is Parameter.KEYWORD_ONLY and not starred:
            listed.append("*")
        starred |= parameter.kind in (Parameter.KEYWORD_ONLY, Parameter.VAR_POSITIONAL)
        default = "" if parameter.default is Parameter.empty else f" = {public.quoted(parameter.default)}"
        listed.append(f"{_STARS.get(parameter.kind, '')}{parameter.name}: {spelt(parameter.annotation)}{default}")
    start = f"{'async ' * inspect.iscoroutinefunction(function)}{name}("
    end = ")" if inspect.isclass(function) else f") -> {spelt(public.returned(function))}"
    line = start + ", ".join(listed) + end
    return _code(line if len(line) <= _WIDTH else "\n".join([start, *(f"    {each}," for each in listed), end]))


def _prose(docstring):
    text, _, arguments = inspect.cleandoc(docstring or "").partition("Args:\n")
    items = re.sub(r"^    (\w+):", r"- `\1`:", arguments, flags=re.MULTILINE).replace("\n        ", "\n  ")
    return (text + items).strip()


def _code(text):
    return f"```py\n{text}\n```"


if __name__ == "__main__":
    from release import tables  # only here, since it needs the extras

    PAGE.write_text(page(), encoding="utf-8")
    tables.PAGE.write_text(tables.page(), encoding="utf-8")
