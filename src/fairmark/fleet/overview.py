"""Looking across the fleet, for the people who oversee it."""

from datetime import UTC, datetime, timedelta
from heapq import nsmallest
from itertools import islice

from fairmark.core.oversight import overview
from fairmark.engine import history
from fairmark.engine.aside import Aside
from fairmark.fleet.base import Base
from fairmark.fleet.reads import PageSize
from fairmark.model.overview_views import Overview, Peers, Ungraded
from fairmark.model.parsing import parse_value
from fairmark.model.state import State
from fairmark.model.terms import Moment
from fairmark.model.work import ScoredOutcome

# The entries searched for ungraded tasks that are older than the state keeps.
_LOOKED_THROUGH = 100_000


class Overseeing(Base):
    def overview(self) -> Overview:
        """The fleet in a few figures: its size, its work, and how much is waiting for a person."""
        return self._engine.read(overview.overview)

    def peers(self, agent: str, *, since: datetime | str | None = None) -> Peers:
        """An agent's recent success beside that of its group, over their latest graded tasks from `since` on."""
        start = parse_value(Moment | None, "since", since)
        start = start and start.replace(tzinfo=start.tzinfo or UTC)
        return self._engine.read(lambda state, _: overview.peers(state, state.agent(agent), start))

    def ungraded(self, agent: str | None = None, *, limit: int = 100) -> tuple[Ungraded, ...]:
        """The `finished` tasks that await a grade, the oldest first. With no `agent`, those of working agents."""
        limit, log = parse_value(PageSize, "limit", limit), Aside(self._engine)

        def at_hand(state: State, now: datetime) -> tuple[State, datetime, dict[str, list[ScoredOutcome]], set[str]]:
            among = [state.agent(name) for name in (state.queue if agent is None else [agent])]
            waiting = {one.name: overview.ungraded_at_hand(one) for one in among}
            has_older = {one.name for one in among if one.work.overall.ungraded > len(waiting[one.name])}
            return state, now - timedelta(days=state.policy.verdicts.too_old_days), waiting, has_older

        state, too_old, waiting, has_older = self._engine.read(at_hand)
        found = {scored.seq: (name, scored) for name, work in waiting.items() for scored in work}
        if has_older:
            floor = max(0, log.head().seq - _LOOKED_THROUGH)
            last_too_old = history.last_before(log, too_old, ["recorded"], after=floor)
            older = history.still_ungraded(log, state, last_too_old.seq if last_too_old else floor)
            found |= {s.seq: (name, s) for name, s in islice((pair for pair in older if pair[0] in has_older), limit)}
        return tuple(overview.ungraded(state, *found[seq]) for seq in nsmallest(limit, found))
