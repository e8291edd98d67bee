"""Why an agent stands where it does."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from fairmark.core.detection import measures, sentences
from fairmark.core.detection.measures import MEASURES
from fairmark.core.discipline.penalties import views as penalties
from fairmark.core.oversight import standings
from fairmark.core.routing import gates
from fairmark.core.routing.levels import RUNGS
from fairmark.core.scoring import reputation, trust
from fairmark.core.scoring.scored_outcomes import decided
from fairmark.model.discipline import Penalty
from fairmark.model.evidence import Case
from fairmark.model.spelling import counted, mark, moment, spoken
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST
from fairmark.model.views import Explanation, Standing

_WORTH_TELLING = timedelta(days=7)
_PLAINLY_HARD = 2.0


def explain(state: State, agent: Agent, now: datetime) -> Explanation:
    standing, penalty = standings.standing(state, agent, now), state.penalty_of(agent)
    if penalty:
        summary = penalties.why_penalised(penalty)
        if penalty.case and not penalty.reason:
            summary += _since_accused(agent, penalty.case)
    elif not agent.work.overall.tasks and not standing.graded:
        summary = f"{agent.name} has no graded task yet, and no penalty."
    else:
        summary = f"{agent.name} has no penalty. Its record: {standing.record}."
    concerns = tuple(finding for finding, _ in agent.concerns.values())
    spared = tuple(_spared(state, agent, penalty, now))
    summary = " ".join([summary, *(sentences.of_finding("It", finding) for finding in concerns)])
    if agent.inherited and (inherited := agent.inherited.overall.tasks):
        summary += f" Its counts include {counted(inherited, 'task')} from another system, which move no mark."
    if agent.retired:
        summary += " It is retired."
    return Explanation(
        agent=agent.name,
        summary=" ".join([summary, *spared]),
        trust=_of_trust(state, agent, standing),
        reputation=_of_reputation(state, agent, standing, now),
        penalty=_of_level(standing, penalty),
        penalty_id=agent.penalty_id,
        case=penalty.case if penalty else None,
        spared=spared,
        concerns=concerns,
    )


def _spared(state: State, agent: Agent, penalty: Penalty | None, now: datetime) -> Iterator[str]:
    """Why it was not blamed for something that might look like its fault."""
    doubt, outcomes = agent.doubt, agent.totals.outcomes
    if doubt and now - doubt.at < _WORTH_TELLING and not (penalty and penalty.raised_at >= doubt.at):
        yield sentences.of_doubt(doubt)
    left_out = {"excused failure": agent.totals.excused, "system error": outcomes.get("system_error", 0)}
    if named := [counted(count, noun) for noun, count in left_out.items() if count]:
        yield f"Not counted against it: {' and '.join(named)}."
    failures = [scored for scored in decided(agent) if scored.outcome in AGAINST]
    if count := sum(scored.escalated for scored in failures):
        yield f"Of its latest failures, {count:,} were escalations, which are judged only against other escalations."
    readings = (
        r for (trigger, _), gauge in agent.gauges.items() if MEASURES[trigger].is_success for r in gauge.readings
    )
    if count := sum(reading.bad > 0 and reading.task_odds >= _PLAINLY_HARD for reading in readings):
        yield f"Of its latest failures, {count:,} were on tasks that other attempts had failed too, and weigh less."


def _of_trust(state: State, agent: Agent, standing: Standing) -> str:
    priorities = trust.MAY_TAKE[standing.status]
    allowed = f"{', '.join(priorities)} tasks" if priorities else "no task until its trust is reset"
    said = f"Trust is {mark(standing.trust)} ({spoken(standing.status)})"
    if gates.enforced_status(state, agent) == standing.status:
        return f"{said}, which allows {allowed}."
    return f"{said}, which would allow {allowed} if the fleet were in enforce mode."


def _of_reputation(state: State, agent: Agent, standing: Standing, now: datetime) -> str:
    policy = state.policy.reputation
    of_tier = reputation.QA_BY_TIER[standing.tier]
    qa = f"QA is {of_tier}"
    if state.mode == "enforce" and (in_effect := gates.oversight(state, agent, now)[1]) != of_tier:
        qa += f", but {in_effect} while it is closely watched"
    if standing.provisional:
        return f"Under {policy.provisional_under_tasks} graded tasks it is provisional, and treated as tier B: {qa}."
    form = reputation.form_of(agent, policy)
    said = f"Reputation is {standing.reputation:.0f} (tier {standing.tier}: {qa})"
    if form.ungraded and not agent.graded_form.tasks:
        return f"{said}. Ungraded work cannot lift it past B."
    said = (
        f"{said}, from {form.successes:,} successes in"
        f" its last {counted(form.tasks, 'graded task')}, {form.first_passes:,} of them at the first pass."
    )
    return f"{said} Work not yet graded ({form.ungraded:,} of them) cannot lift it past B." if form.ungraded else said


def _of_level(standing: Standing, penalty: Penalty | None) -> str:
    if penalty is None:
        return "It has no penalty."
    rung = RUNGS[penalty.level]
    said = f"It is at level {penalty.level} ({rung.name}): {rung.meaning}."
    if standing.scope:
        said += f" That holds only for {', '.join(standing.scope)}, and for work of no stated type."
    if penalty.expires_at:
        said += f" This term ends at {moment(penalty.expires_at)} UTC."
    if penalty.case and penalty.case.circumstances.mitigations:
        said += f" In its favour: {', '.join(penalty.case.circumstances.mitigations)}."
    if penalty.held:
        said += f" It goes no higher because {penalty.held}."
    return f"{said} {penalties.of_enforcement(standing.level, standing.enforced_level)}".rstrip()


def _since_accused(agent: Agent, case: Case) -> str:
    """The accusation speaks of the tasks that were the last then. This brings it up to date."""
    if not any(measures.of(finding).counts_failures for finding in case.findings):
        return ""
    last_seq = max(finding.last_seq for finding in case.findings)
    since = [
        scored.outcome in AGAINST
        for scored in decided(agent)
        if scored.seq > last_seq and any(f.holds(scored.task_type, scored.version) for f in case.findings)
    ]
    if not since:
        return ""
    return f" Since then it has failed {sum(since):,} of {counted(len(since), 'task')}."
