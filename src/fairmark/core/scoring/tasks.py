"""What other attempts at a task say: how hard it is, and whether this attempt is an escalation."""

from math import log

from fairmark.core.scoring.odds import odds_ratio
from fairmark.model.state import Agent, State
from fairmark.model.work import Attempts

# Until the fleet shows otherwise, a fifth of a result's variance is the task's own. That weighs about 10 tasks.
_PRIOR_SHARE, _PRIOR_VARIANCE = 0.2, 1.5
_LEAST_SHARE, _MOST_SHARE = 0.01, 0.7
_LEAN = 8.0
# In nats, against a streak of failed tasks coming to an agent by chance: with no sign of an eval, and with many.
_LIKELY, _SURE = 2.5, 9.0


def odds_of_failing(state: State, attempts: Attempts) -> float:
    """How many times the usual odds of failure this task has, shrunk by how much tasks have been seen to differ."""
    share = (state.task_covariance + _PRIOR_SHARE * _PRIOR_VARIANCE) / (state.task_variance + _PRIOR_VARIANCE)
    if share < _LEAST_SHARE:
        return 1.0
    # The lean is on the fleet's rate. On the triers' own, the sure failures of hopeless agents would show a hard task.
    lean, fleet = 1 / min(share, _MOST_SHARE) - 1, state.work.overall
    leaning = lean * (fleet.tasks - fleet.unfailed + 1) / (fleet.tasks - fleet.ungraded + 2)
    weight = attempts.tries + lean
    expected = min(float(attempts.tries), max(0.0, attempts.expected))
    return odds_ratio((attempts.failures + leaning) / weight, (expected + leaning) / weight)


def usual_failure(state: State, agent: Agent, task_type: str | None) -> float:
    """How often the agent fails such tasks. A weak agent's failure says little about the task."""
    rate = 0.5
    for skill in (state.work.overall, agent.work.overall, agent.work.by_type.get(task_type or "")):
        if skill:
            rate = (skill.tasks - skill.unfailed + _LEAN * rate) / (skill.tasks - skill.ungraded + _LEAN)
    return rate


def failed_by_others(state: State, agent: Agent, task_id: str | None) -> bool | None:
    """Whether every attempt so far has failed. None if the task is new, or the agent has itself failed it."""
    attempts = state.tasks.get(task_id or "")
    if attempts is None or not attempts.tries or agent.name in attempts.failed_by:
        return None
    return attempts.failures == attempts.tries


def is_escalation(state: State, agent: Agent, task_id: str | None) -> bool:
    """In an eval, second attempts follow successes as well. An escalation is a streak that follows only failures."""
    if state.policy.detection.method == "windows" or not failed_by_others(state, agent, task_id):
        return False
    followed, fleet = agent.followed, state.work.overall
    failing = 1 - (fleet.successes + 1) / (fleet.tasks - fleet.ungraded + 2)
    by_chance = (followed.failures + 2 * failing) / (followed.failures + followed.successes + 2)
    return (followed.failures_running + 1) * -log(by_chance) >= min(_SURE, _LIKELY + 2 * log(1 + followed.successes))
