import pytest

from scenario import START, work


def collapse(fleet, clock):
    work(fleet, clock, "coder", "." * 100 + "r" * 22, qa="fail")
    return fleet.standing("coder")


def test_a_new_fleet_enforces(fleet, clock):
    standing = collapse(fleet, clock)
    assert (fleet.settings().mode, standing.trust) == ("enforce", 0)
    assert standing.enforced_level == standing.level >= 2
    assert fleet.assign().agent is None


def test_shadow_shows_what_it_does_not_enforce_until_it_is_switched(fleet, clock):
    fleet.configure(mode="shadow")
    standing = collapse(fleet, clock)
    assert (standing.trust, standing.level >= 2, standing.enforced_level) == (0, True, 0)
    assert "not enforced" in fleet.explain("coder").penalty
    job = fleet.assign(priority="P0", difficulty="hard")
    assert (job.agent, job.supervised) == ("coder", False)
    fleet.configure(mode="enforce")
    assert fleet.assign().agent is None


def test_manual_logs_events_and_moves_nothing(fleet, clock):
    fleet.configure(mode="manual")
    collapse(fleet, clock)
    fleet.note("coder", "production_bug")
    fleet.note("coder", "blocked")
    fleet.amend("#5", "rejected", qa="escalated")
    clock.advance(days=2)
    details = fleet.details("coder")
    assert (details.standing.trust, details.standing.level, details.standing.tasks) == (50, 0, 122)
    assert (details.figures.balance, details.figures.production_bugs) == (0, 1)


def test_in_manual_mode_an_incident_leaves_trust_to_people(fleet):
    fleet.record("coder", "failure")
    fleet.configure(mode="manual")
    assert fleet.incident(start=START).excused == 1
    assert fleet.standing("coder").trust == 45


@pytest.mark.parametrize("mode", ["manual", "shadow", "enforce"])
def test_what_people_set_holds_in_every_mode(fleet, mode):
    fleet.configure(mode=mode)
    fleet.register("coder")
    fleet.set_trust("coder", 0)
    assert fleet.assign().agent is None
    fleet.set_trust("coder", 50)
    assert fleet.assign().agent == "coder"


def test_a_rollout_can_start_with_warnings_only(fleet, clock):
    fleet.configure(policy={"discipline": {"highest_automatic_level": 1}})
    assert collapse(fleet, clock).level == 1
