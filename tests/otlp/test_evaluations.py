"""Evaluations are verdicts: each name is a source, and each finds its run."""

from itertools import permutations

import pytest

from fairmark import limits
from traces import TRACE, evaluation, log_request, request, run, run_id, span


def verdicts(fleet):
    return {source.source: (source.passes, source.fails) for source in fleet.overview().sources}


@pytest.mark.parametrize("order", [order for order in permutations("rse") if order[0] != "s"], ids="".join)
def test_an_evaluation_of_the_span_around_a_run_is_of_that_run(node, order):
    steps = {
        "r": lambda: node.send(run(1, parent=2), span(2, parent=3)),
        "s": lambda: node.send(span(3)),
        "e": lambda: node.post(log_request(3, evaluation("fail")), path="/v1/logs"),
    }
    for step in order:
        steps[step]()
    assert node.outcomes() == [("coder", "failure")]


@pytest.mark.parametrize(("second_ends", "outcome"), [(3_000_000, "failure"), (2, "finished")], ids=["after", "beside"])
def test_of_several_runs_the_last_answers_unless_they_ran_side_by_side(node, second_ends, outcome):
    around = span(4_000_000, events=[evaluation("fail")])
    node.send(run(1, agent="triage", parent=4_000_000), run(second_ends, parent=4_000_000), around)
    assert node.outcomes() == [("coder", outcome), ("triage", "finished")]


def test_an_evaluation_that_outruns_its_span_is_not_taken_for_a_delegates(node):
    node.send(run(1, agent="helper", parent=2))
    node.post(log_request(2, evaluation("fail")), path="/v1/logs")
    node.send(run(2))
    assert node.outcomes() == [("coder", "failure"), ("helper", "finished")]


def test_each_name_is_a_source_that_grades_once(node, fleet):
    node.send(run(1, events=[evaluation("pass", name="judge")]))
    for event in (evaluation("fail", name="user"), evaluation("fail", name="judge")):
        node.post(log_request(1, event), path="/v1/logs")
    assert node.outcomes() == [("coder", "failure")]
    assert verdicts(fleet) == {"judge": (1, 0), "user": (0, 1)} and node.ignored() == {"evaluation_unused": 1}


def test_a_bare_score_meets_the_policys_pass_mark(node, fleet):
    fleet.configure(policy={"verdicts": {"pass_mark": 0.8}})
    node.send(run(1, events=[evaluation(score=0.7)]))
    assert [(report.outcome, report.quality) for report in node.reports()] == [("failure", 0.7)]


def test_a_bad_score_source_or_age_spoils_no_other_span(node, fleet, clock):
    fleet.record("old", "finished", id=run_id(999))
    clock.advance(days=fleet.settings().policy.verdicts.too_old_days + 1)
    names = [f"judge-{number}" for number in range(limits.FLEET_SOURCES + 1)]
    reply = node.send(
        run(1, events=[evaluation(score=7.0), evaluation("pass", name="run"), evaluation("pass", name="x" * 999)]),
        *(run(number, agent="other", events=[evaluation("pass", name=name)]) for number, name in enumerate(names, 2)),
    )
    assert "partialSuccess" in reply and len(verdicts(fleet)) == limits.FLEET_SOURCES
    assert len(node.reports()) == len(names) + 2 and ("coder", "finished") in node.outcomes()
    late = node.post(log_request(999, evaluation("pass", name=names[0])), path="/v1/logs")
    assert "too old to judge" in late.text and ("old", "finished") in node.outcomes()


def test_a_grade_that_comes_before_its_run_waits_for_it(node, fleet):
    fleet.grade(run_id(1), "failure", agent="coder")
    node.send(run(1))
    assert node.outcomes() == [("coder", "failure")]


def test_an_error_is_a_crash_and_a_stated_failure_is_not(node):
    node.send(run(1, status={"code": 2}), run(2, {"fairmark.outcome": "failure", "fairmark.source": "tests"}))
    said = [(report.crashed, report.source, report.trace_id) for report in node.reports()]
    assert said == [(True, None, TRACE), (False, "tests", TRACE)]


def test_in_a_file_the_source_that_would_settle_the_run_is_kept(read):
    events = [evaluation("fail", name="judge"), evaluation("pass", name="user")]
    [report] = read(request(run(1, parent=2), span(2, events=events)))
    assert (report.outcome, report.source) == ("success", "user")
