"""Standings, figures, affinities and the error ledger."""

from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from math import ceil
from statistics import pvariance

from msgspec.structs import astuple, replace

from fairmark.core.discipline.penalties import views as penalties
from fairmark.core.routing import availability, gates
from fairmark.core.scoring import prediction, reputation, spending, trust
from fairmark.core.scoring.odds import Z_95, differ, wilson
from fairmark.core.scoring.scored_outcomes import decided
from fairmark.model.inheritance import Tally, graded_in
from fairmark.model.spelling import counted
from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR
from fairmark.model.views import Affinity, Details, Figures, LedgerLine, Prediction, Standing, Version
from fairmark.model.work import Skill

# A type is a specialty or a weakness only if the agent is at least this far from its own other work there.
_NOTICEABLE = 0.05
_NOTHING = Tally()


def standing(state: State, agent: Agent, now: datetime) -> Standing:
    policy = state.policy
    past = agent.inherited.overall if agent.inherited else _NOTHING
    work, retry_at = _with_past(agent.work.overall, past), availability.retry_at(state, agent, now)
    return Standing(
        agent=agent.name,
        trust=plain(agent.trust),
        status=trust.status_of(agent.trust, policy.trust),
        reputation=plain(reputation.score(agent, policy.reputation, now)),
        tier=reputation.tier(agent, policy.reputation, now),
        level=state.level_of(agent),
        penalty_id=agent.penalty_id,
        tasks=agent.totals.tasks + past.tasks,
        graded=work.graded,
        success_rate=work.success_rate,
        ungraded_share=ratio(work.ungraded, agent.work.overall.tasks) or 0.0,
        provisional=reputation.is_provisional(agent, policy.reputation),
        enforced_level=gates.enforced_level(state, agent),
        mode=state.mode,
        retired=agent.retired,
        record=record_of(work),
        ran_share=ratio(work.tasks - work.crashes, work.tasks),
        complaints=work.complaints,
        scope=penalties.scope_of(state, agent),
        available=retry_at is None,
        retry_at=retry_at,
    )


def record_of(work: Skill) -> str:
    """A success rate, and what it rests on."""
    if not work.tasks:
        return "no work yet"
    if work.success_rate is None:
        said = f"none graded; {_share(work.tasks - work.crashes, work.tasks)} of {work.tasks:,} ran to the end"
    else:
        said = f"{work.success_rate:.0%} right, of {work.graded:,} graded" + f" in {work.tasks:,}" * bool(work.ungraded)
    return f"{said}; {counted(work.complaints, 'complaint')}" if work.complaints and work.ungraded else said


def leaderboard(state: State, task_type: str | None, now: datetime, *, retired: bool = False) -> tuple[Standing, ...]:
    """Working agents by reputation, the provisional ones last; or for one task type, by prediction."""
    board = [standing(state, agent, now) for agent in state.agents.values() if agent.retired == retired]
    board.sort(
        key=lambda s: (s.provisional, -s.reputation, -s.trust, -(s.success_rate or 0), -(s.ran_share or 0), s.agent)
    )
    if task_type:
        board = [s for s in board if gates.does(state.agents[s.agent], task_type)]
        board.sort(key=lambda s: -prediction.predict(state, state.agents[s.agent], task_type)[0])
    return tuple(board)


def predicted(state: State, agent: Agent, task_type: str | None) -> Prediction:
    chance, error = prediction.predict(state, agent, task_type)
    low, high = _interval(chance, error)
    skill = agent.work.by_type.get(task_type, Skill()) if task_type else agent.work.overall
    return Prediction(
        agent=agent.name,
        task_type=task_type,
        probability=chance,
        low=low,
        high=high,
        tasks=skill.tasks,
        graded=skill.graded,
        cost_usd=spending.forecast(state, agent, "cost_usd", task_type),
        duration_s=spending.forecast(state, agent, "duration_s", task_type),
    )


def affinities(state: State, agent: Agent) -> tuple[Affinity, ...]:
    found = []
    inherited = {tally.task_type: tally for tally in agent.inherited.by_type} if agent.inherited else {}
    for task_type in sorted({*agent.work.by_type, *agent.seeds} - {""}):
        skill, score = agent.work.by_type.get(task_type, Skill()), prediction.affinity(state, agent, task_type)
        low, high = _interval(score, prediction.predict(state, agent, task_type)[1])
        skill = _with_past(skill, inherited.get(task_type, _NOTHING))
        found.append(
            Affinity(
                task_type=task_type,
                affinity=round(100 * score, 1),
                low=round(100 * low, 1),
                high=round(100 * high, 1),
                tasks=skill.tasks,
                successes=skill.successes,
                graded=skill.graded,
                success_rate=skill.success_rate,
                record=record_of(skill),
                tier=reputation.tier_at(100 * score, state.policy.reputation),
            )
        )
    return tuple(found)


def details(state: State, agent: Agent, now: datetime) -> Details:
    specialties, weaknesses = strengths(state, agent)
    return Details(
        standing=standing(state, agent, now),
        profile=agent.profile,
        figures=_figures(state, agent, now),
        affinities=affinities(state, agent),
        specialties=specialties,
        weaknesses=weaknesses,
        versions=_versions(agent),
        inherited=agent.inherited,
    )


