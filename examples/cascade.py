"""Cheap first, and stronger on failure. The agents here are simulated."""

from collections import Counter
from random import Random

from fairmark import Fleet

AGENTS = {"small": (0.8, 0.002), "medium": (0.9, 0.01), "large": (0.97, 0.08)}  # chance of success, and cost
luck, solved_by = Random(1), Counter()

with Fleet(":memory:", seed=1) as fleet:
    for name in AGENTS:
        fleet.register(name)
    for number in range(500):
        # The first try goes to the cheapest that is good enough. A retry passes over whoever has failed the task.
        for min_chance in (0.7, None, None):
            job = fleet.assign("support", task_id=f"ticket-{number}", min_chance=min_chance)
            chance, cost = AGENTS[job.agent]
            solved = luck.random() < chance
            fleet.record(job.agent, "success" if solved else "failure", task_id=job.task_id, cost_usd=cost)
            if solved:
                solved_by[job.agent] += 1
                break
    spent = sum(fleet.details(name).figures.cost_usd or 0 for name in AGENTS)

print(f"Solved {solved_by.total()} of 500 for ${spent:.2f}, where large alone would cost $40: {dict(solved_by)}")
