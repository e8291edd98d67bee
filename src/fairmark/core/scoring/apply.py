"""An agent's figures and the fleet's, as marks are added and taken back."""

from bisect import bisect_left
from datetime import datetime, timedelta
from operator import attrgetter

from fairmark.model.policy import Reputation
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, FOR, GRADED
from fairmark.model.work import Fault, Form, Mark, Skill, Work
from fairmark.rules import pooling
from fairmark.rules.marks import is_first_pass
from fairmark.rules.reputation import MOST_RETRIES

# Enough for the longest window that a policy may ask for. Lists are cut back only now and then, which is cheaper.
KEPT, CUT_AT = 240, 300
_MOST_FAULTS = 200
_MOST_LESSONS = 3
_FADES_PER_HALF_LIFE = 100


def count(state: State, agent: Agent, mark: Mark, sign: int) -> None:
    """Add a mark to the lifetime figures, or with `sign` -1 take it out."""
    totals, outcome = agent.totals, mark.outcome
    totals.outcomes[outcome] = totals.outcomes.get(outcome, 0) + sign
    if mark.excused:
        totals.excused += sign
    if mark.excused or outcome not in GRADED:
        return

    gain = sign if outcome in FOR else 0
    work, task_type = agent.work, mark.task_type or ""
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
            # The mark has faded since it was added, so taking it out whole can overshoot.
            skill.faded_tasks = max(0.0, skill.faded_tasks)
            skill.faded_successes = max(0.0, min(skill.faded_successes, skill.faded_tasks))
    if work.pool:
        pooling.add(work.pool, state.priors, task_type, of_type)
    if mark.version and (of_version := agent.versions.get(mark.version)):
        of_version.tasks += sign
        of_version.successes += gain

    if is_first_pass(mark):
        totals.first_passes += sign
    elif gain or not state.policy.reputation.failure_counts_as_retries:
        totals.retries += sign * mark.retries
    if outcome in AGAINST:
        fault = _fault(agent, mark)
        fault.count = max(0, fault.count + sign)
        fault.last_at = max(fault.last_at, mark.at)


def append(agent: Agent, mark: Mark, policy: Reputation) -> None:
    marks = agent.marks
    marks.append(mark)
    _count_in_form(agent.form, mark, 1, policy)
    if 0 < policy.window_tasks < len(marks):
        _count_in_form(agent.form, marks[-policy.window_tasks - 1], -1, policy)
    if len(marks) > CUT_AT:
        del marks[:-KEPT]


def substitute(agent: Agent, mark: Mark) -> None:
    """Put a corrected mark in the place of its earlier self. The form must be added up again afterwards."""
    marks = agent.marks
    index = bisect_left(marks, mark.seq, key=attrgetter("seq"))
    present = index < len(marks) and marks[index].seq == mark.seq
    if present or index > 0 or len(marks) < KEPT:
        marks[index : index + present] = [mark] if mark.counts else []


def add_up_form(agent: Agent, policy: Reputation) -> None:
    agent.form = Form()
    for mark in agent.marks[-policy.window_tasks :]:
        _count_in_form(agent.form, mark, 1, policy)


def keep_lesson(agent: Agent, mark: Mark, lesson: str) -> None:
    fault = _fault(agent, mark)
    add_lesson(fault, lesson)
    fault.last_at = max(fault.last_at, mark.at)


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


def _count_in_form(form: Form, mark: Mark, sign: int, policy: Reputation) -> None:
    form.tasks += sign
    if mark.outcome in FOR:
        form.successes += sign
        if not (mark.retries or mark.qa_failed):
            form.first_passes += sign
        else:
            form.retries += sign * mark.retries
        if mark.outcome == "finished":
            form.ungraded += sign
    else:
        form.retries += sign * (MOST_RETRIES if policy.failure_counts_as_retries else mark.retries)


def _fault(agent: Agent, mark: Mark) -> Fault:
    return fault_at(agent, mark.task_type, mark.error_class or mark.outcome)


def fault_at(agent: Agent, task_type: str | None, error_class: str) -> Fault:
    key = (task_type or "", error_class)
    if key not in agent.faults:
        if len(agent.faults) >= _MOST_FAULTS:
            del agent.faults[min(agent.faults, key=lambda known: agent.faults[known].last_at)]
        agent.faults[key] = Fault()
    return agent.faults[key]
