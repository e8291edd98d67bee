"""A comparison of two sides in words, for the terminal, Markdown, the page and an audit's findings alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fairmark.audit import words
from fairmark.model.differences import Contender, Difference, MovedType
from fairmark.model.spelling import counted


class Table(NamedTuple):
    """The first column names each row, and the others are figures."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


def headline(result: Difference) -> str:
    old, new = result.baseline.name, result.candidate.name
    return {
        "worse": f"{new} is worse than {old}.",
        "better": f"{new} is better than {old}.",
        "same": f"{new} is the same as {old}, to within {result.margin * 100:g} points.",
        "undecided": f"It is undecided whether {new} is better or worse than {old}.",
    }[result.verdict]


def sentences(result: Difference) -> list[str]:
    if result.difference is None:
        return ["The two have no verdicts on like work. Ungraded work and system errors say nothing of being right."]
    old, new = (_rate(result, side) for side in (result.baseline, result.candidate))
    bases = [f"{counted(result.paired, 'task')} judged on both sides"] * bool(result.paired)
    bases += [f"{counted(result.unpaired, 'unpaired task')}, compared within task types"] * bool(result.unpaired)
    said = [
        f"The {_measure(result)} went from {old} to {new}: {points(result.difference)} points "
        f"(95% interval {_interval(result)}).",
        f"That rests on {' and '.join(bases)}.",
    ]
    if result.paired:
        said.append(f"Of the paired tasks, {len(result.broke):,} broke and {len(result.fixed):,} got fixed.")
    if result.more_tasks:
        roughly = float(f"{result.more_tasks:.2g}")
        said.append(f"About {counted(roughly, 'more task')} on each side might settle it.")
    return said


def tables(result: Difference) -> list[Table]:
    figures: dict[str, Callable[[Contender], str]] = {
        _measure(result).capitalize(): lambda side: _rate(result, side),
        "Cost of an attempt": lambda side: words.dollars(side.cost_usd),
        "Duration of an attempt": lambda side: words.seconds(side.duration_s),
        "Attempts": lambda side: f"{side.attempts:,}",
        "Tasks": lambda side: f"{side.tasks:,}",
        "Only on this side": lambda side: f"{side.alone:,}",
        "Ungraded": lambda side: f"{side.ungraded:,}",
        "System errors": lambda side: f"{side.system_errors:,}",
        "Cancelled": lambda side: f"{side.cancelled:,}",
    }
    sides = [(label, cell(result.baseline), cell(result.candidate)) for label, cell in figures.items()]
    moved = [(one.task_type, f"{one.tasks:,}", points(one.difference), _interval(one)) for one in result.moved]
    both = (
        Table(
            "Side by side", ("", "Baseline", "Candidate"), [r for r in sides if not {*r[1:]} <= {"0", words.NOTHING}]
        ),
        Table("Task types that moved", ("Task type", "Tasks", "Points", "Interval"), moved),
    )
    return [table for table in both if table.rows]


def changed_tasks(result: Difference) -> dict[str, Sequence[str]]:
    lists = {"Tasks that broke": result.broke, "Tasks that were fixed": result.fixed}
    return {title: tasks for title, tasks in lists.items() if tasks}


def points(share: float) -> str:
    return f"{share * 100:+z.1f}"


def _interval(of: Difference | MovedType) -> str:
    return f"{points(of.low)} to {points(of.high)}"


def _measure(result: Difference) -> str:
    return "mean score" if result.measure == "score" else "success rate"


def _rate(result: Difference, side: Contender) -> str:
    return words.score(side.rate) if result.measure == "score" else words.percent(side.rate)
