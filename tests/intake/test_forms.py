"""An ordinary file gives the same result as a clean one."""

import gzip
import io
import json
import sys
from datetime import UTC, date, datetime, time, timedelta

import openpyxl
import pytest

from fairmark.errors import InputError
from fairmark.intake import Options, read_history
from fairmark.model.inputs import Report

HEAD, FIRST, SECOND = (
    "agent,outcome,at,cost_usd\n",
    "café,success,2026-03-02T09:15:00Z,0.5\n",
    "coder,failure,2026-03-14T17:00:00Z,1200.25\n",
)
CLEAN = HEAD + FIRST + SECOND
EXPECTED = [
    Report(agent="café", outcome="success", at=datetime(2026, 3, 2, 9, 15, tzinfo=UTC), cost_usd=0.5),
    Report(agent="coder", outcome="failure", at=datetime(2026, 3, 14, 17, tzinfo=UTC), cost_usd=1200.25),
]
OBJECTS = [{"agent": r.agent, "outcome": r.outcome, "at": r.at.isoformat(), "cost_usd": r.cost_usd} for r in EXPECTED]
LINES = [json.dumps(item) for item in OBJECTS]
CELLS = [HEAD.strip().split(","), *([r.agent, r.outcome, r.at.replace(tzinfo=None), r.cost_usd] for r in EXPECTED)]
NAMES, *TEXTS = (line.split(",") for line in CLEAN.splitlines())
VALUES = [list(item.values()) for item in OBJECTS]
BARRED = ["| " + " | ".join(row) + " |\n" for row in (NAMES, *TEXTS)]
ALIGNED = ["  ".join(cell.ljust(20) for cell in row) + "\n" for row in (NAMES, ["-" * 20] * 4, *TEXTS)]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


