"""Progress, statistics, the fairness audit and notices."""

from datetime import timedelta

import pytest

from scenario import work


def figures(fleet):
    return {figure.name: figure for figure in fleet.fairness().figures}


def test_with_no_data_a_figure_is_absent(team):
    assert {(figure.value, figure.met) for figure in figures(team).values()} == {(None, None)}
    statistics = team.statistics()
    assert statistics.mean_length_s is statistics.commonest_trigger is statistics.recovery.relapse_rate is None


def test_progress_follows_the_new_work(make, clock):
    fleet = make("classic", record="", discipline={"evaluate_minutes": 1000, "check_minutes": 1000})
    work(fleet, clock, "coder", ".......xxx", duration_s=10, quality=0.9)
    assert fleet.progress("coder").status == "waiting"
    work(fleet, clock, "coder", ".........x", duration_s=5, quality=0.9)
    progress = fleet.progress("coder")
    changes = {change.measure: change.improvement for change in progress.changes}
    assert changes == pytest.approx({"errors": 2 / 3, "success": 2 / 7, "quality": 0, "response_time_s": 0.5})
    assert (progress.status, progress.targets[0].distance) == ("improving", 0.05)
    assert progress.estimated_recovery > clock.now
    work(fleet, clock, "coder", "." * 10)
    assert fleet.progress("coder").status == "on_target"
    work(fleet, clock, "coder", "x" * 7)
    assert (fleet.progress("coder").status, fleet.progress("coder").estimated_recovery) == ("failing", None)


def test_the_estimate_for_a_served_penalty_is_exact(team, clock):
    team.penalize("coder", 3)
    assert team.progress("coder").estimated_recovery == clock.now + timedelta(hours=7)


def test_recovery_and_relapse(team, clock, convict, until):
    convict(team)
    until(team, "coder", ".", lambda: team.progress("coder").status == "clear")
    record = team.progress("coder").record
    assert (record.lifted, record.relapse_rate, record.effectiveness, record.still_well_rate) == (1, 0, 1, None)
    clock.advance(days=6)
    team.penalize("coder", 2)
    clock.advance(days=30)
    record = team.progress("coder").record
    assert (record.relapse_rate, record.effectiveness, record.still_well_rate) == (1, 0, 0)


def test_a_recovery_within_one_batch_is_no_relapse(team):
    team.record_many({"agent": "coder", "outcome": outcome} for outcome in ["failure"] * 12 + ["success"] * 100)
    record = team.progress("coder").record
    assert (record.lifted, record.relapse_rate) == (1, 0)


def test_statistics_and_the_fairness_score(team, clock, convict):
    for name, verdict in [("a", "overturn"), ("b", "uphold")]:
        penalty_id = team.appeal(team.penalize(name, 3).id, grounds="measurement_error").id
        clock.advance(minutes=30 if name == "a" else 90)
        team.review(penalty_id, verdict)
    team.appeal(team.penalize("c", 3).id)
    convict(team)
    statistics = team.statistics(hours=8)
    assert (statistics.in_force, statistics.total, statistics.per_hour, statistics.mean_length_s) == (3, 4, 0.5, 1800)
    assert statistics.by_reason == (("manual", 2), ("error_rate", 1))
    assert (statistics.appeals_pending, statistics.appeals_won, statistics.appeals_lost) == (1, 1, 1)
    audit, found = team.fairness(), figures(team)
    assert (audit.score, audit.false_positive_rate) == (100 * (1 + 0.75 + 0.5) / 3, 0.25)
    assert (found["appeals won"].value, found["appeals won"].aim, found["appeals won"].met) == (0.5, "20 to 30%", None)
    assert found["not appealed"].value == 0.25
    assert "measurement error" in audit.suggestions[0]


@pytest.mark.parametrize("by", ["group", "provider"])
@pytest.mark.parametrize(
    ("preset", "each", "biased"), [("default", 1, False), ("default", 9, True), ("classic", 1, True)]
)
def test_bias_needs_significance_except_in_classic(make, by, preset, each, biased):
    fleet = make(preset, record="")
    for index in range(each):
        fleet.register(f"spared-{index}", **{by: "spared"})
        fleet.register(f"blamed-{index}", **{by: "blamed"})
        fleet.penalize(f"blamed-{index}", 2)
    audit = fleet.fairness()
    comparison = next(comparison for comparison in audit.comparisons if comparison.by == by)
    assert (comparison.ratio, comparison.biased, audit.score) == (0, biased, 50 if biased else 100)


def test_an_agent_is_told_what_concerns_it_and_can_page_through_that(team, clock):
    penalty_id = team.penalize("coder", 2, reason="Unsafe edits.").id
    team.penalize("a", 1)
    team.appeal(penalty_id)
    team.review(penalty_id, "uphold")
    team.set_trust("coder", 10)
    clock.advance(hours=3)
    notices = team.notices("coder")
    assert [notice.kind for notice in notices] == [
        "penalty_applied",
        "appeal_filed",
        "review_closed",
        "trust_set",
        "status_changed",
        "penalty_lowered",
        "penalty_ended",
    ]
    assert f"You may appeal {penalty_id}" in notices[0].text and "Unsafe edits." in notices[0].text
    assert team.notices("coder", after=notices[1].seq, limit=2) == notices[2:4]
    assert team.notices("coder", limit=1) == notices[-1:]
