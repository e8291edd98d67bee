"""The log is the truth: whatever was done, reading it again gives the state that the writer held."""

import random

import pytest

from fairmark.engine import snapshots
from store.workload import AGENTS, act, state_of


@pytest.mark.parametrize("with_snapshots", [False, True])
@pytest.mark.parametrize("policy", ["default", "classic"])
@pytest.mark.parametrize("seed", range(2))
def test_replay_equals_the_live_state(location, opened, clock, monkeypatch, seed, policy, with_snapshots):
    monkeypatch.setattr(snapshots, "entries_between", lambda _: 150 if with_snapshots else 10**9)
    luck = random.Random(f"{seed}{policy}{with_snapshots}")
    live, follower = opened(location, policy=policy), opened(location)
    for failing in ([], ["a"], [], AGENTS, ["b", "c"], []):
        for _ in range(50):
            act(live, clock, luck, failing)
        assert state_of(live) == state_of(follower) == state_of(opened(location))
    assert live.log(kinds=["penalty_applied"])
    assert live.verify().ok
