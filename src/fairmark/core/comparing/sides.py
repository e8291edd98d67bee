"""Picking the two sides of a comparison out of a history."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fairmark.core.scoring.scored_outcomes import outcome_for, quality_of
from fairmark.errors import InputError, NotFoundError, shown
from fairmark.model.inputs import Report
from fairmark.model.policy import Verdicts
from fairmark.model.state import State
from fairmark.model.terms import Outcome

_NAMES_SHOWN = 12


class Attempt(NamedTuple):
    task_id: str | None
    task_type: str | None
    outcome: Outcome
    score: float | None
    crashed: bool
    cost_usd: float | None
    duration_s: float | None


class Maker(NamedTuple):
    agent: str
    version: str | None

    def __str__(self) -> str:
        return self.agent if self.version is None else f"{self.agent}@{self.version}"


class Side(NamedTuple):
    name: str
    attempts: list[Attempt]


Work = Mapping[Maker, list[Attempt]]


def gather(reports: Iterable[Report], policy: Verdicts) -> Work:
    """In the order in which each version first appears."""
    work = defaultdict(list)
    for r in reports:
        crashed = r.crashed or r.outcome == "timeout"
        outcome = outcome_for(r.quality, policy) if r.outcome == "finished" else r.outcome
        attempt = Attempt(r.task_id, r.task_type, outcome, quality_of(r.quality), crashed, r.cost_usd, r.duration_s)
        work[r.agent, r.version].append(attempt)
    return {Maker(*key): attempts for key, attempts in work.items()}


def agents_in(state: State, name: str) -> list[str]:
    """Those that the name may stand for, since an agent's own name may hold an @."""
    known = [agent for agent in state.agents if name == agent or name.startswith(f"{agent}@")]
    return known or [state.agent(name.rpartition("@")[0] or name).name]


def named(work: Work, name: str) -> set[Maker]:
    return {maker for maker in work if name in (maker.agent, str(maker))}


def pick(work: Work, name: str, *, but: str | None = None) -> Side:
    """`agent` or `agent@version`. Beside one of its own versions, `but`, an agent stands for the rest of its work."""
    makers = named(work, name)
    if not makers:
        raise NotFoundError(f"there is no outcome of {shown(name)}", f"Name one of these: {choices(work)}.")
    if but is not None and not named(work, but) > makers:
        makers -= named(work, but)
    if not makers:
        raise InputError("the baseline and the candidate are the same work", "Name two agents, or two versions.")
    return Side(name, [attempt for maker in work if maker in makers for attempt in work[maker]])


def both(work: Work, baseline: str, candidate: str) -> tuple[Side, Side]:
    return pick(work, baseline, but=candidate), pick(work, candidate, but=baseline)


def choices(work: Work) -> str:
    names = [shown(str(maker)) for maker in work]
    return ", ".join(names[:_NAMES_SHOWN]) + " and more" * (len(names) > _NAMES_SHOWN) or "none has any yet"
