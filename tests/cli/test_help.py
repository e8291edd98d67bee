import re
import shlex
import subprocess
import sys

import pytest

from cli import reference
from fairmark.cli.app import build


@pytest.fixture(scope="module")
def app():
    return build()


def test_the_reference_is_what_help_prints():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "Run `make reference`."


def test_every_command_has_an_example_of_itself_that_parses(app):
    for path in reference.commands(app):
        examples = re.findall(r"^Example: (fairmark .*)", reference.help_of(app, path), re.MULTILINE)
        assert examples, f"{path} has no line that starts with 'Example: fairmark'"
        for example in examples:
            words = shlex.split(example)[1:]
            assert tuple(words[: len(path)]) == path
            app.parse_args(words, exit_on_error=False)


def test_every_flag_is_explained(app):
    for path in reference.commands(app):
        if (command := reference.app_at(app, path)).default_command:
            flags = command.assemble_argument_collection(parse_docstring=True)
            assert [flag.name for flag in flags if flag.show and not flag.parameter.help] == [], path


def test_the_first_help_says_what_each_command_does(fairmark):
    assert re.search(r"leaderboard +List the working agents", fairmark("--help").out)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_knows_commands_and_flags(fairmark, shell):
    script = fairmark(f"completion {shell}").out
    assert "trust-score" in script
    assert "skip-bad" in script


def test_version_is_the_programs_at_the_top_and_the_agents_in_a_command(fairmark):
    assert re.fullmatch(r"fairmark \d+\.\d+\S*\n", fairmark("--version").out)
    fairmark("record coder success --version v2")
    assert fairmark("agent show coder --json").json["versions"][0]["version"] == "v2"


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import fairmark.__main__", {"cyclopts", "msgspec", "rich", "fairmark.cli"}),
        (
            "from fairmark.cli.run import run; assert run(['record', 'coder', 'success']) == 0",
            {"fairmark.cli.judging.audit", "fairmark.intake", "jinja2", "rich.console"},
        ),
    ],
)
def test_starting_imports_only_what_is_needed(code, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"], text=True)
    assert unwanted & set(loaded.split()) == set()
