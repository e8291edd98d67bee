import json
from collections import Counter

import pytest

from fairmark import FairmarkError
from fairmark.cli.judging.simulate import simulate as command
from fairmark.cli.run import run
from fairmark.simulation import SCENARIOS, Shape, World, simulate

TEAM = Shape(agents=10, hours=16, tasks_per_hour=30)


def verdicts(simulation):
    return sorted(fate.verdict for fate in simulation.agents if fate.verdict != "left_alone")


def failure_rate(attempts):
    failed = [attempt.failed for attempt in attempts]
    return sum(failed) / len(failed)


def test_a_seed_fixes_the_whole_trial():
    shape = Shape(agents=4, hours=4)
    assert simulate("lemon", shape=shape, seed=3) == simulate("lemon", shape=shape, seed=3)
    assert simulate("lemon", shape=shape, seed=3).agents != simulate("lemon", shape=shape, seed=4).agents


def test_a_world_fails_as_often_as_its_story_says():
    attempts = list(World(SCENARIOS["regress"], Shape(), 0).attempts())
    assert len(attempts) == pytest.approx(30 * 48 * 30, rel=0.02)
    assert len({attempt.agent for attempt in attempts if attempt.faulty}) == 3
    assert failure_rate(a for a in attempts if a.faulty) == pytest.approx(0.4, abs=0.04)
    assert failure_rate(a for a in attempts if not a.faulty) == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("scenario", ["healthy", "hard", "uneven"])
def test_the_blameless_are_left_alone(scenario):
    simulation = simulate(scenario, shape=TEAM)
    assert (verdicts(simulation), simulation.outages_found) == ([], 0)


def test_outages_are_found_and_blamed_on_nobody():
    simulation = simulate("outage", shape=TEAM)
    assert (verdicts(simulation), simulation.outages_found) == ([], 2)


@pytest.mark.parametrize("scenario", ["regress", "lemon"])
def test_only_the_agent_at_fault_is_caught(scenario):
    simulation = simulate(scenario, shape=TEAM)
    (culprit,) = (fate for fate in simulation.agents if fate.at_fault)
    assert verdicts(simulation) == [culprit.verdict] == ["caught"]
    assert 0 < culprit.caught_after_tasks < 100


def test_an_agent_that_is_well_again_is_restored():
    assert verdicts(simulate("recovery", shape=Shape(agents=5, hours=60))) == ["restored"]


def test_fixed_windows_wrong_agents_on_hard_work():
    assert verdicts(simulate("hard", shape=Shape(agents=4, hours=3), policy="classic")) == ["wronged"] * 4


def test_a_fault_too_brief_to_show_is_missed():
    assert verdicts(simulate("creep", shape=Shape(agents=4, hours=1, tasks_per_hour=12))) == ["missed"]


def test_an_unknown_scenario_is_refused_with_the_known_ones():
    with pytest.raises(FairmarkError, match=r"'meltdown'.*healthy"):
        simulate("meltdown")


def test_the_command_reports_who_was_caught(capsys):
    line = ["simulate", "lemon", "--agents", "5", "--hours", "5"]
    assert run([*line, "--json"]) == 0
    (lemon,) = (fate["agent"] for fate in json.loads(capsys.readouterr().out)["agents"] if fate["at_fault"])
    assert run(line) == 0
    printed = capsys.readouterr().out
    assert "1 of 1 at fault" in printed
    assert f"{lemon}  caught" in printed


@pytest.mark.parametrize(
    ("flags", "cause"), [("--agents 1", "agents"), ("--hours nan", "hours"), ("--agents 9999", "at most")]
)
def test_the_command_refuses_an_impossible_fleet(capsys, flags, cause):
    assert run(["simulate", *flags.split()]) == 1
    assert cause in capsys.readouterr().err


def test_the_help_names_every_scenario():
    assert all(name in command.__doc__ for name in SCENARIOS)


def test_a_world_can_have_rare_types_and_uneven_shares_of_work():
    attempts = list(World(SCENARIOS["healthy"], Shape(agents=4, rare_types=20, busiest_over_idlest=8), 0).attempts())
    assert len({attempt.task_type for attempt in attempts}) == 3 + 20
    tasks = sorted(Counter(attempt.agent for attempt in attempts).values())
    assert [count / tasks[0] for count in tasks] == pytest.approx([1, 2, 4, 8], rel=0.15)
