"""Fair in the field: who is blamed, and how soon, where grades are sampled and late and hard tasks come in runs."""

import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from math import exp, inf
from pathlib import Path
from random import Random
from statistics import median
from typing import NamedTuple

from benchmarks.fair import Alarm, adwin, five_running
from benchmarks.field_work import GAP, Recipe, Runs, Step, steps
from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from fairmark import Fleet
from fairmark.audit import NamedPolicy, audit
from fairmark.core.routing.levels import REDUCED
from fairmark.intake import Options, read_history
from fairmark.policy_files import load_policy
from fairmark.simulation import VirtualClock

Judge = Callable[[Step], bool]  # hears a step, and says whether its agent now stands restricted
NewJudge = Callable[[int], Judge]
Cell = Callable[[NewJudge, Sequence[int]], str]


def fairmark(seed: int) -> Judge:
    clock = VirtualClock()
    fleet = Fleet(":memory:", clock=clock, seed=seed)

    def hear(step: Step) -> bool:
        clock.now = step.at
        if step.is_verdict:
            return fleet.grade(step.id, step.outcome, source="judge").level >= REDUCED
        return fleet.record(step.agent, step.outcome, id=step.id, task_type=step.task_type).level >= REDUCED

    return hear


def baseline(new_alarm: Callable[[], Alarm], seed: int) -> Judge:
    """One alarm for each agent, which hears its verdicts as they come."""
    alarms: defaultdict[str, Alarm] = defaultdict(new_alarm)
    return lambda step: step.outcome != "finished" and alarms[step.agent](step.outcome == "failure")


JUDGES: dict[str, NewJudge] = {
    "fairmark": fairmark,
    "five running": partial(baseline, five_running),
    "ADWIN": partial(baseline, adwin),
}


def wronged(recipe: Recipe, new_judge: NewJudge, seeds: Sequence[int]) -> str:
    count = 0
    for seed in seeds:
        judge = new_judge(seed)
        count += len({step.agent for step in steps(recipe, seed) if judge(step)})
    return f"{count / (recipe.agents * len(seeds)):.1%} ({count} of {recipe.agents * len(seeds)})"


def delay(recipe: Recipe, new_judge: NewJudge, seeds: Sequence[int]) -> str:
    """In the verdicts on faulty work that had come, or where there are only complaints, in its tasks."""
    delays = []
    for seed in seeds:
        judge, count, caught = new_judge(seed), 0, inf
        for step in steps(recipe, seed):
            count += step.is_faulty and (step.outcome == "finished") == (recipe.complained_of is not None)
            if judge(step) and step.agent == "agent-0" and count:
                caught = count
                break
        delays.append(caught)
    return _median_of(delays)


def spot_check(new_judge: NewJudge, seeds: Sequence[int]) -> str:
    restricted = 0
    for seed in seeds:
        luck, judge, work = Random(seed), new_judge(seed), steps(Recipe(5, 600, wrong=0.25, graded=0.05), seed)
        graded = {step.id for step in work if step.is_verdict}
        last = [step for step in work if step.agent == "agent-0" and not step.is_verdict][-30:]
        work += [
            step._replace(at=work[-1].at, outcome="failure" if luck.random() < 0.25 else "success", is_verdict=True)
            for step in last
            if step.id not in graded
        ]
        restricted += "agent-0" in {step.agent for step in work if judge(step)}
    return f"{restricted} of {len(seeds)}"


@contextmanager
def fleet_of(seed: int) -> Iterator[tuple[Fleet, VirtualClock, Random]]:
    clock = VirtualClock()
    with Fleet(":memory:", clock=clock, seed=seed) as fleet:
        yield fleet, clock, Random(seed)


def forecast(seeds: Sequence[int]) -> str:
    errors = []
    for seed in seeds:
        with fleet_of(seed) as (fleet, clock, luck):
            truth = {"poor": 0.5, "fair": 0.7, "good": 0.9}
            for _ in range(2000):
                clock.now += GAP
                for agent, right in truth.items():
                    receipt = fleet.record(agent, "finished")
                    if luck.random() < 0.1:
                        fleet.grade(receipt.id, "success" if luck.random() < right else "failure")
            errors.append(100 * max(abs(fleet.predict(agent).probability - right) for agent, right in truth.items()))
    return f"{median(errors):.1f} (at most {max(errors):.1f})"


