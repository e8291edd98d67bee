import json

import pytest

from fairmark import Fleet
from fairmark.cli.run import run
from scenario import work

REGRESSION = {"coder": "....x....." * 30 + "xx.xx.x.xx" * 5, "steady": "x...." * 70}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FAIRMARK_STORE", raising=False)


@pytest.fixture
def answer(capsys):
    def ask(*arguments):
        assert run([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return ask


def test_audit_agrees_with_an_import_and_makes_no_store(saved, answer, tmp_path):
    path = saved(REGRESSION, timed=False)
    result = answer("audit", path, "--html", "report.html")
    assert {file.name for file in tmp_path.iterdir()} == {path.name, "report.html"}
    assert [(f["kind"], f["agent"]) for f in result["findings"]] == [("worse", "coder")]
    assert all(step["agent"] == "coder" and step["after_tasks"] > 300 for step in result["penalties"])
    assert result["comparison"] is None
    answer("import", path)
    marks = [{(a["agent"], a["tasks"], a["trust"]) for a in r["agents"]} for r in (result, answer("leaderboard"))]
    assert marks[0] == marks[1]


def test_names_cannot_drive_the_terminal(saved, capsys):
    assert run(["audit", str(saved({"\x1b[2J[red]a": REGRESSION["coder"]})), "--policy", "classic"]) == 0
    printed = capsys.readouterr().out
    assert "\\x1b[2J[red]a" in printed and "\x1b" not in printed


def test_a_report_never_overwrites_its_input(saved, capsys):
    path = saved(REGRESSION)
    before = path.read_bytes()
    assert run(["audit", str(path), "--html", path.name]) == 1
    assert run(["audit", str(path), "--html", "nowhere/report.html"]) == 1
    assert path.read_bytes() == before
    assert "overwrite its own input" in capsys.readouterr().err


def test_the_demo_tells_its_story_and_calls_it_generated(capsys, tmp_path):
    assert run(["demo"]) == 0
    report = tmp_path / "fairmark-demo" / "report.html"
    printed = capsys.readouterr().out
    assert str(report) in printed
    for words in (
        "generated example",
        "flint got worse",
        "grove got better",
        "birch got worse at sql",
        "ember got dearer",
        "provider-a had an outage",
        "best at sql",
    ):
        assert words in printed and words in report.read_text(encoding="utf-8")


def test_another_policy_shows_who_would_be_treated_differently(saved, answer, tmp_path):
    path = saved(REGRESSION)
    comparison = answer("audit", path, "--policy", "classic", "--html", "report.html")["comparison"]
    steady = next(d for d in comparison["differences"] if d["agent"] == "steady")
    assert (steady["verdict"], steady["against"]["peak_level"]) == ("stricter", 0)
    assert comparison["summary"] in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert answer("policy", "compare", "classic", path) == comparison
    assert answer("policy", "compare", "classic", path, "--against", "classic")["differences"] == []


def test_a_policy_can_be_tried_on_a_store_without_changing_it(clock, answer, tmp_path):
    with Fleet("fairmark.db", clock=clock, seed=1, mode="shadow") as fleet:
        work(fleet, clock, "coder steady", "." * 100)
        work(fleet, clock, "coder", "x" * 12)
    before = answer("leaderboard"), answer("verify"), answer("policy", "show")
    (tmp_path / "lenient.toml").write_text("[discipline]\nhighest_automatic_level = 1\n")

    [difference] = answer("policy", "compare", "lenient.toml")["differences"]
    assert (difference["agent"], difference["verdict"]) == ("coder", "milder")
    assert difference["policy"]["peak_level"] == 1 < difference["against"]["peak_level"]
    assert (answer("leaderboard"), answer("verify"), answer("policy", "show")) == before


def test_comparing_makes_no_store(tmp_path):
    assert run(["policy", "compare", "classic"]) == 1
    assert not list(tmp_path.iterdir())
