"""Results that several commands print, said one way."""

from fairmark.cli.shared import output
from fairmark.core.routing import levels
from fairmark.model.discipline_views import CourseView, PenaltyView
from fairmark.model.evidence import Case, Exhibit
from fairmark.model.spelling import spoken
from fairmark.model.terms import Mode
from fairmark.model.views import Receipt, Standing

MODES: dict[Mode, str] = {
    "manual": "scores and penalties change only by hand",
    "shadow": "automatic penalties are shown, but restrict nobody",
    "enforce": "automatic penalties restrict agents",
}


level = levels.named


def trust(standing: Standing) -> str:
    return f"{output.number(standing.trust)} ({spoken(standing.status)})"


def penalty(of: Standing | PenaltyView) -> str:
    if of.enforced_level >= of.level:
        return level(of.level)
    return level(of.level) + (f", enforced as {of.enforced_level}" if of.enforced_level else ", not enforced")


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
    now = f"{receipt.agent} has trust {output.number(receipt.trust)} and {level(receipt.level)}"
    output.answer(receipt, f"{done} {now}.", as_json=json)


def show_exhibits(case: Case | None) -> None:
    if case and case.exhibits:
        output.heading("The tasks behind it")
        output.table((">entry", "at (UTC)", "outcome", "task", "type", "error"), map(_exhibit, case.exhibits))


def _exhibit(task: Exhibit) -> output.Cells:
    outcome = task.outcome if task.quality is None else f"{task.outcome} ({task.quality:.2f})"
    return str(task.seq), output.moment(task.at), outcome, task.task_id, task.task_type, task.error_class
