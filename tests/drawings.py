"""Draws the manual's tables and diagrams from the rules' own tables. Run it to rewrite them."""

import re
from collections import defaultdict
from pathlib import Path

from fairmark.core.discipline.lifecycles import MOVES, STAGES
from fairmark.core.routing.levels import RUNGS
from fairmark.model.policy import Discipline

PAGE = Path(__file__).parent.parent / "docs/discipline.md"
PHASES = {"free": range(1), "penalised": range(1, 5), "retraining": range(5, 6), "suspended": range(6, 7)}


def table(headers, rows):
    return [f"| {' | '.join(map(str, row))} |" for row in (headers, ["---"] * len(headers), *rows)]


def levels():
    policy = Discipline()
    computes = [*policy.compute, 0]
    terms = [*(f"{hours:g} h" for hours in policy.lasts_hours), "to graduation", "to review"]
    rows = [(n, RUNGS[n].name, f"{computes[n - 1]:.0%}", terms[n - 1], RUNGS[n].meaning) for n in range(1, 7)]
    return table(("level", "name", "compute", "lasts", "also"), rows)


def moves():
    def span(levels):
        return levels[0] if len(levels) == 1 else f"{levels[0]} to {levels[-1]}"

    rows = [(f"`{cause}`", span(m.origins), span(m.destinations), m.by, m.when) for cause, m in MOVES.items()]
    return table(("move", "from level", "to", "by", "when"), rows)


def life():
    """The moves between phases. An order can go anywhere, so it is drawn only where nothing else leads."""
    arrows = defaultdict(list)
    for cause, move in MOVES.items():
        for origin, these in PHASES.items():
            for destination, those in PHASES.items():
                fits = set(these) & set(move.origins) and set(those) & set(move.destinations)
                if fits and origin != destination and is_usual(cause, origin, destination):
                    start = "trial" if cause == "failed_trial" else origin
                    arrows[start, "trial" if cause == "graduated" else destination].append(cause)
    lines = [f"    {a} --> {b}: {', '.join(causes).replace('_', ' ')}" for (a, b), causes in arrows.items()]
    return ["```mermaid", "stateDiagram-v2", "    [*] --> free", *lines, "    trial --> free: passed", "```"]


def is_usual(cause, origin, destination):
    only = {
        "evidence": ("free", "penalised"),
        "failed_trial": ("free", "retraining"),
        "failed_courses": ("retraining", "suspended"),
        "ordered": ("penalised", "suspended"),
    }
    if cause in only:
        return only[cause] == (origin, destination)
    downwards = PHASES[destination][0] < PHASES[origin][0]
    return cause != "reconsidered" and (downwards or cause == "no_improvement")


def stages():
    lines = []
    for kind, path in STAGES.items():
        boxes = [f"{kind}_{stage}[{stage.replace('_', ' ')}]" for stage in path]
        lines.append(f"    {kind}([{kind.replace('_', '-')}]) --> {' --> '.join(boxes)}")
    return ["```mermaid", "flowchart LR", *lines, "```"]


def redrawn(page):
    drawings = {"levels": levels, "moves": moves, "life": life, "stages": stages}
    return re.sub(
        r"(<!-- drawn: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: found[1] + "\n".join(drawings[found[2]]()) + "\n\n" + found[3],
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    PAGE.write_text(redrawn(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
