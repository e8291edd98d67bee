"""How a report reads once it is scored."""

from datetime import datetime
from math import inf
from statistics import fmean

from msgspec.structs import replace

from fairmark.model.events import Recorded
from fairmark.model.inputs import Report
from fairmark.model.policy import Verdicts
from fairmark.model.state import Agent, State
from fairmark.model.terms import FOR, RECORD, Outcome, QaVerdict, difficulty_of
from fairmark.model.work import ScoredOutcome


def quality_of(given: float | dict[str, float] | None) -> float | None:
    return fmean(given.values()) if isinstance(given, dict) else given


def qa_failed(outcome: Outcome, qa: QaVerdict | None) -> bool:
    return outcome == "rejected" or qa == "fail" or qa == "escalated"


def missed_deadline(report: Report, at: datetime) -> bool | None:
    return None if report.deadline is None else at > report.deadline


def as_corrected(report: Report, scored: ScoredOutcome, lesson: str | None) -> Report:
    """The report as its outcome stands now. A QA verdict that no longer fits is left out."""
    qa = scored.qa or report.qa
    if qa_failed(scored.outcome, qa) != scored.qa_failed:
        qa = "fail" if scored.qa_failed and scored.outcome in FOR else None
    return replace(
        report,
        outcome=scored.outcome,
        quality=report.quality if quality_of(report.quality) == scored.quality else scored.quality,
        qa=qa,
        severity=scored.severity or report.severity,
        error_class=scored.error_class,
        lesson=lesson or report.lesson,
        source=None if scored.source == RECORD else scored.source,
        crashed=scored.crashed,
    )


def outcome_for(quality: float | dict[str, float] | None, policy: Verdicts) -> Outcome:
    """A score is a verdict."""
    score = quality_of(quality)
    return "finished" if score is None else "success" if score >= policy.pass_mark else "failure"


def given_name(state: State, seq: int) -> str:
    """What an outcome without an id is called. Once callers use such names themselves, a 0 tells Fairmark's apart."""
    return f"#0{seq}" if state.hash_names_seq else f"#{seq}"


def is_complaint(state: State, scored: ScoredOutcome) -> bool:
    """Whether only sources that never give a pass have spoken of it."""
    grades = scored.grades if scored.source in state.complainers else ()
    return bool(grades) and all(grade.source in state.complainers for grade in grades)


def at_hand(agent: Agent) -> list[ScoredOutcome]:
    """Every outcome that the state keeps, the oldest first. Where verdicts are few, they reach further back."""
    first_seq = agent.recent[0].seq if agent.recent else inf
    return [*(scored for scored in agent.graded or () if scored.seq < first_seq), *agent.recent]


def decided(agent: Agent) -> list[ScoredOutcome]:
    """The latest outcomes with a known result. Where nothing is graded, running to the end is the result."""
    if agent.graded is None or not agent.work.overall.verdicts:
        return agent.recent
    return [scored for scored in at_hand(agent) if scored.outcome != "finished"]


def scored_outcome(seq: int, logged_at: datetime, event: Recorded, provider: str | None = None) -> ScoredOutcome:
    """`provider` is the agent's at the time, for an entry that does not say."""
    report = event.report
    at = report.at or logged_at
    return ScoredOutcome(
        seq,
        at,
        report.outcome,
        event.excused,
        event.evidence,
        event.points,
        event.balance,
        report.priority or "P2",
        report.task_id,
        report.task_type,
        None if report.difficulty is None else difficulty_of(report.difficulty),
        None if report.quality is None else quality_of(report.quality),
        report.retries or 0,
        qa_failed(report.outcome, report.qa),
        None if report.deadline is None else missed_deadline(report, at),
        report.duration_s,
        report.error_class,
        report.version,
        report.provider or event.provider or provider,
        report.source or RECORD,
        report.crashed,
        event.escalated,
        report.cost_usd,
        report.trace_id,
        report.qa,
        report.severity,
        (),
        event.rollout_id,
    )
