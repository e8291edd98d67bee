"""What each agent's rows show about their order in time."""

from collections import Counter
from collections.abc import Iterable
from math import sqrt

# Rows are grouped when the type changes under half as often as in a shuffle, by a gap that chance does not give.
_GROUPED_SHARE = 0.5
_GROUPED_DEVIATIONS = 3


class RowOrder:
    """One agent's rows so far, in file order."""

    __slots__ = ("_changes", "_last_type", "_types", "first_time", "last_time", "number", "rows")

    def __init__(self, number: int) -> None:
        self.number = number
        self.rows = 0
        self.first_time: int | None = None
        self.last_time: int | None = None
        self._types: Counter[str] = Counter()
        self._last_type: str | None = None
        self._changes = -1

    def add(self, task_type: str | None, time: int | None) -> None:
        self.rows += 1
        if time is not None:
            self.last_time = time
            if self.first_time is None:
                self.first_time = time
        if task_type is not None:
            self._types[task_type] += 1
            if task_type != self._last_type:
                self._last_type = task_type
                self._changes += 1

    @property
    def task_types(self) -> Iterable[str]:
        return self._types

    def is_grouped(self) -> bool:
        """The Wald-Wolfowitz runs test, for any number of task types."""
        if len(self._types) < 2:
            return False
        rows = self._types.total()
        squares = sum(count**2 for count in self._types.values())
        cubes = sum(count**3 for count in self._types.values())
        expected = rows - squares / rows
        variance = (squares * (squares + rows * (rows + 1)) - 2 * rows * cubes - rows**3) / (rows**2 * (rows - 1))
        gap = expected - self._changes
        return self._changes < _GROUPED_SHARE * expected and gap > _GROUPED_DEVIATIONS * sqrt(variance)
