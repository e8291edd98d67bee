from collections import Counter
from datetime import timedelta

import pytest

from scenario import START, work

PRIORITIES = ["P0", "P1", "P2", "P3"]


def with_trust(fleet, **scores):
    for agent, score in scores.items():
        fleet.register(agent)
        fleet.set_trust(agent, score)


def test_the_outcome_takes_its_fields_from_the_assignment(fleet):
    fleet.register("coder", provider="anthropic")
    job = fleet.assign(task_type="api", priority="P1")
    fleet.record(job.agent, "success", task_id=job.task_id, cost_usd=0.12)
    assert (fleet.standing("coder").trust, fleet.predict("coder", "api").tasks) == (53, 1)


@pytest.mark.parametrize(("trust", "highest"), [(70, 0), (69, 1), (50, 1), (49, 2), (30, 2), (29, 3), (1, 3), (0, 4)])
def test_trust_says_how_important_a_task_may_be(fleet, trust, highest):
    fleet.configure(policy={"routing": {"never_strand": False}})
    with_trust(fleet, coder=trust)
    assert [p for p in PRIORITIES if fleet.assign(priority=p).agent] == PRIORITIES[highest:]


@pytest.mark.parametrize(
    ("pattern", "tier", "hardest", "qa", "supervised"),
    [
        ("." * 8 + "xx", "A", 1, "standard", False),
        ("." * 6 + "x" * 4, "B", 0.66, "full", False),
        ("." * 4 + "x" * 6, "C", 1 / 3, "strict", False),
        ("." + "x" * 9, "D", 1 / 3, "strict", True),
    ],
)
def test_the_tier_says_how_hard_a_task_may_be_and_how_it_is_checked(
    fleet, clock, pattern, tier, hardest, qa, supervised
):
    fleet.configure(policy={"routing": {"never_strand": False}, "discipline": {"highest_automatic_level": 1}})
    work(fleet, clock, "coder", pattern)
    assert fleet.set_trust("coder", 60).tier == tier
    assert max(d for d in (1 / 3, 0.34, 0.66, 2 / 3, 1) if fleet.assign(difficulty=d).agent) == hardest
    job = fleet.assign()
    assert (job.agent, job.qa, job.supervised) == ("coder", qa, supervised)


def test_tier_s_is_sampled_except_in_classic_and_never_skipped_while_watched(fleet, classic, clock):
    for each in (fleet, classic):
        work(each, clock, "coder", "." * 10)
    assert 20 < Counter(fleet.assign().qa for _ in range(400))["standard"] < 60
    assert {classic.assign().qa for _ in range(50)} == {"skipped"}
    fleet.set_trust("coder", 45)
    assert {fleet.assign().qa for _ in range(20)} == {"standard"}


def test_the_best_at_the_type_wins_and_the_reason_names_the_runner_up(fleet, clock):
    for task_type, better, worse in [("api", "a", "b"), ("db", "b", "a")]:
        work(fleet, clock, better, "." * 30, task_type=task_type)
        work(fleet, clock, worse, "..x" * 10, task_type=task_type)
    assert [fleet.assign(task_type, priority="P1").agent for task_type in ("api", "db")] == ["a", "b"]
    assert "Next was b" in fleet.assign("api", priority="P1").reason


def test_excellent_agents_are_first_in_line_for_p0(fleet, clock):
    work(fleet, clock, "able", "." * 40)
    work(fleet, clock, "senior", "...x" * 10)
    with_trust(fleet, able=89, senior=90)
    assert (fleet.assign(priority="P0").agent, fleet.assign(priority="P1").agent) == ("senior", "able")


def test_value_weighs_the_chance_against_the_cost(fleet, clock):
    work(fleet, clock, "dear", "." * 60, cost_usd=1)
    work(fleet, clock, "cheap", "...x" * 15, cost_usd=0.01)
    assert [fleet.assign(value_usd=value).agent for value in (1, 1000)] == ["cheap", "dear"]


def test_a_newcomer_gets_found(fleet, clock):
    work(fleet, clock, "veteran", "....x" * 20)
    fleet.register("newcomer")
    chosen = []
    for n in range(200):
        job = fleet.assign()
        fleet.record(job.agent, "failure" if job.agent == "veteran" and n % 5 == 0 else "success", task_id=job.task_id)
        chosen.append(job.agent)
    assert chosen[-50:].count("newcomer") > 25


def test_classic_gives_p0_to_the_highest_trust_over_70_and_rotates_p2_over_40(classic):
    with_trust(classic, a=70, b=41, c=40)
    assert classic.assign(priority="P0").agent is None
    assert [classic.assign().agent for _ in range(4)] == ["a", "b", "a", "b"]
    with_trust(classic, b=71, c=80)
    assert classic.assign(priority="P0").agent == "c"


def test_types_among_and_retirement_narrow_the_field(fleet):
    fleet.register("dba", task_types=["db"])
    assert fleet.assign("api").agent is None
    fleet.register("coder")
    assert (fleet.assign("api").agent, fleet.assign("db", among=["dba"]).agent) == ("coder", "dba")
    assert fleet.assign(among=[]).agent is None
    fleet.retire("coder")
    fleet.record("coder", "success")
    assert fleet.assign("api").agent is None
    fleet.register("coder")
    assert fleet.assign("api").agent == "coder"


def test_work_is_not_stranded_but_never_goes_to_a_critical_agent(fleet):
    with_trust(fleet, shaky=10, gone=0)
    job = fleet.assign(priority="P0", difficulty="hard")
    assert (job.agent, job.supervised) == ("shaky", True)
    assert fleet.assign(among=["gone"]).agent is None


def test_capacity_is_held_until_the_outcome_or_the_end_of_the_lease(fleet, clock):
    fleet.register("coder", capacity=1)
    first = fleet.assign()
    clock.advance(minutes=20)
    refused = fleet.assign(priority="P0")
    assert (refused.agent, refused.retry_after) == (None, 40 * 60)
    fleet.record("coder", "cancelled", task_id=first.task_id)
    assert fleet.assign(deadline=START + timedelta(minutes=25)).agent == "coder"
    clock.advance(minutes=5)
    assert fleet.assign().agent == "coder"
    assert (fleet.standing("coder").trust, fleet.standing("coder").graded) == (50, 0)


def probes_of(fleet, outcome, tasks, priority="P2"):
    probes = []
    for _ in range(tasks):
        job = fleet.assign(priority=priority)
        fleet.record(job.agent, outcome if job.probe else "success", task_id=job.task_id)
        assert job.supervised or not job.probe
        probes.append(job.probe)
    return probes


def test_probes_are_low_risk_at_most_one_in_ten_and_never_none(fleet):
    with_trust(fleet, good=80, a=10, b=10)
    assert not any(probes_of(fleet, "failure", 30, "P1"))
    probes = probes_of(fleet, "failure", 800)
    assert all(sum(probes[start : start + 10]) <= 1 for start in range(len(probes)))
    assert sum(probes[:400]) > sum(probes[400:]) > 0


def test_probes_are_a_way_back_from_probation(fleet):
    with_trust(fleet, good=80, coder=20)
    probes_of(fleet, "success", 100)
    assert fleet.standing("coder").trust >= 30