def shared_outage(agents: int, routed: bool, seeds: Sequence[int]) -> str:
    """Two good hours, half an hour in which everyone fails 80% of tasks, and a good hour. A task comes every 10 s."""
    blamed = 0
    for seed in seeds:
        with fleet_of(seed) as (fleet, clock, luck):
            wrong, levels = {f"agent-{number}": luck.uniform(0.03, 0.15) for number in range(agents)}, set()
            for agent in wrong:
                fleet.register(agent)
            for number in range(1260):
                clock.now += timedelta(seconds=10)
                job = fleet.assign("work") if routed else None
                agent = job.agent if job and job.agent else luck.choice(list(wrong))
                outcome = "failure" if luck.random() < (0.8 if 720 <= number < 900 else wrong[agent]) else "success"
                levels.add(fleet.record(agent, outcome, task_id=job and job.task_id, task_type="work").level)
            blamed += max(levels) >= REDUCED
    return f"{blamed} of {len(seeds)}"


def cascade(data: Path, seeds: Sequence[int]) -> str:
    """Five agents each try 150 tasks. From then on the best gets only what four middling ones have all failed."""
    results: defaultdict[str, dict[str, str]] = defaultdict(dict)
    with (data / "swebench_bash_only.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            results[row["agent"]][row["task_id"]] = row["outcome"]
    best, *rest = sorted(results, key=lambda agent: -Counter(results[agent].values())["success"])
    restricted, losses = 0, []
    for seed in seeds:
        with fleet_of(seed) as (fleet, clock, luck):
            middling, levels, before = luck.sample(rest[len(rest) // 4 : -len(rest) // 4], 4), set(), 0.0
            for number, task_id in enumerate(luck.sample(list(results[best]), len(results[best]))):
                clock.now += GAP
                before = fleet.predict(best).probability if number == 150 else before
                for agent in (*middling, best):
                    level = fleet.record(agent, results[agent][task_id], task_id=task_id).level
                    levels.add(level * (agent == best))
                    if number >= 150 and results[agent][task_id] == "success":
                        break
            restricted += max(levels) >= REDUCED
            losses.append(100 * (before - fleet.predict(best).probability))
    return f"{restricted} of {len(seeds)}; {median(losses):.1f} (at most {max(losses):.1f})"


def audited(path: Path) -> Counter[str]:
    with read_history([path], Options(derive_ids=False), now=(now := datetime.now(UTC))) as history:
        return Counter(f.kind for f in audit(history, NamedPolicy("default", load_policy("default")), now=now).findings)


def amount(kind: str, field: str, seeds: Sequence[int]) -> str:
    """Three times as much after 300 tasks, with log-normal noise of 0.8, on task types that are 16 times apart."""
    delays, false_alerts = [], 0
    for seed in seeds:
        with fleet_of(seed) as (fleet, clock, luck):
            for number in range(1, 501):
                clock.now += GAP
                for agent in ("agent-0", "agent-1", "agent-2"):
                    size = luck.choice([1, 4, 16])
                    spent = size * exp(luck.gauss(0, 0.8)) * (3 if agent == "agent-0" and number > 300 else 1)
                    fleet.record(agent, "success", task_type=f"size-{size}", **{field: spent})
                alerted = {alert.agent for alert in fleet.alerts() if alert.kind == kind}
                if number > 300 and "agent-0" in alerted:
                    break
            delays.append(number - 300 if "agent-0" in alerted else inf)
            false_alerts += len(alerted - {"agent-0"})
    return f"{_median_of(delays)}; {false_alerts} false"


def drift(seeds: Sequence[int]) -> str:
    """After 1,000 steady tasks, one agent of three slides from 5% failures to 25% over 4,000."""
    rates = []
    for seed in seeds:
        with fleet_of(seed) as (fleet, clock, luck):
            for number in range(-1000, 4000):
                clock.now += GAP
                rate, level = 0.05 + 0.2 * max(0, number) / 4000, 0
                for agent, wrong in (("agent-1", 0.05), ("agent-2", 0.05), ("agent-0", rate)):
                    level = fleet.record(agent, "failure" if luck.random() < wrong else "success").level
                if level >= REDUCED or any(
                    alert.agent == "agent-0" and alert.kind == "drift" for alert in fleet.alerts()
                ):
                    break
            rates.append(rate)
    return f"{median(rates):.1%}"


def _median_of(delays: list[float]) -> str:
    never = f" (never in {delays.count(inf)} of {len(delays)})" if inf in delays else ""
    return ("never" if median(delays) == inf else f"{median(delays):g}") + never


class Row(NamedTuple):
    name: str
    measure: str
    compared: Cell | None = None  # for every judge
    alone: Callable[[Sequence[int]], str] | None = None  # for Fairmark, since no baseline has such a call


def rows(data: Path | None) -> Iterator[Row]:
    sampled = Recipe(4, 3000, fault_after=2000, graded=0.1)
    yield Row("runs", "blameless restricted", partial(wronged, Recipe(10, 1000, runs=Runs())))
    yield Row("runs, one fault", "tasks to catch", partial(delay, Recipe(10, 1000, runs=Runs(), fault_after=500)))
    yield Row("spot check", "restricted", spot_check)
    yield Row("sampled", "graded tasks to catch", partial(delay, sampled))
    yield Row("late", "graded tasks to catch", partial(delay, sampled._replace(graded=0.5, late_hours=(2, 12))))
    yield Row("forecast", "worst error, in points", alone=forecast)
    complaints = Recipe(4, 1500, wrong=0.06, fault_after=1000, faulty_wrong=0.6, complained_of=1 / 3)
    yield Row("complaints", "tasks to catch", partial(delay, complaints))
    one_type = Recipe(4, 2500, fault_after=1500, faulty_wrong=0.7, task_types=10)
    yield Row("one type", "tasks of that type to catch", partial(delay, one_type))
    for agents, routed in ((3, False), (8, False), (3, True), (8, True), (2, False), (2, True)):
        name = f"shared outage, {agents} agents, {'by assign' if routed else 'at random'}"
        yield Row(name, "runs with anyone restricted", alone=partial(shared_outage, agents, routed))
    yield Row("dearer", "tasks to an alert", alone=partial(amount, "dearer", "cost_usd"))
    yield Row("slower", "tasks to an alert", alone=partial(amount, "slower", "duration_s"))
    yield Row("drift", "its failure rate when named", alone=drift)
    if data:
        yield Row("cascade", "restricted; points that its forecast loses", alone=partial(cascade, data))
        yield Row("real order", "regressions found", alone=lambda _: str(audited(data / "humaneval.csv")["worse"]))


def other_rows() -> Iterator[Row]:
    """Shapes on which no constant was chosen."""
    shapes = {
        "mild runs": Recipe(10, 1000, runs=Runs(2, 18, 8)),
        "wild runs": Recipe(10, 1000, runs=Runs(0.2, 1.2, 30)),
        "runs, 2 agents": Recipe(2, 1000, runs=Runs()),
        "runs, 50 agents": Recipe(50, 400, runs=Runs()),
        "runs, 30% graded, late": Recipe(6, 2000, runs=Runs(), graded=0.3, late_hours=(1, 6)),
        "1% graded": Recipe(2, 12_000, wrong=0.1, graded=0.01, faulty_wrong=0.6),
        "late complaints": Recipe(4, 2000, wrong=0.1, faulty_wrong=0.7, complained_of=0.3, late_hours=(0.1, 3)),
    }
    for name, recipe in shapes.items():
        yield Row(name, "blameless restricted", partial(wronged, recipe))
        yield Row(f"{name}, one fault", "to catch", partial(delay, recipe._replace(fault_after=recipe.tasks // 2)))


def main() -> None:
    parser = parser_with_seeds(__doc__, seeds=20)
    parser.add_argument("data", nargs="?", type=Path, help="a folder with humaneval.csv and swebench_bash_only.csv")
    parser.add_argument("--other-shapes", action="store_true", help="run the shapes on which nothing was chosen")
    parser.add_argument("--only", nargs="+", default=[""], help="run the rows whose names begin so")
    parser.add_argument("--judges", nargs="+", choices=JUDGES, default=list(JUDGES))
    options = parser.parse_args()
    seeds = seeds_of(options)

    def cells(row: Row) -> list[str]:
        if row.compared:
            return [row.compared(JUDGES[name], seeds) for name in options.judges]
        return [row.alone(seeds) if row.alone and name == "fairmark" else "-" for name in options.judges]

    wanted = other_rows() if options.other_shapes else rows(options.data)
    print_table(
        "Restricted means level 2 or more at any time. Delays and errors are medians.",
        ["scenario", "measure", *options.judges],
        ([row.name, row.measure, *cells(row)] for row in wanted if row.name.startswith(tuple(options.only))),
    )


if __name__ == "__main__":
    main()
