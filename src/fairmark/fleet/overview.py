"""Looking across the fleet, for the people who oversee it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta

from fairmark import limits
from fairmark.fleet.base import Base
from fairmark.fleet.records import PageSize
from fairmark.model.overview_views import Overview, Peers, RecentWork, Ungraded
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Moment, Name
from fairmark.queries import overview

Names = Annotated[
    tuple[Name, ...], Meta(max_length=limits.PAGE_ITEMS, description=f"a list of up to {limits.PAGE_ITEMS:,} names")
]


class Overseeing(Base):
    def overview(self) -> Overview:
        """The fleet in a few figures: its size, its work, and how much is waiting for a person."""
        return self._engine.read(overview.overview)

    def recent_work(self, agents: Sequence[str], *, limit: int = 30) -> tuple[RecentWork, ...]:
        """The latest graded tasks and the affinities of several agents at once."""
        names, limit = parse_value(Names, "agents", agents), parse_value(PageSize, "limit", limit)
        return self._engine.read(
            lambda state, _: tuple(overview.recent_work(state, state.agent(name), limit) for name in names)
        )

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
                list(state.agents.values()) if agent is None else [state.agent(agent)], limit
            )
        )
