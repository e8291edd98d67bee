import pytest
from hypothesis import settings

from fairmark import Fleet
from scenario import Clock

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def fleet(clock):
    with Fleet(":memory:", clock=clock, seed=1) as fleet:
        yield fleet


@pytest.fixture
def classic(clock):
    with Fleet(":memory:", clock=clock, seed=1, policy="classic") as fleet:
        yield fleet
