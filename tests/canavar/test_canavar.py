"""Canavar's files go in, come out, and count once."""

import gzip
import json
import random
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from client.conftest import Site
from fairmark import Fleet, InputError
from fairmark.intake.canavar import is_canavar, read_canavar, write_canavar
from scenario import START
from services import unavailable

SAMPLE = Path(__file__).parents[2] / "examples" / "canavar"
MATRIX, LEDGER = Path("canavar/skill-matrix.json"), Path("canavar/error-ledger.jsonl")


@pytest.fixture(autouse=True)
def sample(empty_folder):
    shutil.copytree(SAMPLE, "canavar")


@pytest.fixture
def stored():
    with Fleet("fairmark.db") as fleet:
        yield fleet


def inherit(fleet, *paths):
    canavar = read_canavar(paths)
    return fleet.inherit(work=canavar.work_for(fleet), failures=canavar.failures_for(fleet))


def known(fleet):
    """The counts and lessons of every agent."""
    details = [fleet.details(standing.agent) for standing in fleet.leaderboard()]
    totals = {d.standing.agent: (d.standing.tasks, d.standing.graded, d.standing.success_rate) for d in details}
    skills = {(d.standing.agent, a.task_type): (a.tasks, a.successes) for d in details for a in d.affinities}
    return totals, skills, set(fleet.ledger())


def grow(folder):
    """As Canavar does when spark fails once more, in a line just like its last."""
    matrix, ledger = Path(folder, MATRIX.name), Path(folder, LEDGER.name)
    content = json.loads(matrix.read_bytes())
    content["agents"]["spark"]["total_tasks"] += 1
    content["agents"]["spark"]["failures"] += 1
    matrix.write_text(json.dumps(content))
    ledger.write_bytes(ledger.read_bytes() + (SAMPLE / LEDGER.name).read_bytes().splitlines(keepends=True)[-1])


def replace_in(path, old, new):
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode(), 1))


def do_some_work(fleet):
    for _ in range(12):
        fleet.record("coder", "success", task_type="python")
    fleet.record("spark", "timeout", task_type="typescript")
    fleet.record("spark", "system_error")
    fleet.record("spark", "finished", id="checked-later", task_type="api")
    fleet.grade("checked-later", "failure", error_class="wrong-status", lesson="Answer 404 for a missing order.")
    fleet.record("spark", "failure", id="mistaken")
    fleet.amend("mistaken", "cancelled")


def test_totals_seed_counts_and_affinity_and_the_ledger_adds_only_lessons(fairmark, stored):
    assert fairmark("import canavar --json").json["canavar"] == {"agents": 2, "failures": 4, "duplicates": 0}
    totals, skills, _ = known(stored)
    assert totals == {"coder": (52, 52, 48 / 52), "spark": (40, 40, 14 / 40), "scout": (0, 0, None)}
    assert skills["spark", "typescript"] == (30, 8)
    assert [standing.agent for standing in stored.leaderboard("typescript")] == ["coder", "scout", "spark"]
    assert stored.predict("spark", "documentation").probability > stored.predict("spark", "typescript").probability
    assert [(line.error_class, line.count) for line in stored.ledger("spark")] == [
        ("missing-import", 2),
        ("test-failure", 1),
    ]
    assert "Add a new package to package.json." in stored.brief("spark").text
    stored.record("spark", "failure", task_type="api")
    assert "Add a new package to package.json." in stored.brief("spark").text
    assert stored.log(text="dayjs") == stored.notices("spark") == ()
    assert "40 tasks from another system" in stored.explain("spark").summary
    assert stored.verify().ok


def test_a_skill_is_believed_no_further_than_the_agents_whole_record(fleet):
    profile = {"total_tasks": 12, "successes": 0, "failures": 12, "skills": {"go": {"attempts": 40, "successes": 39}}}
    MATRIX.write_text(json.dumps({"agents": {"broken": profile}}))
    inherit(fleet, MATRIX)
    fleet.register("newcomer")
    assert known(fleet)[1]["broken", "go"] == (40, 0)
    assert fleet.predict("broken", "go").probability < fleet.predict("newcomer", "go").probability


@pytest.mark.parametrize("policy", ["default", "classic"])
def test_the_worst_past_causes_no_penalty_and_is_soon_outweighed(policy, clock):
    bad = {"tasks": 100_000, "failures": 100_000}
    with Fleet(":memory:", clock=clock, policy=policy) as fleet:
        inherit(fleet, "canavar")
        errors = [{"id": f"old-{n}", "agent": "spark", "at": START, "error_class": "crash"} for n in range(300)]
        fleet.inherit(
            work=[{"agent": "spark", "overall": bad, "by_type": [bad | {"task_type": "api"}]}], failures=errors
        )
        assert (fleet.standing("spark").trust, fleet.admit("spark", priority="P1").allowed) == (50, True)
        for _ in range(120):
            clock.advance(minutes=1)
            fleet.record_many(
                {"agent": agent, "outcome": "success", "task_type": "api"} for agent in ("spark", "coder")
            )
        assert fleet.penalties(past=True) == ()
        assert fleet.predict("spark", "api").probability > 0.7