FORMS = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")},
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "padded": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": "Agent report, March\n\n# exported by hand\n" + CLEAN,
    "title in brackets": "[draft] outcomes\n" + CLEAN,
    "title with a stray quote": '"Best agents\n' + CLEAN,
    "empty rows": HEAD + FIRST + "\n  \n,,,\n" + SECOND + ",,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "units and totals": HEAD + ",,UTC,$\n" + FIRST + SECOND + "Total,,,1200.75\n",
    "files joined": HEAD + FIRST + "\ufeff" + HEAD + SECOND,
    "fenced": f"```csv\n{CLEAN}```\n",
    "usual names": "Agent Name,RESULT,finishedAt,Cost ($)\n" + FIRST.replace("success", "Passed.") + SECOND,
    "date and time apart": "agent,outcome,date,time,cost\ncafé,ok,3/2/26,9:15 AM,$0.50\n"
    "coder,FAIL,3/14/26,5:00 PM,1200.25",
    "gzip": gzip.compress(CLEAN.encode()),
    "json": json.dumps(OBJECTS),
    "json indented": json.dumps(OBJECTS, indent=2).encode("utf-16"),
    "json wrapped": json.dumps({"agents": [{"agent": "x"}], "tags": [], "data": {"rows": OBJECTS}, "next": None}),
    "json wrapped by a lookalike": json.dumps({"model": "m", "status": "ok", "results": OBJECTS}, indent=1),
    "json by hand": f"// March\n[\n{LINES[0]},\n{LINES[1]},\n]",
    "json objects in a row": "\n".join(json.dumps(item, indent=2) for item in OBJECTS),
    "json nested": json.dumps([item | {"agent": {"name": item["agent"]}} for item in OBJECTS]),
    "json pages": "\n".join(json.dumps({"items": [item]}) for item in OBJECTS),
    "jsonl": "\n\n".join(LINES),
    "jsonl gzip": gzip.compress("\r\n".join(LINES).encode()),
    "json lists": json.dumps([["March"], NAMES, [], *VALUES]),
    "jsonl lists": "\n".join(map(json.dumps, [NAMES, *VALUES])),
    "json lists wrapped": json.dumps({"range": "A1:D3", "values": [NAMES, *TEXTS]}),
    "json lists under columns": json.dumps({"columns": NAMES, "index": [0, 1], "data": VALUES}),
    "json lists over typed columns": json.dumps({"rows": VALUES, "meta": [{"name": n, "type": "x"} for n in NAMES]}),
    "json keyed": json.dumps(dict(enumerate(OBJECTS))),
    "json columns": json.dumps({name: [item[name] for item in OBJECTS] for name in NAMES}),
    "json columns keyed in any order": json.dumps(
        {name: {i: OBJECTS[i][name] for i in (n % 2, 1 - n % 2)} for n, name in enumerate(NAMES)}
    ),
    "json wrapped beside lookalikes": json.dumps({"a": OBJECTS[0], "b": OBJECTS[1], "z": [[1]], "c": {"d": OBJECTS}}),
    "markdown": "# March\n\n" + BARRED[0] + "|:--|--:|---|---|\n" + "".join(BARRED[1:]) + "\nThat is all.\n",
    "mysql": "+--+--+--+--+\n".join(["", BARRED[0], "".join(BARRED[1:]), "2 rows in set (0.00 sec)\n"]),
    "psql": (HEAD + "---+---+---+---\n" + FIRST + SECOND + "(2 rows)\n").replace(",", " | "),
    "psql unaligned": CLEAN.replace(",", "|") + "(2 rows)\n",
    "sqlite box": ("┌─┬─┐\n" + BARRED[0] + "├─┼─┤\n" + "".join(BARRED[1:]) + "└─┴─┘\n").replace("|", "│"),
    "sqlite columns": "".join(ALIGNED),
    "sqlcmd": HEAD + "--,--,--,--\n" + FIRST + SECOND + "\n(2 rows affected)\n\x1a",
    "declared separator": "sep=^\r\n" + CLEAN.replace(",", "^"),
    "totals in other languages": CLEAN + "Summe,,,1200.75\nTotal général,,,1200.75\n",
    "xlsx": workbook(Log=CELLS),
    "xlsx untidy": workbook(Notes=[["Read me"]], Log=[["Report"], [], *([None, *row] for row in CELLS)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_reports(read, form):
    assert read(FORMS[form], derive_ids=False) == EXPECTED
    assert read(FORMS[form]) == read(CLEAN)


def test_a_drawn_table_keeps_its_quotes_and_escaped_bars(read):
    (report,) = read('agent | lesson | outcome\n--|--|--\na \\| b | "Test" first | pass\n')
    assert (report.agent, report.lesson) == ("a | b", '"Test" first')


def test_standard_input_is_read_like_a_file(monkeypatch, now):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    with read_history(["-"], Options(derive_ids=False), now=now) as history:
        assert list(history) == EXPECTED
        assert history.files[0].name == "standard input"


def test_the_summary_says_what_the_file_was_taken_to_be(opened):
    with opened("Model;Passed;trial;Date\nJoão;1;1;13/03/2026\n".encode("cp1252")) as history:
        (file,) = history.files
    assert (file.format, file.encoding, file.separator, file.date_order) == ("csv", "cp1252", ";", "dmy")
    assert file.columns == {"agent": "Model", "outcome": "Passed", "at": "Date"}
    assert file.ignored == ("trial",)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Prüfer", "Größe", "rédacteur"]),
        ("cp1250", ["tłumacz", "księgowość", "sprawdzający"]),
        ("cp1251", ["переводчик", "проверка", "помощник"]),
        ("cp1250", ["překladač", "účetní"]),
        ("cp1250", ["Łukasz", "Dvořák"]),
        ("cp1251", ["кодер"]),
        ("cp1253", ["βοηθός", "μεταφραστής"]),
        ("cp1254", ["yazıcı", "çevirmen"]),  # noqa: RUF001
        ("cp1255", ["מתרגם", "בודק"]),
        ("gb18030", ["翻译助手"]),
        ("cp949", ["번역가"]),
        ("mac-roman", ["Prüfer", "Größe"]),
        ("cp850", ["Prüfer", "Größe"]),
        ("cp932", ["翻訳エージェント", "コードレビュー", "テスト担当"]),
    ],
)
def test_code_pages_are_found(read, encoding, names):
    content = "agent,outcome\n" + "".join(f"{name},success\n" for name in names)
    assert [report.agent for report in read(content.encode(encoding))] == names


def test_an_accent_far_down_the_file_decides_its_encoding(read):
    content = "agent,outcome,notes\n" + f"a,success,{'x' * 100_000}\n" * 25 + "café,success,\n"
    assert read(content.encode("cp1252"))[1].agent == "café"


