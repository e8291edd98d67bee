"""The fairness audit: every figure beside its aim, and changes to consider. It never applies them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from statistics import fmean

from msgspec.structs import replace

from fairmark.core.discipline import recovery
from fairmark.core.oversight import fairness
from fairmark.core.scoring.odds import Share
from fairmark.model.discipline import Penalty
from fairmark.model.discipline_views import CohortView, Comparison, Fairness, Figure
from fairmark.model.spelling import counted, spoken
from fairmark.model.state import State
from fairmark.model.terms import Grounds

_REMEDIES: Mapping[Grounds, str] = {
    "unfair_metrics": "put agents that do unlike work in separate groups, or raise detection.false_alarm_every_tasks",
    "environmental_factors": "report the system's load and latency, or lower context.high_load",
    "systemic_issue": "give every agent its provider and declare incidents, or lower context.outage_others",
    "measurement_error": "check what reports the outcomes: a provider's fault is a system_error, not a failure",
    "context_ignored": "report task types and difficulty, so that like is compared with like",
}


def audit(state: State, period: timedelta, now: datetime) -> Fairness:
    policy, since = state.policy.fairness, now - period
    penalties = fairness.penalties_since(state, since)
    comparisons = tuple(_compare(state, penalties, by, since) for by in fairness.DIMENSIONS)
    wrong, on_time = fairness.false_positives(penalties), fairness.reviews_on_time(penalties, now)
    score = _score(state, comparisons, wrong, on_time)
    measured, appealed = recovery.measure(state, now, since=since), fairness.appealed(penalties)
    met = None if score is None else score > policy.aim_score
    figures = (
        Figure(name="fairness score", value=score, aim=f"over {policy.aim_score:g}", met=met, cases=len(penalties)),
        _figure("false positives", wrong, most=policy.aim_false_positives),
        _figure("effectiveness", measured.effectiveness, least=policy.aim_effectiveness),
        _figure("improved", measured.improved, least=policy.aim_improved),
        _figure(
            "appeals won",
            fairness.appeals_won(penalties),
            least=policy.aim_appeals_won_from,
            most=policy.aim_appeals_won_to,
        ),
        _figure("graduation", recovery.graduation(recovery.courses_since(state, since)), least=policy.aim_graduation),
        _figure("reviews on time", on_time, least=policy.aim_score / 100),
        _figure("not appealed", Share(appealed.whole - appealed.part, appealed.whole), least=1 - policy.alert_appealed),
    )
    return Fairness(
        since=since,
        score=score,
        false_positive_rate=wrong.value,
        figures=tuple(f if f.cases >= policy.least_cases else replace(f, met=None) for f in figures),
        comparisons=comparisons,
        suggestions=tuple(_suggestions(penalties, comparisons)),
    )


def _compare(state: State, penalties: list[Penalty], by: fairness.Dimension, since: datetime) -> Comparison:
    cohorts = fairness.cohorts(state, penalties, by, since)
    bias = fairness.bias(state, cohorts)
    return Comparison(
        by=by,
        cohorts=tuple(
            CohortView(
                name=cohort.name,
                agents=cohort.penalised.whole,
                penalties=len(cohort.penalties),
                penalty_rate=cohort.penalised.value,
                mean_level=fmean(penalty.peak for penalty in cohort.penalties) if cohort.penalties else None,
                reversal_rate=fairness.false_positives(cohort.penalties).value,
            )
            for cohort in cohorts
        ),
        ratio=bias.ratio if bias else None,
        significant=bool(bias and bias.significant),
        biased=bool(bias and bias.flagged),
    )


def _score(state: State, comparisons: tuple[Comparison, ...], wrong: Share, on_time: Share) -> float | None:
    """100 times the mean of: the ratio (1 if not significant), 1 less the false positives, and reviews on time."""
    if wrong.value is None:
        return None
    bare = not state.policy.fairness.needs_significance
    ratio = min((c.ratio for c in comparisons if c.ratio is not None and (c.significant or bare)), default=1.0)
    return round(100 * fmean(part for part in (ratio, 1 - wrong.value, on_time.value) if part is not None), 1)


def _figure(name: str, share: Share, *, least: float | None = None, most: float | None = None) -> Figure:
    value = share.value
    if least is not None and most is not None:
        aim, met = f"{100 * least:.0f} to {most:.0%}", least <= (value or 0) <= most
    elif least is not None:
        aim, met = f"over {least:.0%}", (value or 0) > least
    else:
        aim, met = f"under {most or 0:.0%}", (value or 0) < (most or 0)
    return Figure(name=name, value=value, aim=aim, met=None if value is None else met, cases=share.whole)


def _suggestions(penalties: list[Penalty], comparisons: tuple[Comparison, ...]) -> Iterator[str]:
    overturned = Counter(
        r.appeal.grounds for p in penalties for r in p.appeals_heard if r.appeal and r.verdict == "overturn"
    )
    for grounds, count in overturned.most_common():
        yield f"{counted(count, 'appeal')} won on {spoken(grounds)}: {_REMEDIES[grounds]}."
    for comparison in comparisons:
        if comparison.biased:
            yield f"Penalties fall unevenly by {comparison.by}: check whether their work differs."