def test_importing_again_and_after_growth_counts_nothing_twice(fairmark, stored):
    fairmark("import canavar")
    stored.retire("coder")
    [last] = stored.log(newest_first=True, limit=1)
    assert "skipped 4 already counted" in " ".join(fairmark("import canavar", str(LEDGER)).out.split())
    assert stored.log(after=last.seq) == ()

    grow("canavar")
    assert fairmark("import canavar --json").json["canavar"] == {"agents": 1, "failures": 1, "duplicates": 4}
    assert (stored.standing("spark").tasks, sum(line.count for line in stored.ledger("spark"))) == (41, 4)


def test_a_line_keeps_its_id_across_releases_and_spellings(fleet):
    replace_in(LEDGER, "2026-02-25T10:12:00.000Z", "2026-02-25T15:42:00+05:30")
    replace_in(LEDGER, '"run00001"', '" run00001 "')
    for path in (LEDGER, SAMPLE):
        assert read_canavar([path]).failures_for(fleet)[0].id == "canavar-035b4411ed1a7c268183eac8c053404f"


def test_a_redacted_lesson_does_not_come_back(stored):
    inherit(stored, "canavar")
    stored.redact(stored.log(text="package.json")[0].seq)
    assert inherit(stored, "canavar").failures == 0
    assert "package.json" not in stored.brief("spark").text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_either_file_is_recognised_alone_under_any_name_and_in_either_order(fairmark, stored, fleet, encoding):
    inherit(fleet, "canavar")
    Path("errors.txt").write_text(LEDGER.read_text("utf-8"), encoding, newline="\r\n")
    Path("old.json.gz").write_bytes(gzip.compress(MATRIX.read_text("utf-8").encode(encoding)))
    fairmark("import errors.txt")
    fairmark("import old.json.gz")
    assert known(stored)[:2] == known(fleet)[:2]
    assert inherit(stored, LEDGER).duplicates == 4


def test_outcomes_beside_them_are_read_as_outcomes(fairmark, stored):
    Path("runs.jsonl").write_text('{"ts": "2026-03-01T10:00:00Z", "agent": "spark", "outcome": "success"}\n')
    assert not is_canavar("runs.jsonl")
    assert fairmark("import canavar runs.jsonl --json").json["recorded"] == 1
    assert stored.standing("spark").tasks == 41


def jq(query, path):
    if not shutil.which("jq"):
        unavailable("Install jq.")
    return [json.loads(line) for line in subprocess.check_output(["jq", "-c", query, path]).splitlines()]


def test_jq_gets_real_answers_from_an_export(fairmark, stored):
    fairmark("import canavar")
    do_some_work(stored)
    fairmark("export out --format canavar")
    marks = jq(".agents[] | {name, score, tier}", "out/skill-matrix.json")
    assert marks == [{"name": s.agent, "score": s.reputation, "tier": s.tier} for s in stored.leaderboard()]
    assert marks[0]["tier"] == "S"
    assert jq(".agents.spark | [.total_tasks, .successes, .failures]", "out/skill-matrix.json") == [[44, 14, 28]]

    lines = jq('select(.agent == "spark")', "out/error-ledger.jsonl")
    patterns = ["missing-import", "missing-import", "test-failure", "timeout", "wrong-status"]
    assert [line["error_pattern"] for line in lines] == patterns
    assert lines[-1]["lesson"] == "Answer 404 for a missing order."
    for query, name in ((".agents.spark | keys", MATRIX.name), ("keys", LEDGER.name)):
        assert set(jq(query, SAMPLE / name)[0]) < set(jq(query, Path("out", name))[0])


def test_an_excused_failure_is_not_exported(fleet):
    fleet.record("coder", "failure")
    fleet.incident(start=START)
    fleet.record("coder", "failure")
    assert write_canavar(fleet, "out") == (1, 0)


def test_an_export_imports_into_another_fleet_and_back_into_its_own(stored, fleet, clock):
    inherit(stored, "canavar")
    do_some_work(stored)
    write_canavar(stored, "out")
    before = known(stored)

    clock.advance(days=36_500)
    inherit(fleet, "out")
    assert known(fleet) == before
    assert inherit(fleet, LEDGER).failures == 0

    again = inherit(stored, "out")
    assert (again.agents, again.failures, known(stored)) == (0, 0, before)
    grow("out")
    inherit(stored, "out")
    assert stored.standing("spark").tasks == 45


