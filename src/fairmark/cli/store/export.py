"""`export`: a store's outcomes as a file."""

import io
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, get_args

from cyclopts import Parameter

from fairmark.cli.shared import canavar, output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Json, Target
from fairmark.errors import ConflictError
from fairmark.intake import ExportFormat, write_reports
from fairmark.model.inputs import Report
from fairmark.model.spelling import counted

_FORMATS: dict[str, ExportFormat] = {f".{name}": name for name in get_args(ExportFormat)}


def export(
    file: Annotated[str, Parameter(name="--output", alias="-o", allow_leading_hyphen=True)] = "-",
    *,
    format: Literal[ExportFormat, "canavar"] | None = None,
    agent: str | None = None,
    target: Target = TARGET,
    json: Json = False,
) -> None:
    """Write out every outcome, as it stands now.

    `import` and `audit` read the result back.

    Example: fairmark export outcomes.jsonl --agent coder

    Args:
        file: The path of a new file, or - for standard output.
        format: By default, what the file's name says, or else csv. With canavar, the path is a folder.
        agent: Only this agent's.
    """
    format = format or ("json" if json else _FORMATS.get(Path(file).suffix.lower(), "csv"))
    with open_fleet(target) as fleet:
        if format == "canavar":
            canavar.write(fleet, file, agent)
            return
        reports = fleet.export_history(agent)
        if file == "-":
            _print(reports, format)
        else:
            output.notice(f"Wrote {counted(_save(reports, Path(file), format), 'outcome')} to {file}.")


class _Terminal(io.StringIO):
    """Shows rows as they are written, without acting on the escape sequences in them."""

    def write(self, text: str) -> int:
        return sys.stdout.write("\n".join(map(output.visible, text.replace("\r\n", "\n").split("\n"))))


def _print(reports: Iterable[Report], format: ExportFormat) -> None:
    if sys.stdout.isatty():
        write_reports(reports, _Terminal(), format)
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    write_reports(reports, sys.stdout, format)


def _save(reports: Iterable[Report], path: Path, format: ExportFormat) -> int:
    try:
        stream = path.open("x", encoding="utf-8", newline="")
    except FileExistsError:
        raise ConflictError(f"{path} already exists", "Give the path of a new file.") from None
    try:
        with stream:
            return write_reports(reports, stream, format)
    except BaseException:
        path.unlink()  # half an export would pass for a whole one
        raise
