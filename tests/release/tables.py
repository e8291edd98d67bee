"""The tables of names in docs/tables.md, read off the code. `make reference` rewrites them."""

import ast
import inspect
import json
import re
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace
from typing import get_args
from unittest import mock

import msgspec

import drawings
from fairmark import Fleet, limits
from fairmark.adapters.mcp.tools import TOOLS
from fairmark.audit import results
from fairmark.broker import shapes, topology
from fairmark.calls import CALLS
from fairmark.fleet import tracing
from fairmark.fleet.plumbing import Plumbing
from fairmark.intake import bundles, headers, packing
from fairmark.intake.formats import workbook, workbook_bounds
from fairmark.intake.values import words
from fairmark.model.presets import PRESETS, policy_from
from fairmark.otlp import conventions, evaluations
from fairmark.roles import Role
from fairmark.server import service
from fairmark.server.api import idempotency, traces
from fairmark.server.api.trace_counts import TraceCounts
from fairmark.server.monitoring import fleet_metrics, metrics
from fairmark.server.monitoring.traffic import Traffic
from release.public import spelt

PAGE = Path(__file__).parents[2] / "docs" / "tables.md"
MARK = "<!-- `make reference` writes the rest of this page. -->\n"


def page():
    sections = {
        "Columns": _columns,
        "Words in cells": _words,
        "An audit's JSON": _audit,
        "Policy keys": _policy,
        "A penalty's moves": lambda: ["\n".join(drawings.moves())],
        "Span attributes": _attributes,
        "MCP tools": _tools,
        "Metrics": _metrics,
        "Queues": _queues,
        "Objects in messages": _objects,
        "Limits": _limits,
    }
    parts = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK.rstrip()]
    for title, made in sections.items():
        parts += [f"## {title}", *made()]
    return "\n\n".join(parts) + "\n"


def _columns():
    rows = [(f"`{field}`", _listed(names.split())) for field, names in headers._OTHER_NAMES.items()]
    yield _table(("field", "other names, the best first"), rows)


def _words():
    rows = []
    for field, meanings in {"outcome": words._OUTCOMES, **words.KEYWORDS}.items():
        spellings = defaultdict(list)
        for word, meaning in meanings.items():
            spellings["finished" if meaning == "completed" else meaning].append(word)
        rows += [(f"`{field}`", f"`{meaning}`", _listed(found)) for meaning, found in spellings.items()]
    yield _table(("field", "meaning", "written as, in any case and with any spaces or punctuation"), rows)


def _audit():
    defined = [kind for _, kind in inspect.getmembers(results, inspect.isclass) if kind.__module__ == results.__name__]
    for kind in sorted(defined, key=lambda kind: kind is not results.Audit):
        notes = _comments(kind)
        yield f"### {kind.__name__}"
        yield from [inspect.cleandoc(kind.__doc__)] if kind.__doc__ else []
        rows = [(f"`{f.name}`", f"`{spelt(f.type)}`", notes.get(f.name, "")) for f in msgspec.structs.fields(kind)]
        yield _table(("key", "type", "note"), rows)


def _policy():
    default = policy_from({})
    for name in default.__struct_fields__[1:]:
        section, classic = getattr(default, name), PRESETS["classic"].get(name, {})
        notes = _comments(type(section))
        rows = [
            (f"`{key}`", _value(value), _value(classic[key]) if key in classic else "", notes.get(key, ""))
            for key, value in msgspec.to_builtins(section).items()
        ]
        yield f"### [{name}]"
        yield _table(("key", "default", "classic", "note"), rows)


def _attributes():
    yield f"Fields of the outcome: {_listed(conventions._OWN + field for field in conventions._FIELDS)}."
    rows = [("`success`", _listed(sorted(evaluations._PASSES))), ("`failure`", _listed(sorted(evaluations._FAILS)))]
    yield _table(("verdict", "`gen_ai.evaluation.score.label`"), rows)


def _tools():
    rows = [(role, _listed(t.name for t in TOOLS if role in CALLS[t.call].all_roles)) for role in get_args(Role)]
    yield _table(("role", "tools"), rows)


