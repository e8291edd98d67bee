"""A fleet whose work is all P1 still leaves a way back from an early failure."""

import pytest

from scenario import work


@pytest.fixture
def unlucky(fleet, clock):
    """The better agent is just short of the trust that P1 needs."""
    work(fleet, clock, "middling", "..x" * 10)
    work(fleet, clock, "better", "." * 30)
    while fleet.standing("better").trust >= 50:
        fleet.note("better", "production_bug")
    return fleet


def assignments(fleet, priorities):
    jobs = []
    for priority in priorities:
        jobs.append(job := fleet.assign(priority=priority, among=["middling"] if priority == "P2" else None))
        fleet.record(job.agent, "success" if job.agent == "better" else "cancelled", task_id=job.task_id)
    return jobs


def test_the_best_agent_earns_its_trust_back_on_supervised_probes(unlucky):
    jobs = assignments(unlucky, ["P1"] * 60)

    probes = [number for number, job in enumerate(jobs) if job.probe]
    assert probes[:2] == [9, 19]
    assert all(jobs[number].agent == "better" and jobs[number].supervised for number in probes)
    assert (jobs[-1].agent, jobs[-1].probe) == ("better", False)


def test_p1_is_not_risked_while_there_is_lesser_work(unlucky):
    assert {job.agent for job in assignments(unlucky, ["P1", "P1", "P1", "P2"] * 15)} == {"middling"}


def test_p0_is_never_risked(unlucky):
    unlucky.set_trust("middling", 95, reason="it is known")
    assert {job.agent for job in assignments(unlucky, ["P0"] * 30)} == {"middling"}


def test_trust_that_a_person_set_keeps_the_agent_off_p1(unlucky):
    unlucky.set_trust("better", 40, reason="not on important work")
    assert {job.agent for job in assignments(unlucky, ["P1"] * 30)} == {"middling"}
