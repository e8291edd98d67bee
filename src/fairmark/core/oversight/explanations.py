"""Why an agent stands where it does."""

from datetime import datetime

from fairmark.core.detection import measures
from fairmark.core.discipline.penalties import views as penalties
from fairmark.core.oversight import standings
from fairmark.core.routing import gates
from fairmark.core.routing.levels import RUNGS
from fairmark.core.scoring import reputation, trust
from fairmark.model.discipline import Penalty
from fairmark.model.evidence import Case
from fairmark.model.spelling import counted, moment, spoken
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST
from fairmark.model.views import Explanation, Standing


def explain(state: State, agent: Agent, now: datetime) -> Explanation:
    standing, penalty = standings.standing(state, agent, now), state.penalty_of(agent)
    if penalty:
        summary = penalties.why_penalised(penalty)
        if penalty.case and not penalty.reason:
            summary += _since_accused(agent, penalty.case)
    elif standing.success_rate is None:
        summary = f"{agent.name} has no graded task yet, and no penalty."
    else:
        tasks = counted(standing.graded, "graded task")
        summary = f"{agent.name} has no penalty, and succeeded at {standing.success_rate:.0%} of its {tasks}."
    if agent.inherited and (inherited := agent.inherited.overall.tasks):
        summary += f" Its counts include {counted(inherited, 'task')} from another system, which move no mark."
    if agent.retired:
        summary += " It is retired."
    if agent.totals.excused:
        summary += f" Not counted against it: {counted(agent.totals.excused, 'excused failure')}."
    return Explanation(
        agent=agent.name,
        summary=summary,
        trust=_of_trust(state, agent, standing),
        reputation=_of_reputation(state, agent, standing, now),
        penalty=_of_level(standing, penalty),
        penalty_id=agent.penalty_id,
        case=penalty.case if penalty else None,
    )


def _of_trust(state: State, agent: Agent, standing: Standing) -> str:
    priorities = trust.MAY_TAKE[standing.status]
    allowed = f"{', '.join(priorities)} tasks" if priorities else "no task until its trust is reset"
    said = f"Trust is {standing.trust:g} ({spoken(standing.status)})"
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
    said = (
        f"Reputation is {standing.reputation:.0f} (tier {standing.tier}: {qa}), from {form.successes:,} successes in"
        f" its last {counted(form.tasks, 'graded task')}, {form.first_passes:,} of them at the first pass."
    )
    return f"{said} Work not yet graded ({form.ungraded:,} of them) cannot lift it past B." if form.ungraded else said


def _of_level(standing: Standing, penalty: Penalty | None) -> str:
    if penalty is None:
        return "It has no penalty."
    rung = RUNGS[penalty.level]
    said = f"It is at level {penalty.level} ({rung.name}): {rung.meaning}."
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
    since = [scored.outcome in AGAINST for scored in agent.recent if scored.seq > last_seq]
    if not since:
        return ""
    return f" Since then it has failed {sum(since):,} of {counted(len(since), 'task')}."
