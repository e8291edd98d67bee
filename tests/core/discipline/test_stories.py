"""Two whole stories. Each ends the same whether or not the store is closed and reopened at every step."""

from contextlib import contextmanager

import pytest

from fairmark import Fleet
from scenario import Clock, work

PEERS = ["a", "b", "c", "d"]


class Stage:
    def __init__(self, path, policy, reopen):
        self.path, self.clock, self.reopen = path, Clock(), reopen
        self.fleet = Fleet(path, clock=self.clock, seed=1, policy=policy)
        for _ in range(6):
            with self.step() as fleet:
                self.clock.advance(hours=1)
                fleet.record_many({"agent": name, "outcome": "success"} for name in ["coder", *PEERS] * 10)
        self.clock.advance(hours=2)

    @contextmanager
    def step(self):
        yield self.fleet
        if self.reopen:
            self.fleet.close()
            self.fleet = Fleet(self.path, clock=self.clock, seed=1)

    def work_until(self, letter, condition):
        for _ in range(200):
            with self.step() as fleet:
                if condition(fleet.progress("coder")):
                    return
                work(
                    fleet,
                    self.clock,
                    "coder",
                    letter * 3,
                    seconds=170,
                    error_class="KeyError" if letter == "x" else None,
                )
        raise AssertionError(self.fleet.progress("coder"))

    def ending(self):
        with self.fleet as fleet:
            assert fleet.verify().ok
            return fleet.log(decisions_only=True, limit=1000), fleet.standing("coder"), fleet.admit("coder")


def degrades_and_returns(stage):
    stage.work_until("x", lambda progress: progress.level == 5)
    with stage.step() as fleet:
        penalty = fleet.penalties("coder")[0]
        levels = [step.level for step in penalty.steps]
        assert levels == sorted(levels) and len(set(levels)) >= 3
        admission = fleet.admit("coder")
        assert admission.limits.supervised and '"KeyError"' in admission.brief

    stage.work_until(".", lambda progress: progress.status == "on_trial")
    with stage.step() as fleet:
        assert fleet.penalty(penalty.id).ending == "graduated"
        assert fleet.standing("coder").level == 0

    stage.work_until(".", lambda progress: progress.status == "clear")
    with stage.step() as fleet:
        assert fleet.notices("coder")[-1].text == "Your trial is over: released early."
        assert fleet.admit("coder", priority="P1").limits.compute == 1
        assert fleet.assign(among=["coder"], priority="P1").supervised is False
        assert fleet.alerts() == ()


def is_wronged_and_made_whole(stage):
    before = stage.fleet.standing("coder")
    stage.work_until("x", lambda progress: progress.level >= 2)
    stage.clock.advance(minutes=10)
    with stage.step() as fleet:
        penalty_id = fleet.standing("coder").penalty_id
        assert fleet.standing("coder").trust < before.trust and fleet.admit("coder").limits.compute < 1
        fleet.appeal(penalty_id, grounds="systemic_issue", reason="The database was down.", actor="coder")
    for reviewer in ["on-call", "a"] if stage.fleet.settings().policy.appeals.seats else ["on-call"]:
        with stage.step() as fleet:
            assert [review.penalty_id for review in fleet.reviews()] == [penalty_id]
            fleet.review(penalty_id, "overturn", actor=reviewer)
    with stage.step() as fleet:
        after, penalty, limits = fleet.standing("coder"), fleet.penalty(penalty_id), fleet.admit("coder").limits
        assert (after.level, after.trust, after.reputation) == (0, before.trust, before.reputation)
        assert (penalty.unfair, penalty.appeal_status) == (True, "won")
        assert (limits.compute, limits.rate_per_hour, limits.supervised) == (1, None, False)
        assert any("overturned" in notice.text for notice in fleet.notices("coder"))
        assert fleet.fairness().false_positive_rate == 1


# Classic's fixed windows would shut this agent out by trust, and suspend it, before it had a chance to heal.
LENIENT_CLASSIC = {"preset": "classic", "trust": {"failure_floor": 1}, "retraining": {"failed_courses": 5}}


@pytest.mark.parametrize("policy", ["default", LENIENT_CLASSIC], ids=["default", "classic"])
@pytest.mark.parametrize("story", [degrades_and_returns, is_wronged_and_made_whole])
def test_a_story_ends_the_same_however_often_the_store_is_reopened(tmp_path, story, policy):
    endings = []
    for reopen in (False, True):
        stage = Stage(tmp_path / f"{reopen}.db", policy, reopen)
        story(stage)
        endings.append(stage.ending())
    assert endings[0] == endings[1]
