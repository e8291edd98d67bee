"""How much an automatic penalty looks like a mistake. Each of five signs adds a fifth."""

from collections.abc import Mapping
from datetime import datetime
from math import sqrt
from statistics import fmean, pstdev

from fairmark.core.detection import conditions, measures
from fairmark.core.routing.levels import DEPRIORITISED, DOWNGRADED
from fairmark.model.discipline import Anomaly
from fairmark.model.evidence import Case, Finding
from fairmark.model.state import Agent, State
from fairmark.model.terms import Grounds

# The grounds that each sign gives for an appeal.
GROUNDS: Mapping[str, Grounds] = {
    "a sudden drop shared with others": "systemic_issue",
    "an unusual environment": "environmental_factors",
    "a stressed system": "environmental_factors",
    "not an outlier among its peers": "unfair_metrics",
    "an outlier among its peers": "unfair_metrics",
    "a level out of proportion": "context_ignored",
}

_SIGNS = 5
_OUTLIER_DEVIATIONS = 2
_MANY_OUTSIDE_FAULTS = 3
_SHARED_BY = 0.2
_RECENT_READINGS = 20


def score(state: State, agent: Agent, case: Case, level: int, now: datetime) -> Anomaly:
    finding, around = case.findings[0], case.circumstances
    peers = _peers_lately(state, agent, finding)
    outlier, for_outliers = _is_outlier(state, finding, peers), state.policy.appeals.outlier_supports_appeal
    halfway = (finding.observed + finding.expected) / 2
    shown = {
        "a sudden drop shared with others": bool(peers)
        and sum(rate > halfway for rate in peers) / len(peers) >= _SHARED_BY,
        "an unusual environment": bool(around.restarted_at or around.version_since or around.incidents)
        or around.outside_faults >= _MANY_OUTSIDE_FAULTS
        or conditions.is_slow(state, now),
        "a stressed system": conditions.is_loaded(state, now) or conditions.is_backlogged(state, now),
        "not an outlier among its peers": outlier is False and not for_outliers,
        "an outlier among its peers": outlier is True and for_outliers,
        "a level out of proportion": min(level, DEPRIORITISED) > finding.severity
        or (level >= DOWNGRADED and finding.tasks < state.policy.detection.least_tasks),
    }
    signs = tuple(sign for sign in GROUNDS if shown[sign])
    return Anomaly(len(signs) / _SIGNS, signs)


def _peers_lately(state: State, agent: Agent, finding: Finding) -> list[float]:
    """Each peer's rate on the same measure, over the same time."""
    rates = []
    for peer in state.working_since(finding.since):
        gauge = peer.gauges.get(measures.channel_of(finding))
        if gauge and peer is not agent and peer.profile.group == agent.profile.group:
            lately = [reading.bad for reading in gauge.readings[-_RECENT_READINGS:] if reading.at >= finding.since]
            rates += [fmean(lately)] if lately else []
    return rates


def _is_outlier(state: State, finding: Finding, peers: list[float]) -> bool | None:
    if len(peers) < state.policy.detection.least_peers:
        return None
    mean = fmean(peers)
    spread = max(pstdev(peers), sqrt(mean * (1 - mean) / finding.tasks))
    return finding.observed > mean + _OUTLIER_DEVIATIONS * spread
