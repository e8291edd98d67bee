import pytest

from fairmark.reports.audit_page import render

WELL, BAD = "....x.....", "xx.xx.x.xx"


def sampled(pattern, every=3):
    return "".join(letter + "f" * (every - 1) for letter in pattern)


def test_a_log_that_never_grades_is_ranked_on_running_and_says_so(audited):
    result = audited({"shaky": "ffft" * 50, "sound": "f" * 200}, fields=lambda *_: {"task_type": "sql"})
    assert [(row.agent, row.success_rate, row.successes, row.graded, row.ran_share) for row in result.agents] == [
        ("sound", None, 0, 0, 1),
        ("shaky", None, 0, 0, 0.75),
    ]
    assert (result.ranked_on, result.overall.agent) == ("running", "sound")
    assert "No task was graded" in result.summary and "ranked on running to the end" in result.advice[0]
    page = render(result)
    assert "best record:" not in page and ">Success<" not in page and "none graded" in page


def test_a_rate_rests_on_the_graded_sample_and_an_ungraded_agent_is_not_ranked(audited):
    result = audited({"unseen": "f" * 400, "seen": sampled("...x" * 25, 4)})
    seen, unseen = result.agents
    assert (seen.success_rate, seen.record, unseen.success_rate) == (0.75, "75% right, of 100 graded in 400", None)
    assert seen.high - seen.low == pytest.approx(0.17, abs=0.01)
    assert all(0.6 < stretch.value < 0.9 for stretch in result.trajectories["seen"].success)
    assert "Not ranked, since none of their work was graded: unseen." in result.advice


def test_complaints_cap_a_rate_and_are_not_taken_for_it(audited):
    sources = {0: "judge", 1: "user"}
    result = audited({"a": ".xff" * 50}, fields=lambda _, task: {"source": sources.get(task % 4)})
    [row] = result.agents
    assert (row.success_rate, row.graded, row.complaints) == (0.75, 50, 50)
    assert any(note.startswith("No pass ever came from user") for note in result.notes)
    assert audited({"a": "fxff" * 50}).agents[0].success_rate is None


def test_a_rise_in_complaints_is_measured_among_all_tasks(audited):
    [finding] = audited({"a": (WELL * 40 + BAD * 20).replace(".", "f")}).findings
    assert "rate of complaints rose from 10.0% over 400 tasks to 70.0% over 200" in finding.text


def test_a_rise_in_crashes_is_told_as_one(audited):
    pattern = "f" * 300 + "xf" * 50
    [finding] = audited({"a": pattern}, fields=lambda _, task: {"crashed": pattern[task] == "x"}).findings
    assert "rate of crashes and timeouts rose from 0.0% over 300 tasks to 50.0% over 100" in finding.text


def test_a_regression_in_a_sample_is_measured_on_the_sample(audited):
    [finding] = audited({"a": sampled(WELL * 30 + BAD * 10)}).findings
    assert "from 90.0% over 300 graded tasks to 30.0% over 100" in finding.text
    assert finding.began.task == 901


def test_a_finding_names_its_part_its_source_and_where_to_look(audited):
    refunds, billing = WELL * 20 + BAD * 10, WELL * 30
    pattern = "".join(map("".join, zip(refunds, billing, strict=True)))

    def fields(_, task):
        kind, error = "billing" if task % 2 else "refunds", "WrongAmount" if pattern[task] == "x" else None
        return {"task_type": kind, "source": "judge", "error_class": error, "trace_id": f"trace-{task}"}

    [finding] = audited({"a": pattern}, fields=fields).findings
    assert (finding.headline, finding.task_types) == ("a got worse at refunds", ("refunds",))
    assert (finding.before.rate, finding.during.rate) == (0.9, 0.3)
    assert (finding.source, finding.error_class) == ("judge", "WrongAmount")
    assert finding.trace_ids and all(trace in finding.text for trace in finding.trace_ids)


def test_a_bad_version_is_set_against_the_one_before(audited):
    result = audited({"a": WELL * 30 + BAD * 10}, fields=lambda _, task: {"version": "v1" if task < 300 else "v2"})
    [finding] = result.findings
    assert (finding.version, finding.before.rate, finding.during.rate) == ("v2", 0.9, 0.3)


def test_an_agent_that_never_got_its_work_right_is_a_finding(audited):
    result = audited({"a": ".x" * 80}, fields=lambda _, task: {"task_type": "refunds" if task % 2 else "billing"})
    assert [(f.kind, f.task_types) for f in result.findings] == [("never_right", ("refunds",))]


@pytest.mark.parametrize(("kind", "field"), [("dearer", "cost_usd"), ("slower", "duration_s")])
def test_an_amount_that_rose_is_a_finding_and_no_penalty(audited, kind, field):
    result = audited({"a": "." * 400}, fields=lambda _, task: {field: 2 if task < 300 else 8})
    [finding], [row] = result.findings, result.agents
    assert (finding.kind, finding.began.task, finding.ended) == (kind, 301, None)
    assert (finding.expected, finding.observed) == pytest.approx((2, 8), rel=0.2)
    assert {row.typical_cost_usd, row.high_cost_usd, row.typical_duration_s, row.slow_duration_s} == {2, 8, None}
    assert not result.penalties and f"a got {kind}" in render(result)


def test_a_concern_that_comes_and_goes_is_told_once(audited):
    [finding] = audited({"a": "." * 1000}, fields=lambda _, n: {"cost_usd": 8 if 300 <= n % 400 < 340 else 2}).findings
    assert finding.headline == "a got dearer now and then" and "come and gone 1 time before" in finding.text


def test_the_notes_say_who_was_spared_by_a_raised_bar(audited):
    runs = ("." * 60 + "x" * 6) * 10
    result = audited({name: runs[shift:] + runs[:shift] for name, shift in (("a", 0), ("b", 20), ("c", 40))})
    assert not result.findings and {one.why for one in result.spared} == {"runs"}
    assert any("the bar for blame was raised" in note and "That spared" in note for note in result.notes)
