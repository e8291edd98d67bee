"""The flags that describe a task, and how it went."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, Token

from fairmark.model.terms import Priority, QaVerdict, Severity

Difficulty = Annotated[float | Literal["easy", "medium", "hard"] | None, Parameter(metavar="NUMBER|WORD")]


def _quality(_: object, tokens: Sequence[Token]) -> float | dict[str, float]:
    text = tokens[0].value
    try:
        if "=" not in text:
            return float(text)
        return {name.strip(): float(value) for name, value in (part.split("=") for part in text.split(","))}
    except ValueError:
        raise ValueError(f"{text!r} is neither a number nor parts such as correctness=0.9,coverage=0.7.") from None


@Parameter(name="*", group=Group("The task", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class TaskFlags:
    """What is known of a task before it starts.

    Args:
        task_type: The kind of work, such as api.
        task_id: Its id. `assign` makes one up, and `record` takes the other fields from that assignment.
        priority: P0 is the most urgent. By default, P2.
        difficulty: From 0 to 1, or a word.
        deadline: When it is due, such as 2026-03-02T09:15:00Z.
    """

    task_type: str | None = None
    task_id: str | None = None
    priority: Priority | None = None
    difficulty: Difficulty = None
    deadline: str | None = None


@Parameter(name="*", group=Group("How it went", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class ResultFlags:
    """What is known of a task once it has been looked at.

    Args:
        quality: A score from 0 to 1, or parts such as correctness=0.9,coverage=0.7.
        source: The kind of grader, such as judge or user. Each has its own baseline.
        qa: The verdict of QA.
        severity: How bad the fault that QA found is.
        error_class: The kind of error, for the ledger.
        lesson: What to do differently next time.
    """

    quality: Annotated[Any, Parameter(converter=_quality, accepts_keys=False, metavar="NUMBER")] = None
    source: str | None = None
    qa: QaVerdict | None = None
    severity: Severity | None = None
    error_class: str | None = None
    lesson: str | None = None


ANY_TASK = TaskFlags()
NO_RESULT = ResultFlags()
