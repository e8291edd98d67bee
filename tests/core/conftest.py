import pytest

from fairmark import Fleet
from scenario import work

TEAM = "coder a b c d"


@pytest.fixture
def make(clock):
    """A fleet of five agents. Keywords are sections of the policy."""
    fleets = []

    def build(preset="default", mode=None, *, record=".........." * 6, **sections):
        fleet = Fleet(":memory:", clock=clock, seed=1, mode=mode, policy={"preset": preset, **sections})
        fleets.append(fleet)
        for name in TEAM.split():
            fleet.register(name)
        work(fleet, clock, TEAM, record)
        clock.advance(hours=3)
        return fleet

    yield build
    for fleet in fleets:
        fleet.close()


@pytest.fixture
def team(make):
    return make()


@pytest.fixture
def convict(clock):
    """Has an agent fail until it is restricted, and gives its penalty's id."""

    def fail(fleet, agent="coder", letter="x", **fields):
        for _ in range(60):
            work(fleet, clock, agent, letter, **fields)
            if (standing := fleet.standing(agent)).level >= 2:
                return standing.penalty_id
        raise AssertionError(f"{agent} was never restricted")

    return fail


@pytest.fixture
def until(clock):
    """Repeats a pattern of work, a task every two minutes, until a condition holds."""

    def repeat(fleet, agent, pattern, condition, **fields):
        for letter in pattern * 400:
            if condition():
                return
            work(fleet, clock, agent, letter, seconds=120, **fields)
        raise AssertionError(fleet.progress(agent))

    return repeat
