"""How a report reads once it is scored."""

from datetime import datetime
from statistics import fmean

from msgspec.structs import replace

from fairmark.model.events import Recorded
from fairmark.model.inputs import Report
from fairmark.model.terms import FOR, Outcome, QaVerdict, difficulty_of
from fairmark.model.work import ScoredOutcome


def quality_of(given: float | dict[str, float] | None) -> float | None:
    return fmean(given.values()) if isinstance(given, dict) else given


def qa_failed(outcome: Outcome, qa: QaVerdict | None) -> bool:
    return outcome == "rejected" or qa == "fail" or qa == "escalated"


def missed_deadline(report: Report, at: datetime) -> bool | None:
    return None if report.deadline is None else at > report.deadline


def is_first_pass(scored: ScoredOutcome) -> bool:
    return scored.outcome in FOR and not scored.retries and not scored.qa_failed


def as_corrected(report: Report, scored: ScoredOutcome, lesson: str | None) -> Report:
    """The report as its outcome stands now. A QA verdict that no longer fits is left out."""
    qa = report.qa
    if qa_failed(scored.outcome, qa) != scored.qa_failed:
        qa = "fail" if scored.qa_failed and scored.outcome in FOR else None
    quality = report.quality if quality_of(report.quality) == scored.quality else scored.quality
    lesson = lesson or report.lesson
    return replace(
        report, outcome=scored.outcome, quality=quality, qa=qa, error_class=scored.error_class, lesson=lesson
    )


def scored_outcome(seq: int, logged_at: datetime, event: Recorded) -> ScoredOutcome:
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
        difficulty_of(report.difficulty),
        quality_of(report.quality),
        report.retries or 0,
        qa_failed(report.outcome, report.qa),
        missed_deadline(report, at),
        report.duration_s,
        report.error_class,
        report.version,
    )
