"""An agent's figures and the fleet's, as outcomes are added and taken back."""

from bisect import bisect_left
from datetime import datetime, timedelta
from operator import attrgetter
from typing import TypeVar

from fairmark import limits
from fairmark.core.scoring import pooling
from fairmark.core.scoring.reputation import MOST_RETRIES
from fairmark.core.scoring.scored_outcomes import is_complaint
from fairmark.model.policy import Reputation
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, COUNTED, FOR, Spent
from fairmark.model.work import Fault, Form, Mean, ScoredOutcome, Skill, Work

# Enough for the longest window that a policy may ask for. Lists are cut back only now and then, which is cheaper.
KEPT, CUT_AT = 240, 300
# Where complaints come late, this many tasks can wait to be read as not complained of.
_KEPT_FOR_COMPLAINTS = 2000
_SPENDING_MEMORY = 30  # tasks
_MOST_FAULTS = 200
_MOST_LESSONS = 3
_FADES_PER_HALF_LIFE, _LEAST_FADES = 100, 2
_TYPES_A_FADE = 100
_IN_USE_FROM_TASKS = 0.1

Key = TypeVar("Key")


def count(state: State, agent: Agent, scored: ScoredOutcome, sign: int) -> None:
    """Add an outcome to the lifetime figures, or with `sign` -1 take it out."""
    totals, outcome = agent.totals, scored.outcome
    totals.outcomes[outcome] = totals.outcomes.get(outcome, 0) + sign
    if scored.excused:
        totals.excused += sign
    if scored.excused or outcome not in COUNTED:
        return
    if scored.rollout_id:
        _count_trial(agent, scored, sign)
        return

    work, task_type = agent.work, scored.task_type or ""
    if task_type in work.in_use and task_type in state.work.in_use:
        of_type, of_fleet = work.by_type[task_type], state.work.by_type[task_type]
    else:
        of_type, of_fleet = skill_at(work, task_type), skill_at(state.work, task_type)
    skills = [work.overall, state.work.overall, of_type, of_fleet]
    if scored.version and (of_version := agent.versions.get(scored.version)):
        skills.append(of_version)
    weight = float(sign)
    if scored.escalated:
        skills.append(state.escalations)
        weight = 0.0
    if work.pool:
        pooling.add(work.pool, state.priors, task_type, of_type, -1.0)
    if outcome == "success":
        for skill in skills:
            skill.tasks += sign
            skill.successes += sign
            skill.faded_tasks += weight
            skill.faded_successes += weight
    else:
        _count_unproven(state, agent, scored, skills, sign, weight)
    if sign < 0:
        for skill in skills:
            _keep_in_bounds(skill)
    if work.pool:
        pooling.add(work.pool, state.priors, task_type, of_type)

    if outcome in FOR and not (scored.retries or scored.qa_failed):
        totals.first_passes += sign
    elif outcome in FOR or not state.policy.reputation.failure_counts_as_retries:
        totals.retries += sign * scored.retries
    if outcome in AGAINST:
        fault = _fault(agent, scored)
        fault.count = max(0, fault.count + sign)
        fault.last_at = max(fault.last_at, scored.at)


def spend(state: State, agent: Agent, spent: Spent, task_type: str | None, amount: float) -> None:
    overall = _move(agent.spending, (spent, None), amount)
    if task_type:
        _move(agent.spending, (spent, task_type), amount)
        if overall.value and overall.count > 1:
            _move(state.type_sizes, (spent, task_type), amount / overall.value)


def take_complaints_as_verdicts(state: State, agent: Agent, source: str) -> None:
    """The source has given its first pass, so its fails so far were verdicts after all."""
    for key in [key for key in agent.complaints if source in key[0]]:
        count, (_, task_type, version) = agent.complaints.pop(key), key
        of_type = skill_at(agent.work, task_type)
        weight = of_type.faded_complaints * count / max(1, of_type.complaints)
        skills = agent.work.overall, state.work.overall, of_type, skill_at(state.work, task_type)
        for skill in (*skills, agent.versions.get(version, Skill())):
            skill.complaints = max(0, skill.complaints - count)
            skill.faded_complaints -= weight
            skill.faded_others -= weight
            skill.faded_tasks += weight
            _keep_in_bounds(skill)
        agent.work.pool = None
    add_up_form(state, agent)


