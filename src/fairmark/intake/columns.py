"""Decide which column of a table holds each field."""

from collections.abc import Mapping, Sequence

from fairmark import limits
from fairmark.errors import InputError
from fairmark.intake.headers import REQUIRED, candidates, fold, folded, known_names, no_column, repeated_column
from fairmark.intake.identity import ADDED_FIELDS
from fairmark.intake.options import FIELDS, AmbiguityError, Options
from fairmark.intake.table import Header, Structure
from fairmark.intake.values.cells import CellReader, Cells

# These often name something else, so their values decide. Any other known name is believed, and a value that
# cannot be read under it is a bad row: a `timestamp` column must not be dropped for its spelling.
_VAGUE_NAMES = folded("time time_utc when day epoch created started finished due runtime timing result")
_FEW_WORDS = 8


class Columns:
    """A field keeps the column first chosen for it, though later JSON objects may bring columns for other fields."""

    def __init__(self, options: Options, place: str) -> None:
        self._options = options
        self._place = place
        self._passed_over: set[tuple[str, str]] = set()
        self.taken: dict[str, str] = {}

    def choose(self, sample: Mapping[str, Sequence[str]], cells: Cells) -> None:
        """`sample` holds each column's first values, which tell a `time` of 09:15 from one of 12.5 seconds."""
        known = known_names(sample, self._options)
        for field in FIELDS:
            if field in self.taken or (field == "time_of_day" and "at" not in self.taken):
                continue
            names = [name for name in candidates(field, known, self._options) if self._is_free(field, name)]
            fitting = [name for name in names if _fits(field, name, sample[name], cells)]
            if chosen := fitting or [name for name in names if self._will_do(field, name, sample[name])]:
                self.taken[field] = chosen[0]
            else:
                self._passed_over.update((field, name) for name in names)

    def release(self, field: str) -> None:
        if (name := self.taken.pop(field, None)) is not None:
            self._passed_over.add((field, name))

    def check_found(self, header: Header) -> None:
        for field, name in self._options.columns.items():
            if name and field not in self.taken:
                raise no_column(field, header, self._options, self._place)

    def positions(self, header: Header, guessed: Mapping[str, str]) -> dict[str, int]:
        keys = list(map(fold, header))
        positions = {}
        for field, taken in (self.taken | dict(guessed)).items():
            found = [index for index, name in enumerate(header) if name == taken]
            if not found and fold(taken) in keys:
                found = [keys.index(fold(taken))]
            if len(found) > 1:
                raise repeated_column(taken, len(found), self._place)
            if found:
                positions[field] = found[0]
        return positions

    def _is_free(self, field: str, name: str) -> bool:
        return field in self._options.columns or not (name in self.taken.values() or (field, name) in self._passed_over)

    def _will_do(self, field: str, name: str, values: Sequence[str]) -> bool:
        """Where no column fits: one that must be had, or one that may yet be filled further down."""
        if field in REQUIRED or field in self._options.columns:
            return True
        if field in ADDED_FIELDS or any(type(value) is Structure for value in values):
            return not any(values)
        return fold(name) not in _VAGUE_NAMES and (not any(values) or fold(name) == fold(field))


def _fits(field: str, name: str, values: Sequence[str], cells: Cells) -> bool:
    plain = [value for value in values if value and (type(value) is not Structure or field == "quality")]
    if field in ADDED_FIELDS:  # files had columns of these names before they meant anything
        read = cells.reader(field, name)
        return bool(plain) and all(len(value) <= limits.NAME_CHARS and _is_readable(value, read) for value in plain)
    if not plain or fold(name) not in _VAGUE_NAMES:
        return bool(plain)
    if field == "outcome" and len(set(plain)) <= min(_FEW_WORDS, len(plain) / 2):
        return True  # verdicts in words of their own, rather than the agent's answers
    read = cells.reader(field, name)
    return 2 * sum(_is_readable(value, read) for value in plain) >= len(plain)


def _is_readable(value: str, read: CellReader) -> bool:
    try:
        return read(value) is not None
    except InputError as error:
        return isinstance(error, AmbiguityError)
