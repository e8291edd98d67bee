"""After new evidence about an agent: look for an outage, a fault, a recovery or an improvement."""

from collections.abc import Iterator
from datetime import datetime

from fairmark.core.detection import cusum, findings, measures, thresholds
from fairmark.core.detection.measures import MEASURES, SUCCESS
from fairmark.core.discipline.penalties import cases, ladder, outages, penalty_timers
from fairmark.core.routing.levels import DEPRIORITISED
from fairmark.model.events import Event, Improved
from fairmark.model.evidence import Finding
from fairmark.model.state import Agent, State


def may_matter(state: State, agent: Agent) -> bool:
    """A quick test that spares nearly every outcome the full one."""
    policy = state.policy.detection
    if agent.penalty_id or policy.method == "windows":
        return True
    suggestive, _, peers_suggestive, _, better = cusum.thresholds(policy)
    for gauge in agent.gauges.values():
        if gauge.worse >= suggestive or gauge.much_worse >= suggestive or gauge.below_peers >= peers_suggestive:
            return True
        if gauge.better >= better:
            return True
    return outages.is_rising(state, agent)


def judge(state: State, agent: Agent, now: datetime) -> Iterator[Event]:
    if state.mode == "manual" or agent.retired:
        return
    if penalty := state.penalty_of(agent):
        yield from penalty_timers.lift_if_recovered(state, agent, penalty, now)
    found = _new_findings(state, agent, now)
    if found or outages.is_rising(state, agent):
        seq = state.seq
        yield from outages.detect(state, agent, now, accused=any(finding.conclusive for finding in found))
        if state.seq != seq:
            found = _new_findings(state, agent, now)
        if found and _can_wait(state, agent, found) and outages.may_be_starting(state, agent):
            return  # the evidence keeps, and the next outcomes will tell

    if found:
        level = cases.level_for(state, agent, found, now)
        if _is_news(state, agent, found, level):
            yield from ladder.rise(state, agent, level, "evidence", now, cases.build(state, agent, found, now))
    elif _has_improved(state, agent) and (finding := findings.improvement(state, agent)):
        yield Improved(agent=agent.name, finding=finding, after_tasks=agent.totals.tasks)


def _new_findings(state: State, agent: Agent, now: datetime) -> list[Finding]:
    policy, penalty = state.policy.detection, state.penalty_of(agent)
    if penalty and penalty.case and penalty.case.conclusive and (penalty.held or penalty.level >= DEPRIORITISED):
        return []  # evidence alone takes it no higher
    found = [monitor.finding(state, agent, now) for monitor in measures.MONITORS]
    for trigger, gauge in agent.gauges.items():
        seen = agent.work.overall.tasks if MEASURES[trigger].of_outcome else len(gauge.readings)
        if seen < policy.least_tasks:
            continue
        if policy.method == "windows":
            found.append(thresholds.over_window(state, agent, trigger, now))
        elif findings.strength_of(gauge, policy) >= (2 if penalty else 1):
            found.append(findings.accusation(state, agent, trigger))
    return [finding for finding in found if finding]


def _can_wait(state: State, agent: Agent, found: list[Finding]) -> bool:
    policy = state.policy.detection
    return all(f.basis != "threshold" and findings.can_wait(agent.gauges[f.trigger], policy) for f in found)


def _is_news(state: State, agent: Agent, found: list[Finding], level: int) -> bool:
    penalty = state.penalty_of(agent)
    if penalty is None:
        return True
    if penalty.case is None or not penalty.case.conclusive:
        return any(finding.conclusive for finding in found)
    # A window still holds the failures that were already answered for: only a new one can raise the level.
    latest = max(finding.last_seq for finding in found)
    fresh = any(
        g.readings and g.readings[-1].seq == latest > penalty.term_seq and g.readings[-1].bad
        for g in agent.gauges.values()
    )
    monitored = any(measures.of(finding).monitor and finding.first_seq > penalty.term_seq for finding in found)
    return (fresh or monitored) and min(level, state.policy.discipline.highest_automatic_level) > penalty.level


def _has_improved(state: State, agent: Agent) -> bool:
    gauge = agent.gauges.get(SUCCESS.trigger)
    return bool(gauge and not gauge.accused and gauge.better >= cusum.thresholds(state.policy.detection).better)
