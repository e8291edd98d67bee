"""Looking across the fleet, for the people who oversee it."""

from datetime import UTC, datetime

from fairmark.core.oversight import overview
from fairmark.fleet.base import Base
from fairmark.fleet.reads import PageSize
from fairmark.model.overview_views import Overview, Peers, Ungraded
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Moment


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
        """The `finished` tasks that await a grade among each agent's latest, the oldest first."""
        limit = parse_value(PageSize, "limit", limit)
        return self._engine.read(
            lambda state, _: overview.ungraded(
                state, list(state.agents.values()) if agent is None else [state.agent(agent)], limit
            )
        )
