import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from claude_code import plugin
from claude_code.samples import CALL
from fairmark import Fleet
from fairmark.adapters.claude_code.kit import Kit
from fairmark.adapters.claude_code.project import Project
from fairmark.cli.app import build

SETTINGS, PENALTY = Path(".claude/settings.json"), Path(".claude/commands/penalty.md")
LINT = {"type": "command", "command": "make lint"}
THEIRS = {"model": "é", "hooks": {"Stop": [], "PreToolUse": [{"matcher": "Bash", "hooks": [LINT]}]}, "env": {}}


def tree(folder=Path()):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def hooks():
    return json.loads(SETTINGS.read_text())["hooks"]


def commands_on(event):
    return [handler["command"] for group in hooks()[event] for handler in group["hooks"]]


@pytest.mark.parametrize(
    "text",
    [
        None,
        "{}\n",
        '{\n  "hooks": {}\n}',
        json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n",
        "\ufeff" + json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
    ],
)
def test_installing_repeats_and_uninstalling_restores_every_byte(fairmark, text):
    if text:
        put(SETTINGS, text)
    before = tree()
    fairmark("hook install")
    installed = tree()
    fairmark("hook install")
    assert tree() == installed != before
    assert "Removed" in fairmark("hook uninstall").out
    assert "Nothing" in fairmark("hook uninstall").out
    assert tree() == before


def test_installing_again_changes_the_store_and_keeps_the_rest(fairmark):
    put(SETTINGS, json.dumps(THEIRS))
    fairmark("hook install")
    fairmark("hook install --store team.db --fleet web")
    assert commands_on("PreToolUse") == ["make lint", "fairmark hook claude-code --store team.db --fleet web"]
    assert "fairmark penalty ARGUMENTS --store team.db --fleet web" in PENALTY.read_text()
    fairmark("hook uninstall")
    assert json.loads(SETTINGS.read_text()) == THEIRS


def test_what_the_user_adds_or_changes_afterwards_survives(fairmark):
    fairmark("hook install")
    changed = hooks()
    changed["Stop"][0]["hooks"].append(LINT)
    changed["SubagentStop"][0]["hooks"][0]["command"] += " --fleet mine"
    put(SETTINGS, json.dumps({"hooks": changed}))
    put(PENALTY, "Mine")
    for command in ("install", "uninstall"):
        said = fairmark(f"hook {command}").err
        assert "penalty.md alone" in said
        assert "SubagentStop alone" in said
    assert hooks() == {"Stop": [{"hooks": [LINT]}], "SubagentStop": changed["SubagentStop"]}
    assert tree(PENALTY.parent) == {"penalty.md": b"Mine"}


@pytest.mark.parametrize(
    "text",
    ["{,}", "// note\n{}", "[]", '{"a": 1, "a": 2}', '{"a": 1e999}', '{"hooks": []}', '{"hooks": {"Stop": [1]}}'],
)
def test_settings_that_cannot_be_parsed_are_refused_untouched(fairmark, text):
    put(SETTINGS, text)
    before = tree()
    for command in ("install", "uninstall"):
        assert "Nothing was changed" in fairmark(f"hook {command}", status=1).err
    assert tree() == before


def test_a_damaged_receipt_is_refused(fairmark):
    for text in ("{", '{"events": 1}'):
        put(Path(".claude/fairmark.json"), text)
        assert "fairmark.json" in fairmark("hook uninstall", status=1).err


def test_linked_settings_stay_linked_and_private(fairmark):
    put(shared := Path("shared.json"), "{}")
    shared.chmod(0o600)
    SETTINGS.parent.mkdir()
    SETTINGS.symlink_to(shared.absolute())
    fairmark("hook install")
    assert (SETTINGS.is_symlink(), shared.stat().st_mode & 0o777, "Stop" in hooks()) == (True, 0o600, True)


@pytest.mark.parametrize(
    "store",
    [
        "postgresql://on-call:hunter2@db/fleet",
        "postgresql://db/fleet?pass%77ord=hunter2",
        "https://hunter2@fleet.example",
        "http://fleet.example/?token=hunter2",
        "hunter2-$ARGUMENTS.db",
        "hunter2-!`id`.db",
    ],
)
def test_a_store_that_is_unfit_to_write_down_is_refused(fairmark, store):
    assert "hunter2" not in fairmark("hook install --store", store, status=1).err
    assert tree() == {}


def test_the_environments_secrets_are_not_written(fairmark, monkeypatch):
    monkeypatch.setenv("FAIRMARK_STORE", "postgresql://on-call:hunter2@db/fleet")
    monkeypatch.setenv("FAIRMARK_TOKEN", "hunter2")
    fairmark("hook install")
    assert "hunter2" not in repr(tree())


def test_the_installed_hook_runs_in_a_shell_from_any_folder(fairmark):
    store = "our team's; fleet.db"
    with Fleet(store) as fleet:
        fleet.register("spark")
        fleet.penalize("spark", 6)
    fairmark("hook install --store", store, "--program", str(Path(sys.executable).with_name("fairmark")))
    [command], env = commands_on("PreToolUse"), os.environ | {"CLAUDE_PROJECT_DIR": str(Path.cwd())}
    printed = subprocess.check_output(command, shell=True, input=json.dumps(CALL).encode(), cwd=".claude", env=env)
    assert json.loads(printed)["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_slash_commands_run_nothing_inline_and_allow_only_real_commands_that_read(fairmark):
    fairmark("hook install")
    app = build()
    for file in PENALTY.parent.iterdir():
        _, front, body = file.read_text().split("---\n")
        assert "$ARGUMENTS" in body
        assert "`" not in body
        allowed = re.findall(r"Bash\(fairmark (.*?):\*\)", yaml.safe_load(front)["allowed-tools"])
        assert allowed
        for words in allowed:
            command = app.parse_commands(shlex.split(words))[1][-1].default_command
            assert "target" in command.__annotations__  # one that changes the fleet takes `change`


def test_the_plugin_is_what_a_project_gets(fairmark):
    on_disk = {name: data.decode() for name, data in tree(plugin.FOLDER).items() if data}
    assert on_disk == plugin.files(), "Run `make reference`."
    fairmark("hook install")
    assert json.loads(on_disk["claude-code/hooks/hooks.json"]) == {"hooks": hooks()}
    assert tree(plugin.FOLDER / "claude-code/commands") == tree(PENALTY.parent)


def test_on_windows_a_quoted_command_is_written_for_powershell():
    def installed(program, *flags):
        Project(Path()).install(Kit(program, flags, on_windows=True))
        [handler] = json.loads(SETTINGS.read_text())["hooks"]["Stop"][0]["hooks"]
        return handler.get("shell"), handler["command"]

    plain = (None, "fairmark hook claude-code --store fleet.db")
    assert installed("fairmark", "--store", "fleet.db") == plain
    assert installed(r"C:\Program Files\fairmark.exe", "--store", "team's.db") == (
        "powershell",
        r"& 'C:\Program Files\fairmark.exe' hook claude-code '--store' 'team''s.db'",
    )
    assert installed("fairmark", "--store", "fleet.db") == plain
