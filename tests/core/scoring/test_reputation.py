import pytest

from scenario import work


def balance(fleet):
    return fleet.details("coder").figures.balance


def test_the_score_weighs_success_first_passes_retries_and_experience(fleet, classic, clock):
    for each in (fleet, classic):
        work(each, clock, "coder", "." * 6)
        work(each, clock, "coder", "..", retries=3)
        work(each, clock, "coder", "xx")
    base = 35 * 0.8 + 25 * 0.6 + 20
    assert fleet.standing("coder").reputation == pytest.approx(base + 20 * (1 - 1.2 / 3))
    assert classic.standing("coder").reputation == pytest.approx(base + 20 * (1 - 0.6 / 3))
    assert fleet.details("coder").figures.recent_variance == pytest.approx(0.16)


def test_experience_counts_from_the_sixth_task_and_the_tier_from_the_tenth(fleet, classic, clock):
    seen = []
    for _ in range(10):
        fleet.record("coder", "success")
        seen.append((fleet.standing("coder").reputation, fleet.standing("coder").tier))
    assert seen == [(90, "B")] * 5 + [(100, "B")] * 4 + [(100, "S")]
    classic.record("coder", "success")
    assert classic.standing("coder").tier == "S"


def test_an_agent_that_always_fails_reaches_d_except_in_classic(fleet, classic, clock):
    for each, expected in [(fleet, (20, "D")), (classic, (40, "C"))]:
        work(each, clock, "coder", "x" * 10)
        assert (each.standing("coder").reputation, each.standing("coder").tier) == expected


def test_only_the_last_hundred_tasks_count_except_in_classic(fleet, classic, clock):
    for each in (fleet, classic):
        work(each, clock, "coder", "x" * 25 + "." * 100)
    assert (fleet.standing("coder").reputation, classic.standing("coder").reputation) == (100, 88)


@pytest.mark.parametrize(
    ("outcome", "fields", "points"),
    [
        ("success", {"qa": "pass"}, 3),
        ("success", {"qa": "pass", "retries": 1}, 1),
        ("success", {"difficulty": "hard"}, 5),
        ("success", {"difficulty": 0.66}, 0),
        ("finished", {"difficulty": "hard"}, 0),
        ("rejected", {"qa": "fail"}, -5),
        ("rejected", {"qa": "fail", "severity": "minor"}, -2.5),
        ("rejected", {"qa": "fail", "severity": "critical"}, -10),
        ("failure", {"qa": "escalated"}, -10),
    ],
)
def test_qa_and_hard_work_move_the_balance(fleet, outcome, fields, points):
    fleet.record("coder", outcome, **fields)
    assert balance(fleet) == points


def test_the_balance_is_bounded_except_in_classic(fleet, classic, clock):
    for each in (fleet, classic):
        work(each, clock, "coder", "...", qa="pass")
    assert (balance(fleet), balance(classic)) == (5, 9)
    for each in (fleet, classic):
        work(each, clock, "coder", "xxxx", qa="escalated")
    assert (balance(fleet), balance(classic)) == (-20, -31)


def test_idleness_decays_until_the_next_graded_task(fleet, clock):
    work(fleet, clock, "coder", "." * 10)
    seen = []
    for days in (6, 1, 6, 1, 300):
        clock.advance(days=days)
        fleet.record("coder", "cancelled")
        seen.append(fleet.standing("coder").reputation)
    assert seen == [100, 98, 98, 95, 95]
    fleet.record("coder", "success")
    assert fleet.standing("coder").reputation == 100


def test_ungraded_work_cannot_lift_the_tier_past_b(fleet, clock):
    work(fleet, clock, "coder", "f" * 50 + "." * 9)
    assert fleet.standing("coder").tier == "B"
    fleet.record("coder", "success")
    assert fleet.standing("coder").tier == "S"


def test_the_score_that_is_shown_sets_the_tier(fleet, clock):
    fleet.configure(policy={"reputation": {"idle_week": 10.004}})
    work(fleet, clock, "coder", "." * 10)
    clock.advance(days=7)
    assert (fleet.standing("coder").reputation, fleet.standing("coder").tier) == (90, "S")


def test_an_agent_can_be_s_at_one_type_and_d_at_another(fleet, clock):
    for _ in range(60):
        fleet.record("coder", "success", task_type="frontend")
        fleet.record("coder", "failure", task_type="databases")
    details = fleet.details("coder")
    assert [(a.task_type, a.tier, a.tasks) for a in details.affinities] == [
        ("databases", "D", 60),
        ("frontend", "S", 60),
    ]
    assert all(0 <= a.low <= a.affinity <= a.high <= 100 for a in details.affinities)
    assert (details.specialties, details.weaknesses) == (("frontend",), ("databases",))


def test_prediction_leans_on_other_work_and_narrows_with_evidence(fleet, clock):
    work(fleet, clock, "strong", "." * 40, task_type="api")
    work(fleet, clock, "weak", ".x" * 20, task_type="api")
    known, unseen = fleet.predict("weak", "api"), fleet.predict("weak", "docs")
    assert known.low < 0.5 < known.high
    assert unseen.high - unseen.low > known.high - known.low
    assert fleet.predict("strong", "docs").probability > unseen.probability


def test_classic_predicts_by_its_weighted_sum(classic, clock):
    work(classic, clock, "coder", "xxxx.x....", task_type="api")
    assert classic.predict("coder", "docs").probability == pytest.approx(0.4 * 0.5 + 0.35 * 0.5 + 0.25 * 0.8)


def test_a_seeded_affinity_guides_the_first_choice(fleet):
    fleet.seed_affinity("spark", "db", 50)
    fleet.seed_affinity("kraken", "db", 95)
    assert fleet.assign("db", priority="P1").agent == "kraken"
    assert [standing.agent for standing in fleet.leaderboard("db")] == ["kraken", "spark"]


def test_the_ledger_lists_failures_and_lessons(fleet, clock):
    work(fleet, clock, "coder", "xx.", task_type="db", error_class="deadlock", lesson="Lock in order.")
    work(fleet, clock, "tester", "te", task_type="api")
    assert [(line.agent, line.task_type, line.error_class, line.count, line.lessons) for line in fleet.ledger()] == [
        ("coder", "db", "deadlock", 2, ("Lock in order.",)),
        ("tester", "api", "timeout", 1, ()),
    ]
    assert fleet.ledger("tester") == fleet.ledger(task_type="api") == fleet.ledger()[1:]
