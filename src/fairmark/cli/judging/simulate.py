"""`fairmark simulate`: try a policy on a fleet whose truth is known."""

from collections import Counter

from fairmark import simulation
from fairmark.cli.shared import output
from fairmark.cli.shared.files import progress_bar
from fairmark.cli.shared.options import Json
from fairmark.model.parsing import parse
from fairmark.simulation import Fate, Shape, Simulation

_USUAL = Shape()


def simulate(
    scenario: str = "regress",
    *,
    agents: int = _USUAL.agents,
    hours: float = _USUAL.hours,
    tasks_per_hour: float = _USUAL.tasks_per_hour,
    seed: int = 0,
    policy: str | None = None,
    json: Json = False,
) -> None:
    """Run a generated fleet whose truth is known, and see who is caught, wronged and restored.

    Example: fairmark simulate recovery --agents 10 --hours 24

    Args:
        scenario: healthy, hard, outage, provider, uneven, regress, creep, hard-regress, lemon or recovery.
        agents: How many agents work.
        hours: For how long, on a virtual clock.
        tasks_per_hour: Each agent's pace.
        seed: Another number gives the same story with other luck.
        policy: Judge under this TOML file or preset.
    """
    shape = parse(Shape, {"agents": agents, "hours": hours, "tasks_per_hour": tasks_per_hour})
    with progress_bar("Simulating") as advance:
        result = simulation.simulate(scenario, shape=shape, seed=seed, policy=policy, progress=advance)
    if json:
        output.json(result)
    else:
        _show(result)


def _show(result: Simulation) -> None:
    verdicts = Counter(fate.verdict for fate in result.agents)
    at_fault = sum(fate.at_fault for fate in result.agents)
    caught = verdicts["caught"] + verdicts["restored"]
    output.say(f"A generated fleet of {len(result.agents):,} agents did {result.tasks:,} tasks. {result.story}")
    output.say()
    output.facts(
        {
            "Caught": f"{caught} of {at_fault} at fault" if at_fault else None,
            "Restored": f"{verdicts['restored']} of {caught} caught" if caught else None,
            "Wronged": f"{verdicts['wronged']} of {len(result.agents):,} restricted while blameless",
            "Outages found": str(result.outages_found),
        }
    )
    if notable := [fate for fate in result.agents if fate.verdict != "left_alone"]:
        output.say()
        output.table(["agent", "verdict", ">caught after tasks", ">highest level", ">level now"], map(_row, notable))


def _row(fate: Fate) -> list[str]:
    numbers = (fate.caught_after_tasks, fate.highest_level, fate.final_level)
    return [fate.agent, fate.verdict, *map(output.number, numbers)]
