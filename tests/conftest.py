import os

import pytest
from hypothesis import settings

import hypothesis_patch
from fairmark import Fleet
from scenario import Clock
from services import Relay, postgres_database, sql

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
hypothesis_patch.install()
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or importing LiteLLM fetches prices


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


@pytest.fixture(scope="session")
def _database():
    with postgres_database() as url:
        yield url


@pytest.fixture
def postgres(_database):
    """The URL of an empty PostgreSQL database. Emptying one is much quicker than making another."""
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
    sql(_database, f"SELECT pg_terminate_backend(pid) {others}; DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return _database


@pytest.fixture
def relay(postgres):
    """A relay to that database. It is in the clear, so that it can tell which statement is passing."""
    with Relay(f"{postgres}{'&' if '?' in postgres else '?'}sslmode=disable", 5432) as relay:
        yield relay
