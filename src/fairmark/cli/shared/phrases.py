"""Results that several commands print, said one way."""

from fairmark.cli.shared import output
from fairmark.core.routing import levels
from fairmark.model.discipline_views import CourseView
from fairmark.model.evidence import Case
from fairmark.model.spelling import spoken
from fairmark.model.terms import Mode
from fairmark.model.views import Receipt, Standing

MODES: dict[Mode, str] = {
    "manual": "scores and penalties change only by hand",
    "shadow": "automatic penalties are shown, but restrict nobody",
    "enforce": "automatic penalties restrict agents",
}


level = levels.named


def penalty(standing: Standing) -> str:
    return enforced(standing.level, standing.enforced_level)


def enforced(number: int, enforced_level: int) -> str:
    if enforced_level >= number:
        return level(number)
    return level(number) + (f", enforced as {enforced_level}" if enforced_level else ", not enforced")


def stage_tasks(course: CourseView) -> str | None:
    return f"{course.tasks_done} done, at least {course.tasks_needed} needed" if course.tasks_needed else None


def mode(mode: Mode) -> str:
    return f"{mode} mode: {MODES[mode]}"


def show_standing(done: str, standing: Standing, *, json: bool) -> None:
    """What was done to an agent, and where that leaves it."""
    if json:
        output.json(standing)
        return
    trust = f"{output.number(standing.trust)} ({spoken(standing.status)})"
    output.say(f"{done} {standing.agent} has trust {trust} and {penalty(standing)}.")


def show_receipt(what: str, receipt: Receipt, *, json: bool) -> None:
    if json:
        output.json(receipt)
        return
    done = f"{receipt.id} was already on the record." if receipt.duplicate else f"Recorded {what} as {receipt.id}."
    output.say(f"{done} {receipt.agent} has trust {output.number(receipt.trust)} and {level(receipt.level)}.")


def show_exhibits(case: Case | None) -> None:
    if case and case.exhibits:
        output.heading("The tasks behind it")
        output.table(
            (">entry", "at (UTC)", "outcome", "task", "type", "error"),
            (
                (
                    str(task.seq),
                    output.moment(task.at),
                    task.outcome if task.quality is None else f"{task.outcome} ({task.quality:.2f})",
                    task.task_id or output.ABSENT,
                    task.task_type or output.ABSENT,
                    task.error_class or output.ABSENT,
                )
                for task in case.exhibits
            ),
        )
