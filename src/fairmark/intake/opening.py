"""Find the reader of a file by its content, whatever it is called.

A known tool is asked first, then the tidy forms, and only then is a shape guessed. Traces are no table, as a run
may be spread over several files, and are taken out before any of this.

In a table, empty rows, comments, a totals row, a count such as `(24 rows)` and a repeated header are passed over.
"""

import re
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice

from fairmark.errors import InputError
from fairmark.intake import tools
from fairmark.intake.formats.delimited import open_delimited
from fairmark.intake.formats.drawn import open_drawn
from fairmark.intake.formats.json_document import JsonDocument
from fairmark.intake.formats.json_grids import open_json_grid
from fairmark.intake.formats.json_nested import holds_records, open_nested
from fairmark.intake.formats.json_records import is_json, open_json
from fairmark.intake.formats.wide import lengthened
from fairmark.intake.formats.workbook import open_workbook
from fairmark.intake.headers import ShapeError, is_header
from fairmark.intake.names import is_verdict
from fairmark.intake.options import Options, SecondLook
from fairmark.intake.reading import FileReader
from fairmark.intake.sources import Source
from fairmark.intake.table import Table
from fairmark.intake.text import TextFile, decoded
from fairmark.intake.values.cells import sample_of

_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"%PDF-": "a PDF",
    b"PAR1\x15": "a Parquet file",
    b"SQLite format 3\0": "a SQLite database",
    b"\x1f\x8b": "packed twice",
    b"\x28\xb5\x2f\xfd": "packed twice",
    b"BZh9": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
}
_YAML = re.compile(r"(?:(?:#.*|---.*|%YAML.*)?\r?\n)*(?:[ -]*[\w.-]+:(?: .*)?\r?\n){2}")


def open_reader(source: Source, options: Options, resources: ExitStack) -> FileReader:
    for start, what in _UNREAD.items():
        if source.head.startswith(start):
            raise _unread(what, source)
    text = None if source.head.startswith(b"PK\x03\x04") else decoded(source, options.encoding)
    document = JsonDocument(text) if text and is_json(text) else None
    if text and (table := tools.open_tool(text, document, options)):
        return FileReader(source, table, options)
    if options.scorer:
        options = replace(options, columns={**options.columns, "quality": options.scorer})

    def table_of(options: Options) -> Table:
        return _open_text(text, document, options) if text else open_workbook(source, options, resources)

    refusal = empty = None
    try:
        table = table_of(options)
        sample = sample_of(table)
        if is_header(list(sample), options) and not (document and _is_heading(document, options)):
            return FileReader(source, table, options, sample)
        empty = None if sample else table
    except ShapeError as error:
        refusal = error
    if text and _YAML.match("".join(text.head()[:50])):
        raise _unread("YAML", source)
    options = SecondLook(**vars(options))
    try:
        table = table_of(options)
        sample = sample_of(table)
        if refusal and not any(sample.values()):
            raise refusal
        wide = lengthened(table, sample, options)
    except ShapeError as error:
        raise refusal or error from None
    if empty and not (wide or any(is_verdict(name, options) for name in sample)):
        return FileReader(source, empty, options, {})
    return FileReader(source, wide, options) if wide else FileReader(source, table, options, sample)


def _open_text(text: TextFile, document: JsonDocument | None, options: Options) -> Table:
    if table := open_json_grid(text, options):
        return table
    if document is None:
        return open_drawn(text, options) or open_delimited(text, options)
    return (isinstance(options, SecondLook) and open_nested(text, document, options)) or open_json(text, options)


def _is_heading(document: JsonDocument, options: Options) -> bool:
    """Whether the one object, with its model and its status, only looks like an outcome."""
    with suppress(InputError):
        first = list(islice(document, 2))
        if len(first) == 1 and is_header(list(first[0]), options) and not options.sheet:
            return holds_records(first[0], options)
    return False


def _unread(what: str, source: Source) -> InputError:
    return ShapeError(f"the file is {what}", "Save it as CSV, JSON or .xlsx.", place=source.name)
