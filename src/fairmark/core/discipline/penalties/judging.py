"""After new evidence about an agent: look for an outage, a fault, a recovery or an improvement.

Evidence that passes the bar must still answer two questions. Is it more than this fleet's runs of hard tasks would
give? And are the others failing too?
"""

from collections.abc import Generator, Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from fairmark.core.detection import company, cusum, findings, measures, runs, thresholds
from fairmark.core.detection.measures import MEASURES
from fairmark.core.discipline.penalties import cases, concerns, ladder, penalty_timers, waves
from fairmark.core.routing.levels import DEPRIORITISED
from fairmark.model.events import Doubted, Event, Improved, WaitEnded
from fairmark.model.evidence import Channel, Doubt, Finding
from fairmark.model.state import Agent, State

_WAITS_UP_TO = 3  # times the conclusive weight
_HOPELESS = 0.85


def after_evidence(state: State, agent: Agent, seq: int, now: datetime) -> Iterator[Event]:
    """Entry `seq` was news of this agent, and so of the company that any waiting one has."""
    if agent.look_seq >= seq:
        yield from concerns.review(state, agent, now)
    if may_matter(state, agent, seq):
        yield from judge(state, agent, now)
    for name in [name for name in state.waiting if name != agent.name]:
        yield from judge(state, state.agents[name], now)


def may_matter(state: State, agent: Agent, seq: int) -> bool:
    """A quick test that spares nearly every outcome the full one."""
    policy = state.policy.detection
    if agent.penalty_id or agent.waiting or agent.look_seq >= seq or policy.method == "windows":
        return True
    bars = cusum.thresholds(policy)
    for gauge in agent.gauges.values():
        if gauge.worse >= bars.suggestive or gauge.much_worse >= bars.suggestive or gauge.worst_part >= bars.suggestive:
            return True
        if gauge.below_peers >= bars.peers_suggestive or gauge.better >= bars.better:
            return True
        if gauge.readings and gauge.readings[-1].own > _HOPELESS:
            return True
    return waves.is_rising(state)


def judge(state: State, agent: Agent, now: datetime, *, may_wait: bool = True) -> Iterator[Event]:
    found: list[Finding] = []
    if state.mode != "manual" and not agent.retired:
        if penalty := state.penalty_of(agent):
            yield from penalty_timers.lift_if_recovered(state, agent, penalty, now)
        yield from waves.detect(state, agent, now)
        found = yield from _new_findings(state, agent, now)
        yield from () if found else _improvements(state, agent)
    level = cases.level_for(state, agent, found, now) if found else 0
    if found and not _is_news(state, agent, found, level):
        found = []

    unclear: list[Finding] = []
    for finding in [finding for finding in found if _may_be_shared(state, agent, finding)]:
        others = company.of(state, agent, finding, now)
        if others.since:
            yield Doubted(agent=agent.name, doubt=Doubt(why="shared", finding=finding, at=now))
            yield from waves.open_shared(state, finding, others, now)
            found = unclear = []
            break
        if others.is_unclear and may_wait and _can_wait(state, agent, finding):
            unclear.append(finding)
    if found and unclear == found:
        if agent.waiting is None:
            until = now + timedelta(minutes=state.policy.context.wait_minutes)
            yield Doubted(agent=agent.name, doubt=Doubt(why="waiting", finding=found[0], at=now), until=until)
        return
    if agent.waiting:
        yield WaitEnded(agent=agent.name)
    if found:
        yield from ladder.rise(state, agent, level, "evidence", now, cases.build(state, agent, found, now))


def _new_findings(state: State, agent: Agent, now: datetime) -> Generator[Event, None, list[Finding]]:
    policy, penalty = state.policy.detection, state.penalty_of(agent)
    is_firm = penalty and penalty.case and penalty.case.conclusive and not penalty.parts
    if penalty and is_firm and (penalty.held or penalty.level >= DEPRIORITISED):
        return []  # evidence alone takes it no higher
    found = [monitor.finding(state, agent, now) for row, monitor in measures.MONITORS if not row.is_concern]
    found += concerns.punishable(state, agent)
    for channel, gauge in agent.gauges.items():
        seen = len(gauge.readings) if MEASURES[channel[0]].of_note else agent.work.overall.tasks
        if seen < policy.least_tasks or not gauge.readings:
            continue
        if policy.method == "windows":
            found.append(thresholds.over_window(state, agent, channel, now))
        elif findings.strength_of(gauge, policy) >= (needed := 2 if penalty else 1):
            found.append((yield from _beyond_runs(state, agent, channel, needed, now)))
        elif gauge.readings[-1].own > _HOPELESS:
            found.append(findings.never_right(state, agent, channel))
    return [finding for finding in found if finding]


def _beyond_runs(
    state: State, agent: Agent, channel: Channel, needed: int, now: datetime
) -> Generator[Event, None, Finding | None]:
    gauge = agent.gauges[channel]
    accused = gauge.accused
    caution = accused.caution if accused and accused.conclusive else runs.caution(state, agent, channel)
    if findings.strength_of(gauge, state.policy.detection, caution) >= needed:
        return findings.accusation(state, agent, channel, caution)
    if not (accused and accused.conclusive) and (finding := findings.accusation(state, agent, channel, gauge.caution)):
        yield Doubted(agent=agent.name, doubt=Doubt(why="runs", finding=replace(finding, caution=caution), at=now))
    return None


def _may_be_shared(state: State, agent: Agent, finding: Finding) -> bool:
    is_summed = finding.basis != "threshold" and not measures.of(finding).monitor
    return is_summed and agent.is_timed and state.policy.context.detect_outages


def _can_wait(state: State, agent: Agent, finding: Finding) -> bool:
    gauge = agent.gauges[measures.channel_of(finding)]
    if agent.waiting and finding.tasks >= agent.waiting.most_tasks:
        return False
    return findings.strength_of(gauge, state.policy.detection, finding.caution, times=_WAITS_UP_TO) < 2


def _is_news(state: State, agent: Agent, found: list[Finding], level: int) -> bool:
    penalty = state.penalty_of(agent)
    if penalty is None:
        return True
    if penalty.case is None or not penalty.case.conclusive:
        return any(finding.conclusive for finding in found)
    if ladder.widens(penalty, found):
        return True
    # A window still holds the failures that were already answered for: only a new one can raise the level.
    latest = max(finding.last_seq for finding in found)
    fresh = any(
        g.readings and g.readings[-1].seq == latest > penalty.term_seq and g.readings[-1].bad
        for g in agent.gauges.values()
    )
    monitored = any(measures.of(finding).monitor and finding.first_seq > penalty.term_seq for finding in found)
    return (fresh or monitored) and min(level, state.policy.discipline.highest_automatic_level) > penalty.level


def _improvements(state: State, agent: Agent) -> Iterator[Event]:
    needed = cusum.thresholds(state.policy.detection).better
    for channel, gauge in agent.gauges.items():
        if gauge.accused or gauge.better < needed:
            continue
        is_beyond_runs = cusum.discounted(gauge.better, runs.caution(state, agent, channel)) >= needed
        if is_beyond_runs and (finding := findings.improvement(state, agent, channel)):
            yield Improved(agent=agent.name, finding=finding, after_tasks=agent.totals.tasks)