def test_damaged_utf8_is_not_mistaken_for_a_code_page(refusal):
    message = refusal("agent,outcome\ncafé,pass\nPrüfer,pass\n".encode() + b"x\xff,pass\n")
    assert "line 4: the byte 0xff is not valid utf-8" in message
    assert "--encoding" in message


def test_a_named_encoding_wins(read):
    assert read("agent,outcome\ncafé,pass\n".encode("mac-roman"), encoding="mac-roman")[0].agent == "café"


def test_two_sheets_or_lists_of_outcomes_need_a_choice(read, refusal):
    for content in workbook(March=CELLS, April=CELLS[:2]), json.dumps({"March": OBJECTS, "April": OBJECTS[:1]}):
        assert "both 'March' and 'April' hold outcomes. Choose one with --sheet" in refusal(content)
        assert len(read(content, sheet="April")) == 1
        assert "'May'" in refusal(content, sheet="May")


def test_a_workbook_keeps_its_typed_cells(read):
    rows = [
        ["agent", "passed", "date", "time", "duration", "cost", "task_id"],
        ["a", True, date(2026, 3, 4), time(9, 15), timedelta(minutes=2), 1.234, 17],
        ["a", False, date(2026, 3, 5), time(9, 15), 3, "0,5", 18],
    ]
    first, second = read(workbook(Log=rows))
    assert (first.outcome, first.at) == ("success", datetime(2026, 3, 4, 9, 15, tzinfo=UTC))
    assert (first.duration_s, first.cost_usd, first.task_id, second.cost_usd) == (120, 1.234, "17", 0.5)


def test_a_json_key_that_first_comes_late_is_read(read):
    lines = ['{"agent": "a", "outcome": "pass"}'] * 1200 + ['{"Agent": "a", "outcome": "pass", "version": 1.10}']
    assert read("\n".join(lines))[-1].version == "1.10"


def test_a_json_list_larger_than_the_buffer_is_read_whole_with_true_line_numbers(read, refusal):
    items = [{"agent": "a", "outcome": "pass", "notes": "é" * 2000} for _ in range(500)]
    assert len(read(json.dumps({"rows": items}))) == 500
    items[-1]["outcome"] = "meh"
    assert f"line {2 + 5 * 499}: 'meh'" in refusal(json.dumps(items, indent=1))


@pytest.mark.parametrize("content", [HEAD, "[]", '{"outcomes": []}'])
def test_a_table_without_rows_is_an_empty_history(read, content):
    assert read(content) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ("who,outcome\na,pass\n", "the agent could be in 'who' ('a'). Name it, as in --column agent=who"),
        ('[{"agent": "a", "grade": "A"}]', "no column for outcome among 'grade' ('A')"),
        ('{"rows": [{"agent": "a", "grade": "A"}]}', "no column for outcome among 'grade' ('A')"),
        ("agent,outcome,outcome\na,pass,fail\n", "2 columns are called 'outcome'"),
        (json.dumps([[*NAMES, "outcome"], VALUES[0]]), "2 columns are called 'outcome'"),
        (json.dumps(VALUES), "or add a header row"),
        (json.dumps([NAMES, [*VALUES[0], 1]]), "the row has 5 cells and the header 4"),
        ('{"agent": ["a", "b"], "outcome": ["pass"]}', "its columns differ in length"),
        (json.dumps({"March": [NAMES], "April": [NAMES]}), "both 'March' and 'April' hold rows"),
        ("| agent | outcome |\n|-|-|\n| a | b | pass |\n", "line 3: the row has 5 cells and the header 4"),
        ("agent  outcome\n-----  -------\nlong-name  pass\n", "line 3: the row's cells do not line up"),
        ('"agent,outcome"\n"a,pass"\n', "is all in one cell"),
        (f"[{LINES[0]},\n{LINES[1][:30]}", "line 2: the JSON is broken"),
        (gzip.compress(CLEAN.encode())[:-9], "the gzip data is damaged"),
        (FORMS["xlsx"][:900], "not a readable .xlsx workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "an old .xls workbook"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_says_why(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize(("name", "cause"), [("absent.csv", "cannot be read"), (".", "holds no file of outcomes")])
def test_a_path_that_is_no_file_is_refused(tmp_path, now, name, cause):
    with pytest.raises(InputError, match=cause), read_history([tmp_path / name], Options(), now=now):
        pass
