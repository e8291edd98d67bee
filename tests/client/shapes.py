"""The client's `shapes.json`, made from the library's types. Run this file, or `make reference`, to rewrite it."""

import json
from collections.abc import Iterator
from inspect import Parameter, signature
from pathlib import Path
from typing import get_args, get_origin, get_type_hints

from msgspec import inspect

from fairmark import Fleet
from fairmark.calls import CALLS

FILE = Path(__file__).parents[2] / "src" / "fairmark" / "client" / "shapes.json"


def shape_of(kind, structs):
    """Also gathers in `structs` every struct that it meets."""
    match kind:
        case inspect.DateTimeType():
            return "time"
        case inspect.StructType(cls=cls):
            name = f"{cls.__module__.rpartition('.')[2]}.{cls.__name__}"
            if name not in structs:
                structs[name] = kind
                for field in kind.fields:
                    shape_of(field.type, structs)
            return name
        case inspect.Metadata(type=inner) | inspect.CollectionType(item_type=inner):
            return shape_of(inner, structs)
        case inspect.UnionType(types=parts) | inspect.TupleType(item_types=parts):
            shapes = {shape_of(part, structs) for part in parts if not isinstance(part, inspect.NoneType)}
            assert len(shapes) == 1, f"the client cannot tell apart the parts of {kind}"
            return shapes.pop()
        case inspect.DictType(value_type=inner):
            assert shape_of(inner, structs) is None, f"the client leaves mappings as they come, but not so {kind}"
    return None


def calls_and_structs():
    calls, structs = {}, {}
    for name in CALLS:
        method = getattr(Fleet, name)
        parameters = list(signature(method).parameters.values())[1:]
        result = get_type_hints(method)["return"]
        result = get_args(result)[0] if get_origin(result) is Iterator else result
        calls[name] = {
            "positional": [p.name for p in parameters if p.kind is Parameter.POSITIONAL_OR_KEYWORD],
            "result": shape_of(inspect.type_info(result), structs),
        }
    return calls, structs


def document():
    calls, structs = calls_and_structs()
    results = {
        name: {
            "fields": {field.name: shape for field in kind.fields if (shape := shape_of(field.type, structs))},
            "omitted": {
                field.name: field.default
                for field in kind.fields
                if kind.cls.__struct_config__.omit_defaults and not field.required
            },
        }
        for name, kind in structs.items()
    }
    return f'{{\n "calls": {_a_line_each(calls)},\n "results": {_a_line_each(results)}\n}}\n'


def _a_line_each(table):
    return "{\n" + ",\n".join(f'  "{name}": {json.dumps(table[name])}' for name in sorted(table)) + "\n }"


if __name__ == "__main__":
    FILE.write_text(document(), encoding="utf-8")
