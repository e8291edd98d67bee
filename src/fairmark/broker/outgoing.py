"""The messages that each entry of the log becomes. They depend on the log up to that entry, and on nothing later."""

import re
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

import msgspec

from fairmark.broker import shapes
from fairmark.broker.shapes import Json
from fairmark.broker.topology import FAIRMARK, PENALTIES, RETRAINING
from fairmark.core.routing import gates, levels
from fairmark.core.scoring import trust
from fairmark.model import events
from fairmark.model.discipline import Penalty, Review
from fairmark.model.events import Entry, kind_of
from fairmark.model.state import State

KINDS = tuple(
    kind_of(event)
    for event in (
        events.PenaltyApplied,
        events.PenaltyLowered,
        events.OrderServed,
        events.PenaltyEnded,
        events.AppealFiled,
        events.ReviewOpened,
        events.ReviewClosed,
        events.CourseStarted,
        events.StageStarted,
        events.CourseEnded,
        events.StatusChanged,
        events.TrialStarted,
        events.TrialExtended,
        events.TrialEnded,
        events.Assigned,
        events.RolloutStarted,
        events.RolloutMoved,
    )
)
APPEAL_FILED = "appeal_filed"

# A routing key holds 255 bytes, and the words before the name need fewer than the rest.
_NAME_BYTES = 200
_SPECIAL = re.compile(r"[.*#%\x00-\x1f\x7f]")
_COURSE_ENDINGS = {"graduated": "completed", "failed": "failed", "ended": "cancelled"}


class Outgoing(NamedTuple):
    id: str
    entry: Entry
    exchange: str
    key: str
    type: str
    body: bytes
    priority: int
    queued: bool  # one of the declared queues must take it


class _Draft(NamedTuple):
    exchange: str
    key: str
    type: str
    fields: Json
    priority: int = 5
    queued: bool = True


def messages(fleet_id: str, state: State, entry: Entry) -> Iterator[Outgoing]:
    # The time keeps ids apart after a restore, when the log's numbers are used again.
    stem = f"{id_prefix(fleet_id)}{entry.seq}-{entry.at:%Y%m%d%H%M%S%f}"
    for number, draft in enumerate(_drafts(state, entry), 1):
        body = msgspec.json.encode({"type": draft.type, **draft.fields, "timestamp": entry.at})
        yield Outgoing(
            f"{stem}-{number}", entry, draft.exchange, draft.key, draft.type, body, draft.priority, draft.queued
        )


def id_prefix(fleet_id: str) -> str:
    return f"fairmark-{fleet_id}-"


def key_word(name: str) -> str:
    """A name as one word of a routing key, which no other name shares and no binding takes for a wildcard."""
    word = _SPECIAL.sub(lambda found: f"%{ord(found[0]):02X}", name).encode()
    if len(word) <= _NAME_BYTES:
        return word.decode()
    ending = f"%~{sha256(name.encode()).hexdigest()[:16]}"
    return word[: _NAME_BYTES - len(ending)].decode(errors="ignore") + ending


def _drafts(state: State, entry: Entry) -> Iterator[_Draft]:
    match event := entry.event:
        case events.Assigned():
            yield from _of_assignment(state, event)
        case events.PenaltyFact() if penalty := state.penalties.get(event.penalty_id):
            yield from _of_penalty(state, penalty, entry)
        case events.CourseFact():
            yield from _of_course(event)
        case events.RolloutStarted() | events.RolloutMoved():
            yield _of_rollout(event)
        case events.AgentFact():
            yield from _of_probation(event)


