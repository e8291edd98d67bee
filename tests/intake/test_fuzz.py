"""Damaged files give reports or a FairmarkError, never anything else. FAIRMARK_FUZZ_ROUNDS makes the run longer."""

import gzip
import io
import json
import os
import random
import zipfile

import openpyxl
import pytest

from fairmark.errors import FairmarkError
from intake import tool_files
from intake.test_shapes import SHAPES

ROUNDS = int(os.environ.get("FAIRMARK_FUZZ_ROUNDS", "150"))
HEADER = ["agent", "status", "id", "date", "time", "duration_ms", "cost", "quality", "retries", "difficulty", "timing"]
ROWS = [
    ["a", "pass", "1", "13/03/2026", "9:15 PM", "1,234.5", "$0.5", '{"x": 1}', "2", "hard", "clock"],
    ["é", "fail", "", "2026-03-02T09:15:00+01:00", "", "1:02:03", "1.234", "35%", "", "0,5", ""],
    ["a", "ok", "", "1773507900", "", "12", "1e-3", "0.5", "0", "", "clock"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) | {"more": {"a": [1, None, 2.5]}} for row in ROWS]
DATES = ["2026-03-14T17:05:00.5+05:30", "3/4/26 5:05 pm", "Sat, 14 Mar 2026 17:05 GMT+1", "46095.7", "20260314T170500Z"]
SPLINTERS = [
    *"\"',;\t\r\n\0{}[]:.-+/%#eE0919 ²٣\ufeff",
    *("\\ud800", "\\u0000", "NaN", "1e999", "null", "true", "9" * 30, "9" * 5000, "0001", "9999", "+99:00", "[[", "{}"),
]


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at = chance.randrange(len(data) + 1)
        other = chance.randrange(len(data) + 1)
        splinter = chance.choice(SPLINTERS).encode()
        data[at : at + chance.choice([0, 0, 1, 2, 8])] = chance.choice(
            [splinter, splinter, splinter, b"", chance.randbytes(1), data[other : other + 20]]
        )
    return bytes(data)


def damaged_workbook(chance):
    book = openpyxl.Workbook()
    for row in HEADER, *ROWS:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(result := io.BytesIO(), "w") as new:
        victim = chance.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 8])
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), damaged(old.read(name), chance) if name == victim else old.read(name))
    return damaged(result.getvalue(), chance) if chance.random() < 0.2 else result.getvalue()


def damaged_cell(chance):
    item = dict(chance.choice(OBJECTS))
    key = chance.choice(HEADER)
    item[key] = damaged(item[key].encode(), chance).decode(errors="surrogateescape")
    return json.dumps([item, *OBJECTS[1:]])


TABLE = "\n".join(";".join(row) for row in [HEADER, *ROWS])
GRIDS = [
    [HEADER, *ROWS],
    {"columns": HEADER, "data": ROWS},
    dict(enumerate(OBJECTS)),
    {name: dict(enumerate(item[name] for item in OBJECTS)) for name in OBJECTS[0]},
]
TOOL_FILES = [
    *(tool_files.INSPECT, tool_files.DEEPEVAL, tool_files.TAU2, tool_files.TERMINAL_BENCH, tool_files.SWEBENCH),
    *(*tool_files.LANGFUSE.values(), tool_files.lm_eval(), tool_files.JUNIT, tool_files.JAEGER),
    *(tool_files.PROMPTFOO, tool_files.LITELLM, (tool_files.CAPTURES / "promptfoo_prompts.csv").read_text()),
]
ODD_VALUES = [None, True, 0, -1.5, 1e999, "", "x", "\ud800", "9" * 300, [], [None], [[]], [{}], {}, {"value": {}}]


def retyped(value, chance):
    """Valid JSON still, with some values of the wrong kind."""
    if chance.random() < 0.04:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: retyped(inner, chance) for key, inner in value.items()}
    return [retyped(inner, chance) for inner in value] if isinstance(value, list) else value


def spoiled(content, chance):
    if isinstance(content, str) and content[0] in "[{" and chance.random() < 0.7:
        return "\n".join(json.dumps(retyped(json.loads(line), chance)) for line in content.splitlines())
    return damaged(content.encode() if isinstance(content, str) else content, chance)


MAKERS = {
    "tools": lambda chance: spoiled(chance.choice(TOOL_FILES), chance),
    "shapes": lambda chance: spoiled(chance.choice(list(SHAPES.values())), chance),
    "eval": lambda chance: damaged((tool_files.CAPTURES / "inspect_v2.eval").read_bytes(), chance)[
        : chance.choice([None, -9])
    ],
    "csv": lambda chance: damaged(TABLE.encode(chance.choice(["utf-8", "utf-8", "cp1252", "utf-16"])), chance),
    "json": lambda chance: damaged(json.dumps(chance.choice([OBJECTS, {"a": {"b": OBJECTS}}])).encode(), chance),
    "jsonl": lambda chance: damaged("\n".join(map(json.dumps, OBJECTS)).encode(), chance),
    "grids": lambda chance: damaged(json.dumps(chance.choice(GRIDS)).encode(), chance),
    "drawn": lambda chance: damaged(TABLE.replace("\n", "\n--+--\n", 1).replace(";", " | ").encode(), chance),
    "gzip": lambda chance: damaged(gzip.compress(TABLE.encode(), mtime=0), chance),
    "xlsx": damaged_workbook,
    "cells": damaged_cell,
    "dates": lambda chance: b"agent|outcome|at\na|pass|" + damaged(chance.choice(DATES).encode(), chance),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_damage_gives_whole_reports_or_a_printable_error(opened, kind):
    refused = 0
    for seed in range(ROUNDS // 5 if kind in ("xlsx", "eval") else ROUNDS):
        content = MAKERS[kind](random.Random(seed))
        try:
            with opened(content, skip_bad=seed % 3 == 0) as history:
                reports = list(history)
        except FairmarkError as error:
            assert str(error).isprintable(), seed
            assert error.place and error.remedy, seed
            refused += 1
        else:
            assert len({report.id for report in reports}) == history.rows, seed
            assert all(report.id and report.at for report in reports), seed
    assert refused
