"""The README, the manual and the examples do what they say.

A page's blocks run in order, in one temporary folder that has a copy of `examples/`:

- ```python blocks run in one namespace.
- In ```console blocks, each `$ fairmark ...` line must exit with 0, or with N if it ends in `# exits N`.
- A block with a title, such as ```csv title="outcomes.csv", is saved as that file for the blocks below it.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import drawings
from fairmark.cli.run import run
from release import tables

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))


def in_repository(path):
    return path.relative_to(ROOT).as_posix()


def blocks_of(page):
    return [block for block in MarkdownIt().parse(page.read_text(encoding="utf-8")) if block.type == "fence"]


def language_of(block):
    return block.info.partition(" ")[0]


def commands_in(block):
    lines = block.content.replace("\\\n", " ") if language_of(block) == "console" else ""
    return re.findall(r"^\$ (fairmark\b.*)", lines, re.MULTILINE)


def has_examples(page):
    return any(language_of(block) == "python" or commands_in(block) for block in blocks_of(page))


def links_in(page):
    tokens = [child for block in MarkdownIt().parse(page.read_text(encoding="utf-8")) for child in block.children or ()]
    targets = (
        token.attrGet("href") or token.attrGet("src") for token in tokens if token.type in ("link_open", "image")
    )
    return [target for target in targets if ":" not in target]


def run_page(page):
    namespace = {"__name__": "__main__"}
    for block in blocks_of(page):
        if title := re.search(r'title="(.+)"', block.info):
            Path(title[1]).write_text(block.content, encoding="utf-8")
        if language_of(block) == "python":
            # Blank lines in front make a traceback point at the page's own line.
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), namespace)
        for line in commands_in(block):
            promised = re.search(r"# exits (\d+)$", line)
            assert status_of(line) == (int(promised[1]) if promised else 0), f"{page.name}: {line}"


def status_of(line):
    if not re.search(r"[|<>$*;&]", line):
        return run(shlex.split(line, comments=True)[1:])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(["bash", "-o", "pipefail", "-c", line], env=os.environ | {"PATH": path}).returncode


def leads_somewhere(page, target):
    name, _, anchor = target.partition("#")
    path = page.parent / name if name else page
    if not anchor or not path.exists():
        return path.exists()
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return anchor in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("node_modules"))
    monkeypatch.delenv("FAIRMARK_STORE", raising=False)


@pytest.mark.parametrize("page", [page for page in PAGES if has_examples(page)], ids=in_repository)
def test_a_pages_examples_run(page):
    run_page(page)


def test_every_link_leads_somewhere():
    links = [(page, target) for page in PAGES for target in links_in(page)]
    assert links and [link for link in links if not leads_somewhere(*link)] == []


@pytest.mark.parametrize("example", EXAMPLES, ids=in_repository)
def test_an_example_runs(example):
    done = subprocess.run([sys.executable, example], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_diagrams_are_those_of_the_rules_tables():
    page = drawings.PAGE.read_text(encoding="utf-8")
    assert page == drawings.redrawn(page), "Run `make reference`."


def test_the_tables_are_those_of_the_code():
    assert tables.PAGE.read_text(encoding="utf-8") == tables.page(), "Run `make reference`."


def test_the_orchestrator_learns_who_is_good_at_what():
    printed = subprocess.check_output([sys.executable, ROOT / "examples/orchestrator.py"], text=True)
    assert re.findall(r"(\w+): (\w+)", printed) == [("api", "coder"), ("docs", "writer")]


@pytest.mark.parametrize(
    "block",
    [
        "python\nassert 1 + 1 == 3",
        "console\n$ fairmark leaderboard",
        "console\n$ fairmark leaderboard | cat",
        "console\n$ fairmark init  # exits 1",
    ],
)
def test_a_page_that_does_not_keep_its_word_is_caught(block, tmp_path):
    (page := tmp_path / "page.md").write_text(f"```{block}\n```\n")
    assert has_examples(page)
    with pytest.raises(AssertionError):
        run_page(page)
