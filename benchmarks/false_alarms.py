"""Do `false_alarm_every_tasks` and `false_warning_every_tasks` mean what they say? Count both in blameless fleets."""

from collections.abc import Sequence

from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from fairmark.simulation import simulate


def row(scenario: str, every: int, seeds: Sequence[int]) -> list[str]:
    """One setting for both makes every warning an alarm. Each agent counts once, so the settings must be rare."""
    policy = {"detection": {"false_alarm_every_tasks": every, "false_warning_every_tasks": every}}
    trials = [simulate(scenario, seed=seed, policy=policy) for seed in seeds]
    tasks, outages = sum(trial.tasks for trial in trials), sum(trial.outages_found for trial in trials)
    alarms = sum(fate.verdict == "wronged" for trial in trials for fate in trial.agents)
    return [scenario, f"{every:,}", f"{tasks:,}", str(alarms), f"{tasks // alarms:,}" if alarms else "-", str(outages)]


def main() -> None:
    parser = parser_with_seeds(__doc__, seeds=5)
    parser.add_argument("--every", type=int, nargs="+", default=[10_000], help="default: %(default)s")
    options = parser.parse_args()
    print_table(
        "Blameless agents restricted, under a policy made sensitive enough to count them.",
        ["fleet", "policy: one in", "tasks", "false alarms", "measured: one in", "false outages"],
        (row(scenario, every, seeds_of(options)) for every in options.every for scenario in ("healthy", "hard")),
    )


if __name__ == "__main__":
    main()
