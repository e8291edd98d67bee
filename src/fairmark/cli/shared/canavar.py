"""Canavar's files, for `import` and `export`."""

from collections.abc import Sequence

from fairmark.cli.shared import output
from fairmark.cli.shared.files import FileFlags, describe_skipped
from fairmark.errors import FairmarkError, InputError
from fairmark.fleet import Fleet
from fairmark.intake.canavar import Canavar, read_canavar, write_canavar
from fairmark.model.spelling import counted
from fairmark.model.views import Inherited

# Few enough to stay within a request's limit, however long their lessons are.
_FAILURES_PER_REQUEST = 300


def read(paths: Sequence[str], flags: FileFlags) -> Canavar:
    canavar = read_canavar(paths, flags.options(derive_ids=True))
    output.notice(f"Read {' and '.join(canavar.files)} as Canavar's.")
    describe_skipped(canavar.skipped)
    return canavar


def store(canavar: Canavar, fleet: Fleet, actor: str | None, *, served: bool) -> Inherited:
    failures = sorted(canavar.failures_for(fleet), key=lambda failure: failure.at)
    size = _FAILURES_PER_REQUEST if served else max(1, len(failures))
    first = fleet.inherit(work=canavar.work_for(fleet), failures=failures[:size], actor=actor)
    new = first.failures
    try:
        for start in range(size, len(failures), size):
            new += fleet.inherit(failures=failures[start : start + size], actor=actor).failures
    except FairmarkError as error:
        error.remedy += " A part is stored. Import again for the rest: nothing counts twice."
        raise
    return Inherited(agents=first.agents, failures=new, duplicates=canavar.lines - new)


def summary(inherited: Inherited) -> str:
    skipped = f", and skipped {inherited.duplicates:,} already counted" if inherited.duplicates else ""
    errors = counted(inherited.failures, "ledger line")
    return f"Imported new totals for {counted(inherited.agents, 'agent')} and {errors}{skipped}."


def write(fleet: Fleet, folder: str, agent: str | None) -> None:
    if folder == "-":
        raise InputError("Canavar's format is two files", "Name a folder: fairmark export canavar --format canavar")
    written = write_canavar(fleet, folder, agent=agent)
    output.notice(f"Wrote {counted(written.agents, 'agent')} and {counted(written.failures, 'failure')} to {folder}.")
