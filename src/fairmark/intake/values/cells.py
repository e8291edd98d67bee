"""Choose how the text of a column becomes the value of a field."""

import unicodedata
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import islice

from fairmark.errors import InputError
from fairmark.intake.options import Options
from fairmark.intake.table import Sample, Structure, Table
from fairmark.intake.values.dates import Dates, is_time_of_day
from fairmark.intake.values.numbers import DOLLARS, PERCENT, SECONDS, Numbers, Units
from fairmark.intake.values.scores import read_score
from fairmark.intake.values.words import KEYWORDS, OutcomeWords, word_key

# Gives None for a cell that holds nothing. Ranges and lengths are left to `Report`.
CellReader = Callable[[str], object]

DATE_FIELDS = ("at", "deadline", "started")
NUMBER_UNITS: dict[str, Units] = {
    "duration_s": SECONDS,
    "cost_usd": DOLLARS,
    "quality": PERCENT,
    "difficulty": PERCENT,
    "retries": {},
    "retry_after_s": SECONDS,
}
TEXT_FIELDS = frozenset(
    {"agent", "id", "task_id", "task_type", "error_class", "lesson", "version", "provider", "source", "trace_id"}
)

_PLACEHOLDERS = frozenset({"", "-", "--", "\u2013", "\u2014", "n/a", "#n/a", "na", "null", "none", "nil", "nat", "\\n"})
_NO_TEXT = frozenset({"", "NULL", "null", "\\N", "#N/A"})
_REMEMBERED_CHARS, _REMEMBERED_CELLS = 100, 1024
_SAMPLE_ROWS = 1_000
_SAMPLE_CHARS = 5_000_000
_SAMPLE_COLUMNS = 20_000


class Cells:
    """The readers of one file's cells, which share what is learnt about its dates and numbers."""

    def __init__(self, options: Options, dates: Dates, numbers: Numbers) -> None:
        self._options = options
        self._dates = dates
        self._numbers = numbers

    def reader(self, field: str, header: str) -> CellReader:
        if field in TEXT_FIELDS:
            return _tidied
        if field in DATE_FIELDS:
            return _or_nothing(self._dates.read)
        if field == "error":
            return lambda text: None if is_placeholder(text) or text.lower() in ("false", "0") else str(text)
        if field == "time_of_day":
            return _or_nothing(_time_of_day)
        if field == "outcome":
            return remembered(_or_nothing(OutcomeWords(header, self._options.outcomes).read))
        if field == "crashed":
            return remembered(_or_nothing(_flag))
        if field not in NUMBER_UNITS:
            return remembered(_or_nothing(partial(_keyword, field)))
        number = self.number(field, header)
        if field == "quality":
            return _or_nothing(partial(read_score, number, self._options.scale if number("1") == 1 else None))
        refined = {"difficulty": _difficulty, "retries": _count}.get(field)
        return _or_nothing(partial(refined, number) if refined else number)

    def number(self, field: str, header: str) -> Callable[[str], float]:
        return self._numbers.reader(NUMBER_UNITS[field], header)


def is_placeholder(text: str) -> bool:
    return text.strip().lower() in _PLACEHOLDERS


def _or_nothing(read: CellReader) -> CellReader:
    def read_unless_placeholder(text: str) -> object:
        try:
            return read(text) if text else None
        except InputError:
            if is_placeholder(text):
                return None
            raise

    return read_unless_placeholder


def remembered(read: CellReader) -> CellReader:
    """For a column with few values. One that has been seen is looked up with no call into Python."""

    class Seen(dict[str, object]):
        def __missing__(self, text: str) -> object:
            value = read(text)
            if len(text) < _REMEMBERED_CHARS and len(self) < _REMEMBERED_CELLS and type(text) is str:
                self[text] = value
            return value

    return Seen().__getitem__


def _tidied(text: str) -> str | None:
    """One name however it was typed: no padding, and accents in one form."""
    if type(text) is Structure:
        raise InputError("is not plain text", "Give text.")
    text = text.strip()
    if text in _NO_TEXT:
        return None
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ").lstrip("\ufeff")


def _keyword(field: str, text: str) -> str:
    meanings = KEYWORDS[field]
    if meaning := meanings.get(word_key(text)):
        return meaning
    raise InputError("is not a known word", f"Give one of {', '.join(dict.fromkeys(meanings.values()))}.")


def _flag(text: str) -> bool:
    if (word := text.strip().lower()) not in ("true", "yes", "1", "false", "no", "0"):
        raise InputError("is neither true nor false", "Give true or false.")
    return word in ("true", "yes", "1")


def _time_of_day(text: str) -> str:
    if not is_time_of_day(text):
        raise InputError("is not a time of day", "Give a time such as 09:15.")
    return text.strip()


def _count(number: Callable[[str], float], text: str) -> float:
    value = number(text)
    return int(value) if value.is_integer() else value


def _difficulty(number: Callable[[str], float], text: str) -> float | str:
    words = KEYWORDS["difficulty"]
    try:
        return words.get(text.strip().lower()) or number(text)
    except InputError:
        if any(map(str.isdigit, text)):
            raise
        return _keyword("difficulty", text)


def sample_of(table: Table) -> Sample:
    sample: dict[str, list[str]] = {name: [] for name in table.header}
    size = 0
    with closing(table.rows()) as rows:
        for _, names, cells in islice(rows, _SAMPLE_ROWS):
            if isinstance(cells, InputError):
                continue
            for name, cell in zip(names, cells, strict=True):
                values = sample.setdefault(name, [])
                if not is_placeholder(cell) and cell not in (name, "NaN", "nan"):
                    values.append(cell)
            size += len(cells) + sum(map(len, cells))
            if size > _SAMPLE_CHARS or len(sample) > _SAMPLE_COLUMNS:
                break
    return sample
