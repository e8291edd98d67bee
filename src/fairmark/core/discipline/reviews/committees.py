"""Who may decide a review, and when a committee has decided."""

from collections import Counter
from collections.abc import Sequence

from fairmark.core.roster import membership
from fairmark.core.routing import gates
from fairmark.errors import ConflictError, InputError, shown
from fairmark.model.discipline import Penalty, Vote
from fairmark.model.policy import Appeals
from fairmark.model.state import State
from fairmark.model.terms import Verdict

_HARSHEST_FIRST: tuple[Verdict, ...] = ("uphold", "reduce", "overturn")


def check_reviewer(state: State, agent: str, actor: str | None) -> None:
    """For a decision that one reviewer takes alone."""
    membership.check_not_own_case(agent, actor, "decide its own case")
    if actor in state.agents:
        raise ConflictError(
            f"{shown(actor)} is an agent of this fleet, and cannot decide another's case alone",
            "Have a person decide, or give the committee a seat for it in the policy.",
        )


def seat_for(state: State, penalty: Penalty, actor: str | None, votes: Sequence[Vote]) -> int:
    if actor is None:
        raise InputError("a committee's vote has no actor", "Say who votes.")
    membership.check_not_own_case(penalty.agent, actor, "decide its own case")
    if any(vote.actor == actor for vote in votes):
        raise ConflictError(f"{shown(actor)} has already voted on {penalty.id}", "Wait for the other seats.")
    voter = state.agents.get(actor)
    if voter and (
        voter.retired or gates.is_restricted(state, voter) or state.agents[penalty.agent].profile.supervisor == actor
    ):
        raise ConflictError(
            f"{shown(actor)} is restricted, retired or involved in this case", "Ask an uninvolved agent."
        )

    taken = {vote.seat for vote in votes}
    free = [(index, seat) for index, seat in enumerate(state.policy.appeals.seats) if index not in taken]
    named = [index for index, seat in free if actor in seat.names]
    unnamed = [index for index, seat in free if not seat.names and (seat.role == "peer") == (voter is not None)]
    if not named + unnamed:
        waiting = ", ".join(" or ".join(seat.names) or f"a {seat.role}" for _, seat in free)
        raise ConflictError(f"the committee has no free seat for {shown(actor)}", f"It is waiting for: {waiting}.")
    return (named + unnamed)[0]


def decision(policy: Appeals, votes: Sequence[Vote]) -> Verdict | None:
    """The majority's verdict, once there is a quorum. If all but the people have voted and none has one, the middle."""
    absent = [seat for index, seat in enumerate(policy.seats) if index not in {vote.seat for vote in votes}]
    if len(votes) < policy.quorum or any(seat.must_vote for seat in absent):
        return None
    verdict, count = Counter(vote.verdict for vote in votes).most_common(1)[0]
    if count > len(votes) / 2:
        return verdict
    if not absent or (len(votes) % 2 and all(seat.role == "person" for seat in absent)):
        return sorted((vote.verdict for vote in votes), key=_HARSHEST_FIRST.index)[len(votes) // 2]
    return None
