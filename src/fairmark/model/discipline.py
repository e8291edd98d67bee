"""A penalty, as the rules hold it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from fairmark.model.evidence import Case

Ending = Literal["recovered", "expired", "graduated", "lifted", "overturned", "withdrawn"]
UNFAIR: frozenset[Ending] = frozenset({"overturned", "withdrawn"})


class Step(Struct, frozen=True):
    """One move of a penalty's level."""

    at: datetime
    level: int
    cause: str


class Checkpoint(Struct, frozen=True):
    at: datetime
    tasks: int
    improvement: float


class Penalty(Struct, kw_only=True):
    id: str
    agent: str
    level: int
    peak: int = 0
    ordered_level: int = 0  # the part that a person set, which holds in every mode
    case: Case | None = None
    first_case: Case | None = None  # the first conclusive case, once a later one has taken its place
    reason: str | None = None
    actor: str | None = None
    policy_version: int
    opened_at: datetime
    opened_seq: int
    expires_at: datetime | None
    steps: list[Step] = []
    term_seq: int  # later work decides what happens at expiry
    evaluated_at: datetime
    evaluated_seq: int
    checkpoints: list[Checkpoint] = []
    good_evaluations: int = 0
    checked_at: datetime
    good_checks: int = 0
    held: str | None = None
    closed_at: datetime | None = None
    ending: Ending | None = None

    @property
    def unfair(self) -> bool:
        return self.ending in UNFAIR
