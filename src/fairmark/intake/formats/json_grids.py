"""JSON that holds a table in some other way than as a list of objects: as pandas, spreadsheets and databases write."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, groupby, islice, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from fairmark.errors import InputError, shown
from fairmark.intake.formats.json_records import flattened, is_record, listed, record_rows
from fairmark.intake.formats.json_stream import JsonStream
from fairmark.intake.headers import (
    HEADER_WITHIN_COLUMNS,
    HEADER_WITHIN_ROWS,
    known_names,
    no_header,
    repeated_column,
)
from fairmark.intake.names import could_be_header
from fairmark.intake.options import Options, SecondLook
from fairmark.intake.table import Header, Number, Structure, Table
from fairmark.intake.text import TextFile

_Records = Generator[tuple[int, Any], None, None]

_GIST_CHARS, _GIST_KEYS = 200, 50
_CELL_TYPES = (str, Number, Structure)
_CELLS_BY_ROW = """
SELECT first, name, text, type FROM (SELECT *, rowid AS n, min(rowid) OVER (PARTITION BY label) AS first FROM cells)
ORDER BY first, n
"""


class _Member(NamedTuple):
    """What the first items show of one value in the outermost object."""

    length: int | None = None  # of a list or an object
    is_record: bool = False
    is_flat: bool = False
    holds_lists: bool = False
    holds_header: bool = False  # among those lists
    header: Header | None = None  # if it is a list of the columns' names


def open_json_grid(text: TextFile, options: Options) -> Table | None:
    with _streamed(text) as stream:
        start = stream.peek()
    if start == "[":
        return _open_lists(text, options)
    if start != "{" or not (members := _members(text, options)):
        return None
    if (
        len(members) > 1
        and not isinstance(options, SecondLook)
        and all(member.is_record for member in members.values())
    ):
        return _table(text, partial(_keyed, text))
    if could_be_header(list(members), options) and all(member.length is not None for member in members.values()):
        if isinstance(options, SecondLook) and not _are_columns(members):
            return None
        if len({member.length for member in members.values()}) > 1:
            raise InputError("its columns differ in length", "Give null for a missing value.", place=text.source.name)
        return _table(text, partial(_transposed, text), unit="row")
    header = next(filter(None, (member.header for member in members.values())), None)
    grids = [
        key
        for key, member in members.items()
        if options.sheet in (None, key) and (member.holds_header or (header and member.holds_lists))
    ]
    if len(grids) > 1:
        cause = f"both {shown(grids[0])} and {shown(grids[1])} hold rows"
        raise InputError(cause, "Choose one with --sheet KEY.", place=text.source.name)
    if not grids:
        return None
    return _table(text, partial(_named, partial(_lists_under, text, grids[0]), header, text, options))


def _are_columns(members: dict[str, _Member]) -> bool:
    return len({member.length for member in members.values()}) == 1 and all(m.is_flat for m in members.values())


def _table(text: TextFile, records: Callable[[], _Records], unit: str = "line") -> Table:
    return Table(format="json", rows=partial(record_rows, records), encoding=text.encoding, unit=unit)


@contextmanager
def _streamed(text: TextFile) -> Iterator[JsonStream]:
    with text.open() as file:
        yield JsonStream(file, text.source)


def _open_lists(text: TextFile, options: Options) -> Table | None:
    """Lists one after another must begin with a header, since a CSV file's title may be in brackets too."""
    with _streamed(text) as stream:
        try:
            _, first = next(listed(stream), (0, None))
            is_nested = isinstance(first, list)
            if not is_nested and not (isinstance(first, str) and _header_in(_first_value(text), options)):
                return None
        except InputError:
            return None
    return _table(text, partial(_named, partial(_lists, text, is_nested=is_nested), None, text, options))


def _first_value(text: TextFile) -> Any:
    with _streamed(text) as stream:
        return stream.value()


def _members(text: TextFile, options: Options) -> dict[str, _Member] | None:
    """None for whatever is better left to the reader of records, which also says where JSON is broken."""
    members = {}
    with _streamed(text) as stream:
        try:
            for key in islice(_keys(stream), HEADER_WITHIN_COLUMNS):
                if (member := _member(stream, options)) is None:
                    return None
                members[key] = member
        except InputError:
            return None
    is_whole = len(members) < HEADER_WITHIN_COLUMNS
    return members if is_whole or all(member.is_record for member in members.values()) else None


