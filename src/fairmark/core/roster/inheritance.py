"""Taking over totals from another system."""

from collections.abc import Iterator, Sequence

from fairmark.core.roster import membership
from fairmark.model.events import Event, FailureInherited, WorkInherited
from fairmark.model.inheritance import PastFailure, PastWork, Tally, graded_in
from fairmark.model.inputs import Profile, Seed
from fairmark.model.state import State

# Seeds never fade, so all of an agent's weigh about this many tasks at most, and its own work soon outweighs them.
_MOST_WEIGHT = 40


def inherit_work(state: State, work: PastWork, actor: str | None) -> Iterator[Event]:
    """New totals replace the earlier ones, and the same totals change nothing."""
    yield from _welcome(state, work.agent, actor)
    known = state.agents[work.agent].inherited or PastWork(agent=work.agent, overall=Tally(), by_type=())
    if (known.overall, set(known.by_type)) == (work.overall, set(work.by_type)):
        return
    membership.check_not_own_case(work.agent, actor, "give its own totals")
    yield WorkInherited(agent=work.agent, work=work, actor=actor)
    seeds = list(_seeds(work))
    dropped = {tally.task_type for tally in (known.overall, *known.by_type) if graded_in(tally)}
    dropped -= {seed.task_type for seed in seeds}
    seeds += [Seed(agent=work.agent, task_type=name, affinity=0, tasks=0) for name in sorted(dropped, key=str)]
    for seed in seeds:
        yield from membership.seed_affinity(state, seed, actor)


def inherit_failures(state: State, failures: Sequence[PastFailure], actor: str | None) -> Iterator[Event]:
    for failure in sorted(failures, key=lambda failure: failure.at):
        yield from _welcome(state, failure.agent, actor)
        yield FailureInherited(agent=failure.agent, failure=failure, actor=actor)


def _welcome(state: State, agent: str, actor: str | None) -> Iterator[Event]:
    """A retired agent stays retired."""
    if agent not in state.agents:
        yield from membership.register(state, Profile(agent=agent), actor)


def _seeds(work: PastWork) -> Iterator[Seed]:
    """The types describe the same work as the total does, so they share its weight and do not add to it."""
    typed = sum(graded_in(tally) for tally in work.by_type)
    weight = min(_MOST_WEIGHT, graded_in(work.overall) or typed)
    typed_weight = min(typed, weight / 2 if graded_in(work.overall) else weight)
    if graded_in(work.overall):
        yield _seed(work.agent, work.overall, weight - typed_weight)
    for tally in work.by_type:
        if graded_in(tally):
            yield _seed(work.agent, tally, typed_weight * graded_in(tally) / typed)


def _seed(agent: str, tally: Tally, weight: float) -> Seed:
    affinity = round(100 * tally.successes / graded_in(tally), 2)
    return Seed(agent=agent, task_type=tally.task_type, affinity=affinity, tasks=max(1, round(weight)))
