"""A file that the first release imported counts once, though it is now read more fully.

captures/first_release.db.gz is the store of format 1 that release 0.1.0 made with `fairmark import` from these files.
"""

import gzip
from datetime import UTC, datetime
from pathlib import Path

import pytest

from fairmark import ConflictError, Fleet

CAPTURES = Path(__file__).with_name("captures")
FILES = {
    "scores": "agent,status,score,at\na,completed,0,2026-03-02T09:15Z\na,completed,0.7,2026-03-02T09:15Z\n",
    "untimed": "agent,outcome,error_class,source\nb,error,RateLimitError,judge\nb,done,,\nb,error,KeyError,user\n",
    "ids": "id,agent,status,reward,trace_id,response_cost\n1,c,success,0,t,0.5\n2,c,error,,u,\n3,c,done,0.4,v,\n",
    "units": "agent,passed,latency,start_time,end_time\nd,1,1500,2026-03-02T09:15:00Z,2026-03-02T09:15:02Z\n",
    "LiteLLM": gzip.decompress((CAPTURES / "litellm_logging.jsonl.gz").read_bytes()).decode(),
}


@pytest.fixture
def now():
    return datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture
def old_fleet(tmp_path, now):
    (path := tmp_path / "old.db").write_bytes(gzip.decompress((CAPTURES / "first_release.db.gz").read_bytes()))
    with Fleet(path, clock=lambda: now, create=False) as fleet:
        yield fleet


@pytest.mark.parametrize("name", FILES)
def test_no_row_counts_again(old_fleet, read, name):
    reports = read(FILES[name])
    imported = old_fleet.import_history(reports)
    assert (imported.recorded, imported.duplicates) == (0, len(reports)) and reports


def test_only_the_rows_that_a_file_has_gained_count(old_fleet, read):
    assert old_fleet.import_history(read(FILES["untimed"] + "b,pass,,judge\n")).recorded == 1
    assert old_fleet.verify().ok


@pytest.mark.parametrize("row", ["1,another,success", "2,c,pass"])
def test_an_id_used_for_something_else_is_still_refused(old_fleet, read, row):
    with pytest.raises(ConflictError):
        old_fleet.import_history(read(f"id,agent,status\n{row}\n"))


def test_two_runs_of_an_eval_that_begin_alike_share_no_rows(read):
    report = '{"resolved_ids": ["a-1"], "unresolved_ids": %s, "error_ids": []}'
    first, second = (read(report % rest, agent="m") for rest in ('["a-2"]', '["a-3"]'))
    assert not {row.id for row in first} & {row.id for row in second}
