"""The monitor of an amount, such as duration or cost: a CUSUM on its logarithm, against the agent's own past."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from math import exp, log, pow, sqrt

from fairmark.core.detection import cusum
from fairmark.model.evidence import Finding, Meter, Part
from fairmark.model.policy import Detection
from fairmark.model.state import Agent, State
from fairmark.model.terms import Trigger
from fairmark.model.work import ScoredOutcome

# However steady an amount has been, a few large tasks are no change.
_LEAST_SPREAD = 0.6
MOST_DEVIATIONS = 3.0
# Real amounts have longer tails than a log-normal one, and each kind of work has a sum of its own.
_NEEDS_MORE = 3.0
RECOVERED = 9.0
_SEVERITY = 2


@dataclass(frozen=True, slots=True)
class Amounts:
    trigger: Trigger
    read: Callable[[ScoredOutcome], float | None]
    factor: Callable[[Detection], float]

    def finding(self, state: State, agent: Agent, now: datetime) -> Finding | None:
        meter = agent.meters.get(self.trigger)
        if meter is None or not meter.climbs:
            return None
        kind, climb = max(meter.climbs.items(), key=lambda item: item[1].weight)
        raised = _caution(meter) if state.policy.detection.allow_for_runs else 1.0
        if cusum.discounted(climb.weight, raised) < bar(state.policy.detection):
            return None
        whole = meter.climbs.get(None)
        if whole and whole.weight >= climb.weight and len(meter.usual) == 1:
            kind = None
        task_type = (kind or "").partition("\0")[0]
        return Finding(
            trigger=self.trigger,
            basis="own_past",
            conclusive=True,
            severity=_SEVERITY,
            tasks=climb.tasks,
            observed=exp(climb.seen / climb.tasks),
            expected=exp(climb.expected / climb.tasks),
            earlier_tasks=meter.tasks,
            first_seq=climb.first_seq,
            last_seq=meter.last_seq,
            since=climb.since,
            part=Part(task_types=(task_type,)) if task_type else None,
            caution=round(raised, 2),
        )

    def is_well(self, agent: Agent, finding: Finding) -> bool | None:
        meter = agent.meters.get(self.trigger)
        if self.trigger not in agent.concerns:
            return True
        return meter.recovery > 0 if meter and meter.last_seq > finding.last_seq else None

    def has_recovered(self, state: State, agent: Agent, finding: Finding) -> bool:
        return self.trigger not in agent.concerns or agent.meters[self.trigger].recovery >= RECOVERED


def bar(policy: Detection) -> float:
    return cusum.thresholds(policy).conclusive + _NEEDS_MORE


def spread(meter: Meter) -> float:
    return sqrt(meter.variance) if meter.variance > _LEAST_SPREAD**2 else _LEAST_SPREAD


def weight(deviation: float, spread: float, factor: float) -> float:
    """For "`factor` times as much" over "as usual"."""
    shift = min(log(factor) / spread, MOST_DEVIATIONS)
    return shift * (deviation / spread - shift / 2)


def _caution(meter: Meter) -> float:
    """Large tasks that come in runs make a sum vary this many times as much as independent ones would."""
    correlation = min(0.8, meter.covariance / spread(meter) ** 2 - 1 / sqrt(meter.tasks or 1))
    return pow(max(1.0, (1 + correlation) / (1 - correlation)), 1.5)
