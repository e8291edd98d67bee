"""The table of measures. A row says what is observed and expected, how it is weighed, what follows and how it is said.

Rules read a row's fields, and never ask which row it is. So a new measure is a row here, and its numbers in the policy.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, Protocol

from fairmark.core.detection import allocation, drift
from fairmark.core.detection.amounts import Amounts
from fairmark.model.evidence import Channel, Finding
from fairmark.model.inputs import Note
from fairmark.model.policy import Detection, Policy
from fairmark.model.spelling import dollars, seconds
from fairmark.model.state import Agent, State
from fairmark.model.terms import AGAINST, HARD_FROM, RECORD, RUN, SUCCESS_TRIGGER, Trigger
from fairmark.model.work import Grade, ScoredOutcome


class Window(NamedTuple):
    """The limit on a rate, for a policy that judges by windows."""

    limit: float
    minutes: float
    least_readings: int = 5
    only_above_usual: bool = False
    waived_on_slow_network: bool = False


class Monitor(Protocol):
    """The judge of a measure that is no rate of bad readings."""

    def finding(self, state: State, agent: Agent, now: datetime) -> Finding | None: ...

    def is_well(self, agent: Agent, finding: Finding) -> bool | None:
        """By the latest report since the finding. None without one."""

    def has_recovered(self, state: State, agent: Agent, finding: Finding) -> bool: ...


@dataclass(frozen=True, kw_only=True, slots=True)
class Measure:
    trigger: Trigger

    # What is observed: a reading from 0 (good) to 1 (bad), or None where nothing is said of this measure.
    of_outcome: Callable[[ScoredOutcome, Detection], float | None] | None = None  # known of every run
    of_grade: Callable[[Grade], float | None] | None = None  # each source has its own baseline
    of_note: Callable[[Note], float | None] | None = None
    is_score: bool = False  # a reading is what a score lacks of 1, and people are shown the score

    # What is expected before there is any record, and of a well agent where targets are absolute.
    prior: Callable[[Policy], float] = lambda policy: 1 - policy.trust.prior_success
    target: Callable[[Policy], float] = lambda policy: 0

    # How evidence is weighed: by sums or in a window, as the policy says, unless it has a monitor of its own.
    tolerance: Callable[[Detection], float] | None = None  # the share of its good results that may be lost
    window: Callable[[Detection], Window] = lambda policy: Window(1, 0)
    monitor: Monitor | None = None

    # What follows.
    is_success: bool = False  # it is the success rate: courses examine it, and a rise in it is a finding too
    counts_failures: bool = False  # a bad reading is a failed task, whose points an unfair penalty gives back
    always_checked: bool = False  # trials and absolute targets look at it, whatever the penalty was for
    is_concern: bool = False  # it raises an alert, and restricts only if the policy says so

    # How it is said.
    title: str
    figure: str = ""
    figure_is_bad: bool = False  # `figure` counts the bad readings, so that it rises when things get worse
    topic: str = ""  # completes "below its peers ..."
    deed: str = "failed"
    noun: str = "task"
    amount: Callable[[float], str] | None = None  # says a figure that is no share
    remedy: str = ""  # for the alert of a concern
    advice: str | None = None  # for a brief, where the trouble leaves no failed task to learn from
    metric: str  # in the broker's messages
    metric_is_success: bool = False


def _timed_out(scored: ScoredOutcome, policy: Detection) -> float | None:
    if (scored.difficulty or 0) >= HARD_FROM:
        return None
    return 1.0 if scored.outcome == "timeout" or 0 < policy.time_limit_s < (scored.duration_s or 0) else 0.0


_ROWS = (
    Measure(
        trigger=SUCCESS_TRIGGER,
        of_outcome=lambda scored, _: 0.0 if scored.ran else 1.0,
        of_grade=lambda grade: 1.0 if grade.outcome in AGAINST else 0.0,
        target=lambda policy: policy.discipline.target_errors,
        window=lambda policy: Window(policy.error_rate, policy.error_minutes, policy.least_tasks),
        is_success=True,
        counts_failures=True,
        always_checked=True,
        title="Failures",
        figure="success rate",
        metric="errorRate",
    ),
    Measure(
        trigger="timeout_frequency",
        of_outcome=_timed_out,
        target=lambda policy: policy.discipline.target_timeouts,
        window=lambda policy: Window(
            policy.timeout_rate, policy.timeout_minutes, only_above_usual=True, waived_on_slow_network=True
        ),
        counts_failures=True,
        title="Timeouts",
        figure="rate of timeouts",
        figure_is_bad=True,
        topic=" on timeouts",
        deed="timed out on",
        metric="timeoutRate",
    ),
    Measure(
        trigger="quality_drop",
        of_grade=lambda grade: None if grade.quality is None else 1 - grade.quality,
        is_score=True,
        prior=lambda policy: 1 - policy.detection.quality_start,
        target=lambda policy: 1 - policy.discipline.target_quality,
        tolerance=lambda policy: policy.quality_drop / 2,  # without it, any steady dip would convict
        window=lambda policy: Window(policy.quality_drop, policy.quality_minutes),
        always_checked=True,
        title="Quality",
        figure="mean quality",
        topic=" on quality",
        deed="averaged a quality of",
        advice="Your quality has been low: check each task for completeness and correctness before you finish.",
        metric="qualityScore",
    ),
    Measure(
        trigger="collaboration_failure",
        of_note=lambda note: float(note.result != "success") if note.kind == "collaboration" else None,
        target=lambda policy: 1 - policy.discipline.target_collaboration,
        window=lambda policy: Window(policy.collaboration_rate, policy.collaboration_minutes),
        title="Failed collaborations",
        noun="collaboration",
        advice="When you work with other agents, answer promptly, and in the form that was asked for.",
        metric="collaborationSuccessRate",
        metric_is_success=True,
    ),
    Measure(
        trigger="resource_abuse",
        monitor=allocation,
        title="Resource use",
        deed="was far over its allocation of resources in",
        noun="sample",
        advice="Keep within your allocation: run less at once, and end what you no longer need.",
        metric="resourceUsage",
    ),
    Measure(
        trigger="slower",
        monitor=Amounts("slower", lambda scored: scored.duration_s, lambda policy: policy.slower_factor),
        is_concern=True,
        title="Duration",
        deed="typically took",
        amount=seconds,
        remedy="Look for a slower model, a longer prompt or a loop.",
        advice="Your tasks take much longer than they did: do the smallest complete thing first.",
        metric="durationSeconds",
    ),
    Measure(
        trigger="dearer",
        monitor=Amounts("dearer", lambda scored: scored.cost_usd, lambda policy: policy.dearer_factor),
        is_concern=True,
        title="Cost",
        deed="typically cost",
        amount=dollars,
        remedy="Look for a dearer model, a longer prompt or a cache that is missed.",
        advice="Your tasks cost much more than they did: read and write only what the task needs.",
        metric="costUsd",
    ),
    Measure(
        trigger="drift",
        monitor=drift,
        is_concern=True,
        title="Drift",
        deed="has slid, little by little: it",
        remedy="Look for a slow change in its work, its data or its model.",
        metric="drift",
    ),
)

MEASURES: Mapping[Trigger, Measure] = {row.trigger: row for row in _ROWS}
_OF_OUTCOMES = tuple(((row.trigger, RUN), row, row.of_outcome) for row in _ROWS if row.of_outcome)
OF_NOTES = tuple((row, row.of_note) for row in _ROWS if row.of_note)
MONITORS = tuple((row, row.monitor) for row in _ROWS if row.monitor)
AMOUNTS = tuple(monitor for _, monitor in MONITORS if isinstance(monitor, Amounts))
SUCCESS = next(row for row in _ROWS if row.is_success)


def of(finding: Finding) -> Measure:
    return MEASURES[finding.trigger]


def channel_of(finding: Finding) -> Channel:
    """A finding that names no source is from before there were several."""
    return finding.trigger, finding.source or (RECORD if of(finding).of_grade else RUN)


def readings_of(scored: ScoredOutcome, policy: Detection) -> dict[Channel, float]:
    """All that an outcome says. Fixed windows know one kind of result, so to them a crash is a verdict too."""
    found: dict[Channel, float] = {}
    by_windows = policy.method == "windows"
    for channel, measure, of_outcome in _OF_OUTCOMES:
        if (bad := of_outcome(scored, policy)) is not None and not (by_windows and measure.of_grade):
            found[channel] = bad
    for grade in (Grade(RECORD, scored.outcome, scored.quality),) if by_windows else scored.grades:
        found |= _readings_of_grade(grade)
    return found


@lru_cache(maxsize=1024)  # most verdicts are like many before them
def _readings_of_grade(grade: Grade) -> Mapping[Channel, float]:
    said = {(row.trigger, grade.source): row.of_grade(grade) for row in _ROWS if row.of_grade}
    return {channel: bad for channel, bad in said.items() if bad is not None}
