"""A case: findings, the tasks behind them and their circumstances, and the level that they call for."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import fmean

from fairmark.core.detection import conditions
from fairmark.model.evidence import Case, Circumstances, Exhibit, Finding
from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR
from fairmark.model.work import ScoredOutcome

_MOST_EXHIBITS = 50
_MOST_TYPES = 5
_RECENT = timedelta(hours=24)


def build(state: State, agent: Agent, findings: Sequence[Finding], now: datetime) -> Case:
    first_seq, since = min((finding.first_seq, finding.since) for finding in findings)
    work = [scored for scored in agent.recent if scored.seq >= first_seq and scored.evidence]
    peer_types: Counter[str] = Counter({name: skill.tasks for name, skill in state.work.by_type.items()})
    peer_types.subtract({name: skill.tasks for name, skill in agent.work.by_type.items()})
    return Case(
        findings=tuple(sorted(findings, key=lambda finding: -finding.severity)),
        exhibits=tuple(exhibit(scored) for scored in work[-_MOST_EXHIBITS:]),
        circumstances=Circumstances(
            task_mix=_mix(Counter(scored.task_type or "" for scored in work)),
            peer_mix=_mix(+peer_types),
            conditions=conditions.current(state, now),
            restarted_at=_if_recent(agent.restarted_at, now),
            version=agent.profile.version,
            version_since=_if_recent(agent.version_since, now),
            outside_faults=sum(at >= since for at in agent.outside_faults),
            incidents=tuple(i.id for i in state.incidents.values() if i.start <= now and (i.end or now) >= since),
            mitigations=mitigations(state, agent, first_seq, now),
        ),
    )


def level_for(state: State, agent: Agent, findings: Sequence[Finding], now: datetime) -> int:
    policy = state.policy.context
    severities = [finding.severity for finding in findings]
    level = max(severities) if policy.several_triggers == "highest" else int(fmean(severities) + 0.5)
    least = min(level, policy.conclusive_least_level) if any(finding.conclusive for finding in findings) else 1
    first_seq = min(finding.first_seq for finding in findings)
    return max(least, level - len(mitigations(state, agent, first_seq, now)))


def mitigations(state: State, agent: Agent, first_seq: int, now: datetime) -> tuple[str, ...]:
    """Each of these takes one level off. The record is that before the trouble began, however long it has lasted."""
    if (penalty := state.penalty_of(agent)) and penalty.first_case:
        first_seq = min(first_seq, *(finding.first_seq for finding in penalty.first_case.findings))
    during = [scored.outcome in FOR for scored in agent.recent if scored.seq >= first_seq]
    tasks, successes = agent.work.overall.tasks - len(during), agent.work.overall.successes - sum(during)
    good_record = tasks >= state.policy.detection.least_tasks and successes / tasks > state.policy.context.good_record
    reasons = {
        "high system load": conditions.is_loaded(state, now),
        "a good record": good_record,
        "network trouble": conditions.is_slow(state, now),
    }
    return tuple(reason for reason, holds in reasons.items() if holds)


def exhibit(scored: ScoredOutcome) -> Exhibit:
    return Exhibit(
        scored.seq, scored.at, scored.outcome, scored.task_id, scored.task_type, scored.error_class, scored.quality
    )


def _mix(counts: Counter[str]) -> tuple[tuple[str, float], ...]:
    total = counts.total()
    return tuple((name, round(count / total, 3)) for name, count in counts.most_common(_MOST_TYPES))


def _if_recent(moment: datetime | None, now: datetime) -> datetime | None:
    return moment if moment and now - moment <= _RECENT else None
