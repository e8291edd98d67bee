"""Meters take in amounts."""

from math import log

from fairmark.core.detection import amounts, cusum, measures
from fairmark.core.detection.amounts import Amounts
from fairmark.core.detection.parts import kind_of_work
from fairmark.model.evidence import Climb, Meter
from fairmark.model.state import Agent, State
from fairmark.model.work import ScoredOutcome

_LEAST_OF_A_KIND = 5
_SIZE_LEANS_ON_USUAL = 0.5
# Long, so that an amount which creeps up is still set against what it used to be.
_MEMORY = 5000


def observe(state: State, agent: Agent, scored: ScoredOutcome) -> None:
    """A run that was cut short shows neither how long the task takes nor what it costs."""
    for monitor in measures.AMOUNTS if scored.ran else ():
        if amount := monitor.read(scored):
            _observe(state, agent, monitor, scored, log(amount))


def _observe(state: State, agent: Agent, monitor: Amounts, scored: ScoredOutcome, seen: float) -> None:
    meter = agent.meters.get(monitor.trigger) or agent.meters.setdefault(monitor.trigger, Meter())
    policy, kind = state.policy.detection, kind_of_work(scored)
    count, usual = meter.usual.get(kind, (0, seen))
    size = _size(state, monitor, scored, seen - usual if count >= _LEAST_OF_A_KIND else None) if scored.task_id else 0.0
    spread, deviation, highest = amounts.spread(meter), seen - usual - size, 0.0
    if count >= _LEAST_OF_A_KIND and meter.tasks >= policy.least_tasks:
        most = amounts.MOST_DEVIATIONS * spread
        deviation = most if deviation > most else -most if deviation < -most else deviation
        weight = amounts.weight(deviation, spread * (1.0 + 1.0 / count), monitor.factor(policy))
        meter.last_seq = scored.seq
        if concern := agent.concerns.get(monitor.trigger):
            if concern[0].holds(scored.task_type, scored.version):
                meter.recovery = max(0.0, meter.recovery - weight)
                if meter.recovery >= amounts.RECOVERED:
                    agent.look_seq = state.seq
            return
        if weight > 0.0 or meter.climbs:
            of_all = _climb(meter, None, weight, scored, seen, usual + size)
            highest = max(of_all, _climb(meter, kind, weight, scored, seen, usual + size))
            if highest >= amounts.bar(policy):
                agent.look_seq = state.seq

    # A climb that has got this far would drag the usual amount along with it.
    if highest < 2 * cusum.STIRRING:
        meter.usual[kind] = min(count + 1, _MEMORY), usual + deviation / (count + 1)
        if count:
            meter.tasks += 1
            share = 1.0 / min(meter.tasks, _MEMORY)
            meter.variance += share * (deviation * deviation * count / (count + 1) - meter.variance)
            meter.covariance += share * (deviation * meter.deviation - meter.covariance)
            meter.deviation = deviation


def _size(state: State, monitor: Amounts, scored: ScoredOutcome, deviation: float | None) -> float:
    """How far above their usual other attempts found this task to be. This one is noted for those to come."""
    attempts = state.tasks.get(scored.task_id or "")
    if attempts is None or deviation is None:
        return 0.0
    sizes = attempts.sizes = attempts.sizes or {}
    count, total = sizes.get(monitor.trigger, (0, 0.0))
    sizes[monitor.trigger] = count + 1, total + deviation
    return total / (count + _SIZE_LEANS_ON_USUAL)


def _climb(meter: Meter, part: str | None, weight: float, scored: ScoredOutcome, seen: float, usual: float) -> float:
    climb = meter.climbs.get(part)
    if (climb.weight if climb else 0.0) + weight <= 0.0:
        meter.climbs.pop(part, None)
        return 0.0
    climb = climb or meter.climbs.setdefault(part, Climb(scored.seq, scored.at))
    climb.weight += weight
    climb.tasks += 1
    climb.seen += seen
    climb.expected += usual
    return climb.weight
