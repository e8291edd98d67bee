"""A short run of the simulator, and proof that it can fail."""

from collections import Counter

import pytest

from fairmark import FairmarkError, StoreError
from fairmark.engine import engine
from fairmark.store.sqlite import SqliteStore
from store.simulator import FAULTS, simulate


def test_a_fleet_comes_through_every_kind_of_fault():
    struck = sum((simulate(seed, 200) for seed in range(2)), Counter())
    assert {*FAULTS, "wrong clock", "prune", "forget"} <= struck.keys()


def acknowledges_a_failed_commit(patch):
    def writing(store, work):
        results = []
        try:
            store._transaction("BEGIN IMMEDIATE", lambda: results.append(work()))
        except StoreError:
            if not results:
                raise
        return results[0]

    patch.setattr(SqliteStore, "writing", writing)


def forgets_ids(patch):
    patch.setattr(SqliteStore, "by_keys", lambda *_: [])


def keeps_its_state_after_an_erasure(patch):
    patch.setattr(engine.Engine, "adopt", lambda *_: None)


def never_believes_the_clock(patch):
    patch.setattr(engine, "is_to_be_believed", lambda *_: False)


@pytest.mark.parametrize(
    "plant", [acknowledges_a_failed_commit, forgets_ids, keeps_its_state_after_an_erasure, never_believes_the_clock]
)
def test_it_finds_a_planted_fault_and_names_the_seed(monkeypatch, plant):
    plant(monkeypatch)
    with pytest.raises((AssertionError, FairmarkError), match="--seed"):
        for seed in range(20):
            simulate(seed, 80)
