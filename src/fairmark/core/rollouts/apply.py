"""What a rollout's events, and its agent's outcomes, do to it."""

from math import log

from msgspec.structs import replace

from fairmark.core.rollouts import weighing
from fairmark.core.scoring.scored_outcomes import is_complaint
from fairmark.model.events import Entry, RolloutMoved, RolloutStarted
from fairmark.model.rollouts import Count, Period, Rollout
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, LOW_RISK
from fairmark.model.work import ScoredOutcome, Skill

_MOST_ROLLOUTS, _MOST_POINTS, _MOST_PERIODS = 20, 80, 50
_LEAST_BETWEEN_POINTS = 5  # tasks


def started(state: State, event: RolloutStarted, entry: Entry) -> None:
    agent = state.agents[event.agent]
    rollout = Rollout(
        id=event.rollout_id,
        version=event.version,
        baseline=event.baseline,
        share=event.share,
        started_at=entry.at,
        started_seq=entry.seq,
        changed_at=entry.at,
        periods=[Period(entry.seq)],
    )
    agent.rollouts = [*agent.rollouts, rollout][-_MOST_ROLLOUTS:]
    agent.versions.setdefault(
        event.version, Skill()
    )  # known, so that its first outcome does not make it the present one
    state.rolling[agent.name] = None


def moved(state: State, event: RolloutMoved, entry: Entry) -> None:
    agent = state.agents[event.agent]
    rollout = agent.rollouts[-1]
    if event.state == "promoted" or rollout.state == "promoted":
        agent.profile = replace(
            agent.profile, version=rollout.version if event.state == "promoted" else rollout.baseline
        )
        agent.version_since = entry.at
    if event.state != rollout.state:
        rollout.changed_at = entry.at
    if event.state != rollout.state or event.share != rollout.share:
        rollout.periods = [*rollout.periods, Period(entry.seq)][-_MOST_PERIODS:]
    rollout.state, rollout.share, rollout.why = event.state, event.share, event.why
    rollout.advice, rollout.by_hand = event.advice, event.by_hand
    rollout.history.append(event.evidence)
    if not rollout.is_open:
        rollout.given = {}


def count(state: State, agent: Agent, scored: ScoredOutcome, sign: int, entry: Entry) -> None:
    """Excused failures and system errors count here, for both versions: an outage befalls them alike."""
    rollout = agent.rollouts[-1]
    period = next((period for period in reversed(rollout.periods) if period.first_seq < scored.seq), None)
    is_new = scored.rollout_id == rollout.id
    is_either = is_new or (scored.version == rollout.baseline and scored.rollout_id is None)
    if (
        not (period and is_either and rollout.is_open)
        or scored.priority not in LOW_RISK
        or scored.outcome == "cancelled"
    ):
        return
    arm, failed = period.new if is_new else period.old, scored.outcome in AGAINST or scored.outcome == "system_error"
    has_verdict = bool(scored.grades) and not is_complaint(state, scored)
    _add(arm.tests.setdefault("runs", Count()), float(failed and not has_verdict), sign)
    if has_verdict:
        _add(arm.tests.setdefault("verdicts", Count()), float(failed), sign)
    if scored.grades and scored.quality is not None:
        _add(arm.tests.setdefault("scores", Count()), 1 - scored.quality, sign)
    if scored.ran and scored.outcome != "system_error":
        if scored.cost_usd:
            _add(arm.spent.setdefault("cost_usd", Count()), log(scored.cost_usd), sign)
        if scored.duration_s:
            _add(arm.spent.setdefault("duration_s", Count()), log(scored.duration_s), sign)
    if is_new and sign > 0:
        _note_point(state, rollout, entry)


def _add(count: Count, value: float, sign: int) -> None:
    count.tasks += sign
    count.total += sign * value
    count.squares += sign * value * value


def _note_point(state: State, rollout: Rollout, entry: Entry) -> None:
    seen = sum(count.tasks for period in rollout.periods for count in period.new.tests.values())
    if seen - rollout.noted >= max(_LEAST_BETWEEN_POINTS, seen / _MOST_POINTS * 4):
        rollout.noted = seen
        rollout.history.append(weighing.weigh(rollout, state.policy.rollouts, entry.at))
        if len(rollout.history) > _MOST_POINTS:
            del rollout.history[1:-1:2]