def test_both_ways_work_through_a_server(fairmark, fleet, monkeypatch):
    monkeypatch.setattr("fairmark.cli.shared.canavar._FAILURES_PER_REQUEST", 3)
    with ExitStack() as stack:
        site = Site(fleet, stack)
        stack.enter_context(site.up())
        served = ("--store", site.url, "--token", site.token)
        assert fairmark("import canavar --json", *served).json["canavar"]["failures"] == 4
        do_some_work(fleet)
        fairmark("export out --format canavar --agent spark", *served)
    write_canavar(fleet, "direct", agent="spark")
    assert Path("out", LEDGER.name).read_bytes() == Path("direct", LEDGER.name).read_bytes()
    assert list(json.loads(Path("out", MATRIX.name).read_bytes())["agents"]) == ["spark"]


def test_an_export_overwrites_nothing_and_leaves_no_half(fairmark, stored):
    MATRIX.unlink()
    assert "already exists" in fairmark("export canavar --format canavar", status=1).err
    assert (MATRIX.exists(), LEDGER.read_bytes()) == (False, (SAMPLE / LEDGER.name).read_bytes())
    assert "Name a folder" in fairmark("export --format canavar", status=1).err


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        (MATRIX, '"total_tasks": 52', '"total_tasks": -1', "line 27: total_tasks cannot be -1. Give a whole number"),
        (MATRIX, '"attempts": 8', '"attempts": NaN', "line 15: attempts cannot be nan. Give"),
        (MATRIX, '"successes": 14', '"successes": 15', "line 4: 15 successes and 26 failures are more than the 40"),
        (MATRIX, '"scout"', '" "', "line 48: an agent's name cannot be ''. Give text"),
        (MATRIX, '"skills": {}', '"skills": [1]', "line 53: 'skills' cannot be a list of 1. Give an object"),
        (MATRIX, '"failures": 26,', '"failures": 26', "line 7: the JSON is broken at"),
        (MATRIX, '"agents"', '"skills"', "line 1: agents is missing"),
        (LEDGER, "2026-02-26T11:30:00.000Z", "soon", "line 2: ts cannot be 'soon'. Give a time"),
        (LEDGER, "2026-02-26", "0001-02-26", "line 2: at 0001-02-26T11:30:00+00:00 is out of range"),
        (LEDGER, '"agent_type":"coder",', "", "line 2: agent_type is missing"),
        (LEDGER, 'back."}', "ba", "line 4: the JSON is broken at"),
    ],
)
def test_bad_input_is_located_and_stores_nothing(fairmark, path, old, new, said):
    replace_in(path, old, new)
    assert f"{path}, {said}" in " ".join(fairmark("import canavar", status=1).err.split())
    assert not Path("fairmark.db").exists()


def test_a_bad_line_or_agent_can_be_skipped(fairmark):
    replace_in(LEDGER, 'back."}', "ba")
    replace_in(MATRIX, '"total_tasks": 52', '"total_tasks": true')
    done = fairmark("import canavar --skip-bad --json").json
    assert (done["bad_rows"], done["canavar"]) == (2, {"agents": 1, "failures": 3, "duplicates": 0})


def test_a_lesson_cut_in_the_middle_of_a_character_is_kept(fleet):
    replace_in(LEDGER, "at the end.", "\\ud83d")
    inherit(fleet, "canavar")
    assert fleet.ledger("coder")[0].lessons == ("Round prices once, \ufffd",)


@pytest.mark.parametrize("path", [MATRIX, LEDGER])
def test_a_damaged_file_is_read_whole_or_refused_with_its_line(fleet, path):
    luck, whole, refused = random.Random(6), path.read_bytes(), 0
    tokens = list(re.finditer(rb'"[^"]*"|[\d.]+|[{}\[\],]', whole))
    odd = [
        b"",
        b"null",
        b"true",
        b"-1",
        b"1e999",
        b"2.5",
        b"9" * 5000,
        b"[" * 5000,
        b"{}",
        b"[]",
        b'""',
        b"\xff",
        b"\n",
    ]
    odd += [b'"\\u0000"', b'"\\udc00"', b'"%s"' % (b"x" * 5000), b'"9999-12-31T23:59:59-23:00"', b'"fairmark"', b"7"]
    for _ in range(400):
        token = luck.choice(tokens)
        path.write_bytes(whole[: token.start()] + luck.choice(odd) + whole[token.end() :])
        try:
            canavar = read_canavar([path])
        except InputError as error:
            assert re.fullmatch(rf"{path}, line \d+", error.place)
            assert error.remedy
            refused += 1
        else:
            fleet.inherit(work=canavar.work_for(fleet), failures=canavar.failures_for(fleet))
    assert 0 < refused < 400
    assert fleet.verify().ok
