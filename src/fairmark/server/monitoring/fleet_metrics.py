"""A fleet's figures as Prometheus metrics. A figure with no data behind it is left out, never given as 0."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric

from fairmark import Fleet
from fairmark.core.routing.levels import SUSPENDED
from fairmark.engine.followers import Lag
from fairmark.model.discipline import Alert
from fairmark.model.discipline_views import Fairness, Recovery, Statistics
from fairmark.model.overview_views import Overview
from fairmark.model.rollouts import RolloutState, RolloutView
from fairmark.model.terms import Mode, Status
from fairmark.model.views import Standing

# Each label value is a series, and agents, groups and providers are named by users.
MOST_AGENTS = 200
MOST_COHORTS = 50


def fleet_metrics(fleet: Fleet) -> Iterator[Metric]:
    statistics = fleet.statistics()
    families = [
        *_penalties(statistics),
        *_reviews(statistics, sum(review.overdue for review in fleet.reviews())),
        *_recovery(statistics.recovery),
        *_fairness(fleet.fairness()),
        *_alerts(fleet.alerts()),
        *_agents(fleet.leaderboard()),
        *_rollouts(fleet.rollouts()),
        *_verdicts(fleet.overview()),
        *_followers(fleet.followers()),
    ]
    return (family for family in families if family.samples)


def _penalties(day: Statistics) -> Iterator[Metric]:
    in_force, levels = dict(day.by_level), range(1, SUSPENDED + 1)
    yield _by("mode", "mode", "1 for the mode in force.", {mode: mode == day.mode for mode in get_args(Mode)})
    yield _by("penalties", "level", "Penalties in force.", {str(level): in_force.get(level, 0) for level in levels})
    yield _by("penalty_reasons", "reason", "Penalties in force that have this reason.", dict(day.by_reason))
    yield _one("day_penalties", "Penalties opened in the last 24 hours.", day.total)
    yield _one("day_penalty_length_seconds", "Mean length of those that have ended.", day.mean_length_s)
    commonest = {day.commonest_trigger: 1} if day.commonest_trigger else {}
    yield _by("day_commonest_trigger", "trigger", "1 for their commonest trigger.", commonest)
    refused = sum(refusals.tasks for refusals in day.would_refuse) if day.mode == "shadow" else None
    yield _one("shadow_refusals", "Tasks that enforcement would have stopped.", refused)


def _reviews(day: Statistics, overdue: int) -> Iterator[Metric]:
    yield _one("appeals_pending", "Appeals that wait for a verdict.", day.appeals_pending)
    yield _one("reviews_open", "Open reviews.", day.reviews_open)
    yield _one("reviews_overdue", "Open reviews that are past their time.", overdue)
    yield _one("courses", "Courses under way.", day.courses_under_way)
    heard = {"won": day.appeals_won, "lost": day.appeals_lost}
    yield _by("day_appeals", "result", "Appeals decided in the last 24 hours.", heard)
    ended = {"graduated": day.courses_graduated, "failed": day.courses_failed}
    yield _by("day_courses", "result", "Courses finished in the last 24 hours.", ended)


def _recovery(day: Recovery) -> Iterator[Metric]:
    yield _one("day_penalties_lifted", "Penalties lifted in the last 24 hours.", day.lifted)
    yield _one("day_recovery_seconds", "Their mean time to recover.", day.mean_time_to_recover_s)
    yield _one("day_course_length_seconds", "Mean length of the day's courses.", day.mean_course_s)


def _fairness(audit: Fairness) -> Iterator[Metric]:
    figures = {figure.name.replace(" ", "_"): figure for figure in audit.figures}
    shares = {name: figure.value for name, figure in figures.items() if name != "fairness_score"}
    yield _one("fairness_score", "The fairness score of the last 30 days, from 0 to 100.", audit.score)
    yield _by("fairness_ratio", "figure", "A figure of the fairness audit.", shares)
    yield _by("fairness_aim_met", "figure", "1 if it meets its aim.", {name: f.met for name, f in figures.items()})
    yield _by("fairness_cases", "figure", "How many cases it rests on.", {name: f.cases for name, f in figures.items()})

    compared = [comparison for comparison in audit.comparisons if comparison.ratio is not None]
    yield _by("bias_ratio", "by", "The lowest penalty rate over the highest.", {c.by: c.ratio for c in compared})
    yield _by("bias_flagged", "by", "1 if that counts as bias.", {c.by: c.biased for c in compared})
    cohorts = {
        (comparison.by, cohort.name): cohort
        for comparison in audit.comparisons
        for cohort in sorted(comparison.cohorts, key=lambda cohort: -cohort.agents)[:MOST_COHORTS]
    }
    for name, field, meaning in [
        ("cohort_penalised_ratio", "penalty_rate", "The share of a group's or provider's agents that were penalised."),
        ("cohort_mean_level", "mean_level", "How high its penalties went."),
        ("cohort_reversed_ratio", "reversal_rate", "The share of its penalties that were reversed."),
    ]:
        yield _family(name, meaning, ["by", "cohort"], ((key, getattr(c, field)) for key, c in cohorts.items()))


def _alerts(alerts: Sequence[Alert]) -> Iterator[Metric]:
    raised = Counter((alert.severity, alert.kind) for alert in alerts)
    yield _family("alerts", "Fairmark's own alerts in force.", ["severity", "kind"], raised.items())


def _agents(best_first: Sequence[Standing]) -> Iterator[Metric]:
    statuses = Counter(standing.status for standing in best_first)
    yield _by("agents", "status", "Working agents.", {status: statuses[status] for status in get_args(Status)})
    yield _one("agents_unavailable", "Agents whose calls do not get through.", sum(not s.available for s in best_first))
    shown = sorted(best_first, key=lambda s: (-s.level, s.trust, s.agent))[:MOST_AGENTS]
    yield _one("agents_omitted", "Agents that have no series of their own.", len(best_first) - len(shown))
    for name, field, meaning in [
        ("agent_trust", "trust", "An agent's trust, from 0 to 100."),
        ("agent_reputation", "reputation", "Its reputation."),
        ("agent_level", "level", "Its penalty level, or 0."),
        ("agent_enforced_level", "enforced_level", "As much of that level as the mode enforces."),
        ("agent_success_ratio", "success_rate", "Its success rate, if any of its work is graded."),
        ("agent_graded_tasks", "graded", "The tasks that its success rate rests on."),
        ("agent_ran_ratio", "ran_share", "The share of its tasks that neither crashed nor timed out."),
        ("agent_complaints", "complaints", "Its tasks that were failed by a source that never gives a pass."),
        ("agent_available", "available", "1 unless its calls end in system errors."),
        ("agent_tasks", "tasks", "Its recorded outcomes."),
    ]:
        yield _by(name, "agent", meaning, {standing.agent: getattr(standing, field) for standing in shown})
    parts = (([standing.agent, part], standing.level) for standing in shown for part in standing.scope)
    yield _family("agent_scope_level", "Its level, where that holds only for some work.", ["agent", "part"], parts)


def _rollouts(rollouts: Sequence[RolloutView]) -> Iterator[Metric]:
    states = Counter(rollout.state for rollout in rollouts)
    yield _by("rollouts", "state", "Each agent's latest rollouts.", {s: states[s] for s in get_args(RolloutState)})
    under_way = [rollout for rollout in rollouts if rollout.ended_at is None][:MOST_AGENTS]
    for name, field, meaning in [
        ("rollout_share_ratio", "share", "The new version's share of the agent's low-risk work."),
        ("rollout_promotion_ratio", "evidence.towards_promotion", "The evidence for promoting it; 1 decides."),
        ("rollout_rollback_ratio", "evidence.towards_rollback", "The evidence for rolling it back; 1 decides."),
    ]:
        yield _family(
            name, meaning, ["agent", "version"], (((r.agent, r.version), attrgetter(field)(r)) for r in under_way)
        )


def _verdicts(fleet: Overview) -> Iterator[Metric]:
    given = (([s.source, result], n) for s in fleet.sources for result, n in (("pass", s.passes), ("fail", s.fails)))
    yield _family("verdicts", "Verdicts on the record.", ["source", "result"], given)
    agreed = ((pair.sources, pair.agreed / pair.tasks) for pair in fleet.agreement)
    yield _family("source_agreement_ratio", "How often two sources agree on a task.", ["source", "other"], agreed)
    yield _one("verdicts_waiting", "Verdicts that wait for their tasks.", fleet.early_verdicts)
    yield _one("verdicts_expired", "Verdicts whose tasks never came.", fleet.expired_verdicts)


def _followers(lags: Sequence[Lag]) -> Iterator[Metric]:
    for name, field, meaning in [
        ("follower_lag_seconds", "seconds", "The age of the oldest entry that a follower has yet to handle."),
        ("follower_lag_entries", "entries", "How far that entry is from the log's end."),
        ("follower_failures", "failures", "Its failed tries in a row."),
    ]:
        yield _by(name, "follower", meaning, {lag.follower: getattr(lag, field) for lag in lags})


def _one(name: str, meaning: str, value: float | None) -> Metric:
    return _family(name, meaning, [], [((), value)])


def _by(name: str, label: str, meaning: str, values: Mapping[str, float | None]) -> Metric:
    return _family(name, meaning, [label], (([key], value) for key, value in values.items()))


def _family(name: str, meaning: str, labels: list[str], values: Iterable[tuple[Sequence[str], float | None]]) -> Metric:
    family = GaugeMetricFamily(f"fairmark_{name}", meaning, labels=labels)
    for label_values, value in values:
        if value is not None:
            family.add_metric(label_values, value)
    return family
