from datetime import timedelta

import pytest

from fairmark.audit import NamedPolicy, audit
from fairmark.intake import Options, read_history
from fairmark.model.policy import Discipline, Policy
from scenario import START

WELL, BAD, POOR = "....x.....", "xx.xx.x.xx", "x.x..x.x.."  # 90%, 30% and 60%


def kinds(result):
    return [(finding.kind, finding.agent) for finding in result.findings]


def peers(tens):
    return {f"peer-{n}": (WELL[n:] + WELL[:n]) * tens for n in range(4)}


def test_a_steady_fleet_has_no_finding(audited):
    result = audited(peers(40))
    assert not result.findings and not result.penalties
    assert "would have restricted nobody" in result.summary


def test_a_long_regression_is_one_finding_with_the_rates_of_whole_spells(audited):
    result = audited({"coder": WELL * 40 + BAD * 60, **peers(100)})
    [finding] = result.findings
    assert (finding.kind, finding.agent, finding.ended) == ("worse", "coder", None)
    assert (finding.began.task, finding.began.at) == (401, START + timedelta(minutes=400))
    assert (finding.before.good, finding.before.tasks) == (360, 400)
    assert (finding.during.good, finding.during.tasks) == (180, 600)
    assert finding.noticed.task == next(p.after_tasks for p in result.penalties if p.level >= 2)
    assert "from 90.0% over 400 tasks to 30.0% over 600" in finding.text and "did not recover" in finding.text


def test_a_regression_stays_one_finding_when_its_penalty_runs_out_and_reopens(tmp_path):

    letters = WELL * 30 + BAD * 20
    rows = (
        f"coder,{'success' if letter == '.' else 'failure'},{START + timedelta(days=task // 50, minutes=task)}"
        for task, letter in enumerate(letters)
    )
    (path := tmp_path / "shifts.csv").write_text("agent,outcome,at\n" + "\n".join(rows))
    now = START + timedelta(days=30)
    with read_history([path], Options(), now=now) as history:
        result = audit(history, NamedPolicy("mild", Policy(discipline=Discipline(highest_automatic_level=3))), now=now)
    assert len({step.penalty_id for step in result.penalties if step.level >= 2}) > 1
    assert kinds(result) == [("worse", "coder")]
    assert result.findings[0].during.tasks == 200


def test_a_recovery_is_told_with_its_regression_and_is_no_improvement(audited):
    [finding] = audited({"coder": WELL * 40 + BAD * 20 + WELL * 40, **peers(100)}).findings
    assert finding.headline == "coder got worse, then recovered"
    assert finding.ended.task == pytest.approx(601, abs=5)
    assert (finding.during.rate, finding.after.rate) == pytest.approx((0.3, 0.9), abs=0.02)


def test_a_relapse_is_a_second_finding(audited):
    result = audited({"coder": WELL * 40 + BAD * 5 + WELL * 100 + BAD * 10, **peers(155)})
    assert [(f.began.task, f.ended is None) for f in result.findings] == [(1451, True), (401, False)]


def test_a_recovery_past_the_old_level_is_also_an_improvement(audited):
    worse, better = audited({"coder": "..x" * 150 + "xxxxxxxxx." * 10 + ("." * 29 + "x") * 20}).findings
    assert (worse.headline, better.kind) == ("coder got worse, then recovered", "better")
    assert (better.before.rate, better.during.rate) == pytest.approx((0.67, 0.97), abs=0.01)


def test_an_improvement_is_found_and_the_advice_follows_it(audited):
    result = audited({"riser": POOR * 60 + ("." * 19 + "x") * 20, "steady": "....x" * 200})
    [finding] = result.findings
    assert (finding.kind, finding.agent) == ("better", "riser")
    assert (finding.before.rate, finding.during.rate) == pytest.approx((0.6, 0.95), abs=0.01)
    assert [row.agent for row in result.agents] == ["steady", "riser"]
    assert (result.overall.agent, result.overall.sureness) == ("riser", "clear")


def test_an_agent_that_was_never_good_is_below_its_peers_and_not_worse(audited):
    assert kinds(audited({"lemon": BAD * 40, **peers(40)})) == [("below_peers", "lemon")]


