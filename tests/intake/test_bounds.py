"""Every limit, just under and over."""

import gzip
import io
import json
import zipfile

import openpyxl
import pytest

from fairmark import limits

ROW = '{"agent": "a", "outcome": "pass", "notes": %s}'
SHEET = "xl/worksheets/sheet1.xml"


def altered_workbook(alter):
    book = openpyxl.Workbook()
    book.active.append(["agent", "outcome"])
    book.active.append(["a", "pass"])
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(altered := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, alter(old.read(name).decode()) if name == SHEET else old.read(name))
    return altered.getvalue()


@pytest.mark.parametrize(("field", "most"), [("task_type", limits.NAME_CHARS), ("lesson", limits.TEXT_CHARS)])
def test_names_and_text_are_limited_in_characters(read, refusal, field, most):
    content = f"agent,outcome,{field}\na,pass,{'語' * most}"
    assert len(getattr(read(content)[0], field)) == most
    assert f"{most:,} characters" in refusal(content + "語")


@pytest.mark.parametrize(
    "form",
    ["agent,outcome,notes\na,pass,%s\n", f"{ROW % 1}\n{ROW}\n", f"[{ROW}]", f'{{"rows": [{ROW}]}}'],
    ids=["csv", "jsonl", "json", "wrapped"],
)
def test_a_line_is_limited_in_bytes(read, refusal, form):
    assert read(form % f'"{"x" * (limits.LINE_BYTES - 100)}"')
    for text in "é" * (limits.LINE_BYTES // 2 + 1), "x" * 5 * limits.LINE_BYTES:
        assert "limit of 1 MB" in refusal(form % f'"{text}"')


def test_a_cell_cannot_pass_the_limit_by_spanning_lines(refusal):
    assert "limit of 1 MB" in refusal('agent,outcome,notes\na,pass,"' + ("x" * 999 + "\n") * 2000 + '"\n')


@pytest.mark.parametrize("form", [f"[{ROW}]", f"{ROW % 1}\n{ROW}\n", ROW], ids=["json", "jsonl", "one object"])
def test_nesting_is_limited(read, refusal, form):
    assert read(form % ("[" * 63 + "]" * 63))
    for depth in 64, 100_000:
        assert "limit of 64" in refusal(form % ("[" * depth + "]" * depth))


def test_a_wrapper_cannot_nest_without_end(refusal):
    assert "limit of 64" in refusal('{"a":' * 100_000)


def test_a_fleet_has_a_most_agents_and_task_types(read, refusal, monkeypatch):
    monkeypatch.setattr(limits, "FLEET_AGENTS", 2)
    monkeypatch.setattr(limits, "FLEET_TASK_TYPES", 2)
    full = "agent,outcome,task_type\na,pass,x\nb,pass,y\na,pass,y\n"
    assert len(read(full)) == 3
    assert "line 5: agent 'c' is one more than a fleet's limit of 2" in refusal(full + "c,pass,x\n")
    assert "line 5: task_type 'z' is one more" in refusal(full + "a,pass,z\n")


def test_gzip_is_limited_in_lines_and_values_too(read, refusal):
    rows = b"agent,outcome\na,pass\n"
    assert len(read(gzip.compress(rows + b",\n" * 100_000))) == 1
    for bomb in rows + b"\n" * 19_000_000, b'{"a": [' + b"0," * 9_000_000:
        assert "limit of 50 lines or values for each of its bytes" in refusal(gzip.compress(bomb))


def test_a_gzip_bomb_is_refused(refusal):
    assert "limit of 200 times its size" in refusal(gzip.compress(b" " * 10_000_000) * 1000)


@pytest.mark.parametrize(
    ("alter", "cause"),
    [
        (lambda xml: xml + " " * 30_000_000, "limit of 200 times its size"),
        (lambda xml: xml.replace('<row r="2"', '<row r="999999999"'), "limit of 1,048,576 rows"),
        (lambda xml: xml.replace("</row>", "<c/>" * 2_000_000 + "</row>"), "limit of 200,000 elements"),
        (lambda xml: '<!DOCTYPE x [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + xml, "not a readable .xlsx"),
    ],
    ids=["packed", "far row", "wide row", "entities"],
)
def test_a_workbook_bomb_is_refused(refusal, alter, cause):
    assert cause in refusal(altered_workbook(alter))


def test_a_message_shows_hostile_text_short_and_escaped(refusal):
    message = refusal(json.dumps([{"agent": "a", "outcome": "\x1b[2J" + "x" * 100_000}]))
    assert message.isprintable()
    assert len(message) < 600
