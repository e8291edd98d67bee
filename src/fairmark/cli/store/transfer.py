"""Outcomes into and out of a store: `import` and `export`."""

import io
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from cyclopts import Parameter

from fairmark.cli import canavar, output
from fairmark.cli.files import FILE_FLAGS, FileFlags, Files, progress_bar, read_files, tracked
from fairmark.cli.opening import open_fleet
from fairmark.cli.options import CHANGE, TARGET, Change, Json, Target
from fairmark.errors import ConflictError
from fairmark.intake import ExportFormat, write_reports
from fairmark.intake.canavar import is_canavar
from fairmark.model.inputs import Report
from fairmark.queries.sentences import counted

_FORMATS: dict[str, ExportFormat] = {f".{name}": name for name in get_args(ExportFormat)}


def import_(files: Files, /, *, flags: FileFlags = FILE_FLAGS, change: Change = CHANGE, json: Json = False) -> None:
    """Replay files of outcomes into the store.

    A bad row stores nothing. Importing a file again, or after it has grown, counts each row once. A canavar
    folder, or either of its files, gives totals and lessons instead, which cause no penalty.

    Example: fairmark import outcomes.csv --column agent=Owner
    """
    canavars = [path for path in files if is_canavar(path)]
    others = [path for path in files if path not in canavars]
    counts: dict[str, Any] = {"recorded": 0, "duplicates": 0, "bad_rows": 0}
    said = []
    with ExitStack() as stack:
        # Every file is checked before the store is opened.
        legacy = canavar.read(canavars, flags) if canavars else None
        history = stack.enter_context(read_files(others, flags)) if others else None
        fleet = stack.enter_context(open_fleet(change, create=True))
        if history is not None:
            with progress_bar("Importing") as advance:
                imported = fleet.import_history(tracked(history, history.rows, advance), actor=change.actor)
            duplicates = imported.duplicates + history.duplicates
            counts = {"recorded": imported.recorded, "duplicates": duplicates, "bad_rows": history.skipped.count}
            skipped = f", and skipped {duplicates:,} already counted" if duplicates else ""
            said.append(f"Imported {counted(imported.recorded, 'outcome')}{skipped}.")
        if legacy is not None:
            counts["canavar"] = canavar.store(legacy, fleet, change.actor, served=change.is_served)
            counts["bad_rows"] += legacy.skipped.count
            said.append(canavar.summary(counts["canavar"]))
    if json:
        output.json(counts)
    else:
        output.say(" ".join(said))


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
