from pathlib import Path

import pytest

from fairmark import Fleet, InputError, NotFoundError


def write(name, outcomes, *, first=0, header="task_id,outcome"):
    Path(name).write_text("\n".join([header, *(f"t{n},{o}" for n, o in enumerate(outcomes, first))]) + "\n")


@pytest.fixture(autouse=True)
def runs(empty_folder):
    write("old.csv", ["pass"] * 160 + ["fail"] * 40)
    write("new.csv", ["fail"] * 14 + ["pass"] * 146 + ["fail"] * 40)


def test_fourteen_broken_tasks_and_none_fixed_is_worse(fairmark):
    assert fairmark("compare old.csv new.csv").out.startswith("new.csv is worse than old.csv.\n")
    result = fairmark("compare old.csv new.csv --json --fail-on worse", status=3).json
    assert (result["paired"], result["difference"]) == (200, pytest.approx(-0.07))
    assert (result["broke"], result["fixed"]) == ([f"t{n}" for n in range(14)], [])
    assert fairmark("compare new.csv old.csv --json --fail-on undecided").json["verdict"] == "better"
    assert fairmark("compare old.csv old.csv --json --fail-on undecided").json["verdict"] == "same"


def test_few_tasks_are_undecided_however_often_they_are_tried(fairmark):
    Path("few.csv").write_text("task_id,outcome\n" + "a,pass\nb,pass\nc,pass\n" * 100)
    result = fairmark("compare few.csv few.csv --json --margin 0.9 --fail-on worse").json
    assert (result["verdict"], result["paired"], result["more_tasks"]) == ("undecided", 3, 17)
    fairmark("compare few.csv few.csv --fail-on undecided", status=3)


@pytest.mark.parametrize(
    ("rest", "why"), [(["system_error"], "system errors: 120"), (["finished"], "ungraded: 120"), ([], "missing: 120")]
)
def test_a_broken_run_passes_no_gate(fairmark, rest, why):
    write("new.csv", ["pass"] * 80 + rest * 120)
    assert why in fairmark("compare old.csv new.csv --fail-on worse", status=3).err
    assert fairmark("compare old.csv new.csv --json").json["paired"] == 80
    if rest:
        assert why in fairmark("audit new.csv --fail-on slower", status=3).err


def test_ungraded_work_is_no_success(fairmark):
    write("new.csv", ["finished"] * 200)
    result = fairmark("compare old.csv new.csv --json").json
    assert (result["verdict"], result["difference"], result["candidate"]["ungraded"]) == ("undecided", None, 200)


def test_scores_are_compared_as_numbers(fairmark):
    write("old.csv", [0.9] * 100, header="task_id,quality")
    write("new.csv", [0.7] * 100, header="task_id,quality")
    result = fairmark("compare old.csv new.csv --json").json
    assert (result["verdict"], result["measure"], result["difference"]) == ("worse", "score", pytest.approx(-0.2))


def test_names_stay_text_in_markdown_and_html(fairmark):
    for name, outcome in (("old.csv", "pass"), ("new.csv", "fail")):
        write(name, [f"<i>|x,{outcome}"] * 30, header="task_id,task_type,outcome")
    assert r"| \<i\>\|x | 30 | -100.0 |" in fairmark("compare old.csv new.csv --markdown --html out.html").out
    page = Path("out.html").read_text()
    assert (page.count("<svg"), "<i>" in page) == (2, False)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("old.csv other.csv", "no task and no task type in common"),
        ("old.csv", "--baseline and --candidate"),
        ("old.csv --baseline old --candidate old@9", "no outcome of 'old@9'"),
        ("old.csv --baseline old --candidate old", "the same work"),
        ("old.csv new.csv --margin 5", "0.05 for 5 points"),
        ("old.csv new.csv --html new.csv", "overwrite"),
    ],
)
def test_mistakes_are_told_apart_from_regressions(fairmark, line, said):
    write("other.csv", ["pass"] * 50, first=1000)
    assert said in fairmark(f"compare {line} --fail-on worse", status=1).err


def test_a_file_the_store_and_an_audit_agree_on_two_versions(fairmark):
    rows = [
        f"a@b,v{v},t{n},{'fail' if n % 5 == 0 or (v == 2 and n % 14 == 1) else 'pass'}"
        for v in (1, 2)
        for n in range(200)
    ]
    Path("log.csv").write_text("\n".join(["agent,version,task_id,outcome", *rows]))
    names = "--baseline a@b@v1 --candidate a@b@v2 --json"
    result = fairmark(f"compare log.csv {names}").json
    fairmark("import log.csv")
    assert fairmark(f"compare {names}").json == result
    (finding,) = fairmark("audit log.csv --json --html out.html --fail-on version_worse", status=3).json["findings"]
    assert (finding["kind"], finding["version"], finding["comparison"]) == ("version_worse", "v2", result)
    fairmark("audit log.csv --fail-on worse", status=3)
    fairmark("audit log.csv --fail-on dearer")
    assert "several agents or versions" in fairmark("compare log.csv new.csv", status=1).err


def test_a_harder_mix_of_work_is_not_a_worse_agent():
    with Fleet(":memory:") as fleet:
        for agent, easy, hard in (("a", 200, 20), ("b", 20, 200)):
            for task_type, tasks, good in (("easy", easy, 9), ("hard", hard, 3)):
                outcomes = ("success" if n % 10 < good else "failure" for n in range(tasks))
                fleet.record_many([{"agent": agent, "task_type": task_type, "outcome": o} for o in outcomes])
        result = fleet.compare("a", "b")
        assert (result.difference, result.paired, result.unpaired) == (pytest.approx(0), 0, 440)
        with pytest.raises(NotFoundError):
            fleet.compare("a", "c@1")
        with pytest.raises(InputError):
            fleet.compare("a", "b", margin=0)


def test_grading_less_does_not_make_crashes_count_for_more():
    with Fleet(":memory:") as fleet:
        for agent, graded in (("a", 180), ("b", 18)):
            outcomes = ["timeout"] * 20 + ["success"] * graded + ["finished"] * (180 - graded)
            fleet.record_many([{"agent": agent, "outcome": outcome} for outcome in outcomes])
        assert fleet.compare("a", "b").difference == pytest.approx(0)