def append(state: State, agent: Agent, scored: ScoredOutcome) -> None:
    work, policy = agent.recent, state.policy.reputation
    if agent.graded is None and (scored.outcome == "finished" or scored.escalated):
        agent.graded = [earlier for earlier in work if earlier.grades]
        _add_up_graded(state, agent)
    work.append(scored)
    _count_in_form(agent.form, scored, 1, policy)
    if 0 < policy.window_tasks < len(work):
        _count_in_form(agent.form, work[-policy.window_tasks - 1], -1, policy)
    if agent.graded is not None and scored.grades:
        agent.graded.append(scored)
        _slide_graded(state, agent, agent.graded)
    if len(work) > CUT_AT:
        kept = _KEPT_FOR_COMPLAINTS if any(watch.lag_s for watch in state.watches.values()) else KEPT
        if len(work) > kept + CUT_AT - KEPT:
            del work[:-kept]


def substitute(agent: Agent, scored: ScoredOutcome) -> None:
    """Put a corrected outcome in the place of its earlier self. The form must be added up again afterwards."""
    if agent.graded is None and scored.outcome == "finished":
        agent.graded = [earlier for earlier in agent.recent if earlier.grades]
    if len(agent.recent) < KEPT or scored.seq >= agent.recent[0].seq:
        _place(agent.recent, scored, wanted=scored.counts)
    if agent.graded is not None:
        _place(agent.graded, scored, wanted=scored.counts and bool(scored.grades))


def add_up_form(state: State, agent: Agent) -> None:
    agent.form = _form_of(agent.recent, state.policy.reputation)
    _add_up_graded(state, agent)


def keep_lesson(agent: Agent, scored: ScoredOutcome, lesson: str) -> None:
    fault = _fault(agent, scored)
    add_lesson(fault, lesson)
    fault.last_at = max(fault.last_at, scored.at)


def add_lesson(fault: Fault, lesson: str) -> None:
    fault.lessons = [*(known for known in fault.lessons if known != lesson), lesson][-_MOST_LESSONS:]


def skill_at(work: Work, task_type: str | None) -> Skill:
    """For adding to, so the type is in use again."""
    work.in_use[task_type or ""] = None
    return work.by_type.get(task_type or "") or work.by_type.setdefault(task_type or "", Skill())


def fade(work: Work, factor: float) -> None:
    work.pool = None
    for skill in (work.overall, *work.lately().values()):
        _fade(skill, factor)


def left_after(state: State, time: timedelta) -> float:
    return float(0.5 ** (time / timedelta(hours=state.policy.routing.half_life_hours)))


