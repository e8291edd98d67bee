"""The lifecycles as tables. The rules check their moves against these, and the manual draws them."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from fairmark.errors import ConflictError
from fairmark.model.discipline import CourseKind, Ending, Fall, Rise, Stage


class Move(NamedTuple):
    """Level 0 is no penalty."""

    origins: range
    destinations: range
    by: Literal["rules", "person"]
    when: str


def _levels(lowest: int, highest: int) -> range:
    return range(lowest, highest + 1)


MOVES: Mapping[Rise | Fall | Ending, Move] = {
    "evidence": Move(_levels(0, 6), _levels(1, 6), "rules", "suggestive evidence gives 1, conclusive 2 to 4"),
    "no_improvement": Move(_levels(1, 4), _levels(2, 5), "rules", "under 20% better at an evaluation"),
    "failed_trial": Move(_levels(0, 1), _levels(1, 6), "rules", "still failing after the trial's extensions"),
    "failed_courses": Move(
        _levels(1, 5), _levels(2, 6), "rules", "two failed courses, if the policy lets rules suspend"
    ),
    "ordered": Move(_levels(0, 6), _levels(1, 6), "person", "someone sets the level"),
    "restored": Move(_levels(0, 0), _levels(1, 6), "person", "the verdict that overturned it is withdrawn"),
    "improving": Move(_levels(2, 5), _levels(1, 4), "rules", "30% better three times running"),
    "expired": Move(_levels(1, 4), _levels(0, 3), "rules", "the term ends and it is not still failing"),
    "reconsidered": Move(_levels(2, 6), _levels(1, 5), "rules", "corrected outcomes weaken the case"),
    "reduced": Move(_levels(2, 6), _levels(1, 5), "person", "a review reduces it"),
    "recovered": Move(_levels(1, 5), _levels(0, 0), "rules", "new work is clearly back at its target"),
    "graduated": Move(_levels(1, 5), _levels(0, 0), "rules", "it passes a course, and goes on trial"),
    "lifted": Move(_levels(1, 6), _levels(0, 0), "person", "a reviewer accepts it as it is"),
    "overturned": Move(_levels(0, 6), _levels(0, 0), "person", "a review finds it unfair"),
    "withdrawn": Move(_levels(0, 6), _levels(0, 0), "rules", "its outcomes are excused or amended"),
}

STAGES: Mapping[CourseKind, tuple[Stage, ...]] = {
    "retraining": ("diagnosis", "skill_review", "practice", "graduated_tasks", "approval"),
    "cross_training": ("skill_review", "practice"),
}

Deed = Literal["give an account", "be supervised", "be approved"]

STAGES_FOR: Mapping[Deed, tuple[Stage, ...]] = {
    "give an account": ("diagnosis", "skill_review"),
    "be supervised": ("practice", "graduated_tasks"),
    "be approved": ("approval",),
}


def check_move(cause: Rise | Fall | Ending, origin: int, destination: int) -> None:
    move = MOVES[cause]
    if origin not in move.origins or destination not in move.destinations:
        where = f"at level {origin}" if origin else "that has ended"
        raise ConflictError(f"a penalty {where} cannot be {cause}", "Look at its status first.")


def next_stage(kind: CourseKind, stage: Stage) -> Stage | None:
    later = STAGES[kind][STAGES[kind].index(stage) + 1 :]
    return later[0] if later else None
