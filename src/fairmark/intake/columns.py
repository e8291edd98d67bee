"""Decide which column of a table holds each field."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from fairmark.errors import InputError, shown
from fairmark.intake.cells import Cells
from fairmark.intake.headers import REQUIRED, candidates, fold, no_column
from fairmark.intake.options import FIELDS, AmbiguityError, Options
from fairmark.intake.table import Header

# Other programs use these two names for other things, so even their own names are not taken on trust.
_NEVER_BY_NAME_ALONE = ("timing", "time_of_day")


class Columns:
    """A field keeps the column first chosen for it, though later JSON objects may bring columns for other fields."""

    def __init__(self, options: Options, place: str) -> None:
        self._options = options
        self._place = place
        self._passed_over: set[tuple[str, str]] = set()
        self.taken: dict[str, str] = {}

    def choose(self, sample: Mapping[str, Sequence[str]], cells: Cells) -> None:
        """`sample` holds each column's first values, which tell a `time` of 09:15 from one of 12.5 seconds."""
        for field in FIELDS:
            if field in self.taken or (field == "time_of_day" and "at" not in self.taken):
                continue
            names = [name for name in candidates(field, sample, self._options) if self._is_free(field, name)]
            fitting = [name for name in names if _fits(field, name, sample[name], cells)]
            certain = [name for name in names if self._is_certain(field, name)]
            unfilled = [name for name in names if not any(sample[name]) and field not in _NEVER_BY_NAME_ALONE]
            insisted = [name for name in certain if name not in unfilled and field not in REQUIRED]
            if chosen := insisted or fitting or certain or unfilled:
                self.taken[field] = chosen[0]
            else:
                self._passed_over.update((field, name) for name in names)

    def check_found(self, header: Header) -> None:
        for field in (*REQUIRED, *(field for field, name in self._options.columns.items() if name)):
            if field not in self.taken:
                raise no_column(field, header, self._options, self._place)

    def positions(self, header: Header) -> dict[str, int]:
        positions = {}
        for field, taken in self.taken.items():
            found = [index for index, name in enumerate(header) if name == taken]
            found = found or [index for index, name in enumerate(header) if fold(name) == fold(taken)]
            if len(found) > 1:
                raise AmbiguityError(
                    f"{len(found)} columns are called {shown(taken)}", "Rename all but one.", place=self._place
                )
            if found:
                positions[field] = found[0]
        return positions

    def _is_free(self, field: str, name: str) -> bool:
        return field in self._options.columns or not (name in self.taken.values() or (field, name) in self._passed_over)

    def _is_certain(self, field: str, name: str) -> bool:
        if field in REQUIRED or field in self._options.columns:
            return True
        return fold(name) == fold(field) and field not in _NEVER_BY_NAME_ALONE


def _fits(field: str, name: str, values: Sequence[str], cells: Cells) -> bool:
    read = cells.reader(field, name)
    for value in values:
        with suppress(InputError):
            try:
                if read(value) is not None:
                    return True
            except AmbiguityError:
                return True
    return False
