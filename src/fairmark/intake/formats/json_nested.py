"""Outcomes anywhere in JSON: under any key, inside their agent's object, or keyed by agent and task."""

from collections.abc import Generator, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from fairmark.errors import InputError, shown
from fairmark.intake import names
from fairmark.intake.formats.json_document import JsonDocument, LongList, Record, list_of
from fairmark.intake.formats.json_records import flattened, record_rows
from fairmark.intake.headers import is_usual_name
from fairmark.intake.options import Options
from fairmark.intake.table import Table
from fairmark.intake.text import TextFile
from fairmark.intake.values.scores import are_verdicts, verdict_in

# The steps of a route that are not keys.
_EACH_ITEM, _EACH_KEY, _EACH_LISTED = range(3)
_SPELLINGS: dict[str | int, str] = {_EACH_ITEM: "[]", _EACH_KEY: ".*", _EACH_LISTED: ""}
_LOOKED_AT = 40
_DEEPEST = 7
# What an enclosing object says of all its records. Its costs, times and scores would be totals.
_INHERITED = ("agent", "version", "provider", "task_type", "task_id")


class _Route(NamedTuple):
    steps: tuple[str | int, ...]
    size: int  # of the records seen along it
    has_verdict: bool = True

    def behind(self, step: str | int, times: int = 1) -> "_Route":
        return self._replace(steps=(step, *self.steps), size=self.size * times)

    @property
    def repeats(self) -> bool:
        return any(step in _SPELLINGS for step in self.steps)


def open_nested(text: TextFile, document: JsonDocument, options: Options) -> Table | None:
    outermost = list(islice(document, 2))
    if not outermost:
        return None
    route = _Search(options).route(outermost[0], 1, is_repeated=len(outermost) > 1)
    if options.sheet is not None and (route is None or options.sheet not in route.steps):
        return None
    steps = route.steps if route else ()
    records = partial(_numbered, document, steps)
    path = "".join(_SPELLINGS.get(step, f".{step}") for step in steps)
    return Table(
        format="json",
        rows=partial(record_rows, records),
        unit="record",
        encoding=text.encoding,
        hints=_meanings_of_keys(steps, [record for _, record in islice(records(), 1_000) if isinstance(record, dict)]),
        notes=[f"The records are at {shown(path.removeprefix('.'))}; --sheet KEY names others."] if path else [],
    )


def holds_records(record: Record, options: Options) -> bool:
    """Whether what looks like one outcome is the heading of many."""
    route = _Search(options).route(record, 1, is_repeated=False)
    if route is None or not (route.has_verdict and route.repeats):
        return False
    is_envelope = names.is_container(str(route.steps[0])) and not any(is_usual_name(key, "task_id") for key in record)
    return is_envelope or not _has_firm_verdict(record, options)


class _Search(NamedTuple):
    options: Options

    def route(self, node: Any, depth: int, *, is_repeated: bool) -> _Route | None:
        if depth > _DEEPEST:
            return None
        if isinstance(node, list | LongList):
            items = list(islice(node, _LOOKED_AT if isinstance(node, list) else 3))
            routes = [self.route(item, depth + 1, is_repeated=True) for item in items[:3] if isinstance(item, dict)]
            best = max(filter(None, routes), key=_merit, default=None)
            return best and best.behind(_EACH_ITEM, len(node) if isinstance(node, list) else 10**6)
        if not isinstance(node, dict) or not node:
            return None
        if {verdict for verdict, _ in _id_lists(node)} == {True, False}:
            return _Route((_EACH_LISTED,), sum(len(ids) for _, ids in _id_lists(node)))
        if is_repeated and self.options.sheet not in node and _has_firm_verdict(node, self.options):
            return _Route((), 1)
        inner = self._route_within(node, depth)
        if inner and inner.repeats and inner.has_verdict:
            return inner
        if any(names.is_verdict(name, self.options) for name in _cells(node)):
            return _Route((), 1)
        return inner if inner and inner.repeats and not is_repeated else _Route((), 1, has_verdict=False)

    def _route_within(self, node: Record, depth: int) -> _Route | None:
        sheet = self.options.sheet
        if sheet in node:
            found = self.route(node[sheet], depth + 1, is_repeated=False)
            return found and found.behind(sheet, 10**9)
        members = list(islice(node.items(), _LOOKED_AT))
        values = [value for _, value in members]
        if not any(is_usual_name(key) or names.is_metric(key) or names.is_totals(key) for key, _ in members):
            texts = [text for text in _cells(dict(members)).values() if text]
            if len(node) > 1 and are_verdicts(texts, self.options):
                return _Route((_EACH_KEY,), len(node))
            routes = [self.route(value, depth + 1, is_repeated=True) for value in values if value]
            is_keyed = len(node) > 1 or not names.is_container(members[0][0])
            alike = len({route and route.steps for route in routes}) == 1
            if (
                is_keyed
                and alike
                and routes[0]
                and all(route and (route.has_verdict or route.repeats) for route in routes)
            ):
                return routes[0].behind(_EACH_KEY, len(node))
        inner = ((key, self.route(value, depth + 1, is_repeated=False)) for key, value in members)
        return max((route.behind(key) for key, route in inner if route), key=_merit, default=None)


