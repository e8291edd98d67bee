"""How a report reads as a mark."""

from datetime import datetime
from statistics import fmean

from msgspec.structs import replace

from fairmark.model.events import Recorded
from fairmark.model.inputs import Report
from fairmark.model.terms import FOR, Outcome, QaVerdict, difficulty_of
from fairmark.model.work import Mark


def quality_of(given: float | dict[str, float] | None) -> float | None:
    return fmean(given.values()) if isinstance(given, dict) else given


def qa_failed(outcome: Outcome, qa: QaVerdict | None) -> bool:
    return outcome == "rejected" or qa == "fail" or qa == "escalated"


def missed_deadline(report: Report, at: datetime) -> bool | None:
    return None if report.deadline is None else at > report.deadline


def is_first_pass(mark: Mark) -> bool:
    return mark.outcome in FOR and not mark.retries and not mark.qa_failed


def as_corrected(report: Report, mark: Mark, lesson: str | None) -> Report:
    """The report that reads as its mark does now. A QA verdict that no longer fits the mark is left out."""
    qa = report.qa
    if qa_failed(mark.outcome, qa) != mark.qa_failed:
        qa = "fail" if mark.qa_failed and mark.outcome in FOR else None
    quality = report.quality if quality_of(report.quality) == mark.quality else mark.quality
    lesson = lesson or report.lesson
    return replace(report, outcome=mark.outcome, quality=quality, qa=qa, error_class=mark.error_class, lesson=lesson)


def mark_of(seq: int, logged_at: datetime, event: Recorded) -> Mark:
    report = event.report
    at = report.at or logged_at
    return Mark(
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
