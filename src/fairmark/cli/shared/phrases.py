"""Results that several commands print, said one way."""

from fairmark.cli.shared import output
from fairmark.core.routing import levels
from fairmark.model.discipline_views import CourseView, PenaltyView, Progress, ReviewView
from fairmark.model.evidence import Case, Exhibit
from fairmark.model.spelling import MODES, mark, spoken
from fairmark.model.terms import GRADE, RECORD, Mode
from fairmark.model.views import Receipt, Standing


def trust(standing: Standing) -> str:
    return f"{mark(standing.trust)} ({spoken(standing.status)})"


def penalty(of: Standing | PenaltyView | ReviewView | Progress | Receipt) -> str:
    return ", ".join([levels.named(of.level), *levels.caveats(of.level, of.enforced_level, of.scope)])


def stage_tasks(course: CourseView) -> str | None:
    return f"{course.tasks_done} done, at least {course.tasks_needed} needed" if course.tasks_needed else None


def mode(mode: Mode) -> str:
    return f"{mode} mode: {MODES[mode]}"


def show_standing(done: str, standing: Standing, *, json: bool) -> None:
    """What was done to an agent, and where that leaves it."""
    output.answer(
        standing, f"{done} {standing.agent} has trust {trust(standing)} and {penalty(standing)}.", as_json=json
    )


def show_receipt(what: str, receipt: Receipt, *, json: bool) -> None:
    done = f"{receipt.id} was already on the record." if receipt.duplicate else f"Recorded {what} as {receipt.id}."
    now = f"{receipt.agent} has trust {mark(receipt.trust)} and {penalty(receipt)}"
    output.answer(receipt, f"{done} {now}.", as_json=json)


def show_exhibits(case: Case | None) -> None:
    if case and case.exhibits:
        output.heading("The tasks behind it")
        output.table((">entry", "at (UTC)", "outcome", "task", "type", "error"), map(_exhibit, case.exhibits))
    if traces := case and dict.fromkeys(trace for finding in case.findings for trace in finding.trace_ids):
        output.say(f"Traces to look at: {', '.join(traces)}")


def _exhibit(task: Exhibit) -> output.Cells:
    outcome = task.outcome if task.quality is None else f"{task.outcome} ({task.quality:.2f})"
    if task.source not in (None, RECORD, GRADE):
        outcome += f", by {task.source}"
    return str(task.seq), output.moment(task.at), outcome, task.task_id, task.task_type, task.error_class
