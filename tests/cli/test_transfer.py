"""`import` and `export`."""

import subprocess
import sys
from pathlib import Path

import pytest

LOG = "Owner;Verdict;Date;Mood\ncoder;green;03/04/2025;fine\ncoder;fail;04/04/2025;fine\n"
FLAGS = "--column agent=Owner --column outcome=Verdict --outcome green=success --date-order dmy"


def test_import_says_what_it_understood_and_counts_each_row_once(fairmark):
    Path("log.csv").write_text(LOG)
    first = fairmark(f"import log.csv {FLAGS}")
    assert first.out == "Imported 2 outcomes.\n"
    for part in ("Read 2 rows from log.csv", "day first", "'Owner' as agent", "Ignored: 'Mood'"):
        assert part in first.err
    Path("log.csv").write_text(f"{LOG}coder;green;05/04/2025;fine\n")
    assert fairmark(f"import log.csv {FLAGS} --json").json == {"recorded": 1, "duplicates": 2, "bad_rows": 0}


def test_a_bad_row_stores_nothing_unless_it_may_be_skipped(fairmark):
    Path("log.csv").write_text("agent,outcome\ncoder,success\ncoder,perhaps\n")
    assert "log.csv, line 3" in fairmark("import log.csv", status=1).err
    assert not Path("fairmark.db").exists()
    skipping = fairmark("import log.csv --skip-bad --json")
    assert skipping.json == {"recorded": 1, "duplicates": 0, "bad_rows": 1}
    assert "line 3" in skipping.err


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.json", "out.jsonl"])
def test_an_export_imports_as_the_same_fleet(fairmark, name):
    for outcome in ("success", "failure", "success"):
        fairmark(f"record =café {outcome} --task-type api")
    assert "Wrote 3 outcomes" in fairmark(f"export {name}").err
    assert f"({name.removeprefix('out.')[:3]}" in fairmark(f"import {name} --store copy.db").err
    assert fairmark("leaderboard --store copy.db").out == fairmark("leaderboard").out


def test_export_overwrites_nothing_and_leaves_nothing_when_it_fails(fairmark):
    fairmark("record coder success")
    assert "already exists" in fairmark("export fairmark.db", status=1).err
    assert "nowhere" in fairmark("export nowhere/out.csv", status=1).err
    assert fairmark("export --agent nobody", status=1).out == ""
    fairmark("export -o out.csv --agent nobody", status=1)
    assert not Path("out.csv").exists()
    fairmark("verify")


def test_a_dash_is_standard_input(fairmark):
    fairmark("record coder success")
    rows = fairmark("export").out.encode()
    subprocess.run([sys.executable, "-m", "fairmark", "import", "-", "--store", "copy.db"], input=rows, check=True)
    assert fairmark("agent show coder --store copy.db --json").json["tasks"] == 1
