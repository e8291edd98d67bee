from datetime import timedelta

import pytest

from fairmark import ConflictError
from scenario import START, work


def at_trust(fleet, score):
    fleet.register("coder")
    fleet.set_trust("coder", score, reason="set-up", actor="manager")


@pytest.fixture(params=["fleet", "classic"])
def either(request):
    return request.getfixturevalue(request.param)


def test_an_agent_starts_neutral(either):
    standing = either.register("coder")
    assert (standing.trust, standing.status, standing.level, standing.tasks) == (50, "neutral", 0, 0)


@pytest.mark.parametrize("start", [20, 90])
@pytest.mark.parametrize(("priority", "gain"), [("P0", 5), ("P1", 3), ("P2", 2), ("P3", 1), (None, 2)])
def test_success_earns_the_same_at_every_level(either, start, priority, gain):
    at_trust(either, start)
    assert either.record("coder", "success", priority=priority).trust == start + gain


@pytest.mark.parametrize(
    ("kind", "points"),
    [
        ("positive_review", 3),
        ("improvement_adopted", 2),
        ("deadline_missed", -3),
        ("production_bug", -10),
        ("message_ignored", -2),
        ("negative_feedback", -2),
        ("improvement_suggested", 0),
        ("escalated", 0),
    ],
)
def test_conduct_has_its_price(either, kind, points):
    either.register("coder")
    assert either.note("coder", kind).trust == 50 + points


def test_the_ceiling_banks_nothing(either):
    at_trust(either, 97)
    outcomes = ["success", "success", "rejected", "success"]
    assert [either.record("coder", outcome, priority="P0").trust for outcome in outcomes] == [100, 100, 95, 100]


def test_the_floor_owes_nothing(either):
    at_trust(either, 3)
    assert [either.record("coder", outcome).trust for outcome in ["rejected", "rejected", "success"]] == [0, 0, 2]


def test_five_small_tasks_end_probation_and_both_moves_are_announced(either):
    at_trust(either, 25)
    assert [either.record("coder", "success", priority="P3").trust for _ in range(5)] == [26, 27, 28, 29, 30]
    assert [entry.data["status"] for entry in either.log(kinds=["status_changed"])] == ["probation", "warning"]


@pytest.mark.parametrize(
    ("status", "lowest", "highest"),
    [
        ("excellent", 90, 100),
        ("very_good", 70, 89.99),
        ("neutral", 50, 69.99),
        ("warning", 30, 49.99),
        ("probation", 0.01, 29.99),
        ("critical", 0, 0),
    ],
)
def test_statuses_meet_without_gaps(fleet, status, lowest, highest):
    fleet.register("coder")
    assert fleet.set_trust("coder", lowest).status == fleet.set_trust("coder", highest).status == status


@pytest.mark.parametrize("outcome", ["system_error", "cancelled"])
def test_what_is_not_the_agents_doing_is_recorded_and_counts_neither_way(either, clock, outcome):
    for _ in range(30):
        either.record("coder", outcome, qa="fail", priority="P0", deadline=START - timedelta(hours=1))
    standing = either.standing("coder")
    assert (standing.trust, standing.tasks, standing.graded, standing.level) == (50, 30, 0, 0)
    assert standing.success_rate is None


def test_a_failure_costs_less_on_work_that_the_fleet_often_fails(fleet, clock):
    assert fleet.record("first", "failure").trust == 45
    work(fleet, clock, "other", ".x" * 20, task_type="hard")
    overall = (20 + 5 * 0.9) / (41 + 5)
    p = (20 + 5 * overall) / (40 + 5)
    assert fleet.record("coder", "timeout", task_type="hard").trust == pytest.approx(50 - p / (1 - p), abs=0.005)
    assert fleet.record("tester", "rejected", task_type="hard").trust == 45


