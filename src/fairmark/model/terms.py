"""The vocabulary that inputs, events and results share. A description completes "Give ..." in an error message."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from msgspec import Meta

from fairmark import limits

Outcome = Literal["success", "failure", "timeout", "rejected", "system_error", "cancelled", "finished"]
Priority = Literal["P0", "P1", "P2", "P3"]
Mode = Literal["manual", "shadow", "enforce"]
Status = Literal["excellent", "very_good", "neutral", "warning", "probation", "critical"]
Tier = Literal["S", "A", "B", "C", "D"]
Qa = Literal["skipped", "standard", "full", "strict"]
QaVerdict = Literal["pass", "fail", "escalated"]
Severity = Literal["minor", "major", "critical"]
Concern = Literal["slower", "dearer", "drift"]  # these restrict only if the policy says so
Trigger = Literal["error_rate", "timeout_frequency", "quality_drop", "collaboration_failure", "resource_abuse", Concern]
Spent = Literal["cost_usd", "duration_s"]
Way = Literal["best", "longest_waiting", "probe", "last_resort", "second_opinion", "runner_up", "newcomer", "trial"]
Basis = Literal["own_past", "peers", "threshold"]
Grounds = Literal["unfair_metrics", "environmental_factors", "systemic_issue", "measurement_error", "context_ignored"]
IncidentStatus = Literal["planned", "ongoing", "over", "withdrawn"]
Verdict = Literal["uphold", "reduce", "overturn"]
# How far an outcome's time can be believed: real, only its order among the agent's rows, or not even that.
Timing = Literal["clock", "sequence", "unordered"]

# The sources of verdicts that name none, and the name under which what is known of every run is kept.
RECORD, GRADE, RUN = "record", "grade", "run"
SUCCESS_TRIGGER: Trigger = "error_rate"
FOR: frozenset[Outcome] = frozenset({"success", "finished"})
AGAINST: frozenset[Outcome] = frozenset({"failure", "timeout", "rejected"})
COUNTED = FOR | AGAINST
PRIORITIES: tuple[Priority, ...] = ("P0", "P1", "P2", "P3")
LOW_RISK: frozenset[Priority] = frozenset({"P2", "P3"})
NEVER = datetime(limits.FIRST_YEAR, 1, 1, tzinfo=UTC)

# PostgreSQL cannot store NUL in text, and a lone surrogate cannot be written as UTF-8.
Name = Annotated[
    str,
    Meta(
        max_length=limits.NAME_CHARS,
        pattern=r"^(?=\s*\S)[^\x00\ud800-\udfff]+$",
        description=f"text of 1 to {limits.NAME_CHARS} characters, not blank and without NUL",
    ),
]
Text = Annotated[
    str,
    Meta(
        max_length=limits.TEXT_CHARS,
        pattern=r"^[^\ud800-\udfff]*$",
        description=f"valid text of at most {limits.TEXT_CHARS:,} characters",
    ),
]
Share = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1")]
Score = Annotated[float, Meta(ge=0, le=100, description="a number from 0 to 100")]
Amount = Annotated[float, Meta(ge=0, le=1e12, description="a number from 0 to 1e12")]
Positive = Annotated[float, Meta(ge=1e-3, le=1e9, description="a number from 0.001 to 1e9")]
Count = Annotated[int, Meta(ge=0, le=10**9, description="a whole number from 0 to 1,000,000,000")]
Seq = Annotated[int, Meta(ge=0, le=2**62, description="the number of a log entry")]
Level = Annotated[int, Meta(ge=1, le=6, description="a level from 1 to 6")]
Moment = Annotated[datetime, Meta(description="a time such as 2026-03-02T09:15:00Z")]
Difficulty = Share | Literal["easy", "medium", "hard"]

DIFFICULTY_WORDS = {"easy": 0.2, "medium": 0.5, "hard": 0.8}
SIMPLE_UP_TO = 1 / 3
HARD_FROM = 2 / 3


def difficulty_of(given: Difficulty | None) -> float | None:
    return DIFFICULTY_WORDS[given] if isinstance(given, str) else given
