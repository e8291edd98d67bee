"""Penalties, appeals and reviews, and the figures on how fair they are."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Annotated

from msgspec import Meta

from fairmark.core.discipline.penalties import ladder
from fairmark.core.discipline.penalties import views as penalties
from fairmark.core.discipline.reviews import appeals, overturns, review_queue, verdicts
from fairmark.core.oversight import fairness_audit, statistics
from fairmark.engine import history
from fairmark.fleet.base import Base, checked_actor
from fairmark.model.discipline import Alert
from fairmark.model.discipline_views import Fairness, PenaltyView, ReviewView, Statistics
from fairmark.model.events import Event
from fairmark.model.inputs import AppealInput, ManualAction, ReviewInput
from fairmark.model.parsing import parse, parse_value
from fairmark.model.state import State
from fairmark.model.terms import Grounds, Level, Text, Verdict

PeriodHours = Annotated[float, Meta(ge=0.001, le=100_000, description="hours, from 0.001 to 100,000")]


class Discipline(Base):
    def penalize(self, agent: str, level: int, *, reason: str | None = None, actor: str | None = None) -> PenaltyView:
        """Set an agent's level by hand, from 1 to 6, up or down. It holds in every mode, and can be appealed."""
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        level = parse_value(Level, "level", level)
        return self._engine.decide(
            lambda state, now: ladder.order(state, order, level, now),
            lambda state, now: _view(state, now, _latest_penalty(state, agent)),
        )

    def appeal(
        self,
        penalty_id: str,
        *,
        grounds: Grounds | None = None,
        reason: str | None = None,
        evidence: str | None = None,
        id: str | None = None,
        actor: str | None = None,
    ) -> PenaltyView:
        """Ask for a review. The penalty stays meanwhile. Without grounds they are "context_ignored".

        A second appeal needs new evidence. An appeal that repeats its `id` counts once.
        """
        given = {"grounds": grounds, "reason": reason, "evidence": evidence, "id": id, "actor": actor}
        appeal = parse(AppealInput, {"penalty_id": penalty_id, **given})
        return self._engine.decide(
            lambda state, now: appeals.file(state, appeal, now), partial(_view, penalty_id=penalty_id)
        )

    def review(
        self,
        penalty_id: str,
        verdict: Verdict,
        *,
        actor: str | None = None,
        reason: str | None = None,
        level: int | None = None,
    ) -> PenaltyView:
        """Uphold, reduce (by one, or to `level`) or overturn a penalty. On a committee, this is one vote.

        Upholding never suspends, even where that is recommended: `penalize` at level 6 does.
        """
        decision = parse(
            ReviewInput,
            {"penalty_id": penalty_id, "verdict": verdict, "level": level, "reason": reason, "actor": actor},
        )
        outcomes_since = partial(history.outcomes_since, self._engine.store)
        return self._engine.decide(
            lambda state, now: verdicts.review(state, decision, now, outcomes_since),
            partial(_view, penalty_id=penalty_id),
        )

    def withdraw_overturn(self, penalty_id: str, *, reason: str | None = None, actor: str | None = None) -> PenaltyView:
        """Undo a verdict of "overturn". The failures count again, their points go, and the review is open again.

        The penalty is back in force too, unless it had already ended or the agent has had another since.
        """
        store, given = self._engine.store, {"reason": reason, "actor": actor}
        entry_at, corrected = partial(history.entry_at, store), partial(history.corrections, store)

        def rule(state: State, now: datetime) -> Iterator[Event]:
            penalty = state.penalty(penalty_id)
            order = parse(ManualAction, {"agent": penalty.agent, **given})
            return overturns.withdraw(state, penalty, order, now, entry_at, corrected)

        return self._engine.decide(rule, partial(_view, penalty_id=penalty_id))

    def lift(self, penalty_id: str, *, reason: str | None = None, actor: str | None = None) -> PenaltyView:
        """End a fair penalty at any level. Unless the agent has recovered, its present rate becomes its normal."""
        reason, actor = parse_value(Text | None, "reason", reason), checked_actor(actor)
        return self._engine.decide(
            lambda state, now: verdicts.lift(state, state.penalty(penalty_id), now, reason, actor),
            partial(_view, penalty_id=penalty_id),
        )

    def penalty(self, penalty_id: str) -> PenaltyView:
        """One penalty, past or present, with its evidence, restrictions, plan and reviews."""
        return self._engine.read(partial(_view, penalty_id=penalty_id))

    def penalties(self, agent: str | None = None, *, past: bool = False) -> tuple[PenaltyView, ...]:
        """The penalties in force, and with `past` the latest 2,000 that have ended. The newest come first.

        A retired agent's penalty is listed only with `past`, or when the agent is named.
        """

        def query(state: State, now: datetime) -> tuple[PenaltyView, ...]:
            name = None if agent is None else state.agent(agent).name
            among = list(state.penalties.values()) if past or name else state.penalties_in_force()
            found = (p for p in reversed(among) if name in (None, p.agent) and (past or not p.closed_at))
            return tuple(penalties.penalty_view(state, penalty, now) for penalty in found)

        return self._engine.read(query)

    def reviews(self) -> tuple[ReviewView, ...]:
        """The open reviews, in the order to take them: suspensions and critical failures, then the soonest due."""
        return self._engine.read(
            lambda state, now: tuple(penalties.review_view(state, *pair, now) for pair in review_queue.queue(state))
        )

    def statistics(self, *, hours: float = 24) -> Statistics:
        """Penalties in force, the last `hours` in figures, and in shadow mode what would have been refused."""
        period = timedelta(hours=parse_value(PeriodHours, "hours", hours))
        return self._engine.read(lambda state, now: statistics.statistics(state, period, now))

    def fairness(self, *, hours: float = 720) -> Fairness:
        """The fairness audit of the last `hours`: bias by group and provider, and each figure beside its aim."""
        period = timedelta(hours=parse_value(PeriodHours, "hours", hours))
        return self._engine.read(lambda state, now: fairness_audit.audit(state, period, now))

    def alerts(self) -> tuple[Alert, ...]:
        """The alerts in force, the critical ones first. Each resolves itself."""
        return self._engine.read(
            lambda state, _: tuple(sorted(state.alerts.values(), key=lambda alert: alert.severity))
        )


def _view(state: State, now: datetime, penalty_id: str) -> PenaltyView:
    return penalties.penalty_view(state, state.penalty(penalty_id), now)


def _latest_penalty(state: State, name: str) -> str:
    agent = state.agents[name]
    return agent.penalty_id or agent.past_penalties[-1]
