"""It ran, and it was right: verdicts that are sampled, late, early, scored, and from several sources."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairmark import ConflictError, Fleet, InputError, NotFoundError
from scenario import Clock, work


def finish(fleet, clock, agent, count, **fields):
    ids = []
    for _ in range(count):
        clock.advance(seconds=10)
        ids.append(fleet.record(agent, "finished", **fields).id)
    return ids


def test_ungraded_work_is_no_evidence_of_being_right(fleet, clock):
    fleet.register("newcomer")
    work(fleet, clock, "coder", "f" * 300)
    standing = fleet.standing("coder")
    assert (standing.success_rate, standing.graded, standing.tier, standing.trust) == (None, 0, "B", 69)
    assert standing.record == "none graded; all of 300 ran to the end"
    coder, newcomer = fleet.predict("coder"), fleet.predict("newcomer")
    assert (coder.probability, coder.low, coder.high) == (newcomer.probability, newcomer.low, newcomer.high)


def test_the_chance_of_success_is_that_of_running_times_that_of_being_right(fleet, clock):
    for _ in range(100):
        work(fleet, clock, "coder", "fffff.x.t.")
    standing = fleet.standing("coder")
    assert (standing.ran_share, standing.success_rate) == pytest.approx((0.9, 0.9 * 0.75))
    assert standing.record == "68% right, of 400 graded in 1,000"
    assert fleet.predict("coder").probability == pytest.approx(0.675, abs=0.02)


def test_a_fleet_that_never_grades_routes_around_crashes(fleet, clock):
    for number in range(100):
        fleet.record("steady", "finished")
        fleet.record("shaky", "finished" if number % 5 else "failure", crashed=not number % 5)
    assert fleet.assign().agent == "steady"


def test_ungraded_work_does_not_lift_a_penalty_that_rests_on_verdicts(fleet, clock):
    work(fleet, clock, "coder", "." * 500 + "x" * 20 + "f" * 40)
    assert fleet.standing("coder").level >= 2
    work(fleet, clock, "coder", "." * 30)
    assert fleet.standing("coder").level == 0


def test_a_collapse_is_caught_however_late_its_verdicts_come(fleet, clock):
    waiting = []
    for number in range(900):
        waiting += finish(fleet, clock, "coder", 1)
        if number >= 300:
            standing = fleet.grade(waiting.pop(0), "success" if number < 850 else "failure")
    assert standing.level >= 2 and standing.reputation < 70


@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
def test_the_order_of_verdicts_does_not_matter(fleet, clock, order):
    verdicts = list(zip(finish(fleet, clock, "coder", 400), "." * 360 + "xx." * 13 + "x", strict=True))
    if order != "oldest first":
        verdicts.reverse() if order == "newest first" else Random(1).shuffle(verdicts)
    for name, letter in verdicts:
        fleet.grade(name, "success" if letter == "." else "failure", source="judge")
    assert fleet.standing("coder").level >= 2
    assert fleet.standing("coder").success_rate == pytest.approx(373 / 400)


@given(st.text("..xffff", min_size=1, max_size=120))
def test_stating_a_sample_gives_the_same_answers_as_grading_it(pattern):
    clock = Clock()
    with Fleet(":memory:", clock=clock, seed=1) as stated, Fleet(":memory:", clock=clock, seed=1) as graded:
        for letter in pattern:
            work(stated, clock, "coder", letter)
            receipt = graded.record("coder", "finished")
            if letter != "f":
                graded.grade(receipt.id, "success" if letter == "." else "failure")
        one, other = stated.standing("coder"), graded.standing("coder")
        assert (one.record, one.level, one.tier) == (other.record, other.level, other.tier)
        assert stated.predict("coder").probability == pytest.approx(graded.predict("coder").probability, abs=0.02)


def test_a_new_and_stricter_judge_convicts_nobody(fleet, clock):
    for source, pattern in (("judge", "." * 200), ("stricter", "x.xx." * 20)):
        for letter in pattern:
            fleet.grade(*finish(fleet, clock, "coder", 1), "success" if letter == "." else "failure", source=source)
    assert not fleet.log(kinds=["penalty_applied"])


@pytest.mark.parametrize("first", ["judge", "reviewer"])
def test_people_overrule_judges_and_both_stay_on_the_record(fleet, first):
    fleet.record("coder", "finished", id="run")
    verdicts = {"judge": "failure", "reviewer": "success"}
    for source in sorted(verdicts, key=lambda source: source != first):
        fleet.grade("run", verdicts[source], source=source)
    assert [(report.outcome, report.source) for report in fleet.export_history()] == [("success", "reviewer")]
    assert fleet.standing("coder").trust == 52
    [agreement] = fleet.overview().agreement
    assert (agreement.sources, agreement.tasks, agreement.agreed) == (("judge", "reviewer"), 1, 0)
    with pytest.raises(ConflictError, match="by the verdict of 'judge'"):
        fleet.grade("run", "success", source="judge")


def test_complaints_cap_the_rate_and_are_not_taken_for_it(fleet, clock):
    for number, name in enumerate(finish(fleet, clock, "coder", 200)):
        if number % 10 == 0:
            fleet.grade(name, "failure", source="user")
    assert fleet.standing("coder").record == "none graded; all of 200 ran to the end; 20 complaints"
    assert fleet.overview().sources[0].only_complains
    work(fleet, clock, "coder", "." * 50)
    assert fleet.standing("coder").success_rate == pytest.approx(230 / 250)
    assert fleet.standing("coder").level == 0


@pytest.mark.parametrize("lag", [0, 400])
def test_a_rise_in_complaints_convicts(fleet, clock, lag):
    done = []
    for number in range(1100 + lag):
        done += finish(fleet, clock, "coder", 1)
        if (task := number - lag) >= 0 and task % (50 if task < 1000 else 3) == 0:
            fleet.grade(done[task], "failure", source="user")
        assert task >= 1000 or fleet.standing("coder").level == 0
    assert fleet.explain("coder").case.findings[0].source == "user"


def test_a_source_that_gives_a_pass_is_no_longer_one_of_complaints(fleet, clock):
    names = finish(fleet, clock, "coder", 40)
    for name, outcome in zip(names, ["failure"] * 3 + ["success"], strict=False):
        standing = fleet.grade(name, outcome, source="judge")
    assert (standing.complaints, standing.graded, standing.success_rate) == (0, 4, 0.25)


def test_a_score_is_a_verdict(fleet):
    fleet.record("coder", "finished", quality=0.2)
    fleet.grade(fleet.record("coder", "finished").id, quality=0.5)
    assert [report.outcome for report in fleet.export_history()] == ["failure", "success"]


def test_a_verdict_waits_for_its_task_and_those_that_expire_are_counted(fleet, clock):
    for name in ("comes", "never"):
        fleet.grade(name, "failure", agent="coder", lesson="Check the date")
    assert fleet.overview().early_verdicts == 2
    fleet.record("coder", "finished", task_id="comes")
    assert [(report.outcome, report.lesson) for report in fleet.export_history()] == [("failure", "Check the date")]
    clock.advance(hours=25)
    assert (fleet.overview().early_verdicts, fleet.overview().expired_verdicts) == (0, 1)
    with pytest.raises(NotFoundError):
        fleet.grade("never", "failure")


def test_bad_verdicts_are_refused_with_their_remedy(fleet, clock):
    fleet.record("coder", "finished", id="run")
    for fields, words in [
        ({"quality": 1.5}, "from 0 to 1"),
        ({}, "no outcome"),
        ({"quality": 1, "source": "run"}, "crashes"),
    ]:
        with pytest.raises(InputError, match=words):
            fleet.grade("run", **fields)
    with pytest.raises(InputError, match="at most 100 sources"):
        fleet.record_many({"agent": "coder", "outcome": "success", "source": f"judge-{n}"} for n in range(101))
    clock.advance(days=366)
    with pytest.raises(InputError, match="too old to judge"):
        fleet.grade("run", "success")
    assert fleet.standing("coder").tasks == 1


def test_an_export_keeps_what_a_later_grade_said(fleet, clock):
    work(fleet, clock, "coder", "." * 12)
    fleet.grade(fleet.record("coder", "finished").id, "rejected", qa="fail", severity="critical")
    with Fleet(":memory:", clock=clock) as copy:
        copy.import_history(fleet.export_history())
        assert copy.standing("coder").reputation == fleet.standing("coder").reputation


def test_a_callers_name_never_hides_a_given_one(fleet):
    first = fleet.record("coder", "failure")
    with pytest.raises(ConflictError, match="another outcome"):
        fleet.record("coder", "success", id=first.id)
    fleet.record("coder", "timeout", id="#5")
    fifth = fleet.record("coder", "failure")
    fleet.amend(fifth.id, "success")
    assert [report.outcome for report in fleet.export_history()] == ["failure", "timeout", "success"]


@pytest.mark.parametrize("timing", ["sequence", "unordered"])
def test_a_reporter_cannot_escape_judgement_by_timing(fleet, clock, timing):
    work(fleet, clock, "coder", "." * 100 + "x" * 20, timing=timing)
    assert fleet.standing("coder").level >= 2
