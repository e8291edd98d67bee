"""What a comparison of two agents, versions or runs gives back."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

DifferenceVerdict = Literal["worse", "better", "same", "undecided"]
Margin = Annotated[float, Meta(gt=0, lt=1, description="a share between 0 and 1, such as 0.05 for 5 points")]
MARGIN = 0.05


class Contender(Struct, frozen=True, kw_only=True):
    """One side of a comparison. Repeated attempts at a task are one task, and cost and duration are an attempt's mean.

    Each task is `judged`, `ungraded`, a system error or `cancelled`. `rate` is over the work that was compared.
    """

    name: str
    rate: float | None
    attempts: int
    tasks: int
    judged: int
    ungraded: int
    system_errors: int
    cancelled: int
    alone: int  # the tasks that the other side did not do
    cost_usd: float | None
    duration_s: float | None


class MovedType(Struct, frozen=True, kw_only=True):
    """A task type whose interval leaves out 0, though it is widened for the number of types that were looked at."""

    task_type: str
    tasks: int
    difference: float
    low: float
    high: float


class Difference(Struct, frozen=True, kw_only=True):
    """The candidate less the baseline, as a share, with its 95% interval. It is None if no verdicts can be compared."""

    verdict: DifferenceVerdict
    difference: float | None
    low: float
    high: float
    margin: float
    measure: Literal["success", "score"]
    paired: int  # the tasks that have a verdict on both sides
    unpaired: int  # the others that were compared, within their task types
    more_tasks: int | None  # about how many more on each side would settle an undecided verdict
    baseline: Contender
    candidate: Contender
    moved: tuple[MovedType, ...]
    broke: tuple[str, ...]  # the tasks that passed on most attempts, and now fail on most
    fixed: tuple[str, ...]