def _metrics():
    # A family with no data is left off the page that is served, so each is caught as it is made.
    with Fleet(":memory:") as fleet, mock.patch.object(fleet_metrics, "_family", wraps=fleet_metrics._family) as made:
        list(fleet_metrics.fleet_metrics(fleet))
        writes = list(metrics._writes(SimpleNamespace(plumbing=Plumbing(fleet), head=0)))
    rows = [(f"`{name}`", _listed(labels), meaning) for (name, meaning, labels, _), _ in made.call_args_list]
    yield "### Of the fleet"
    yield _table(("`fairmark_`", "labels", "meaning"), rows)

    traffic = Traffic()
    traffic.counted({"method": "GET"}, lambda _: None)({"type": "http.response.start", "status": 200})
    rows = [
        (
            f"`{family.name.removeprefix('fairmark_')}{'_total' * (family.type == 'counter')}`",
            _listed(family.samples[-1].labels),
            family.documentation,
        )
        for family in (*writes, *traffic.collect(), *TraceCounts().collect())
    ]
    yield "### Of one node"
    yield _table(("`fairmark_`", "labels", "meaning"), rows)


def _queues():
    rows = [
        (f"`{name}`", f"`{queue.exchange}`", _listed(queue.keys), _value(queue.arguments) if queue.arguments else "")
        for name, queue in topology.QUEUES.items()
    ]
    yield _table(("queue", "exchange", "keys", "arguments"), rows)


def _objects():
    makers = {
        "penalty": shapes.penalty,
        "penalty.restrictions": shapes._restrictions,
        "penalty.context": shapes._context,
        "appeal": shapes.appeal,
        "appeal.grounds": shapes.grounds,
        "appeal.outcome": shapes.appeal_outcome,
    }
    rows = []
    for name, maker in makers.items():
        outermost = next(node for node in ast.walk(ast.parse(inspect.getsource(maker))) if isinstance(node, ast.Dict))
        rows += _fields(name, outermost)
    yield _table(("object", "fields"), rows)


def _fields(name, literal):
    yield f"`{name}`", _listed(key.value for key in literal.keys)
    for key, value in zip(literal.keys, literal.values, strict=True):
        if isinstance(value, ast.Dict):
            yield from _fields(f"{name}.{key.value}", value)


def _limits():
    bounds = {
        "characters in a name": limits.NAME_CHARS,
        "characters of free text": limits.TEXT_CHARS,
        "levels of nesting in JSON or XML": limits.NESTING_DEPTH,
        "minutes that an outcome may be dated ahead": limits.MINUTES_AHEAD,
        "working agents in a fleet": limits.FLEET_AGENTS,
        "task types in use": limits.FLEET_TASK_TYPES,
        "sources of verdicts": limits.FLEET_SOURCES,
        "verdicts that wait for one agent's tasks": limits.EARLY_VERDICTS,
        "webhooks": limits.FLEET_WEBHOOKS,
        "bytes in a file's line, cell or JSON object, but for a known tool's": limits.LINE_BYTES,
        "rows before a table's header": headers.HEADER_WITHIN_ROWS,
        "columns that are read": headers.HEADER_WITHIN_COLUMNS,
        "files in a folder or zip": bundles._MOST_FILES,
        f"bytes unpacked, plus {packing._UNPACK_RATIO} for each packed byte": packing._UNPACK_FREE_BYTES,
        f"lines or values unpacked, plus {packing._UNPACK_ITEMS_PER_BYTE} likewise": packing._UNPACK_FREE_ITEMS,
        "rows in a sheet": workbook._SHEET_ROWS,
        "bytes of a workbook's shared strings or styles": workbook_bounds._HELD_PART_BYTES,
        "XML elements in one of its rows or lists of styles": workbook_bounds._HELD_ELEMENTS,
        "bytes in a request, as sent or decompressed": limits.REQUEST_BYTES,
        "outcomes in a request": limits.BATCH_ITEMS,
        "entries in a page of the log": limits.PAGE_ITEMS,
        "calls that wait on a node": service.CALLS_WAITING,
        "outcomes that wait on a node": service.OUTCOMES_WAITING,
        "idempotency keys that a node remembers": idempotency.MOST_KEYS,
        "bytes in a batch of traces": traces.MOST_BYTES,
        "values in a batch of traces": limits.OTLP_VALUES,
        "traces kept": tracing.KEPT_TRACES,
        "spans kept": tracing.KEPT_SPANS,
        "spans kept of one trace": tracing.KEPT_OF_ONE_TRACE,
    }
    yield _table(("what", "at most"), [(what, f"{most:,}") for what, most in bounds.items()])


def _comments(kind):
    """Each field's comment, from the end of its line or else the line above."""
    fields = re.findall(r"^(?:    # (.*)\n)?    (\w+): .*?(?:  # (.*))?$", inspect.getsource(kind), re.MULTILINE)
    return {name: after or above for above, name, after in fields}


def _value(value):
    return f"`{json.dumps(value)}`"


def _listed(names):
    return ", ".join(f"`{name}`" for name in names)


def _table(header, rows):
    return "\n".join(drawings.table(header, [[cell.replace("|", r"\|") for cell in row] for row in rows]))
