"""What another system knew of an agent. It informs routing and briefs, and is never evidence against anyone."""

from typing import Annotated

from msgspec import Meta

from fairmark import limits
from fairmark.errors import InputError
from fairmark.model.inputs import Input
from fairmark.model.terms import Count, Moment, Name, Text


class Tally(Input, frozen=True, kw_only=True):
    """Tasks done, and how many of them are known to have gone either way."""

    task_type: Name | None = None
    tasks: Count = 0
    successes: Count = 0
    failures: Count = 0

    def __post_init__(self) -> None:
        if graded_in(self) > self.tasks:
            raise InputError(
                f"{self.successes:,} successes and {self.failures:,} failures are more than the {self.tasks:,} tasks",
                "Correct the counts.",
            )


def graded_in(tally: Tally) -> int:
    return tally.successes + tally.failures


class PastWork(Input, frozen=True, kw_only=True):
    """An agent's totals. Those by type may overlap, and need not add up to `overall`."""

    agent: Name
    overall: Tally
    by_type: Annotated[tuple[Tally, ...], Meta(max_length=limits.FLEET_TASK_TYPES)]
    last_active: Moment | None = None

    def __post_init__(self) -> None:
        self._in_utc("last_active")
        if self.overall.task_type or len({tally.task_type for tally in self.by_type} - {None}) < len(self.by_type):
            raise InputError("the totals' task types are mixed up", "Give each of by_type its own, and overall none.")


class PastFailure(Input, frozen=True, kw_only=True):
    """One error that the totals already hold. `error_group` is a broader name than `error_class`."""

    id: Name
    agent: Name
    at: Moment
    task_type: Name | None = None
    error_class: Name
    error_group: Name | None = None
    lesson: Text | None = None

    def __post_init__(self) -> None:
        self._in_utc("at")
