"""Recognise a file by its content, whatever it is called, and open it as a table.

A format is a function that gives a `Table`, or None for a file that is not its own. The first to give one wins, so a
new format that is written in JSON goes before `open_json`. Traces are no table, as a run may be spread over
several files: `open_otlp` is asked before any of these.
"""

from contextlib import ExitStack

from fairmark.errors import InputError
from fairmark.intake.formats.delimited import open_delimited
from fairmark.intake.formats.drawn import open_drawn
from fairmark.intake.formats.json_grids import open_json_grid
from fairmark.intake.formats.json_records import open_json
from fairmark.intake.formats.otlp import open_otlp
from fairmark.intake.formats.workbook import open_workbook
from fairmark.intake.options import Options
from fairmark.intake.sources import Source
from fairmark.intake.table import Table
from fairmark.intake.text import decoded

__all__ = ["open_otlp", "open_table"]

_BINARY_FORMATS = (open_workbook,)
_TEXT_FORMATS = (open_json_grid, open_json, open_drawn)
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"%PDF-": "a PDF",
    b"PAR1\x15": "a Parquet file",
    b"SQLite format 3\0": "a SQLite database",
    b"\x1f\x8b": "gzipped twice",
    b"BZh9": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
}


def open_table(source: Source, options: Options, resources: ExitStack) -> Table:
    for start, what in _UNREAD.items():
        if source.head.startswith(start):
            raise InputError(f"the file is {what}", "Save it as CSV, JSON or .xlsx.", place=source.name)
    for open_binary in _BINARY_FORMATS:
        if table := open_binary(source, options, resources):
            return table
    text = decoded(source, options.encoding)
    for open_text in _TEXT_FORMATS:
        if table := open_text(text, options):
            return table
    return open_delimited(text, options)
