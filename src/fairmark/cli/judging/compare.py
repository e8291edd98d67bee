"""`fairmark compare`: whether a new version, agent or run is worse than the old."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fairmark.audit import differences, words
from fairmark.cli.judging import gates
from fairmark.cli.judging.pages import check_destination, write_page
from fairmark.cli.shared import output
from fairmark.cli.shared.files import FILE_FLAGS, FileFlags, Files, read_files
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Flag, Json, Target
from fairmark.core.comparing import pairing, sides
from fairmark.core.comparing.sides import Side, Work
from fairmark.errors import InputError, shown
from fairmark.model.differences import MARGIN, Difference, Margin
from fairmark.model.parsing import parse_value
from fairmark.model.policy import Verdicts
from fairmark.reports import difference_pages

_MOST_TASKS = 15
_UNCLEAR, _NAME_THEM = "it is not clear what to compare", "Give two files, or --baseline and --candidate."
_STYLES: dict[str, output.Style] = {"worse": "red", "better": "green", "same": "bold", "undecided": "yellow"}


def compare(
    files: Files | None = None,
    /,
    *,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float = MARGIN,
    fail_on: Annotated[tuple[Literal["worse", "undecided"], ...], Parameter(show_default=False)] = (),
    html: Path | None = None,
    markdown: Flag = False,
    flags: FileFlags = FILE_FLAGS,
    target: Target = TARGET,
    json: Json = False,
) -> int:
    """Say whether a new run, version or agent is worse than the old.

    Of two files, or of the two agents or versions in one, the first is the baseline. With no file, it reads the store.

    Example: fairmark compare old.csv new.csv --fail-on worse

    Args:
        baseline: The old side: AGENT or AGENT@VERSION.
        candidate: The new side, in the same form.
        margin: The largest difference that counts as the same, as a share.
        fail_on: Exit with 3 on this verdict, or on a broken run. Undecided includes worse.
        html: Also write a report with plots to this file, which works offline.
        markdown: Print Markdown, for a pull request.
    """
    files, margin = files or [], parse_value(Margin, "--margin", margin)
    if json and markdown:
        raise InputError("--json and --markdown cannot both be printed", "Give one of them.")
    if html:
        check_destination(html, files or [target.store])
    if len(files) == 2:
        result = _of_two_runs(files, flags, baseline, candidate, margin)
    elif files:
        work = _read(files, flags)
        result = pairing.compare(*sides.both(work, *_names(work, baseline, candidate)), margin)
    elif baseline is None or candidate is None:
        raise InputError(_UNCLEAR, _NAME_THEM)
    else:
        with open_fleet(target) as fleet:
            result = fleet.compare(baseline, candidate, margin=margin)

    if html:
        write_page(html, difference_pages.html(result))
    if json:
        output.json(result)
    elif markdown:
        output.document(difference_pages.markdown(result))
    else:
        _show(result)
    if html:
        output.notice(f"The full report: {html.resolve()}")
    return gates.gate(_objections(result, fail_on, len(files)) if fail_on else [])


def _read(files: Sequence[str], flags: FileFlags) -> Work:
    with read_files(files, flags, derive_ids=False) as history:
        return sides.gather(history, Verdicts())


def _names(work: Work, baseline: str | None, candidate: str | None) -> tuple[str, str]:
    """Two agents, or two versions of one, need no naming."""
    if baseline is not None and candidate is not None:
        return baseline, candidate
    agents = list(dict.fromkeys(maker.agent for maker in work))
    names = agents if len(agents) > 1 else list(map(str, work))
    if len(names) != 2 or not {baseline, candidate} <= {None, *names}:
        raise InputError(_UNCLEAR, f"{_NAME_THEM} The files hold {sides.choices(work)}.")
    first, second = names
    if baseline is None and candidate is None:
        output.notice(f"The baseline is {shown(first)}, which comes first. --baseline names the other.")
    return (second, first) if baseline == second or candidate == first else (first, second)


def _of_two_runs(
    files: Sequence[str], flags: FileFlags, baseline: str | None, candidate: str | None, margin: float
) -> Difference:
    """Each is read apart, since two runs of one eval repeat each other's names and ids."""
    first, second = (_read([file], flags) for file in files)
    old, new = _side(files[0], first, baseline, second), _side(files[1], second, candidate, first)
    if baseline and candidate and not (sides.named(first, baseline) and sides.named(second, candidate)):
        old, new = sides.both(_joined(first, second), baseline, candidate)
    elif old.name == new.name:
        old, new = old._replace(name=f"{old.name} (first file)"), new._replace(name=f"{new.name} (second file)")
    old_labels, new_labels = ({(a.task_id, a.task_type) for a in side.attempts} for side in (old, new))
    if old_labels.isdisjoint(new_labels) and all(task and not kind for task, kind in old_labels | new_labels):
        raise pairing.NothingInCommonError(old.name, new.name)
    return pairing.compare(old, new, margin)


def _side(file: str, work: Work, name: str | None, other: Work) -> Side:
    if name is not None:
        return sides.pick(work if sides.named(work, name) else _joined(work, other), name)
    if not work:
        raise InputError("there is no outcome to compare", "Give a file with at least one good row.", place=file)
    if len(work) > 1:
        remedy = f"Name one with --baseline or --candidate: {sides.choices(work)}."
        raise InputError("it holds several agents or versions", remedy, place=file)
    return Side(file, *work.values())


def _joined(first: Work, second: Work) -> Work:
    return {maker: [*first.get(maker, ()), *second.get(maker, ())] for maker in (*first, *second)}


def _objections(result: Difference, fail_on: Sequence[str], files: int) -> list[str]:
    old, new = result.baseline, result.candidate
    reasons = [f"the verdict is {result.verdict}"] if result.verdict in ("worse", *fail_on) else []
    if result.difference is None:
        reasons.append("no verdicts could be compared")
    # A live fleet grades a sample, and gives its versions different tasks. Only a run in a file is held to the whole.
    shortfall = max(0, old.tasks - new.tasks) if files == 2 else 0
    return reasons + gates.broken_run(
        new.tasks,
        system_errors=new.system_errors,
        ungraded=new.ungraded if files else 0,
        cancelled=new.cancelled,
        missing=old.alone if files and old.alone < old.tasks else shortfall,
    )


def _show(result: Difference) -> None:
    output.say(differences.headline(result), _STYLES[result.verdict])
    for sentence in differences.sentences(result):
        output.say(sentence, indent=2)
    for title, (first, *figures), rows in differences.tables(result):
        output.heading(title)
        output.table([first, *(f">{header}" for header in figures)], rows)
    for title, tasks in differences.changed_tasks(result).items():
        output.heading(title)
        output.say(words.listed(tasks, _MOST_TASKS), indent=2)
