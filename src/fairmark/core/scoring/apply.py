"""An agent's figures and the fleet's, as outcomes are added and taken back."""

from bisect import bisect_left
from datetime import datetime, timedelta
from operator import attrgetter

from fairmark.core.scoring import pooling
from fairmark.core.scoring.reputation import MOST_RETRIES
from fairmark.core.scoring.scored_outcomes import is_first_pass
from fairmark.model.policy import Reputation
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, FOR, GRADED
from fairmark.model.work import Fault, Form, ScoredOutcome, Skill, Work

# Enough for the longest window that a policy may ask for. Lists are cut back only now and then, which is cheaper.
KEPT, CUT_AT = 240, 300
_MOST_FAULTS = 200
_MOST_LESSONS = 3
_FADES_PER_HALF_LIFE = 100


def count(state: State, agent: Agent, scored: ScoredOutcome, sign: int) -> None:
    """Add an outcome to the lifetime figures, or with `sign` -1 take it out."""
    totals, outcome = agent.totals, scored.outcome
    totals.outcomes[outcome] = totals.outcomes.get(outcome, 0) + sign
    if scored.excused:
        totals.excused += sign
    if scored.excused or outcome not in GRADED:
        return

    gain = sign if outcome in FOR else 0
    work, task_type = agent.work, scored.task_type or ""
    of_type, of_fleet = work.by_type.get(task_type), state.work.by_type.get(task_type)
    if of_type is None or of_fleet is None:
        of_type, of_fleet = skill_at(work, task_type), skill_at(state.work, task_type)
    if work.pool:
        pooling.add(work.pool, state.priors, task_type, of_type, -1.0)
    weight, gained = float(sign), float(gain)
    for skill in (work.overall, state.work.overall, of_type, of_fleet):
        skill.tasks += sign
        skill.successes += gain
        skill.faded_tasks += weight
        skill.faded_successes += gained
        if sign < 0:
            # The outcome has faded since it was added, so taking it out whole can overshoot.
            skill.faded_tasks = max(0.0, skill.faded_tasks)
            skill.faded_successes = max(0.0, min(skill.faded_successes, skill.faded_tasks))
    if work.pool:
        pooling.add(work.pool, state.priors, task_type, of_type)
    if scored.version and (of_version := agent.versions.get(scored.version)):
        of_version.tasks += sign
        of_version.successes += gain

    if is_first_pass(scored):
        totals.first_passes += sign
    elif gain or not state.policy.reputation.failure_counts_as_retries:
        totals.retries += sign * scored.retries
    if outcome in AGAINST:
        fault = _fault(agent, scored)
        fault.count = max(0, fault.count + sign)
        fault.last_at = max(fault.last_at, scored.at)


def append(agent: Agent, scored: ScoredOutcome, policy: Reputation) -> None:
    work = agent.recent
    work.append(scored)
    _count_in_form(agent.form, scored, 1, policy)
    if 0 < policy.window_tasks < len(work):
        _count_in_form(agent.form, work[-policy.window_tasks - 1], -1, policy)
    if len(work) > CUT_AT:
        del work[:-KEPT]


def substitute(agent: Agent, scored: ScoredOutcome) -> None:
    """Put a corrected outcome in the place of its earlier self. The form must be added up again afterwards."""
    work = agent.recent
    index = bisect_left(work, scored.seq, key=attrgetter("seq"))
    present = index < len(work) and work[index].seq == scored.seq
    if present or index > 0 or len(work) < KEPT:
        work[index : index + present] = [scored] if scored.counts else []


def add_up_form(agent: Agent, policy: Reputation) -> None:
    agent.form = Form()
    for scored in agent.recent[-policy.window_tasks :]:
        _count_in_form(agent.form, scored, 1, policy)


def keep_lesson(agent: Agent, scored: ScoredOutcome, lesson: str) -> None:
    fault = _fault(agent, scored)
    add_lesson(fault, lesson)
    fault.last_at = max(fault.last_at, scored.at)


def add_lesson(fault: Fault, lesson: str) -> None:
    fault.lessons = [*(known for known in fault.lessons if known != lesson), lesson][-_MOST_LESSONS:]


def skill_at(work: Work, task_type: str | None) -> Skill:
    return work.by_type.get(task_type or "") or work.by_type.setdefault(task_type or "", Skill())


def fade(work: Work, factor: float) -> None:
    work.pool = None
    for skill in (work.overall, *work.by_type.values()):
        skill.faded_tasks *= factor
        skill.faded_successes *= factor


def step_priors(state: State, now: datetime) -> None:
    """Let old counts fade, and take the fleet's priors afresh, once enough time or work has gone by."""
    priors, tasks = state.priors, state.work.overall.tasks
    if now >= priors.next_fade_at:
        half_life = timedelta(hours=state.policy.routing.half_life_hours)
        for work in (state.work, *(agent.work for agent in state.agents.values())):
            fade(work, 0.5 ** ((now - priors.faded_at) / half_life))
        priors.faded_at, priors.next_fade_at = now, now + half_life / _FADES_PER_HALF_LIFE
    elif tasks < priors.next_at_tasks:
        return
    pooling.refit(state)
    priors.step += 1
    agents, skills = len(state.agents), 0
    for agent in state.agents.values():
        # A pool only makes prediction quick, which a fleet that never assigns can do without.
        agent.work.pool = pooling.pool_of(priors, agent.work.by_type) if state.has_assigned else None
        skills += len(agent.work.by_type)
    # A step costs a pass over the fleet, so a larger fleet waits longer between steps.
    priors.next_at_tasks = tasks + max(1 + agents // 10, min(tasks // 4, 200 + 20 * agents + 2 * skills))


def _count_in_form(form: Form, scored: ScoredOutcome, sign: int, policy: Reputation) -> None:
    form.tasks += sign
    if scored.outcome in FOR:
        form.successes += sign
        if not (scored.retries or scored.qa_failed):
            form.first_passes += sign
        else:
            form.retries += sign * scored.retries
        if scored.outcome == "finished":
            form.ungraded += sign
    else:
        form.retries += sign * (MOST_RETRIES if policy.failure_counts_as_retries else scored.retries)


def _fault(agent: Agent, scored: ScoredOutcome) -> Fault:
    return fault_at(agent, scored.task_type, scored.error_class or scored.outcome)


def fault_at(agent: Agent, task_type: str | None, error_class: str) -> Fault:
    key = (task_type or "", error_class)
    if key not in agent.faults:
        if len(agent.faults) >= _MOST_FAULTS:
            del agent.faults[min(agent.faults, key=lambda known: agent.faults[known].last_at)]
        agent.faults[key] = Fault()
    return agent.faults[key]
