"""Standings, figures, affinities and the error ledger."""

from datetime import datetime
from itertools import pairwise
from statistics import pvariance

from fairmark.core.routing import gates
from fairmark.core.scoring import prediction, reputation, trust
from fairmark.core.scoring.odds import Z_95, differ, wilson
from fairmark.model.inheritance import Tally, graded_in
from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR
from fairmark.model.views import Affinity, Details, Figures, LedgerLine, Prediction, Standing, Version
from fairmark.model.work import Skill

# A type is a specialty or a weakness only if the agent is at least this far from its own other work there.
_NOTICEABLE = 0.05
_NOTHING = Tally()


def standing(state: State, agent: Agent, now: datetime) -> Standing:
    policy, graded = state.policy, agent.work.overall
    past = agent.inherited.overall if agent.inherited else _NOTHING
    return Standing(
        agent=agent.name,
        trust=plain(agent.trust),
        status=trust.status_of(agent.trust, policy.trust),
        reputation=plain(reputation.score(agent, policy.reputation, now)),
        tier=reputation.tier(agent, policy.reputation, now),
        level=state.level_of(agent),
        penalty_id=agent.penalty_id,
        tasks=agent.totals.tasks + past.tasks,
        graded=graded.tasks + graded_in(past),
        success_rate=ratio(graded.successes + past.successes, graded.tasks + graded_in(past)),
        ungraded_share=ratio(agent.totals.outcomes.get("finished", 0), graded.tasks) or 0.0,
        provisional=reputation.is_provisional(agent, policy.reputation),
        enforced_level=gates.enforced_level(state, agent),
        retired=agent.retired,
    )


def leaderboard(state: State, task_type: str | None, now: datetime) -> tuple[Standing, ...]:
    """Working agents by reputation, the provisional ones last; or for one task type, by prediction."""
    board = [standing(state, agent, now) for agent in state.agents.values() if not agent.retired]
    board.sort(key=lambda s: (s.provisional, -s.reputation, -s.trust, -(s.success_rate or 0), s.agent))
    if task_type:
        board = [s for s in board if gates.does(state.agents[s.agent], task_type)]
        board.sort(key=lambda s: -prediction.predict(state, state.agents[s.agent], task_type)[0])
    return tuple(board)


def predicted(state: State, agent: Agent, task_type: str | None) -> Prediction:
    chance, error = prediction.predict(state, agent, task_type)
    low, high = _interval(chance, error)
    skill = agent.work.by_type.get(task_type, Skill()) if task_type else agent.work.overall
    return Prediction(agent=agent.name, task_type=task_type, probability=chance, low=low, high=high, tasks=skill.tasks)


def affinities(state: State, agent: Agent) -> tuple[Affinity, ...]:
    found = []
    inherited = {tally.task_type: tally for tally in agent.inherited.by_type} if agent.inherited else {}
    for task_type in sorted({*agent.work.by_type, *agent.seeds} - {""}):
        skill, score = agent.work.by_type.get(task_type, Skill()), prediction.affinity(state, agent, task_type)
        low, high = _interval(score, prediction.predict(state, agent, task_type)[1])
        past = inherited.get(task_type, _NOTHING)
        found.append(
            Affinity(
                task_type=task_type,
                affinity=round(100 * score, 1),
                low=round(100 * low, 1),
                high=round(100 * high, 1),
                tasks=skill.tasks + graded_in(past),
                successes=skill.successes + past.successes,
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
        rest_tasks, rest_successes = overall.tasks - skill.tasks, overall.successes - skill.successes
        if task_type and differ(skill.successes, skill.tasks, rest_successes, rest_tasks):
            gaps[task_type] = skill.successes / skill.tasks - rest_successes / rest_tasks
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


def _interval(chance: float, error: float) -> tuple[float, float]:
    tasks = chance * (1 - chance) / error**2 if error else Z_95**2
    return wilson(chance * tasks, tasks)


def _figures(state: State, agent: Agent, now: datetime) -> Figures:
    totals, graded, notes = agent.totals, agent.work.overall, agent.totals.notes
    form = reputation.form_of(agent, state.policy.reputation)
    last_ten = [float(scored.outcome in FOR) for scored in agent.recent[-10:]]
    messages = notes.get("message_to_supervisor", 0) + notes.get("escalated", 0)
    # Tasks with no stated cost are taken to cost what the others did.
    mean_cost = ratio(totals.cost_usd or 0, totals.costed)
    return Figures(
        outcomes=tuple(sorted((outcome, count) for outcome, count in totals.outcomes.items() if count)),
        completed=graded.successes,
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
        cost_per_success_usd=None if mean_cost is None else ratio(mean_cost * totals.tasks, graded.successes),
        balance=agent.balance,
        decay=reputation.decay(agent, state.policy.reputation, now),
        last_graded_at=agent.graded_at,
    )


def _versions(agent: Agent) -> tuple[Version, ...]:
    overall, skills = agent.work.overall, agent.versions.values()
    unversioned = Skill(
        overall.tasks - sum(s.tasks for s in skills), overall.successes - sum(s.successes for s in skills)
    )
    versions = []
    for (_, before), (name, skill) in pairwise([("", unversioned), *agent.versions.items()]):
        rate, earlier = ratio(skill.successes, skill.tasks), ratio(before.successes, before.tasks)
        versions.append(
            Version(
                version=name,
                tasks=skill.tasks,
                success_rate=rate,
                change=None if rate is None or earlier is None else rate - earlier,
                significant=differ(skill.successes, skill.tasks, before.successes, before.tasks),
            )
        )
    return tuple(versions)
