"""Reading files of outcomes for `audit` and `import`: the flags, the progress bar, and what was understood."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, TypeVar

from cyclopts import Group, Parameter

from fairmark.cli.shared import output
from fairmark.cli.shared.options import Flag
from fairmark.intake import FileSummary, History, Options, Skipped, read_history
from fairmark.intake.options import DateOrder, DecimalMark
from fairmark.model.spelling import counted

T = TypeVar("T")
Advance = Callable[[int, int | None], None]

_NAMES_SHOWN = 8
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
        help="CSV, TSV, JSON, JSON Lines, .xlsx or saved OTLP traces, gzipped or not; - for standard input.",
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
        column: FIELD=HEADER takes a field from that column, and FIELD= leaves it out. Repeatable.
        outcome: WORD=OUTCOME says what a word means. Repeatable.
        date_order: Whether 03/04/2026 has the day or the month first.
        decimal: Whether 1,234 has a decimal comma.
        encoding: The text's encoding, such as cp1250.
        sheet: A workbook's sheet, or the key of a list in a JSON object.
        skip_bad: Leave bad rows out, and count them.
    """

    column: _Pairs = ()
    outcome: _Pairs = ()
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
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
        )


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
    for file in history.files:
        _describe_file(file)
    describe_skipped(history.skipped)
    if history.duplicates:
        output.notice(f"Left out {counted(history.duplicates, 'row')} that the files hold more than once.")
    for names in history.lookalikes[:_NAMES_SHOWN]:
        output.notice(f"These look alike, but are kept apart: {_listed(names)}.")


def _describe_file(file: FileSummary) -> None:
    form = [file.format, file.encoding, file.sheet and f"sheet {file.sheet!r}", _DATE_ORDERS.get(file.date_order or "")]
    output.notice(f"Read {counted(file.rows, file.row_noun)} from {file.name} ({', '.join(filter(None, form))}).")
    taken = (field if header == field else f"{header!r} as {field}" for field, header in file.columns.items())
    if file.columns:
        output.notice(f"Columns: {', '.join(taken)}.", indent=2)
    for what in file.passed_over:
        output.notice(f"Ignored: {what}.", indent=2)
    if file.ignored:
        output.notice(f"Ignored: {_listed(file.ignored)}.", indent=2)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more