def step_priors(state: State, now: datetime) -> None:
    """Let old counts fade, and take the fleet's priors afresh. It is due once enough time or work has gone by."""
    priors, tasks = state.priors, state.work.overall.tasks
    was_crowded = len(state.work.in_use) >= limits.NEARLY * limits.FLEET_TASK_TYPES
    if now >= priors.next_fade_at:
        _fade_fleet(state, left_after(state, now - priors.faded_at))
        priors.faded_at = now
    # Fading passes over every task type, so with hundreds of them it comes more seldom and goes further.
    fades = max(_LEAST_FADES, _FADES_PER_HALF_LIFE // (1 + len(state.work.in_use) // _TYPES_A_FADE))
    priors.next_fade_at = priors.faded_at + timedelta(hours=state.policy.routing.half_life_hours) / fades
    pooling.refit(state)
    priors.step += 1
    if was_crowded:
        state.stir()  # the alert of too many task types may come or go
    agents, skills = len(state.queue), 0
    for agent in state.working():
        # A pool only makes prediction quick, which a fleet that never assigns can do without.
        agent.work.pool = pooling.pool_of(priors, agent.work.lately()) if state.has_assigned else None
        skills += len(agent.work.in_use)
    # A step costs a pass over the fleet, so a larger fleet waits longer between steps.
    priors.next_at_tasks = tasks + max(1 + agents // 10, min(tasks // 4, 200 + 20 * agents + 2 * skills))


def _fade_fleet(state: State, factor: float) -> None:
    works = state.work, *(agent.work for agent in state.working())
    for work in works:
        fade(work, factor)
    lately = state.work.lately().items()
    in_use = {name for name, skill in lately if skill.faded_tasks + skill.faded_others >= _IN_USE_FROM_TASKS}
    for work in works:
        for name in work.in_use.keys() - in_use:
            _fade(work.by_type[name], 0.0)
            del work.in_use[name]


def _fade(skill: Skill, factor: float) -> None:
    skill.faded_tasks *= factor
    skill.faded_successes *= factor
    skill.faded_others *= factor
    skill.faded_crashes *= factor
    skill.faded_complaints *= factor


def _move(means: dict[Key, Mean], key: Key, amount: float) -> Mean:
    mean = means.get(key) or means.setdefault(key, Mean())
    mean.count += 1
    mean.value += (amount - mean.value) / (mean.count if mean.count < _SPENDING_MEMORY else _SPENDING_MEMORY)
    return mean


def _count_trial(agent: Agent, scored: ScoredOutcome, sign: int) -> None:
    """A version that is being tried has a record, and the agent's is left alone."""
    skill = agent.tried.setdefault(scored.version or "", Skill())
    skill.tasks += sign
    skill.successes += sign * (scored.outcome == "success")
    skill.ungraded += sign * (scored.outcome == "finished")
    skill.crashes += sign * (not scored.ran)


def _count_unproven(
    state: State, agent: Agent, scored: ScoredOutcome, skills: list[Skill], sign: int, weight: float
) -> None:
    """Anything but a pass."""
    if complained := is_complaint(state, scored):
        key = tuple(sorted(grade.source for grade in scored.grades)), scored.task_type or "", scored.version or ""
        agent.complaints[key] = agent.complaints.get(key, 0) + sign
    ungraded, crashed = scored.outcome == "finished", not scored.ran
    for skill in skills:
        skill.tasks += sign
        if ungraded:
            skill.ungraded += sign
        elif crashed:
            skill.crashes += sign
            skill.faded_crashes += weight
        elif complained:
            skill.complaints += sign
            skill.faded_complaints += weight
        else:
            skill.faded_tasks += weight
            continue
        skill.faded_others += weight


def _keep_in_bounds(skill: Skill) -> None:
    """An outcome has faded since it was added, so taking it out whole can overshoot."""
    skill.faded_tasks = max(0.0, skill.faded_tasks)
    skill.faded_successes = max(0.0, min(skill.faded_successes, skill.faded_tasks))
    skill.faded_crashes, skill.faded_complaints = max(0.0, skill.faded_crashes), max(0.0, skill.faded_complaints)
    skill.faded_others = max(skill.faded_others, skill.faded_crashes + skill.faded_complaints)


def _place(work: list[ScoredOutcome], scored: ScoredOutcome, *, wanted: bool) -> None:
    index = bisect_left(work, scored.seq, key=attrgetter("seq"))
    present = index < len(work) and work[index].seq == scored.seq
    work[index : index + present] = [scored] if wanted else []


def _slide_graded(state: State, agent: Agent, graded: list[ScoredOutcome]) -> None:
    """In a full window of plain verdicts the newest only pushes the oldest out, so nothing need be added up again."""
    policy = state.policy.reputation
    latest = graded[-policy.window_tasks - 1 :]
    if state.complainers or not 0 < policy.window_tasks < len(latest) or any(map(attrgetter("escalated"), latest)):
        _add_up_graded(state, agent)
        return
    _count_in_form(agent.graded_form, latest[-1], 1, policy)
    _count_in_form(agent.graded_form, latest[0], -1, policy)
    del graded[:-KEPT]


def _add_up_graded(state: State, agent: Agent) -> None:
    if agent.graded:
        del agent.graded[:-KEPT]
    verdicts = [s for s in agent.graded or () if not (s.escalated or (state.complainers and is_complaint(state, s)))]
    agent.graded_form = _form_of(verdicts, state.policy.reputation)


def _form_of(work: list[ScoredOutcome], policy: Reputation) -> Form:
    form = Form()
    for scored in work[-policy.window_tasks :]:
        _count_in_form(form, scored, 1, policy)
    return form


def _count_in_form(form: Form, scored: ScoredOutcome, sign: int, policy: Reputation) -> None:
    form.tasks += sign
    if scored.outcome in FOR or scored.escalated:
        form.successes += sign
        if not (scored.retries or scored.qa_failed):
            form.first_passes += sign
        else:
            form.retries += sign * scored.retries
        if scored.outcome == "finished" or scored.escalated:
            form.ungraded += sign
    else:
        form.retries += sign * (MOST_RETRIES if policy.failure_counts_as_retries else scored.retries)
        if not scored.ran:
            form.crashes += sign


def _fault(agent: Agent, scored: ScoredOutcome) -> Fault:
    return fault_at(agent, scored.task_type, scored.error_class or scored.outcome)


def fault_at(agent: Agent, task_type: str | None, error_class: str) -> Fault:
    key = (task_type or "", error_class)
    if key not in agent.faults:
        if len(agent.faults) >= _MOST_FAULTS:
            del agent.faults[min(agent.faults, key=lambda known: agent.faults[known].last_at)]
        agent.faults[key] = Fault()
    return agent.faults[key]
