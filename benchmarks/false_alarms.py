"""Do `false_alarm_every_tasks` and `false_warning_every_tasks` mean what they say? Count both in blameless fleets."""

from collections.abc import Sequence

from benchmarks.field_work import Recipe, Runs, steps
from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from fairmark import Fleet
from fairmark.core.routing.levels import REDUCED
from fairmark.simulation import VirtualClock, simulate

FLEETS = ("healthy", "hard", "runs")
IN_RUNS = Recipe(agents=30, tasks=1440, runs=Runs())  # as much work as a simulated fleet's
Counts = tuple[int, int, int]  # tasks, agents wronged, outages found


def simulated(scenario: str, policy: dict[str, object], seed: int) -> Counts:
    trial = simulate(scenario, seed=seed, policy=policy)
    return trial.tasks, sum(fate.verdict == "wronged" for fate in trial.agents), trial.outages_found


def in_runs(policy: dict[str, object], seed: int) -> Counts:
    clock, wronged, work = VirtualClock(), set(), steps(IN_RUNS, seed)
    with Fleet(":memory:", clock=clock, seed=seed, policy=policy) as fleet:
        for step in work:
            clock.now = step.at
            if fleet.record(step.agent, step.outcome).level >= REDUCED:
                wronged.add(step.agent)
        return len(work), len(wronged), len(fleet.incidents())


def row(scenario: str, every: int, seeds: Sequence[int]) -> list[str]:
    """One setting for both makes every warning an alarm. Each agent counts once, so the settings must be rare."""
    policy = {"detection": {"false_alarm_every_tasks": every, "false_warning_every_tasks": every}}
    counts = (in_runs(policy, seed) if scenario == "runs" else simulated(scenario, policy, seed) for seed in seeds)
    tasks, alarms, outages = map(sum, zip(*counts, strict=True))
    return [scenario, f"{every:,}", f"{tasks:,}", str(alarms), f"{tasks // alarms:,}" if alarms else "-", str(outages)]


def main() -> None:
    parser = parser_with_seeds(__doc__, seeds=5)
    parser.add_argument("--every", type=int, nargs="+", default=[10_000], help="default: %(default)s")
    options = parser.parse_args()
    print_table(
        "Blameless agents restricted, under a policy made sensitive enough to count them.",
        ["fleet", "policy: one in", "tasks", "false alarms", "measured: one in", "false outages"],
        (row(scenario, every, seeds_of(options)) for every in options.every for scenario in FLEETS),
    )


if __name__ == "__main__":
    main()
