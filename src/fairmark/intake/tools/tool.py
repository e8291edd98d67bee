"""How a tool's file is described."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from fairmark.intake.formats.json_document import Record, at, records_at
from fairmark.intake.sources import Source

Records = Callable[[Iterable[Record], Source], Iterable[Record]]


@dataclass(frozen=True, kw_only=True)
class Tool:
    """`records` gives one object for each attempt at a task, and `fields` the path to each field within it.

    Beside a report's fields there are `started`, `error` (its text, which is not kept) and `scores` (by scorer).
    An outcome may also be `completed` or `crashed`. What the tool does not state outright, `records` works out
    and adds under a key that says where it came from, since the user is shown these paths.
    """

    name: str
    wrote: Callable[[Record], bool]  # given the first of the file's outermost objects
    records: Records = lambda outermost, _: outermost
    fields: Mapping[str, str] = field(default_factory=dict)
    scores_are_verdicts: bool = True  # if not, they count only when one is asked for
    repeats_for_scorers: bool = False  # whether an attempt has a record for each way of scoring it
    one_time: bool = False  # whether `at` is the whole run's
    only_totals: str = ""  # what to do, if this is a file of totals


def having(*paths: str) -> Callable[[Record], bool]:
    return lambda record: all(at(record, path) is not None for path in paths)


def with_keys(*keys: str) -> Callable[[Record], bool]:
    """For keys whose values may be null."""
    return lambda record: all(key in record for key in keys)


def each(path: str, outermost: Iterable[Record]) -> Iterator[Record]:
    """The records of a list, with the keys of the object around it behind their own."""
    for outer in outermost:
        around = {key: value for key, value in outer.items() if isinstance(value, dict)}
        yield from (around | record for record in records_at(outer, path))
