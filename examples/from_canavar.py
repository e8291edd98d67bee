"""Start a fleet from Canavar's files, and write it back out. The files in canavar/ beside this one are made up."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fairmark import Fleet
from fairmark.intake.canavar import read_canavar, write_canavar

canavar = read_canavar([Path(__file__).with_name("canavar")])

with Fleet(":memory:") as fleet, TemporaryDirectory() as folder:
    fleet.inherit(work=canavar.work_for(fleet), failures=canavar.failures_for(fleet))

    for standing in fleet.leaderboard("typescript"):
        chance = fleet.predict(standing.agent, "typescript").probability
        print(f"{standing.agent}: {standing.tasks} tasks so far, and a {chance:.0%} chance at TypeScript")
    print(fleet.brief("spark"))

    fleet.record("spark", "failure", task_type="typescript", error_class="type-mismatch")
    written = write_canavar(fleet, folder)
    print(f"Exported {written.agents} agents and {written.failures} failures.")
