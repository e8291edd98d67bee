"""Write reports in forms that `read_history` gives back unchanged."""

import csv
from collections.abc import Iterable
from datetime import datetime
from typing import Literal, TextIO

import msgspec

from fairmark.model.inputs import Report
from fairmark.model.parsing import parse_value

ExportFormat = Literal["csv", "tsv", "json", "jsonl"]

_COLUMNS = tuple(name for name in Report.__struct_fields__ if name != "error_signs")  # which no store keeps
# A spreadsheet runs a cell that starts with one of these, full-width forms included. The apostrophe that stops it
# must itself be guarded, or reading back could not tell it from the user's own.
_GUARDED_STARTS = (*"=+-@'", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def write_reports(reports: Iterable[Report], stream: TextIO, format: ExportFormat) -> int:
    """Write as the reports come, and return how many there were. Open a file with `newline=""` and UTF-8."""
    parse_value(ExportFormat, "format", format)
    count = 0
    if format in ("csv", "tsv"):
        writer = csv.writer(stream, delimiter="," if format == "csv" else "\t")
        writer.writerow(_COLUMNS)
        for report in reports:
            writer.writerow(_cell(getattr(report, name)) for name in _COLUMNS)
            count += 1
    elif format == "jsonl":
        for report in reports:
            stream.write(f"{_object(report)}\n")
            count += 1
    else:
        stream.write("[")
        for report in reports:
            stream.write(f"{',' if count else ''}\n  {_object(report)}")
            count += 1
        stream.write("\n]\n")
    return count


def unguarded(cell: str) -> str:
    return cell.removeprefix("'")


def _cell(value: object) -> object:
    match value:
        case str() if not value[:1].strip() or not value[0].isprintable() or value.startswith(_GUARDED_STARTS):
            return f"'{value}"
        case datetime():
            return value.isoformat().replace("+00:00", "Z")
        case dict():
            return msgspec.json.encode(value).decode()
    return value


def _object(report: Report) -> str:
    # `timing` marks an export, so it is written even when it has its default.
    return msgspec.json.encode(msgspec.to_builtins(report) | {"timing": report.timing}).decode()