def test_a_warning_is_listed_but_is_no_finding(audited):
    policy = {"detection": {"false_warning_every_tasks": 1000}}
    result = audited({"coder": WELL * 40 + "xxxx" + WELL * 20}, policy=policy)
    assert [step.level for step in result.penalties] == [1]
    assert not result.findings


def test_an_outage_blames_nobody_and_leaves_the_rates_alone(audited):
    result = audited({name: pattern + "x" * 20 + pattern for name, pattern in peers(30).items()})
    [outage] = result.findings
    assert (outage.kind, outage.agent, len(outage.agents)) == ("outage", None, 4)
    assert outage.excused == sum(row.excused for row in result.agents) == pytest.approx(80, abs=4)
    for row in result.agents:
        assert row.success_rate == row.present.rate == pytest.approx(0.9, abs=0.005)
        assert row.success_rate_all_rows == 540 / 620


def test_a_penalty_withdrawn_for_an_outage_is_marked_and_is_no_finding(audited):
    # The busy agent does twenty tasks a minute, so it is convicted before the others have shown the outage.
    slow = {name: pattern + "x" * 15 + pattern for name, pattern in peers(30).items()}
    minutes = {"busy": 0.05}
    result = audited(
        {"busy": WELL * 600 + "x" * 300 + WELL * 30, **slow},
        fields=lambda agent, task: {"at": START + timedelta(minutes=(task + 0.99) * minutes.get(agent, 1))},
    )
    assert kinds(result) == [("outage", None)]
    assert any(step.level >= 2 for step in result.penalties)
    assert all(step.withdrawn for step in result.penalties)
    assert "would have withdrawn" in result.findings[0].text
    assert {row.peak_level for row in result.agents} == {0}


def test_a_drop_in_quality_is_told_in_quality(audited):
    result = audited({"writer": "." * 600}, fields=lambda _, task: {"quality": 0.9 if task < 300 else 0.4})
    assert "mean quality fell from 0.90 over 300 tasks to 0.40 over 300" in result.findings[0].text


def test_a_file_without_times_gets_no_dates(audited):
    result = audited({"coder": WELL * 40 + BAD * 20}, timed=False)
    [finding] = result.findings
    assert finding.text.startswith("From about task 401, ")
    assert {result.start, finding.began.at, result.trajectories["coder"].last_at, result.penalties[0].at} == {None}
    assert "task counts" in result.notes[0]


def test_rows_grouped_by_task_type_show_no_change_and_say_why(audited):
    patterns = {name: pattern + BAD * 20 for name, pattern in peers(20).items()}
    result = audited(patterns, timed=False, fields=lambda _, task: {"task_type": "easy" if task < 200 else "hard"})
    assert not result.findings
    assert any("compared with its peers only" in note for note in result.notes)


def test_a_long_history_is_thinned_but_its_changes_are_still_placed_exactly(audited):
    result = audited({"coder": WELL * 1203 + BAD * 10})
    assert len(result.trajectories["coder"].success) <= 41
    [finding] = result.findings
    assert (finding.began.task, finding.during.tasks, finding.during.good) == (12_031, 100, 30)


def test_a_bad_stretch_of_rows_that_are_not_in_time_order_is_weighed_with_the_rest(audited):
    result = audited(
        {"average": WELL * 20 + "x" * 30 + WELL * 17, "weak": BAD * 40, **peers(40)},
        timed=False,
        fields=lambda _, task: {"task_type": f"type-{task // 100}"},
    )
    assert kinds(result) == [("below_peers", "weak")]
    assert {step.agent for step in result.penalties} == {"weak"}


def test_an_agent_that_is_clearly_behind_but_not_convicted_is_named_in_the_advice(audited):
    result = audited({"laggard": "xxxx." * 16, **dict.fromkeys("abcd", "x." * 40)})
    assert not result.findings
    [advice] = (sentence for sentence in result.advice if "Clearly behind" in sentence)
    assert ": laggard (20%, the others 50%)." in advice


@pytest.mark.parametrize(("every", "told"), [(300, True), (500_000, False)])
def test_a_history_long_enough_for_false_alarms_says_how_many_to_expect(audited, every, told):
    policy = {"detection": {"false_alarm_every_tasks": every, "false_warning_every_tasks": every}}
    result = audited({"coder": WELL * 40 + BAD * 20}, policy=policy)
    assert any("up to about 2 regressions" in note for note in result.notes) == told