def _of_penalty(state: State, penalty: Penalty, entry: Entry) -> Iterator[_Draft]:
    event, agent = entry.event, key_word(penalty.agent)
    about = {"penalty": shapes.penalty(state, penalty, entry.at)}
    review = penalty.reviews[-1] if penalty.reviews else None
    appeal = shapes.appeal(penalty, review, review.appeal) if review and review.appeal else None

    # In enforce mode a served order changes nothing that a consumer applies.
    served = isinstance(event, events.OrderServed) and state.mode != "enforce"
    if served or isinstance(event, events.PenaltyApplied | events.PenaltyLowered):
        priority = 10 if penalty.level >= levels.RETRAINING else 5
        yield _Draft(PENALTIES, f"penalty.applied.level{penalty.level}.{agent}", "penalty_applied", about, priority)
    if isinstance(event, events.PenaltyEnded):
        how = "reversed" if penalty.unfair else "removed"
        fields: Json = {"agentId": penalty.agent, "penaltyId": penalty.id, "reason": event.ending, **about}
        yield _Draft(PENALTIES, f"penalty.{how}.{agent}", f"penalty_{how}", fields)
    if isinstance(event, events.AppealFiled) and appeal:
        # Some consumers read the body as a bare appeal, so its fields stand at the top as well.
        yield _Draft(PENALTIES, f"penalty.appeal.filed.{agent}", APPEAL_FILED, {"appeal": appeal, **appeal})
    if isinstance(event, events.AppealFiled | events.ReviewOpened) and review:
        waiting = {"penaltyId": penalty.id, "agentId": penalty.agent, "causes": review.causes, "dueAt": review.due_at}
        fields = {"review": waiting, "appeal": appeal, **about}
        yield _Draft(PENALTIES, f"penalty.review.opened.{agent}", "review_opened", fields)
    if review and appeal and _completes_verdict(penalty, review, entry):
        fields = {"appeal": appeal | {"outcome": shapes.appeal_outcome(penalty, review)}, **about}
        # Under `penalty.appeal`, a coordinator would take it for a new one.
        yield _Draft(PENALTIES, f"penalty.decided.{agent}", "appeal_decided", fields, queued=False)


def _completes_verdict(penalty: Penalty, review: Review, entry: Entry) -> bool:
    """A verdict that moves the penalty takes effect in the entry after its own."""
    if isinstance(entry.event, events.ReviewClosed):
        return review.verdict == "uphold" or penalty.unfair
    moved = isinstance(entry.event, events.PenaltyLowered | events.PenaltyEnded)
    return moved and review.closed_seq == entry.seq - 1 and review.verdict != "uphold"


def _of_course(event: events.CourseFact) -> Iterator[_Draft]:
    def draft(step: str, **data: object) -> _Draft:
        fields = {"data": {"agentId": event.agent, "courseId": event.course_id, **data}}
        return _Draft(RETRAINING, f"retraining.{step}", f"retraining_{step}", fields)

    match event:
        case events.CourseStarted():
            yield draft(
                "started", kind=event.course, cause=event.cause, attempt=event.attempt, taskTypes=event.task_types
            )
            yield draft("stage_started", stage=event.stage, lastStageScore=None)
        case events.StageStarted():
            yield draft("stage_started", stage=event.stage, lastStageScore=event.score)
        case events.CourseEnded():
            yield draft(_COURSE_ENDINGS[event.result], reason=event.why, score=event.score)


def _of_rollout(event: events.RolloutStarted | events.RolloutMoved) -> _Draft:
    step, advice = (event.state, event.advice) if isinstance(event, events.RolloutMoved) else ("started", None)
    data = {"agentId": event.agent, "rolloutId": event.rollout_id, "version": event.version}
    fields = {"data": {**data, "share": event.share, "advice": advice}}
    return _Draft(FAIRMARK, f"rollout.{step}.{key_word(event.agent)}", f"rollout_{step}", fields, queued=False)


def _of_probation(event: events.AgentFact) -> Iterator[_Draft]:
    def draft(step: str, **data: object) -> _Draft:
        fields = {"data": {"agentId": event.agent, **data}}
        return _Draft(FAIRMARK, f"probation.{step}.{key_word(event.agent)}", f"probation_{step}", fields)

    match event:
        case events.StatusChanged():
            step = "changed" if event.was in trust.IN_TROUBLE else "started"
            yield draft(step if event.status in trust.IN_TROUBLE else "ended", was=event.was, status=event.status)
        case events.TrialStarted():
            yield draft("trial_started", endsAt=event.ends_at)
        case events.TrialExtended():
            yield draft("trial_extended", endsAt=event.ends_at)
        case events.TrialEnded():
            yield draft("trial_ended", result=event.result)


def _of_assignment(state: State, event: events.Assigned) -> Iterator[_Draft]:
    level = gates.enforced_level(state, state.agents[event.agent])
    data = {
        "agentId": event.agent,
        "taskId": event.task_id,
        "taskType": event.task_type,
        "priority": event.priority,
        "difficulty": event.difficulty,
        "deadline": event.deadline,
        "leaseUntil": event.until,
        "qa": event.qa,
        "level": level,
        "computeMultiplier": gates.compute_share(state, level),
    }
    if event.supervised:
        yield _Draft(FAIRMARK, f"task.supervised.{key_word(event.agent)}", "task_supervised", {"data": data})
    if levels.REDUCED <= level <= levels.DEPRIORITISED:
        key = f"task.throttled.level{level}.{key_word(event.agent)}"
        yield _Draft(FAIRMARK, key, "task_throttled", {"data": data})
