"""A rollout: a new version of an agent, tried beside the present one on a share of its work."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from fairmark.model.terms import Spent

RolloutState = Literal["running", "paused", "stalled", "promoted", "rolled_back"]
Leaning = Literal["promote", "roll_back"]
# What is compared: verdicts, runs that are known to have failed without one, and scores.
Test = Literal["verdicts", "runs", "scores"]


class Count(Struct, array_like=True, gc=False):
    tasks: int = 0
    total: float = 0.0
    squares: float = 0.0


class Arm(Struct):
    """One version's results: how bad they were, and the logarithms of what they took."""

    tests: dict[Test, Count] = {}
    spent: dict[Spent, Count] = {}


class Period(Struct):
    """A time with one share. Versions are compared within each, so that whatever else changes befalls both alike."""

    first_seq: int
    old: Arm = field(default_factory=Arm)
    new: Arm = field(default_factory=Arm)


class Side(Struct, frozen=True, kw_only=True):
    """One version's low-risk work during a rollout. `low` and `high` are a 95% interval for its success rate."""

    tasks: int
    graded: int
    success_rate: float | None
    low: float
    high: float
    typical_cost_usd: float | None
    typical_duration_s: float | None


class Weighing(Struct, frozen=True, kw_only=True):
    """The evidence of a rollout at one time. A verdict is reached when either `towards` comes to 1."""

    at: datetime
    baseline: Side
    candidate: Side
    towards_promotion: float
    towards_rollback: float
    trouble: Literal["worse", "slower", "dearer"]  # what the second is of


class Rollout(Struct, kw_only=True):
    id: str
    version: str
    baseline: str | None
    state: RolloutState = "running"
    share: float
    started_at: datetime
    started_seq: int
    changed_at: datetime  # when it last took its state
    why: str = ""
    advice: Leaning | None = None  # the verdict that was not carried out, outside enforce mode
    by_hand: bool = False
    periods: list[Period] = []
    history: list[Weighing] = []
    noted: int = 0  # how much evidence there was at the last point of its history
    given: dict[str, bool] = {}  # by task id: whether it went to the new version

    @property
    def is_open(self) -> bool:
        return self.state not in ("promoted", "rolled_back")


class RolloutView(Struct, frozen=True, kw_only=True):
    """`share` is of the agent's low-risk work. `history` is the evidence over time, thinned for drawing."""

    rollout_id: str
    agent: str
    version: str
    baseline: str | None
    state: RolloutState
    share: float
    summary: str
    advice: Leaning | None
    started_at: datetime
    ended_at: datetime | None
    stalls_at: datetime | None
    evidence: Weighing
    history: tuple[Weighing, ...]