def _id_lists(node: Record) -> Iterator[tuple[bool, list[str]]]:
    """As in {"passed": ["t1"], "failed": ["t2"]}."""
    for key, ids in islice(node.items(), _LOOKED_AT):
        verdict = verdict_in(key.removesuffix("_ids")) if isinstance(ids, list) else None
        if verdict is not None and all(isinstance(each, str) for each in ids):
            yield verdict, ids


def _merit(route: _Route) -> tuple[bool, bool, int]:
    return route.has_verdict and route.repeats, route.repeats, route.size


def _has_firm_verdict(record: Record, options: Options) -> bool:
    """A status or an average may belong to a whole run, whose records are further in."""
    cells = _cells(record)
    graded = [name for name, cell in cells.items() if names.is_verdict(name, options) and cell and cell[0] not in "[{"]
    if any(not names.is_status(name) and verdict_in(cells[name]) is not None for name in graded):
        return True
    names_task = any(names.could_hold("task_id", name) or names.is_prompt(name) for name in cells)
    return names_task and any(not names.is_totals(name) and not names.is_status(name) for name in graded)


def _cells(record: Record) -> dict[str, str]:
    try:
        return flattened(record)
    except InputError:
        return {}  # refused when it is read as a row


def _numbered(document: JsonDocument, steps: tuple[str | int, ...]) -> Generator[tuple[int, Any], None, None]:
    yield from enumerate((record for outer in document for record in _records(outer, steps, {}, 1)), 1)
    yield from document.broken.items()


def _records(node: Any, steps: tuple[str | int, ...], context: Record, key_number: int) -> Iterator[Any]:
    if not steps:
        yield context | (node if isinstance(node, dict) else {"score": node})
    elif steps[0] == _EACH_ITEM:
        for item in list_of(node):
            if isinstance(item, dict):
                yield from _records(item, steps[1:], context, key_number)
            else:
                yield item
    elif isinstance(node, dict) and steps[0] == _EACH_LISTED:
        yield from (context | {"task": task, "passed": passed} for passed, ids in _id_lists(node) for task in ids)
    elif isinstance(node, dict) and steps[0] == _EACH_KEY:
        for key, value in node.items():
            yield from _records(value, steps[1:], context | {f"key{key_number}": key}, key_number + 1)
    elif isinstance(node, dict) and steps[0] in node:
        around = _cells({key: value for key, value in node.items() if key != steps[0]})
        shared = {name: cell for name, cell in around.items() if any(names.could_hold(f, name) for f in _INHERITED)}
        prompts = {name: cell for name, cell in around.items() if names.is_prompt(name)}
        if not prompts:
            shared.pop("id", None)  # of a run, more likely than of a task
        shared |= prompts
        yield from _records(node[str(steps[0])], steps[1:], context | shared, key_number)


def _meanings_of_keys(steps: tuple[str | int, ...], sample: list[Record]) -> dict[str, str]:
    """Agents are the keys that look like models, or else those of which there are fewest."""
    keys = {f"key{n}": {record.get(f"key{n}", "") for record in sample} for n in range(1, steps.count(_EACH_KEY) + 1)}
    hints = {}
    if keys and not any(names.could_hold("agent", name) for record in sample[:1] for name in _cells(record)):
        best = min(keys, key=lambda name: (not any(map(names.is_model, keys[name])), len(keys[name])))
        first = sample[0] if sample else {}
        has_task = any(names.could_hold("task_id", name) and cell != first.get(best) for name, cell in first.items())
        if len(keys) > 1 or any(map(names.is_model, keys[best])) or (has_task and steps[-1] != _EACH_KEY):
            hints["agent"] = best
    others = [name for name in reversed(keys) if name not in hints.values()]
    return hints | dict(zip(("task_id", "task_type"), others, strict=False))
