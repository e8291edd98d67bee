"""An orchestrator: ask who should take each task, run it, and report how it went."""

import random

from fairmark import Fleet

# Stand-ins for real agents: each one's chance of success at each kind of work.
AGENTS = {"coder": {"api": 0.9, "docs": 0.6}, "writer": {"api": 0.6, "docs": 0.9}}
luck = random.Random(1)

with Fleet(":memory:", seed=1) as fleet:  # give a path, such as "fleet.db", to keep the record
    for name in AGENTS:
        fleet.register(name)

    for task_type in luck.choices(["api", "docs"], k=300):
        job = fleet.assign(task_type=task_type)
        if job.agent is None:  # everyone is busy or restricted: queue the task, and see job.retry_after
            continue
        succeeded = luck.random() < AGENTS[job.agent][task_type]
        fleet.record(job.agent, "success" if succeeded else "failure", task_id=job.task_id)

    for task_type in ("api", "docs"):
        best = fleet.leaderboard(task_type)[0].agent
        print(f"{task_type}: {best}, with a {fleet.predict(best, task_type).probability:.0%} chance of success")
