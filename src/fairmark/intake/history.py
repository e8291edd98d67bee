"""Read whole files into one history: checked, each row once, in the order of replay."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from hashlib import file_digest
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import force_setattr

from fairmark import limits
from fairmark.errors import InputError, StoreError, shown
from fairmark.intake.bundles import sources_at
from fairmark.intake.formats.otlp import open_otlp
from fairmark.intake.headers import ShapeError
from fairmark.intake.identity import RowIds
from fairmark.intake.opening import open_reader
from fairmark.intake.options import Options
from fairmark.intake.reading import BadRows, FileReader, FileSummary, Skipped
from fairmark.intake.sources import Source
from fairmark.intake.spool import MICROSECOND, Entry, Spool
from fairmark.intake.traces import TraceFile, TraceFiles
from fairmark.intake.values.words import lookalikes
from fairmark.model.inputs import Report
from fairmark.model.terms import NEVER

Progress = Callable[[int, int | None], None]
_Reader = FileReader | TraceFile

_ROUND = timedelta(minutes=2)
_PROGRESS_ROWS = 10_000


@dataclass(frozen=True, kw_only=True)
class History:
    """Iterate, as often as needed, for the reports in replay order. Valid until `read_history` ends."""

    rows: int
    timed: bool  # whether every time is real
    untimed_agents: frozenset[str]  # those with no time at all, who make the whole history take turns
    unordered_agents: frozenset[str]  # those whose rows come grouped by task type
    lookalikes: tuple[tuple[str, ...], ...]  # names kept apart that may be one, such as `API` and `api`
    duplicates: int
    skipped: Skipped
    files: tuple[FileSummary, ...]
    passed_over: tuple[InputError, ...]  # for each file of a folder or an archive that was not read, why
    _spool: Spool = field(repr=False)
    _now: datetime = field(repr=False)

    def __iter__(self) -> Iterator[Report]:
        with _scratch_space():
            yield from self._in_turns() if self.untimed_agents else self._in_time()

    # Both set fields in place: each report has just been decoded, and nobody else has seen it.
    def _in_time(self) -> Iterator[Report]:
        for time, report in self._spool.by_time():
            if report.at is None:
                force_setattr(report, "at", NEVER + time * MICROSECOND)
            elif report.timing == "sequence" and report.agent in self.unordered_agents:
                force_setattr(report, "timing", "unordered")
            yield report

    def _in_turns(self) -> Iterator[Report]:
        rounds = max(order.rows for order in self._spool.orders.values())
        step = min(_ROUND, (self._now - NEVER) // rounds)  # shorter only if the first round would fall before 1970
        current, at = rounds, self._now
        for turn, report in self._spool.by_turn():
            if turn != current:
                current, at = turn, self._now - (rounds - turn) * step
            force_setattr(report, "at", at)
            force_setattr(report, "timing", "unordered" if report.agent in self.unordered_agents else "sequence")
            yield report


@contextmanager
def read_history(
    paths: Iterable[str | Path], options: Options, *, now: datetime, progress: Progress | None = None
) -> Iterator[History]:
    """Check every row of every file before giving any. The path `-` is standard input.

    `progress` is given the rows read so far and an estimate of their total, or None where there is no estimate.
    """
    with ExitStack() as stack:
        with _scratch_space():
            history = _gathered(paths, options, now.astimezone(UTC), progress, stack)
        yield history


def _gathered(
    paths: Iterable[str | Path], options: Options, now: datetime, progress: Progress | None, stack: ExitStack
) -> History:
    scratch = Path(stack.enter_context(TemporaryDirectory(prefix="fairmark-")))
    bad_rows = BadRows(skip=options.skip_bad)
    readers: list[_Reader] = []
    traces = stack.enter_context(closing(TraceFiles(scratch / "traces.db", options.agent)))
    passed_over: list[InputError] = []
    for path in paths:
        readers += _readers(sources_at(path, scratch), options, traces, stack, passed_over)

    spool = stack.enter_context(closing(Spool(scratch / "rows.db")))
    tallies = [Counter[str]() for _ in readers]
    entries = _entries(readers, options, now, bad_rows, tallies)
    spool.fill(_announced(entries, readers, progress) if progress else entries)
    if options.derive_ids:
        spool.number_derived_repeats()
    duplicates, conflicts = _count_repeats(spool, readers, bad_rows) if spool.has_ids else (0, 0)
    if duplicates or conflicts:
        # Turns and borrowed times must be as if the dropped rows had never been there.
        survivors = spool.unrepeated()
        spool = stack.enter_context(closing(Spool(scratch / "unrepeated.db")))
        spool.fill(survivors)

    orders = spool.orders
    untimed = frozenset(agent for agent, order in orders.items() if order.first_time is None)
    grouped = {
        agent for agent, order in orders.items() if (untimed or agent in spool.sequenced_agents) and order.is_grouped()
    }
    return History(
        rows=sum(order.rows for order in orders.values()),
        timed=not untimed and not spool.nominal,
        untimed_agents=untimed,
        unordered_agents=frozenset(grouped | spool.unordered_agents),
        lookalikes=(*lookalikes(orders), *lookalikes({name for order in orders.values() for name in order.task_types})),
        duplicates=duplicates,
        skipped=bad_rows.skipped,
        files=tuple(replace(reader.summary(), tally=+tally) for reader, tally in zip(readers, tallies, strict=True)),
        passed_over=tuple(passed_over),
        _spool=spool,
        _now=now,
    )


def _readers(
    sources: Sequence[Source], options: Options, traces: TraceFiles, stack: ExitStack, passed_over: list[InputError]
) -> list[_Reader]:
    readers: list[_Reader] = []
    unread: list[InputError] = []
    for source in sources:
        try:
            requests = open_otlp(source, options)
            readers.append(traces.add(source, requests) if requests else open_reader(source, options, stack))
        except ShapeError as error:
            unread.append(error)
    if not readers:
        raise unread[0]
    tables = [reader for reader in readers if isinstance(reader, FileReader)]
    if tool := next((reader.tool for reader in tables if reader.tool), None):
        # What a tool leaves beside its results may look like more of them: a copy of each trial's, say.
        for reader in tables:
            if not (reader.tool or reader.is_tidy):
                readers.remove(reader)
                unread.append(
                    InputError(f"it is not a file of {tool}'s results", "Name it to read it.", place=reader.source.name)
                )
    passed_over += unread
    return readers


def _row_ids(reader: _Reader) -> RowIds:
    if not (isinstance(reader, FileReader) and reader.tool):
        return RowIds()
    with reader.source.path.open("rb") as file:
        return RowIds(file_digest(file, "sha256").digest())


def _entries(
    readers: Sequence[_Reader], options: Options, now: datetime, bad_rows: BadRows, tallies: Sequence[Counter[str]]
) -> Iterator[Entry]:
    latest = now + timedelta(minutes=limits.MINUTES_AHEAD)
    agents: set[str] = set()
    task_types: set[str] = set()
    for file, reader in enumerate(readers):
        ids = _row_ids(reader) if options.derive_ids else None
        tally, graded, skipped = tallies[file], 0, bad_rows.skipped.count
        for line, report, basis in reader.reports(bad_rows):
            agent, task_type = report.agent, report.task_type
            if report.at is not None and report.at > latest:
                bad_rows.refuse(_in_the_future(report.at), reader.place(line))
            elif agent not in agents and len(agents) >= limits.FLEET_AGENTS:
                bad_rows.refuse(_one_too_many("agent", agent, limits.FLEET_AGENTS), reader.place(line))
            elif task_type and task_type not in task_types and len(task_types) >= limits.FLEET_TASK_TYPES:
                bad_rows.refuse(_one_too_many("task_type", task_type, limits.FLEET_TASK_TYPES), reader.place(line))
            else:
                agents.add(agent)
                if task_type:
                    task_types.add(task_type)
                if report.outcome in ("success", "failure") and not report.crashed:
                    graded += 1  # nearly every row, so it is spared the call
                else:
                    tally[_kind_of(report)] += 1
                yield file, line, report, ids.derive(basis) if ids else None
        tally["graded"] += graded
        tally["skipped"] = bad_rows.skipped.count - skipped


def _kind_of(report: Report) -> str:
    if report.outcome == "finished":
        return "ungraded" if report.quality is None else "graded"
    if report.outcome in ("system_error", "cancelled"):
        return report.outcome
    return "crashed" if report.crashed else "graded"


def _announced(entries: Iterable[Entry], readers: Sequence[_Reader], progress: Progress) -> Iterator[Entry]:
    estimates = [reader.expected_rows for reader in readers]
    total = None if None in estimates else sum(filter(None, estimates))
    done = 0
    for done, entry in enumerate(entries, 1):
        if done % _PROGRESS_ROWS == 0:
            progress(done, total and max(total, done))
        yield entry
    progress(done, done)


def _count_repeats(spool: Spool, readers: Sequence[_Reader], bad_rows: BadRows) -> tuple[int, int]:
    duplicates = conflicts = 0
    for (file, line, report, _), (first_file, first_line, first, _) in spool.repeats():
        if report == first:
            duplicates += 1
            continue
        conflicts += 1
        error = InputError(
            f"id {shown(report.id or first.id)} has other content at {readers[first_file].place(first_line)}",
            "Give each outcome its own id. If the column names tasks, give --column task_id=HEADER; "
            "--column id= ignores it.",
        )
        bad_rows.refuse(error, readers[file].place(line))
    return duplicates, conflicts


def _in_the_future(at: datetime) -> InputError:
    return InputError(
        f"the time {at.isoformat()} is more than {limits.MINUTES_AHEAD} minutes in the future",
        "Check the date and its zone: a time without one is read as UTC. --column at= ignores times.",
    )


def _one_too_many(name: str, value: str, limit: int) -> InputError:
    return InputError(
        f"{name} {shown(value)} is one more than a fleet's limit of {limit:,}",
        f"Check that the right column was taken (--column {name}=HEADER), or split the file.",
    )


@contextmanager
def _scratch_space() -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        raise StoreError(
            f"the rows could not be read and sorted on disk ({error})",
            "Free some space, or set TMPDIR to a folder with room for three times the files' size.",
        ) from None
