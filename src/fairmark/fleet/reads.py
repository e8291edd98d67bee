"""Reading what the fleet knows."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta

from fairmark import limits
from fairmark.core.comparing import pairing, sides
from fairmark.core.oversight import explanations, log, standings
from fairmark.core.scoring import scored_outcomes
from fairmark.engine import codec, history
from fairmark.engine.aside import Aside
from fairmark.errors import InputError, shown
from fairmark.fleet.base import Base, standing_of
from fairmark.model.differences import MARGIN, Difference, Margin
from fairmark.model.events import KINDS, Entry, Recorded
from fairmark.model.inputs import Report
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Name, Seq, Text
from fairmark.model.views import Details, Explanation, LedgerLine, LogEntry, Prediction, Standing, TrustChange
from fairmark.store.base import Search

PageSize = Annotated[int, Meta(ge=1, le=limits.PAGE_ITEMS, description=f"a number from 1 to {limits.PAGE_ITEMS:,}")]


class Reads(Base):
    def standing(self, agent: str) -> Standing:
        """An agent's trust, reputation and penalty level."""
        return self._engine.read(standing_of(agent))

    def leaderboard(self, task_type: str | None = None, *, retired: bool = False) -> tuple[Standing, ...]:
        """Every working agent, the best first: by reputation, or by its chance of success at `task_type`.

        With `retired`, the retired agents instead.
        """
        task_type, retired = parse_value(Name | None, "task_type", task_type), parse_value(bool, "retired", retired)
        return self._engine.read(lambda state, now: standings.leaderboard(state, task_type, now, retired=retired))

    def details(self, agent: str) -> Details:
        """An agent's standing, profile, lifetime figures, affinities and versions."""
        return self._engine.read(lambda state, now: standings.details(state, state.agent(agent), now))

    def explain(self, agent: str) -> Explanation:
        """Why an agent stands where it does, and the tasks behind any penalty."""
        return self._engine.read(lambda state, now: explanations.explain(state, state.agent(agent), now))

    def predict(self, agent: str, task_type: str | None = None) -> Prediction:
        """The agent's chance of success. With few tasks it leans on the agent's other work, and on the fleet's."""
        task_type = parse_value(Name | None, "task_type", task_type)
        return self._engine.read(lambda state, _: standings.predicted(state, state.agent(agent), task_type))

    def ledger(self, agent: str | None = None, *, task_type: str | None = None) -> tuple[LedgerLine, ...]:
        """Failures and lessons by agent, task type and error class, the commonest first."""
        task_type = parse_value(Name | None, "task_type", task_type)
        return self._engine.read(
            lambda state, _: standings.ledger(
                list(state.agents.values()) if agent is None else [state.agent(agent)], task_type
            )
        )

    def trust_history(self, agent: str, *, limit: int = 200) -> tuple[TrustChange, ...]:
        """The agent's trust after each of its latest events, the oldest first."""
        self.standing(agent)
        search = Search(
            agent=agent, kinds=log.MOVE_TRUST, newest_first=True, limit=parse_value(PageSize, "limit", limit)
        )
        return tuple(log.trust_change(entry) for entry in reversed(self._page(search)))

    def log(
        self,
        *,
        after: int = 0,
        before: int | None = None,
        agent: str | None = None,
        kinds: Sequence[str] = (),
        text: str | None = None,
        decisions_only: bool = False,
        newest_first: bool = False,
        limit: int = 100,
    ) -> tuple[LogEntry, ...]:
        """One page of the log. For the next, give the last entry's `seq` as `after`, or as `before` if newest first.

        `decisions_only` leaves out the routine entries: assignments, outcomes and notes.
        """
        kinds = checked_kinds(kinds)
        only_notable_kinds = bool(kinds) and not any(KINDS[kind].routine for kind in kinds)
        search = Search(
            after=parse_value(Seq, "after", after),
            before=parse_value(Seq | None, "before", before),
            agent=parse_value(Name | None, "agent", agent),
            kinds=kinds,
            notable_only=parse_value(bool, "decisions_only", decisions_only) or only_notable_kinds,
            text=None if text is None else codec.as_stored(parse_value(Text, "text", text)),
            newest_first=parse_value(bool, "newest_first", newest_first),
            limit=parse_value(PageSize, "limit", limit),
        )
        return tuple(map(log.log_entry, self._page(search)))

    def export_history(self, agent: str | None = None) -> Iterator[Report]:
        """Every outcome as it stands now, grades and amendments included, in the order that they were recorded."""
        if agent is not None:
            self.standing(agent)
        return self._exported(agent)

    def compare(self, baseline: str, candidate: str, *, margin: float = MARGIN) -> Difference:
        """Whether the candidate does worse than the baseline, on all that the log holds. It holds up no write.

        Each is `agent` or `agent@version`. A difference that is surely within `margin` counts as the same.
        """
        names = parse_value(str, "baseline", baseline), parse_value(str, "candidate", candidate)
        margin = parse_value(Margin, "margin", margin)
        agents = self._engine.read(lambda state, _: {agent for name in names for agent in sides.agents_in(state, name)})
        policy = self._engine.read(lambda state, _: state.policy.verdicts)
        work = sides.gather((report for agent in sorted(agents) for report in self._exported(agent)), policy)
        return pairing.compare(*sides.both(work, *names), margin)

    def _exported(self, agent: str | None) -> Iterator[Report]:
        corrected = history.corrections(Aside(self._engine), agent, 0)
        lessons = history.later_lessons(Aside(self._engine), agent, 0)
        search = Search(agent=agent, kinds=["recorded"])
        while page := self._page(search):
            for entry in page:
                if isinstance(entry.event, Recorded):
                    report, scored = history.dated(entry, entry.event), corrected.get(entry.seq)
                    yield scored_outcomes.as_corrected(report, scored, lessons.get(entry.seq)) if scored else report
            search = search._replace(after=page[-1].seq)

    def _page(self, search: Search) -> list[Entry]:
        self._engine.read(lambda *_: None)  # so that the log has the timers that are due
        return [codec.to_entry(row) for row in Aside(self._engine).search(search)]


def checked_kinds(kinds: Sequence[str]) -> tuple[str, ...]:
    named: tuple[str, ...] = parse_value(tuple[str, ...], "kinds", kinds)
    if unknown := [kind for kind in named if kind not in KINDS]:
        raise InputError(f"{shown(unknown[0])} is not a kind of entry", f"The kinds are: {', '.join(KINDS)}.")
    return named