def test_failures_alone_stop_at_one_except_in_classic(fleet, classic):
    for each in (fleet, classic):
        at_trust(each, 3)
    assert [fleet.record("coder", outcome).trust for outcome in ["failure", "timeout", "rejected"]] == [1, 1, 0]
    assert fleet.record("coder", "failure").trust == 0
    assert classic.record("coder", "failure").trust == 0


def test_a_timeout_past_its_deadline_shuts_nobody_out(fleet):
    at_trust(fleet, 7)
    assert fleet.record("coder", "timeout", priority="P0", deadline=START - timedelta(minutes=1)).trust == 1


@pytest.mark.parametrize(("priority", "minutes", "trust"), [("P0", 10, 55), ("P0", 11, 52), ("P1", 11, 53)])
def test_only_a_missed_p0_deadline_costs(fleet, clock, priority, minutes, trust):
    at_trust(fleet, 50)
    job = fleet.assign(priority=priority, deadline=START + timedelta(minutes=10))
    clock.advance(minutes=minutes)
    assert fleet.record("coder", "success", task_id=job.task_id).trust == trust
    assert fleet.details("coder").figures.on_time_rate == (minutes == 10)


def test_ungraded_work_neither_lifts_trust_past_69_nor_lowers_it(fleet, clock):
    work(fleet, clock, "coder", "f" * 15)
    assert (fleet.standing("coder").trust, fleet.standing("coder").ungraded_share) == (69, 1)
    assert [fleet.record("coder", outcome).trust for outcome in ["success", "finished"]] == [71, 71]


def test_a_block_costs_once_after_a_day_unless_it_was_escalated_or_ended(fleet, clock):
    fleet.register("coder")
    for task in "abcd":
        fleet.note("coder", "blocked", task_id=task)
    fleet.note("coder", "escalated", task_id="a")
    fleet.note("coder", "unblocked", task_id="b")
    fleet.record("coder", "cancelled", task_id="c")
    clock.advance(hours=23)
    assert fleet.standing("coder").trust == 50
    clock.advance(days=5)
    last = fleet.trust_history("coder")[-1]
    assert (last.trust, last.cause, last.at) == (48, "blocked", START + timedelta(hours=24))


def test_a_manual_change_carries_its_actor_and_reason_and_is_never_the_agents_own(fleet):
    at_trust(fleet, 67.5)
    [entry] = fleet.log(kinds=["trust_set"])
    assert (entry.actor, entry.data) == ("manager", {"trust": 67.5, "reason": "set-up"})
    for deed in (
        lambda: fleet.set_trust("coder", 100, actor="coder"),
        lambda: fleet.note("coder", "positive_review", actor="coder"),
        lambda: fleet.seed_affinity("coder", "api", 100, actor="coder"),
    ):
        with pytest.raises(ConflictError):
            deed()


def test_each_agents_figures_are_kept(fleet, clock):
    work(fleet, clock, "coder", "...r", cost_usd=0.3)
    for rating in (4, 5):
        fleet.note("coder", "positive_review", rating=rating)
    for kind in ("production_bug", "improvement_suggested", "improvement_suggested", "improvement_adopted"):
        fleet.note("coder", kind)
    fleet.note("coder", "message_to_supervisor")
    clock.advance(minutes=150)
    fleet.note("coder", "message_from_supervisor")
    fleet.note("coder", "message_to_supervisor")

    kept = fleet.details("coder").figures
    assert (kept.completed, kept.rejected, kept.rejection_rate, kept.on_time_rate) == (3, 1, 0.25, None)
    assert (kept.mean_review_score, kept.production_bugs) == (4.5, 1)
    assert (kept.messages_to_supervisor, kept.response_rate, kept.mean_response_s) == (2, 0.5, 9000)
    assert (kept.improvements_suggested, kept.improvements_adopted) == (2, 1)
    assert kept.cost_per_success_usd == pytest.approx(0.4)
    assert [change.trust for change in fleet.trust_history("coder")][:7] == [52, 54, 56, 51, 54, 57, 47]
