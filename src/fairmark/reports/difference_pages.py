"""A comparison of two sides as one HTML file, or as Markdown for a pull request."""

import re
from collections.abc import Sequence

from fairmark.audit import differences, words
from fairmark.model.differences import Difference
from fairmark.reports import pages

_MOST_IN_PAGE, _MOST_IN_MARKDOWN = 1_000, 50


def html(result: Difference) -> str:
    ends = [result.low, result.high, *(end for one in result.moved for end in (one.low, one.high))]
    reach = min(100, 5 + 5 * int(20 * max(result.margin, *map(abs, ends))))  # in points
    return pages.standalone(
        "difference.html",
        result=result,
        said=differences,
        most=_MOST_IN_PAGE,
        reach=reach,
        x=lambda share: f"{50 + 50 * 100 * share / reach:.2f}%",
    )


def markdown(result: Difference) -> str:
    lines = [f"### {_plain(differences.headline(result))}", "", _plain(" ".join(differences.sentences(result)))]
    for title, headers, rows in differences.tables(result):
        rule = "|---|" + "--:|" * (len(headers) - 1)
        lines += ["", f"**{title}**", "", _row(headers), rule, *map(_row, rows)]
    for title, tasks in differences.changed_tasks(result).items():
        lines += ["", f"**{title}:** {_plain(words.listed(tasks, _MOST_IN_MARKDOWN))}"]
    return pages.visible("\n".join(lines))


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_plain, cells))} |"


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&#$]", r"\\\g<0>", " ".join(text.split()))
