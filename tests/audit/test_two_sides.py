"""What is compared with what: the two sides in one file, and one version with the next."""

import json

import pytest

from fairmark.cli.run import run


@pytest.mark.parametrize(
    ("makers", "flags", "sides"),
    [
        (["zed,", "amy,"], [], ("zed", "amy")),
        (["zed,1", "amy,1", "amy,2"], [], ("zed", "amy")),
        (["amy,9", "amy,10"], [], ("amy@9", "amy@10")),
        (["amy,", "amy,2"], [], ("amy", "amy@2")),
        (["zed,", "amy,"], ["--baseline", "amy"], ("amy", "zed")),
        (["zed,", "amy,"], ["--candidate", "amy"], ("zed", "amy")),
        (["amy,9", "amy,10"], ["--candidate", "amy@9"], ("amy@10", "amy@9")),
        (["zed,", "amy,", "bob,"], [], None),
        (["zed,", "amy,"], ["--baseline", "bob"], None),
    ],
)
def test_the_two_sides_of_one_file_need_no_names(tmp_path, capsys, makers, flags, sides):
    rows = (f"{maker},t{task},pass\n" for maker in makers for task in range(20))
    (path := tmp_path / "runs.csv").write_text("agent,version,task_id,outcome\n" + "".join(rows))
    status = run(["compare", str(path), "--json", *flags])
    out, err = capsys.readouterr()
    if sides is None:
        assert status == 1 and "--baseline and --candidate. The files hold 'zed', 'amy'" in err
        return
    result = json.loads(out)
    assert (result["baseline"]["name"], result["candidate"]["name"], result["paired"]) == (*sides, 20)
    assert (f"The baseline is '{sides[0]}', which comes first" in err) == (not flags)


def test_a_version_is_not_blamed_for_the_outage_that_it_ran_in(audited):
    pattern = "." * 200 + "x" * 25 + "." * 40
    result = audited(dict.fromkeys("abcd", pattern), fields=lambda agent, task: {"version": "12"[task >= 190]})
    assert [finding.kind for finding in result.findings] == ["outage"]
