"""Reading files of outcomes for `audit` and `import`: the flags, the progress bar, and what was understood."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, TypeVar

from cyclopts import Group, Parameter

from fairmark.cli.shared import output
from fairmark.cli.shared.options import Flag
from fairmark.errors import InputError, shown
from fairmark.intake import FileSummary, History, Options, Skipped, read_history
from fairmark.intake.options import DateOrder, DecimalMark, DurationUnit
from fairmark.model.spelling import counted

T = TypeVar("T")
Advance = Callable[[int, int | None], None]

_NAMES_SHOWN = 8
_FILES_SHOWN = 3
_ROWS_PER_UPDATE = 1_000
_DATE_ORDERS = {"dmy": "day first", "mdy": "month first"}


def _check_pairs(_: object, pairs: Sequence[str]) -> None:
    for pair in pairs:
        if "=" not in pair:
            raise ValueError(f"{pair!r} has no equals sign, as in --column agent=Owner or --outcome green=success.")


def _check_paths(_: object, paths: Sequence[str] | None) -> None:
    for path in paths or ():
        if path.startswith("-") and path != "-":
            raise ValueError(f"{path} is not a known option. For a file of that name, give ./{path}.")


Files = Annotated[
    list[str],
    Parameter(
        help="An eval tool's results, a table, JSON or saved traces; a folder or zip of them; - for standard input.",
        allow_leading_hyphen=True,
        validator=_check_paths,
    ),
]
_Pairs = Annotated[tuple[str, ...], Parameter(validator=_check_pairs, show_default=False)]


@Parameter(name="*", group=Group("Reading files", sort_key=8))
@dataclass(frozen=True, kw_only=True)
class FileFlags:
    """What to say about a file when Fairmark cannot tell.

    Args:
        agent: Whose every row is. For a file that names no agent, the default is the file's name.
        scorer: The scorer or column that grades each task, where there are several.
        scale: The lowest and highest score, such as 1-5, if not 0 and 1.
        pass_mark: The lowest score that passes, on that scale. The default is the tool's verdict, or the policy's mark.
        column: FIELD=HEADER takes a field from that column, and FIELD= leaves it out. Repeatable.
        outcome: WORD=OUTCOME says what a word means. Repeatable.
        date_order: Whether 03/04/2026 has the day or the month first.
        decimal: Whether 1,234 has a decimal comma.
        duration_unit: The unit of a column of bare durations.
        encoding: The text's encoding, such as cp1250.
        sheet: A workbook's sheet, or the key of a list in a JSON object.
        skip_bad: Leave bad rows out, and count them.
    """

    agent: str | None = None
    scorer: str | None = None
    scale: str | None = None
    pass_mark: float | None = None
    column: _Pairs = ()
    outcome: _Pairs = ()
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    duration_unit: DurationUnit | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_bad: Flag = False

    def options(self, *, derive_ids: bool) -> Options:
        # A header or a word may itself hold "="; a field or an outcome cannot.
        return Options(
            columns=dict(pair.partition("=")[::2] for pair in self.column),
            outcomes=dict(pair.rpartition("=")[::2] for pair in self.outcome),
            date_order=self.date_order,
            decimal=self.decimal,
            encoding=self.encoding,
            sheet=self.sheet,
            skip_bad=self.skip_bad,
            derive_ids=derive_ids,
            agent=self.agent,
            scorer=self.scorer,
            scale=None if self.scale is None else _scale(self.scale),
            pass_mark=self.pass_mark,
            duration_unit=self.duration_unit,
        )


def _scale(given: str) -> tuple[float, float]:
    if ends := re.fullmatch(r"(-?\d+(?:\.\d+)?)(?:-|\.\.|:| to )(-?\d+(?:\.\d+)?)", given.strip()):
        return float(ends[1]), float(ends[2])
    raise InputError(f"--scale cannot be {shown(given)}", "Give the lowest and the highest score, as in --scale 1-5.")


FILE_FLAGS = FileFlags()


@contextmanager
def read_files(
    paths: Iterable[str], flags: FileFlags, *, now: datetime | None = None, derive_ids: bool = True
) -> Iterator[History]:
    """Check the files, and say on standard error what they were taken to be."""
    options = flags.options(derive_ids=derive_ids)
    with ExitStack() as stack:
        with progress_bar("Reading") as advance:
            history = stack.enter_context(read_history(paths, options, now=now or datetime.now(UTC), progress=advance))
        _describe(history)
        yield history


@contextmanager
def progress_bar(label: str) -> Iterator[Advance]:
    """Gives a function of the rows done and their total. Only a terminal shows the bar, and only while it runs."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.progress import Progress

    with Progress(console=output.console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def tracked(rows: Iterable[T], total: int, advance: Advance) -> Iterator[T]:
    """The same rows, moving a progress bar as they are taken."""
    for done, row in enumerate(rows):
        if done % _ROWS_PER_UPDATE == 0:
            advance(done, total)
        yield row


def describe_skipped(skipped: Skipped) -> None:
    if skipped.count:
        output.notice(f"Left out {counted(skipped.count, 'bad row')}, starting with:")
        for error in skipped.errors:
            output.notice(str(error), indent=2)


def _describe(history: History) -> None:
    alike = defaultdict(list)
    for number, file in enumerate(history.files):
        alike[(file.tool, *file.columns.items()) if len(history.files) > _FILES_SHOWN else number].append(file)
    for files in alike.values():
        _describe_files(files)
    if history.passed_over:
        output.notice(f"Passed over {counted(len(history.passed_over), 'file')}, starting with:")
        for error in history.passed_over[:_FILES_SHOWN]:
            output.notice(f"{error.place}: {error.cause}.", indent=2)
    describe_skipped(history.skipped)
    if history.duplicates:
        output.notice(f"Left out {counted(history.duplicates, 'row')} that the files hold more than once.")
    for names in history.lookalikes[:_NAMES_SHOWN]:
        output.notice(f"These look alike, but are kept apart: {_listed(names)}.")


def _describe_files(files: Sequence[FileSummary]) -> None:
    """Of files that were all read in the same way."""
    file = files[0]
    sheet, dates = file.sheet and f"sheet {file.sheet!r}", _DATE_ORDERS.get(file.date_order or "")
    form = ", ".join(filter(None, [file.tool, file.format, file.encoding, sheet, dates]))
    where = file.name + (f" and {counted(len(files) - 1, 'more file')}" if files[1:] else "")
    rows = counted(sum(each.rows for each in files), file.row_noun)
    output.notice(f"Read {rows} from {where} ({form}){_tallied(sum((Counter(f.tally) for f in files), Counter()))}.")
    taken = (field if header == field else f"{header!r} as {field}" for field, header in file.columns.items())
    if file.columns:
        output.notice(f"Columns: {', '.join(taken)}.", indent=2)
    if agents := list(dict.fromkeys(each.agent for each in files if each.agent)):
        output.notice(f"The agent is taken to be {_listed(agents)}: --agent NAME sets it.", indent=2)
    if file.encoding and not file.encoding.startswith("utf"):
        output.notice(f"If accented names look wrong, the text is not {file.encoding}: give --encoding.", indent=2)
    for note in list(dict.fromkeys(note for each in files for note in each.notes))[:_NAMES_SHOWN]:
        output.notice(note, indent=2)
    for what in file.passed_over:
        output.notice(f"Ignored: {what}.", indent=2)
    if file.ignored:
        output.notice(f"Ignored: {_listed(file.ignored)}.", indent=2)


def _tallied(tally: Counter[str]) -> str:
    parts = [f"{tally['graded']:,} graded", f"{tally['ungraded']:,} ungraded"]
    if tally["crashed"]:
        parts.append(f"{counted(tally['crashed'], 'error')} counted against the agent")
    parts.append(counted(tally["system_error"], "system error"))
    parts += [f"{tally[kind]:,} {kind}" for kind in ("cancelled", "skipped") if tally[kind]]
    return f": {', '.join(parts)}" if tally else ""


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more
