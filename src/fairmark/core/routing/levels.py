"""The six penalty levels and what each restricts."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from fairmark.model.policy import Discipline

WARNING, REDUCED, DOWNGRADED, DEPRIORITISED, RETRAINING, SUSPENDED = range(1, 7)


class Rung(NamedTuple):
    name: str
    meaning: str
    task_priority: int  # from -10 to 10, for queues that order work by agent


RUNGS: Mapping[int, Rung] = {
    0: Rung("none", "no penalty", 0),
    WARNING: Rung("warning", "a notice and an improvement plan", 0),
    REDUCED: Rung("reduced", "lower priority", -1),
    DOWNGRADED: Rung("downgraded", "simple tasks only, cannot lead, check-ins due", -2),
    DEPRIORITISED: Rung("deprioritised", "work only when nobody else can, and probes", -5),
    RETRAINING: Rung("retraining", "supervised work only, until it graduates", -8),
    SUSPENDED: Rung("suspended", "no work until a review", -10),
}


def expiry(level: int, policy: Discipline, now: datetime) -> datetime | None:
    """When a term at this level ends. The top two levels end by graduation and by review instead."""
    return now + timedelta(hours=policy.lasts_hours[level - 1]) if level < RETRAINING else None


def served_below(floor: int, level: int, term_ends: datetime, policy: Discipline) -> datetime:
    """When expiry alone takes a penalty at `level` below `floor`."""
    return term_ends + timedelta(hours=sum(policy.lasts_hours[floor - 1 : level - 1]))


def named(level: int) -> str:
    return f"level {level} ({RUNGS[level].name})" if level else "no penalty"


def caveats(level: int, enforced: int | None, scope: Sequence[str]) -> list[str]:
    """What to say beside a level that does not hold in full, or not for all of the agent's work."""
    said = [f"only for {', '.join(scope)}"] if level and scope else []
    if enforced is not None and enforced < level:
        said.append(f"enforced as {enforced}" if enforced else "not enforced")
    return said
