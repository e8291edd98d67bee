"""Retraining: `course` and its subcommands, and `brief`."""

from cyclopts import App

from fairmark.cli.discipline.penalty_figures import show_progress
from fairmark.cli.shared import output, phrases
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, TARGET, Agent, Change, Flag, Json, Reason, Target
from fairmark.model.discipline_views import CourseView, Progress
from fairmark.model.spelling import spoken

app = App(name="course", help="Start, supervise and sign off retraining.\n\nExample: fairmark course list")


def brief(agent: Agent, *, target: Target = TARGET, json: Json = False) -> None:
    """Print an agent's brief, ready to paste into its prompt.

    Example: fairmark brief coder
    """
    with open_fleet(target) as fleet:
        written = fleet.brief(agent)
    if json:
        output.json(written)
    else:
        output.document(written.text)


@app.command
def start(
    agent: Agent, *, cross: Flag = False, reason: Reason = None, change: Change = CHANGE, json: Json = False
) -> None:
    """Start a course. It uses real work, and does not raise the agent's level.

    Example: fairmark course start coder

    Args:
        cross: Cross-train on its weak task types, instead of retraining.
    """
    with open_fleet(change, create=True) as fleet:
        progress = (fleet.cross_train if cross else fleet.retrain)(agent, reason=reason, actor=change.actor)
    _show(progress, json=json)


@app.command
def account(agent: Agent, text: str, *, change: Change = CHANGE, json: Json = False) -> None:
    """Add the agent's own account of its failures, before practice begins.

    Example: fairmark course account coder "The schema changed under me"

    Args:
        text: What it says went wrong.
    """
    with open_fleet(change, create=True) as fleet:
        progress = fleet.give_account(agent, text, actor=change.actor)
    _show(progress, json=json)


@app.command
def check_in(
    agent: Agent, *, task_id: str | None = None, text: str | None = None, change: Change = CHANGE, json: Json = False
) -> None:
    """Check in for an agent, and print its supervisor's corrections.

    Example: fairmark course check-in coder --text "Half done"

    Args:
        task_id: The task that it is working on.
        text: How it is getting on.
    """
    with open_fleet(change, create=True) as fleet:
        corrections = fleet.check_in(agent, task_id=task_id, text=text, actor=change.actor)
    if json:
        output.json({"corrections": corrections})
        return
    for line in corrections or ["Checked in. There are no corrections."]:
        output.say(line)


@app.command
def supervise(
    agent: Agent,
    task_id: str,
    *,
    feedback: str | None = None,
    interventions: int = 0,
    rating: float | None = None,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Record what a supervisor saw of one task.

    Example: fairmark course supervise coder task-7 --feedback "Run the tests first"

    Args:
        task_id: The task.
        feedback: A correction, which the agent gets when it checks in.
        interventions: How many times the supervisor stepped in. Over 2 in all fail the task.
        rating: From 0 to 5.
    """
    with open_fleet(change, create=True) as fleet:
        progress = fleet.supervise(
            agent, task_id, feedback=feedback, interventions=interventions, rating=rating, actor=change.actor
        )
    _show(progress, json=json)


@app.command
def sign_off(
    agent: Agent, *, refuse: Flag = False, reason: Reason = None, change: Change = CHANGE, json: Json = False
) -> None:
    """Approve the graduation of an agent that has a named supervisor.

    Example: fairmark course sign-off coder

    Args:
        refuse: Fail the course instead.
    """
    with open_fleet(change, create=True) as fleet:
        progress = fleet.sign_off(agent, approve=not refuse, reason=reason, actor=change.actor)
    _show(progress, json=json)


@app.command(name="list")
def list_(*, target: Target = TARGET, json: Json = False) -> None:
    """List the courses under way.

    Example: fairmark course list
    """
    with open_fleet(target) as fleet:
        courses = fleet.courses()
    headers = ("agent", "course", "why", "stage", "tasks", ">attempt")
    output.listing({"courses": courses}, headers, map(_row, courses), empty="No course is under way.", as_json=json)


def _row(course: CourseView) -> output.Cells:
    tasks = phrases.stage_tasks(course)
    return course.agent, *map(spoken, (course.kind, course.cause, course.stage)), tasks, str(course.attempt)


def _show(progress: Progress, *, json: bool) -> None:
    if json:
        output.json(progress)
    else:
        show_progress(progress)
