"""A graduate's trial: free of any penalty, but closely watched."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from fairmark.core.detection import measures, windows
from fairmark.core.detection.windows import Stretch
from fairmark.core.discipline.penalties import cases, ladder
from fairmark.core.discipline.reviews import review_queue
from fairmark.core.routing.levels import DEPRIORITISED, RETRAINING, SUSPENDED
from fairmark.core.scoring.scored_outcomes import decided
from fairmark.model.discipline import Penalty, Trial
from fairmark.model.events import Event, TrialEnded, TrialExtended, TrialStarted
from fairmark.model.evidence import Finding
from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR


def start(state: State, agent: Agent, penalty: Penalty | None, now: datetime) -> Iterator[Event]:
    findings = penalty.case.findings if penalty and penalty.case else ()
    if agent.trial:
        yield TrialEnded(agent=agent.name, result="ended")
    yield TrialStarted(
        agent=agent.name,
        ends_at=now + timedelta(hours=state.policy.retraining.trial_hours),
        finding=next((finding for finding in findings if measures.of(finding).is_success), None),
    )


def due(state: State, agent: Agent, trial: Trial) -> datetime:
    early = trial.started_at + timedelta(hours=state.policy.retraining.trial_early_hours)
    return min(early, trial.ends_at) if _has_earned_release(state, agent, trial) else trial.ends_at


def conclude(state: State, agent: Agent, trial: Trial, now: datetime) -> Iterator[Event]:
    """A trial with no work in it is passed: silence never escalates."""
    policy, failing = state.policy.retraining, _failing(state, agent, trial, trial.term_seq)
    if now < trial.ends_at or failing is None or state.mode == "manual":
        yield TrialEnded(agent=agent.name, result="released_early" if now < trial.ends_at else "passed")
    elif trial.extensions < policy.trial_extensions:
        yield TrialExtended(agent=agent.name, ends_at=now + timedelta(hours=policy.trial_extension_hours))
    else:
        case = cases.build(state, agent, [_as_finding(agent, trial, failing)], now)
        yield TrialEnded(agent=agent.name, result="failed")
        to_review = policy.after_failed_trial == "review"
        yield from ladder.rise(state, agent, SUSPENDED if to_review else RETRAINING, "failed_trial", now, case)
        if to_review and (penalty := state.penalty_of(agent)) and penalty.level < SUSPENDED:
            yield from review_queue.open_review(state, penalty, "suspension_recommended", now)


def _has_earned_release(state: State, agent: Agent, trial: Trial) -> bool:
    policy, finding = state.policy.retraining, trial.finding
    latest = [s for s in decided(agent) if not finding or finding.holds(s.task_type, s.version)][
        -policy.trial_early_streak :
    ]
    if sum(scored.outcome in FOR and scored.seq > trial.first_seq for scored in latest) < policy.trial_early_streak:
        return False
    errors = windows.measure(
        state, agent, windows.of_success(agent, finding), after_seq=trial.first_seq, finding=finding
    )
    good_enough = errors is None or not errors.absolute or 1 - errors.rate >= policy.trial_early_success - 1e-9
    return good_enough and _failing(state, agent, trial, trial.first_seq) is None


def _failing(state: State, agent: Agent, trial: Trial, after_seq: int) -> Stretch | None:
    measure = partial(windows.measure, state, agent, after_seq=after_seq, expected_as_of=trial.first_seq)
    main = windows.of_success(agent, trial.finding)
    errors = measure(main, finding=trial.finding)
    if errors and errors.absolute:
        errors = errors._replace(target=state.policy.retraining.trial_errors)
    others = (measure(channel) for channel in windows.always_checked(agent) if channel != main)
    return next((stretch for stretch in (errors, *others) if stretch and stretch.is_failing), None)


def _as_finding(agent: Agent, trial: Trial, stretch: Stretch) -> Finding:
    part = trial.finding.part if trial.finding and measures.channel_of(trial.finding) == stretch.channel else None
    readings = [r for r in agent.gauges[stretch.channel].readings if not part or part.holds(r.task_type, r.version)]
    first = readings[-stretch.tasks]
    return Finding(
        trigger=stretch.channel[0],
        source=stretch.channel[1],
        part=part,
        basis="threshold" if stretch.absolute else trial.finding.basis if trial.finding else "own_past",
        conclusive=True,
        severity=DEPRIORITISED,
        tasks=stretch.tasks,
        observed=stretch.rate,
        expected=stretch.target,
        first_seq=first.seq,
        last_seq=readings[-1].seq,
        since=first.at,
    )
