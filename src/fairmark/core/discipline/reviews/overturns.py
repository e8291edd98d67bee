"""Taking back a verdict that overturned a penalty by mistake."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from itertools import count

from msgspec.structs import replace

from fairmark.core.discipline.penalties import corrections, ladder, reconsideration, withdrawal
from fairmark.core.discipline.reviews import committees, review_queue
from fairmark.errors import ConflictError
from fairmark.model import events
from fairmark.model.discipline import Ending, Penalty
from fairmark.model.events import Corrected, Entry, Event
from fairmark.model.inputs import ManualAction
from fairmark.model.state import Agent, State
from fairmark.model.work import ScoredOutcome

EntryAt = Callable[[int], Entry | None]
CorrectedSince = Callable[[str, int], Mapping[int, ScoredOutcome]]  # an agent's outcomes as they stand, by entry


def withdraw(
    state: State, penalty: Penalty, order: ManualAction, now: datetime, entry_at: EntryAt, corrected: CorrectedSince
) -> Iterator[Event]:
    """The review is open again, the failures count again, and the penalty stands as it did."""
    committees.check_reviewer(state, penalty.agent, order.actor)
    if penalty.ending != "overturned":
        raise ConflictError(f"{penalty.id} has not been overturned", "There is no verdict to withdraw.")
    agent, review, ended = state.agents[penalty.agent], penalty.reviews[-1], entry_at(penalty.closed_seq or 0)
    if not (ended and isinstance(ended.event, events.PenaltyEnded)):
        raise ConflictError(f"the end of {penalty.id} has been pruned from the log", "Set the agent's level by hand.")
    was_in_force, excuse = ended.seq > review.closed_seq, _excuse_after(review.closed_seq, entry_at)

    cause = "appeal" if review.appeal else review.causes[0]
    yield events.ReviewOpened(
        agent=agent.name,
        penalty_id=penalty.id,
        cause=cause,
        due_at=review_queue.due_at(state, cause, now),
        undoes=True,
        reason=order.reason,
        actor=order.actor,
    )
    if agent.favoured_until:
        yield events.FavourEnded(agent=agent.name)
    # An agent has one penalty at a time, so one that has been followed by another stays ended.
    comes_back = was_in_force and not agent.penalty_id and agent.past_penalties[-1] == penalty.id
    latest, changes = corrected(agent.name, review.closed_seq), excuse.changes if excuse else ()
    pardoned, failures = [latest[was.seq] for was, _ in changes], {was.seq for was, then in changes if then.excused}
    if excuse:
        yield from _count_again(state, agent, excuse, pardoned, order.actor, weigh_again=comes_back)
    if comes_back:
        yield from ladder.restore(state, penalty, now, order)
    else:
        ending: Ending = "lifted" if ended.event.ending == "overturned" else ended.event.ending
        yield events.PenaltyEnded(
            agent=agent.name, penalty_id=penalty.id, ending=ending, undoes=True, actor=order.actor
        )
        yield from review_queue.drop_if_moot(penalty)
    # Its failures may since have been amended, or covered by an incident.
    if void := failures - {s.seq for s in pardoned if s.excused and withdrawal.is_exposed(state, agent, s)}:
        yield from reconsideration.reconsider(state, agent, void, now)


def _excuse_after(verdict_seq: int, entry_at: EntryAt) -> Corrected | None:
    """A verdict ends the penalty and any course or trial, and then excuses the failures."""
    following = (entry and entry.event for entry in map(entry_at, count(verdict_seq + 1)))
    event = next(
        e for e in following if not isinstance(e, events.PenaltyEnded | events.CourseEnded | events.TrialEnded)
    )
    return event if isinstance(event, Corrected) and event.cause == "overturned" else None


def _count_again(
    state: State,
    agent: Agent,
    excuse: Corrected,
    pardoned: list[ScoredOutcome],
    actor: str | None,
    *,
    weigh_again: bool,
) -> Iterator[Event]:
    undoing = Corrected(
        agent=agent.name,
        cause="overturned",
        changes=(),
        trust=agent.trust,
        indexed=True,
        undoes=True,
        reopens_seq=pardoned[0].seq if weigh_again else 0,
        actor=actor,
    )
    if again := [scored for scored in pardoned if withdrawal.is_exposed(state, agent, scored)]:
        yield from corrections.count_again(state, agent, again, [excuse], undoing)
    # What an incident has covered since stays excused, but now by that alone.
    if covered := [(scored, scored) for scored in pardoned if scored.excused and scored not in again]:
        yield replace(undoing, changes=tuple(covered), trust=agent.trust, reopens_seq=0)