def strengths(state: State, agent: Agent) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The types where the agent is clearly above, and clearly below, its own work on the rest."""
    gaps, overall = {}, agent.work.overall
    for task_type, skill in agent.work.by_type.items():
        rest = less(overall, [skill])
        if task_type and _differ(skill, rest):
            gaps[task_type] = (skill.success_rate or 0) - (rest.success_rate or 0)
    ordered = sorted(gaps, key=lambda task_type: -abs(gaps[task_type]))
    return tuple(t for t in ordered if gaps[t] >= _NOTICEABLE), tuple(t for t in ordered if gaps[t] <= -_NOTICEABLE)


def ledger(agents: list[Agent], task_type: str | None) -> tuple[LedgerLine, ...]:
    lines = [
        LedgerLine(
            agent=agent.name,
            task_type=of_type or None,
            error_class=error_class,
            count=fault.count,
            last_at=fault.last_at,
            lessons=tuple(fault.lessons),
        )
        for agent in agents
        for (of_type, error_class), fault in agent.faults.items()
        if (fault.count or fault.lessons) and task_type in (None, of_type)
    ]
    return tuple(sorted(lines, key=lambda line: (-line.count, line.agent, line.error_class)))


def plain(number: float) -> float:
    """53, not 53.0."""
    return int(number) if number == int(number) else number


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def percentile(amounts: Iterable[float | None], share: float) -> float | None:
    """By nearest rank, among those that are known."""
    known = sorted(amount for amount in amounts if amount is not None)
    return known[ceil(share * len(known)) - 1] if known else None


def _share(part: int, whole: int) -> str:
    return "all" if part == whole else f"{min(0.99, part / whole):.0%}"


def _with_past(skill: Skill, past: Tally) -> Skill:
    return replace(skill, tasks=skill.tasks + graded_in(past), successes=skill.successes + past.successes)


def less(whole: Skill, parts: Iterable[Skill]) -> Skill:
    return Skill(*(total - sum(rest) for total, *rest in zip(astuple(whole), *map(astuple, parts), strict=True)))


def _plus(one: Skill, other: Skill) -> Skill:
    return Skill(*map(sum, zip(astuple(one), astuple(other), strict=True)))


def _differ(one: Skill, other: Skill) -> bool:
    return differ(*(n for s in (one, other) for n in (round((s.success_rate or 0) * s.graded), s.graded)))


def _interval(chance: float, error: float) -> tuple[float, float]:
    tasks = chance * (1 - chance) / error**2 if error else Z_95**2
    return wilson(chance * tasks, tasks)


def _figures(state: State, agent: Agent, now: datetime) -> Figures:
    totals, graded, notes = agent.totals, agent.work.overall, agent.totals.notes
    form = reputation.form_of(agent, state.policy.reputation)
    last_ten = [float(scored.outcome in FOR) for scored in decided(agent)[-10:]]
    messages = notes.get("message_to_supervisor", 0) + notes.get("escalated", 0)
    durations, costs = [s.duration_s for s in agent.recent], [s.cost_usd for s in agent.recent]
    # Tasks with no stated cost are taken to cost what the others did.
    mean_cost = ratio(totals.cost_usd or 0, totals.costed)
    return Figures(
        outcomes=tuple(sorted((outcome, count) for outcome, count in totals.outcomes.items() if count)),
        completed=graded.unfailed,
        rejected=totals.outcomes.get("rejected", 0),
        excused=totals.excused,
        rejection_rate=ratio(totals.outcomes.get("rejected", 0), graded.tasks + totals.excused),
        first_pass_rate=ratio(form.first_passes, form.tasks),
        mean_retries=ratio(form.retries, form.tasks),
        recent_variance=pvariance(last_ten) if last_ten else None,
        on_time_rate=ratio(totals.on_time, totals.deadlines),
        mean_review_score=ratio(totals.rating_sum, totals.ratings),
        production_bugs=notes.get("production_bug", 0),
        messages_to_supervisor=messages,
        response_rate=ratio(totals.answers, messages),
        mean_response_s=ratio(totals.answer_seconds, totals.answers),
        improvements_suggested=notes.get("improvement_suggested", 0),
        improvements_adopted=notes.get("improvement_adopted", 0),
        cost_usd=totals.cost_usd,
        cost_per_success_usd=None
        if mean_cost is None
        else ratio(mean_cost * totals.tasks, (graded.success_rate or 0) * graded.tasks),
        balance=agent.balance,
        decay=reputation.decay(agent, state.policy.reputation, now),
        last_graded_at=agent.graded_at,
        typical_duration_s=percentile(durations, 0.5),
        slow_duration_s=percentile(durations, 0.95),
        typical_cost_usd=percentile(costs, 0.5),
        high_cost_usd=percentile(costs, 0.95),
    )


def _versions(agent: Agent) -> tuple[Version, ...]:
    unversioned = less(agent.work.overall, agent.versions.values())
    records = [(name, _plus(skill, agent.tried.get(name, Skill()))) for name, skill in agent.versions.items()]
    versions = []
    for (_, before), (name, skill) in pairwise([("", unversioned), *records]):
        rate, earlier = skill.success_rate, before.success_rate
        versions.append(
            Version(
                version=name,
                tasks=skill.tasks,
                success_rate=rate,
                change=None if rate is None or earlier is None else rate - earlier,
                significant=_differ(skill, before),
                graded=skill.graded,
                record=record_of(skill),
            )
        )
    return tuple(versions)
