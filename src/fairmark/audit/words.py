"""Numbers, times and lists as they are said in a report."""

from collections.abc import Sequence
from functools import partial

from fairmark.core.routing import levels
from fairmark.model import spelling

NOTHING = "\N{EN DASH}"

percent = partial(spelling.percent, absent=NOTHING)
dollars = partial(spelling.dollars, absent=NOTHING)
seconds = partial(spelling.seconds, absent=NOTHING)
duration = partial(spelling.duration, absent=NOTHING)
moment = partial(spelling.moment, spelt_out=True)
level = levels.named


def score(mean: float | None) -> str:
    return NOTHING if mean is None else f"{mean:.2f}"


def listed(names: Sequence[str], most: int = 3) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
