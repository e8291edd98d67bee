"""`import`: files of outcomes into a store."""

from contextlib import ExitStack
from typing import Any

from fairmark.cli.shared import canavar, output
from fairmark.cli.shared.files import FILE_FLAGS, FileFlags, Files, progress_bar, read_files, tracked
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, Change, Json
from fairmark.intake.canavar import is_canavar
from fairmark.model.spelling import counted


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
