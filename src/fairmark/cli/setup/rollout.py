"""`fairmark rollout`: a new version of an agent, tried on a share of its work."""

from cyclopts import App

from fairmark.cli.shared import output
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, TARGET, Agent, Change, Json, Reason, Target
from fairmark.model.spelling import spoken

app = App(name="rollout")


@app.default
def start(agent: Agent, version: str, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Try a new version on a growing share of an agent's low-risk work.

    Giving it again resumes a rollout that has stopped. If the agent has the name of a command below, use --agent.

    Example: fairmark rollout coder v2

    Args:
        version: The new version. An outcome counts for it only if it states this.
    """
    with open_fleet(change) as fleet:
        rollout = fleet.rollout(agent, version, reason=reason, actor=change.actor)
    output.answer(rollout, rollout.summary, as_json=json)


@app.command
def pause(agent: Agent, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Give the new version no more work, and keep its evidence.

    Example: fairmark rollout pause coder
    """
    with open_fleet(change) as fleet:
        rollout = fleet.pause_rollout(agent, reason=reason, actor=change.actor)
    output.answer(rollout, rollout.summary, as_json=json)


@app.command
def promote(agent: Agent, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """End the rollout, and make its version the agent's.

    Example: fairmark rollout promote coder
    """
    with open_fleet(change) as fleet:
        rollout = fleet.promote(agent, reason=reason, actor=change.actor)
    output.answer(rollout, rollout.summary, as_json=json)


@app.command
def roll_back(agent: Agent, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Stop the rollout, or undo its promotion.

    Example: fairmark rollout roll-back coder --reason "It leaks the prompt"
    """
    with open_fleet(change) as fleet:
        rollout = fleet.roll_back(agent, reason=reason, actor=change.actor)
    output.answer(rollout, rollout.summary, as_json=json)


@app.command(name="list")
def list_(agent: str | None = None, *, target: Target = TARGET, json: Json = False) -> None:
    """List rollouts, the newest first.

    Example: fairmark rollout list coder

    Args:
        agent: Only this agent's.
    """
    with open_fleet(target) as fleet:
        rollouts = fleet.rollouts(agent)
    rows = ((r.agent, r.version, spoken(r.state), output.moment(r.started_at), r.summary) for r in rollouts)
    headers = ("agent", "version", "state", "started (UTC)", "")
    output.listing({"rollouts": rollouts}, headers, rows, empty="There has been no rollout.", as_json=json)
