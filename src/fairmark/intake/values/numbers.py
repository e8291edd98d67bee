"""Numbers as people write them: with either decimal mark, thousands marks and units."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from fairmark.errors import InputError
from fairmark.intake.options import AmbiguityError, DecimalMark
from fairmark.intake.table import Number

Units = Mapping[str, float]

DOLLARS: Units = dict.fromkeys(("$", "us$", "usd"), 1)
PERCENT: Units = dict.fromkeys(("%", "pct", "percent"), 0.01)
SECONDS: Units = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("ms", "millis", "milliseconds"), 0.001),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
}

_WRITTEN = re.compile(
    r"(?P<before>[a-z$]{0,3}) ?(?P<digits>[-+]?[\d.,][\d.,' ]{0,60}?)(?P<exponent>e[-+]?\d{1,3})? ?(?P<after>[a-z$%]*)"
)
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPELLINGS: Mapping[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|(?=\.\d))(?:\.\d*)?"),
    "comma": re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+|(?=,\d))(?:,\d*)?"),
}
_BEFORE_UNIT = re.compile(r"^.*(?:duration|latency|elapsed|time|taken|quality)")  # in a name run together: DURATIONMS
_STOPWATCH = re.compile(r"(\d{1,6}):([0-5]\d):([0-5]\d(?:\.\d+)?)")


class Numbers:
    """Reads one file's numbers. Only a value such as 1,234 makes it look through `cells` for the decimal mark."""

    def __init__(self, given: DecimalMark | None, cells: Callable[[], Iterable[str]]) -> None:
        self._given = given
        self._cells = cells

    def reader(self, units: Units, header: str) -> Callable[[str], float]:
        """A bare number is in the unit that ends its column's name, as in `latency_ms` or `Time (min)`."""
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|%", unicodedata.normalize("NFKC", header))
        scale = units.get(_BEFORE_UNIT.sub("", words[-1].lower()), 1) if words else 1

        def read(text: str) -> float:
            if "_" not in text and (text.rstrip()[-4:-3] != "." or type(text) is Number or self._mark != "comma"):
                try:
                    return float(text) if scale == 1 else _scaled(float(text), scale)
                except ValueError:
                    pass
            return self._spelled(text, units, scale)

        return read

    def _spelled(self, text: str, units: Units, scale: float) -> float:
        if units is SECONDS and (watch := _STOPWATCH.fullmatch(text.strip())):
            return int(watch[1]) * 3600 + int(watch[2]) * 60 + float(watch[3])
        written = _written(text)
        unit = written["before"] + written["after"] if written else ""
        marks = _possible_marks(written["digits"]) if written else []
        if not written or not marks or (unit and unit not in units):
            example = f", with or without a unit such as {next(iter(units))}" if units else ""
            raise InputError("is not a number", f"Give a number{example}.")
        digits = written["digits"]
        mark = marks[0]
        if _EITHER.fullmatch(digits):
            if self._mark is None and "," in digits:
                raise AmbiguityError(
                    "has a comma that could mark decimals or thousands", "Give --decimal comma or --decimal point."
                )
            mark = self._mark or "point"
        plain = re.sub(r"[,' ]", "", digits) if mark == "point" else re.sub(r"[.' ]", "", digits).replace(",", ".")
        return _scaled(float(plain + (written["exponent"] or "")), units[unit] if unit else scale)

    @cached_property
    def _mark(self) -> DecimalMark | None:
        if self._given:
            return self._given
        for cell in self._cells():
            written = None if type(cell) is Number else _written(cell)
            if written and len(marks := _possible_marks(written["digits"])) == 1:
                return marks[0]
        return None


def _written(text: str) -> re.Match[str] | None:
    return _WRITTEN.fullmatch(unicodedata.normalize("NFKC", text).strip().lower().replace("\u2019", "'"))


def _possible_marks(digits: str) -> list[DecimalMark]:
    return [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(digits)]


def _scaled(value: float, scale: float) -> float:
    """Rounded, so that 35% is the same float as 0.35."""
    return value if scale == 1 else float(f"{value * scale:.15g}")
