"""The monitor of drift. A baseline follows its agent, so a slow slide is found in totals that never do."""

from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate

from fairmark.core.detection import cusum, runs
from fairmark.core.scoring.odds import fit, odds_ratio
from fairmark.model.evidence import Block, Channel, Finding
from fairmark.model.state import Agent, State

# The totals are looked at once a block, and not at every task, so a lower bar is as safe.
_NEEDS_LESS = 3.0
_LEAST_BLOCKS = 3
_LEAST_RISE = 0.02
_SEVERITY = 2


def finding(state: State, agent: Agent, now: datetime) -> Finding | None:
    found = (_slide(state, agent, channel) for channel, gauge in agent.gauges.items() if not gauge.accused)
    return next(filter(None, found), None)


def is_well(agent: Agent, finding: Finding) -> bool | None:
    gauge = agent.gauges.get((finding.drifting or finding.trigger, finding.source or ""))
    since = [block for block in (gauge.blocks if gauge else ()) if block.first_seq > finding.last_seq]
    if len(since) < _LEAST_BLOCKS:
        return None
    return rate_of(since[-2 * _LEAST_BLOCKS :]) < (2 * finding.expected + finding.observed) / 3


def has_recovered(state: State, agent: Agent, finding: Finding) -> bool:
    return finding.trigger not in agent.concerns or bool(is_well(agent, finding))


def may_be_sliding(blocks: Sequence[Block]) -> bool:
    """A quick test that spares most blocks the full one."""
    return len(blocks) >= 2 * _LEAST_BLOCKS and rate_of(blocks[-_LEAST_BLOCKS:]) > rate_of(blocks) + _LEAST_RISE


def rate_of(blocks: Sequence[Block]) -> float:
    """On work of average hardness."""
    return min(0.999, max(0.001, sum(block.bad for block in blocks) / sum(block.load for block in blocks)))


def _slide(state: State, agent: Agent, channel: Channel) -> Finding | None:
    """The place that best parts the agent's past into a better time and a worse one, if chance cannot explain it."""
    blocks, policy = agent.gauges[channel].blocks, state.policy.detection
    if not may_be_sliding(blocks):
        return None
    totals = [*zip(accumulate(b.bad for b in blocks), accumulate(b.load for b in blocks), strict=True)]
    bad, load = totals[-1]
    weight, place = max(
        (fit(early_bad, early_load) + fit(bad - early_bad, load - early_load) - fit(bad, load), place)
        for place, (early_bad, early_load) in enumerate(totals[:-_LEAST_BLOCKS], 1)
    )
    earlier, later = blocks[:place], blocks[place:]
    needed = cusum.thresholds(policy).conclusive - _NEEDS_LESS
    if weight < needed or odds_ratio(rate_of(later), rate_of(earlier)) < policy.drift_odds:
        return None
    if weight < needed * (raised := runs.caution(state, agent, channel)):
        return None
    return Finding(
        trigger="drift",
        drifting=channel[0],
        source=channel[1],
        basis="own_past",
        conclusive=True,
        severity=_SEVERITY,
        tasks=sum(block.tasks for block in later),
        observed=rate_of(later),
        expected=rate_of(earlier),
        earlier_tasks=sum(block.tasks for block in earlier),
        first_seq=later[0].first_seq,
        last_seq=later[-1].last_seq,
        since=later[0].since,
        caution=raised,
    )
