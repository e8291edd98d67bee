"""Times as people write them: ISO 8601, epochs, spreadsheet serials and local spellings.

dateutil is no substitute: it fills a partial date from today's, and drops a zone that it does not know.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone
from functools import cached_property
from itertools import islice

from fairmark.errors import InputError
from fairmark.intake.options import AmbiguityError, DateOrder
from fairmark.model.terms import NEVER

_MONTH_NAMES = (
    "january jan januar janvier janv enero ene",
    "february feb februar février févr febrero",
    "march mar märz mär mrz mars marzo",
    "april apr avril avr abril abr",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet juil julio",
    "august aug août agosto ago",
    "september sep sept septembre septiembre",
    "october oct oktober okt octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember dez décembre déc diciembre dic",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
# CST, IST and BST are left out: each names more than one zone.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONE_HOURS |= {"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}

_CLOCK = re.compile(
    r"(?<![\d+])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    rf"(?: ?(?P<zone>{'|'.join(_ZONE_HOURS)})\b)?"
    r"(?: ?(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?(?: utc| \(.*\))?)?"
)
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|at|of|de)\b|(?<=\d)(?:st|nd|rd|th|t)\b|[年月日]"
)
_PARTS = re.compile(r"\d+|[^\W\d]+|\+")
_YEAR_LAST = re.compile(r"\s*(\d\d?)([-/. ]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?!\d)")
# A spreadsheet shortens an epoch to 1.77351E+12, which has lost hours; with more digits it is still a time.
_COUNT = re.compile(r"\d+(?:[.,]\d+)?|\d[.,]\d{7,}e\+?\d\d?")
_COMPACT = re.compile(r"((?:19|20)\d{6})(?:[t_]?(\d{6}z?))?")
_SERIAL_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
_LONGEST_CHARS = 100


class Dates:
    """Reads one file's times. Only a date such as 03/04/2026 makes it look through `cells` for the order."""

    def __init__(self, given: DateOrder | None, cells: Callable[[], Iterable[str]]) -> None:
        self._given = given
        self._cells = cells
        self.order_used: DateOrder | None = None

    def read(self, text: str) -> datetime:
        if text[4:5] == "-" and text[10:11] in "T ":
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        try:
            return self._spelled(" ".join(unicodedata.normalize("NFKC", text).lower().split()))
        except (ValueError, OverflowError):
            order = f" in the file's order, {self.order_used}" if self.order_used and _YEAR_LAST.match(text) else ""
            raise InputError(f"is not a date{order}", "Give a time such as 2026-03-02T09:15:00Z.") from None

    def _spelled(self, text: str) -> datetime:
        if len(text) > _LONGEST_CHARS:
            raise ValueError(text)
        if compact := _COMPACT.fullmatch(text):
            return datetime.fromisoformat(f"{compact[1]}T{(compact[2] or '00').upper()}")
        if _COUNT.fullmatch(text):
            return _counted(text.replace(",", "."), serials=self._has_serials)
        if clock := _CLOCK.search(text):
            return _at_clock(self._day(f"{text[: clock.start()]} {text[clock.end() :]}"), clock)
        return self._day(text)

    def _day(self, text: str) -> datetime:
        first, second, third = _PARTS.findall(_FILLER.sub(" ", text))
        if len(first) == 4 and first.isdigit():
            year, month, day = first, second, third
        elif first in _MONTHS or (second not in _MONTHS and self._month_is_first(text)):
            month, day, year = first, second, third
        else:
            day, month, year = first, second, third
        if len(year) not in (2, 4):
            raise ValueError(text)
        century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
        return datetime(century + int(year), _MONTHS.get(month) or int(month), int(day), tzinfo=UTC)

    def _month_is_first(self, text: str) -> bool:
        date = _YEAR_LAST.search(text)
        if date is None or min(int(date[1]), int(date[3])) > 12:
            raise ValueError(text)
        if int(date[1]) == int(date[3]):
            return False
        # No country writes the month first with dots.
        self.order_used = self._order or _evident_order(date) or ("dmy" if date[2] == "." else None)
        if self.order_used is None:
            raise AmbiguityError(
                "could have the day or the month first, and no other date in the file tells",
                "Give --date-order dmy or --date-order mdy.",
            )
        return self.order_used == "mdy"

    @cached_property
    def _has_serials(self) -> bool:
        """Among epochs, a small number is some duration that has strayed, and no day of a spreadsheet's."""
        counts = [cell for cell in islice(self._cells(), 1_000) if _COUNT.fullmatch(cell)]
        return 2 * sum(len(re.split("[.,]", count)[0]) > 8 for count in counts) <= len(counts)

    @cached_property
    def _order(self) -> DateOrder | None:
        dates = filter(None, map(_YEAR_LAST.match, self._cells()))
        return self._given or next(filter(None, map(_evident_order, dates)), None)


def is_time_of_day(text: str) -> bool:
    return _CLOCK.fullmatch(unicodedata.normalize("NFKC", text).strip().lower()) is not None


def _evident_order(date: re.Match[str]) -> DateOrder | None:
    first, second = int(date[1]), int(date[3])
    return "dmy" if second <= 12 < first <= 31 else "mdy" if first <= 12 < second <= 31 else None


def _counted(text: str, *, serials: bool) -> datetime:
    """Days as spreadsheets count them, or an epoch in the one unit that puts it between 2001 and 2286."""
    count = int(text) if text.isdigit() else float(text)
    if serials and 30_000 <= count < 80_000:
        return _SERIAL_ZERO + timedelta(seconds=round(count * 86_400))
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**9 <= count / per_second < 10**10:
            seconds, rest = divmod(count, per_second)
            return NEVER + timedelta(seconds=seconds, microseconds=rest * 10**6 / per_second)
    raise ValueError(text)


def _at_clock(day: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    if clock["half"]:
        if hour > 12:
            raise ValueError(clock[0])
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    else:
        zone = timezone(timedelta(hours=_ZONE_HOURS[clock["zone"] or "utc"]))
    microsecond = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    return day.replace(
        hour=hour, minute=int(clock["minute"]), second=int(clock["second"] or 0), microsecond=microsecond, tzinfo=zone
    )
