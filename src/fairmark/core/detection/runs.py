"""Runs of hard tasks: how much further a blameless agent's sum climbs in this fleet than with independent tasks.

With independent tasks, a sum that passes `STIRRING` goes on by about 1 before it falls back to 0. The fleet's own
overshoot says how much longer its tail is. Until there have been such climbs, the correlation of residuals stands in.
"""

from collections.abc import Iterable
from itertools import islice
from math import sqrt

from msgspec.structs import replace

from fairmark.core.detection import cusum
from fairmark.model.evidence import Channel, Reading, Runs
from fairmark.model.state import Agent, State

_FADE = 0.9  # of a residual's echo, from one task to the next
_USUAL_OVERSHOOT = 1.2
# The far tail is longer than the near one suggests.
_PER_OVERSHOOT, _PER_CORRELATION, _PER_ERROR = 1.5, 6.0, 3.0
_CORRELATION_WEIGHS = 4  # climbs
_MOST_FROM_CORRELATION = 5.0
_MOST_AGENTS = 50


def caution(state: State, agent: Agent, channel: Channel) -> float:
    """How many times as far past `STIRRING` a sum must go here. It is 1 where tasks are independent."""
    if not state.policy.detection.allow_for_runs:
        return 1.0
    others = (peer.gauges[channel] for peer in state.peers_of(agent) if channel in peer.gauges)
    seen = [
        followed(replace(gauge.runs), (r for r in gauge.readings if r.seq > gauge.settled_seq))
        for gauge in (agent.gauges[channel], *islice(others, _MOST_AGENTS))
    ]
    from_correlation, climbs = 1.0, sum(runs.climbs for runs in seen)
    if squares := sum(runs.squares for runs in seen):
        correlation = sum(runs.products for runs in seen) / squares
        error = _FADE / sqrt((1 - _FADE**2) * sum(runs.readings for runs in seen))
        # Verdicts on a sample seldom fall within one run, so there is less to fear from what is not yet known.
        work = agent.work.overall
        error *= 1 if channel in state.watches else work.graded / (work.tasks or 1)
        from_correlation = min(_MOST_FROM_CORRELATION, 1 + _PER_CORRELATION * correlation + _PER_ERROR * error)
    from_climbs = climbs + _PER_OVERSHOOT * (sum(runs.overshoot for runs in seen) - _USUAL_OVERSHOOT * climbs)
    return round(max(1.0, (from_climbs + _CORRELATION_WEIGHS * from_correlation) / (climbs + _CORRELATION_WEIGHS)), 2)


def followed(runs: Runs, readings: Iterable[Reading]) -> Runs:
    """Add readings to `runs`. A climb counts only once it has fallen back, since until then it may be a real fault."""
    for reading in readings:
        if not (reading.learned and reading.in_order):
            runs.weight = runs.peak = runs.echo = runs.open_products = 0.0
            continue
        # Only bad readings meet the echo. Otherwise a spotless record would look like one long run.
        bad, own, echo = reading.bad, reading.own, runs.echo
        runs.readings += 1
        runs.squares += own * (1.0 - own)
        runs.echo = _FADE * (echo + bad - own)
        if not (bad or runs.weight):
            continue
        runs.open_products += bad * echo
        runs.weight += cusum.against_past(reading, cusum.MUCH_WORSE, 0.0)
        if runs.weight > runs.peak:
            runs.peak = runs.weight
        elif runs.weight <= 0.0:
            if runs.peak > cusum.STIRRING:
                runs.climbs += 1
                runs.overshoot += runs.peak - cusum.STIRRING
            runs.products += runs.open_products
            runs.weight = runs.peak = runs.open_products = 0.0
    return runs
