"""What needs a person, the most urgent first."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from fairmark.fleet import Fleet
from fairmark.model.discipline import Alert
from fairmark.model.views import IncidentView

# These have a card or a section of their own, which says more than their alert.
_TOLD_ELSEWHERE = ("unavailable", "review_overdue", "suspension_overdue", "sign_off_overdue")


class Need(NamedTuple):
    kind: Literal["review", "alert", "sign_off", "incident", "penalty"]
    agent: str | None
    matter: object


def needs(fleet: Fleet, outages: Sequence[IncidentView]) -> list[Need]:
    """Decisions that wait, then trouble that the rules are dealing with, then warnings."""
    reviews = fleet.reviews()
    reviewed = {review.penalty_id for review in reviews}
    penalties = sorted((p for p in fleet.penalties() if p.id not in reviewed), key=lambda penalty: -penalty.level)
    told = (*_TOLD_ELSEWHERE, *["systemic_failure"] * bool(outages))
    alerts = [alert for alert in fleet.alerts() if alert.kind not in told]
    critical, waiting, warnings = ([Need("alert", a.agent, a) for a in alerts if _urgency(a) == n] for n in range(3))
    return [
        *critical,
        *(Need("review", review.agent, review) for review in reviews),
        *waiting,
        *(Need("sign_off", course.agent, course) for course in fleet.courses() if course.stage == "approval"),
        *(Need("incident", None, outage) for outage in outages),
        *(Need("penalty", penalty.agent, penalty) for penalty in penalties),
        *warnings,
    ]


def _urgency(alert: Alert) -> int:
    return 0 if alert.severity == "critical" else 1 if alert.kind.startswith("rollout_") else 2
