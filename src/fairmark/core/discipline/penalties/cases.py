"""A case: findings, the tasks behind them and their circumstances, and the level that they call for."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from operator import attrgetter
from statistics import fmean

from msgspec.structs import replace

from fairmark.core.detection import conditions, incidents, measures
from fairmark.core.detection.findings import since_it_began
from fairmark.core.scoring.scored_outcomes import at_hand, decided
from fairmark.model.evidence import Case, Circumstances, Exhibit, Finding
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, FOR, RECORD
from fairmark.model.work import ScoredOutcome

_MOST_EXHIBITS = 50
_MOST_TYPES = 5
_MOST_TRACES = 3
_RECENT = timedelta(hours=24)


def build(state: State, agent: Agent, findings: Sequence[Finding], now: datetime) -> Case:
    first_seq, since = min((finding.first_seq, finding.since) for finding in findings)
    work = sorted({s.seq: s for finding in findings for s in _behind(agent, finding)}.values(), key=attrgetter("seq"))
    blamed = [scored for scored in work if scored.outcome in AGAINST] or work
    version = _commonest(scored.version for scored in blamed)
    peer_types: Counter[str] = Counter({name: skill.tasks for name, skill in state.work.lately().items()})
    peer_types.subtract({name: skill.tasks for name, skill in agent.work.lately().items()})
    return Case(
        findings=tuple(illustrated(agent, f) for f in sorted(findings, key=lambda finding: -finding.severity)),
        exhibits=tuple(exhibit(scored) for scored in work[-_MOST_EXHIBITS:]),
        circumstances=Circumstances(
            task_mix=_mix(Counter(scored.task_type or "" for scored in work)),
            peer_mix=_mix(+peer_types),
            conditions=conditions.current(state, now),
            restarted_at=_if_recent(agent.restarted_at, now),
            version=version or agent.profile.version,
            version_since=_if_recent(agent.version_since, now) if version in (None, agent.profile.version) else None,
            outside_faults=sum(at >= since for at in agent.outside_faults),
            incidents=tuple(one.id for one in incidents.lasting_until(state, since) if one.start <= now),
            mitigations=mitigations(state, agent, first_seq, now),
            provider=_commonest(scored.provider for scored in blamed),
        ),
    )


def illustrated(agent: Agent, finding: Finding) -> Finding:
    """With the commonest error class of its failures, and a few traces to look at."""
    work = _behind(agent, finding)
    worst = [scored for scored in work if scored.outcome in AGAINST] if measures.of(finding).counts_failures else work
    trace_ids = dict.fromkeys(scored.trace_id for scored in reversed(worst) if scored.trace_id)
    error_class = _commonest(scored.error_class for scored in worst if not measures.of(finding).amount)
    return replace(finding, error_class=error_class, trace_ids=tuple(trace_ids)[:_MOST_TRACES])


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
    during, work = [scored.outcome in FOR for scored in decided(agent) if scored.seq >= first_seq], agent.work.overall
    tasks, successes = (work.tasks - work.ungraded, work.successes) if work.verdicts else (work.tasks, work.unfailed)
    tasks, successes = tasks - len(during), successes - sum(during)
    good_record = tasks >= state.policy.detection.least_tasks and successes / tasks > state.policy.context.good_record
    reasons = {
        "high system load": conditions.is_loaded(state, now),
        "a good record": good_record,
        "network trouble": conditions.is_slow(state, now),
    }
    return tuple(reason for reason, holds in reasons.items() if holds)


def exhibit(scored: ScoredOutcome) -> Exhibit:
    task = scored.task_id, scored.task_type, scored.error_class, scored.quality
    source = scored.source if scored.grades and scored.source != RECORD else None
    return Exhibit(scored.seq, scored.at, scored.outcome, *task, source, scored.trace_id)


def _behind(agent: Agent, finding: Finding) -> list[ScoredOutcome]:
    """The tasks that a finding rests on. If it rests on none in particular, those of the same time."""
    work = [
        s for s in at_hand(agent) if s.seq >= finding.first_seq and s.evidence and finding.holds(s.task_type, s.version)
    ]
    if not measures.of(finding).of_grade:
        return work
    read = {reading.seq for reading in since_it_began(agent, finding)}
    return [scored for scored in work if scored.seq in read]


def _commonest(names: Iterable[str | None]) -> str | None:
    return next((name for name, _ in Counter(filter(None, names)).most_common(1)), None)


def _mix(counts: Counter[str]) -> tuple[tuple[str, float], ...]:
    total = counts.total()
    return tuple((name, round(count / total, 3)) for name, count in counts.most_common(_MOST_TYPES))


def _if_recent(moment: datetime | None, now: datetime) -> datetime | None:
    return moment if moment and now - moment <= _RECENT else None
