"""Acting on penalties: applying, appealing, reviewing and lifting them, and looking at one or at the review queue."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from fairmark.cli.discipline import penalty_figures
from fairmark.cli.shared import output, phrases
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, TARGET, Agent, Change, Json, Reason, Target
from fairmark.model.discipline_views import PenaltyView, ReviewView
from fairmark.model.spelling import spoken
from fairmark.model.terms import Grounds, Verdict

PenaltyId = Annotated[str, Parameter(help="The penalty, as `penalty status` names it.")]
Action = Literal["approve", "deny", "uphold", "reduce", "overturn"]

_VERDICTS: dict[Action, Verdict] = {
    "approve": "overturn",
    "deny": "uphold",
    "uphold": "uphold",
    "reduce": "reduce",
    "overturn": "overturn",
}

app = App(name="penalty", help="See, appeal, review and set penalties.\n\nExample: fairmark penalty status")
for _command in (penalty_figures.status, penalty_figures.progress, penalty_figures.fairness, penalty_figures.report):
    app.command(_command)


@app.command
def show(penalty_id: PenaltyId, *, target: Target = TARGET, json: Json = False) -> None:
    """Show one penalty, past or present: its plan, its reviews and the tasks behind it.

    Example: fairmark penalty show penalty-42
    """
    with open_fleet(target) as fleet:
        penalty = fleet.penalty(penalty_id)
    if json:
        output.json(penalty)
    else:
        penalty_figures.describe(penalty)
        phrases.show_exhibits(penalty.case)


@app.command
def apply(agent: Agent, level: int, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Set an agent's level by hand. It holds in every mode.

    Example: fairmark penalty apply coder 3 --reason "Pushed to main"

    Args:
        level: From 1 (a warning) to 6 (suspended).
    """
    with open_fleet(change, create=True) as fleet:
        penalty = fleet.penalize(agent, level, reason=reason, actor=change.actor)
    _show(f"Applied {penalty.penalty_id}.", penalty, json=json)


@app.command
def appeal(
    penalty_id: PenaltyId,
    *,
    reason: Reason = None,
    grounds: Grounds | None = None,
    evidence: str | None = None,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Appeal a penalty. It stays in force until the review.

    Example: fairmark penalty appeal --penalty-id=penalty-42 --reason="The API was down"

    Args:
        grounds: What was wrong with it. By default, context_ignored.
        evidence: Anything that bears it out. A second appeal needs new evidence.
    """
    with open_fleet(change, create=True) as fleet:
        penalty = fleet.appeal(penalty_id, grounds=grounds, reason=reason, evidence=evidence, actor=change.actor)
    _show(f"Appealed. The review is due at {output.utc(penalty.reviews[-1].due_at)}.", penalty, json=json)


@app.command
def review(
    penalty_id: PenaltyId,
    action: Action,
    *,
    reason: Reason = None,
    level: int | None = None,
    change: Change = CHANGE,
    json: Json = False,
) -> None:
    """Decide a review, or on a committee cast a vote.

    Example: fairmark penalty review --penalty-id=penalty-42 --action=approve

    Args:
        action: To approve the appeal is to overturn the penalty, and to deny it is to uphold it.
        level: With reduce, the level to go to. By default, one down.
    """
    with open_fleet(change, create=True) as fleet:
        penalty = fleet.review(penalty_id, _VERDICTS[action], level=level, reason=reason, actor=change.actor)
    verdict = next((review.verdict for review in reversed(penalty.reviews)), None)
    _show(f"Verdict: {verdict}." if verdict else "Voted. The committee has yet to decide.", penalty, json=json)


@app.command
def restore(penalty_id: PenaltyId, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Withdraw the verdict that overturned a penalty. Its failures count again, and its review is open again.

    Example: fairmark penalty restore penalty-42 --reason "The wrong agent"
    """
    with open_fleet(change) as fleet:
        penalty = fleet.withdraw_overturn(penalty_id, reason=reason, actor=change.actor)
    _show("The verdict is withdrawn.", penalty, json=json)


@app.command
def lift(penalty_id: PenaltyId, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """End a fair penalty, and accept the agent's present rate as its normal.

    Example: fairmark penalty lift penalty-42 --reason "Its work is harder now"
    """
    with open_fleet(change, create=True) as fleet:
        penalty = fleet.lift(penalty_id, reason=reason, actor=change.actor)
    _show("Lifted.", penalty, json=json)


@app.command
def queue(*, target: Target = TARGET, json: Json = False) -> None:
    """List the open reviews, in the order to take them.

    Example: fairmark penalty queue
    """
    with open_fleet(target) as fleet:
        reviews = fleet.reviews()
    headers = ("penalty", "agent", "level", "due (UTC)", "why")
    output.listing({"reviews": reviews}, headers, map(_row, reviews), empty="No review is waiting.", as_json=json)


def _row(review: ReviewView) -> output.Cells:
    due = output.moment(review.due_at) + (" overdue" if review.overdue else "")
    return review.penalty_id, review.agent, phrases.penalty(review), due, ", ".join(map(spoken, review.causes))


def _show(done: str, penalty: PenaltyView, *, json: bool) -> None:
    now = f"is at {phrases.penalty(penalty)}" if penalty.level else "is free of it"
    output.answer(penalty, f"{done} {penalty.agent} {now}.", as_json=json)