def _member(stream: JsonStream, options: Options) -> _Member | None:
    start = stream.peek()
    if start not in ("[", "{"):
        stream.value()
        return _Member()
    items = _labelled(stream)
    first: dict[str, Any] = {}
    holds_header = False
    for label, value in islice(items, HEADER_WITHIN_COLUMNS):
        head = value[0] if isinstance(value, list) and value else value
        if is_record(head, options) and (start == "[" or head is not value):
            return None
        holds_header |= len(first) < HEADER_WITHIN_ROWS and _header_in(value, options) is not None
        first[label] = _gist(value)
    length = len(first) + sum(1 for _ in items)
    is_flat = not any(isinstance(value, dict | list) for value in first.values())
    if start == "{":
        return _Member(length, is_record=is_record(first, options), is_flat=is_flat and all(map(str.isdigit, first)))
    values = list(first.values())
    return _Member(
        length,
        is_flat=is_flat,
        holds_lists=values[:1] == [[]],
        holds_header=holds_header,
        header=_header_in(values, options),
    )


def _gist(value: Any) -> Any:
    """As much of a value as recognising a header or a record needs, so that thousands fit in memory."""
    if isinstance(value, dict):
        return {
            key[:_GIST_CHARS]: _gist(inner)
            for key, inner in islice(value.items(), _GIST_KEYS)
            if isinstance(inner, str)
        }
    return [] if isinstance(value, list) else value and str(value)[:_GIST_CHARS]


def _header_in(values: Any, options: Options) -> Header | None:
    if not isinstance(values, list):
        return None
    names = _names(values)
    return names if could_be_header(names, options) else None


def _names(values: list[Any]) -> Header:
    """A column is given by its name, or by an object with a name and a type."""
    names = (value.get("name") if isinstance(value, dict) else value for value in values[:HEADER_WITHIN_COLUMNS])
    return tuple(name.strip() if isinstance(name, str) else "" for name in names)


def _keys(stream: JsonStream) -> Iterator[str]:
    """Of the one object that is the whole file. The caller reads each key's value."""
    for _ in stream.items():
        yield stream.key()
    if stream.peek():
        raise InputError("more follows the table", "Give one table a file.", place=stream.place)


def _labelled(stream: JsonStream) -> Iterator[tuple[str, Any]]:
    """The items of a list by position, or those of an object by key."""
    is_list = stream.peek() == "["
    for position, _ in enumerate(stream.items()):
        yield str(position) if is_list else stream.key(), stream.value()


def _keyed(text: TextFile) -> _Records:
    with _streamed(text) as stream:
        for _ in _keys(stream):
            stream.peek()
            yield stream.line, stream.value()


def _lists(text: TextFile, *, is_nested: bool) -> _Records:
    with _streamed(text) as stream:
        while start := stream.peek():
            yield from listed(stream) if is_nested and start == "[" else [(stream.line, stream.value())]


def _lists_under(text: TextFile, wanted: str) -> _Records:
    with _streamed(text) as stream:
        for key in _keys(stream):
            if stream.peek() not in ("[", "{"):
                stream.value()
                continue
            for _, value in _labelled(stream):
                if key == wanted:
                    yield stream.line, value


def _named(lists: Callable[[], _Records], header: Header | None, text: TextFile, options: Options) -> _Records:
    with closing(lists()) as rows:
        header = header or _find_header((row for _, row in rows), text, options)
        for name, times in Counter(known_names(header, options)).items():
            if times > 1:
                raise repeated_column(name, times, text.source.name)
        for line, row in rows:
            if not isinstance(row, list):
                yield line, InputError(f"{shown(row)} is not a list", "Give each row as a list of its cells.")
            elif len(row) > len(header):
                cause = f"the row has {len(row)} cells and the header {len(header)}"
                yield line, InputError(cause, "Give each column a name.")
            elif row:
                yield line, dict(zip(header, chain(row, repeat(None)), strict=False))


def _find_header(rows: Iterable[Any], text: TextFile, options: Options) -> Header:
    seen = []
    for row in islice(rows, HEADER_WITHIN_ROWS):
        if header := _header_in(row, options):
            return header
        if isinstance(row, list):
            seen.append(_names(row))
    raise no_header(seen, options, text.source.name)


def _transposed(text: TextFile) -> _Records:
    """The file gives one column after another, so the cells are sorted into rows on disk."""
    with closing(sqlite3.connect("")) as database, _streamed(text) as stream:
        database.execute("CREATE TABLE cells (label, name, text, type)")
        database.executemany("INSERT INTO cells VALUES (?, ?, ?, ?)", _cells(stream))
        for number, (_, cells) in enumerate(groupby(database.execute(_CELLS_BY_ROW), itemgetter(0)), 1):
            yield number, {_unpacked(name): _CELL_TYPES[kind](_unpacked(cell)) for _, name, cell, kind in cells}


def _cells(stream: JsonStream) -> Iterator[tuple[bytes, bytes, bytes, int]]:
    for key in _keys(stream):
        for label, value in _labelled(stream):
            try:
                cells = flattened({key: value})
            except InputError as error:
                raise InputError(error.cause, error.remedy, place=stream.place) from None
            for name, cell in cells.items():
                yield _packed(label), _packed(name), _packed(cell), _CELL_TYPES.index(type(cell))


# JSON may hold half a surrogate pair, which SQLite's text may not.
def _packed(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _unpacked(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
