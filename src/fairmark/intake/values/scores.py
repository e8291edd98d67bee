"""Scores on any scale, and verdicts in their place."""

import json
from collections.abc import Callable, Sequence
from math import isfinite, isnan

from fairmark.errors import InputError
from fairmark.intake.options import Options
from fairmark.intake.values.words import KEYWORDS, word_key


def verdict_in(text: str) -> bool | None:
    """Of a word such as `pass` or `false`."""
    return {"pass": True, "fail": False}.get(KEYWORDS["qa"].get(word_key(text[:50]), ""))


def number_in(text: str) -> float | None:
    try:
        number = float(text.strip().removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        return None
    return number if isfinite(number) else None


def are_verdicts(cells: Sequence[str], options: Options) -> bool:
    """Whether the cells are verdicts or scores, but for a few: a total, or a bad row that is refused in its turn."""
    low, high = options.scale or (0, 1)
    fitting = sum(
        low <= number <= high if (number := number_in(cell)) is not None else verdict_in(cell) is not None
        for cell in cells
    )
    return fitting > 0 and len(cells) - fitting <= (len(cells) > 3) + len(cells) // 50


def read_score(number: Callable[[str], float], scale: tuple[float, float] | None, text: str) -> object:
    """A share, named shares, or True or False."""
    if text.startswith("{"):
        try:
            return {name: float(share) for name, share in json.loads(text, parse_int=float).items()}
        except (ValueError, TypeError, RecursionError):
            raise InputError("is not a set of named numbers", 'Give parts such as {"correctness": 0.9}.') from None
    try:
        score = number(text)
    except InputError:
        if (verdict := verdict_in(text)) is None:
            raise
        return verdict
    low, high = scale if scale and "%" not in text else (0, 1)
    if isnan(score):
        return None  # how NumPy and pandas write a score that is missing
    if not low <= score <= high:
        raise InputError(f"is outside the scale of {low:g} to {high:g}", "Give its scale, as in --scale 1-5.")
    return (score - low) / (high - low)
