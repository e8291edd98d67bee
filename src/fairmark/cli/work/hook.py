"""`hook`: Claude Code's hook, and putting it into a project."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from fairmark.adapters.claude_code import process
from fairmark.adapters.claude_code.kit import Kit
from fairmark.adapters.claude_code.project import Project
from fairmark.cli.shared import output
from fairmark.cli.shared.options import TARGET, Target

Root = Annotated[Path, Parameter(help="The project's root folder.")]

app = App(name="hook", help="Record and gate Claude Code's subagents.\n\nExample: fairmark hook install")


@app.command
def claude_code(*, target: Target = TARGET) -> int:
    """Answer one of Claude Code's hook events, given as JSON on standard input.

    It records a subagent's run, denies one that may not work, or gives one its brief. It never exits with 2.

    Example: fairmark hook claude-code
    """
    return process.answer(target.store, target.fleet, target.token)


@app.command
def install(
    project: Root = Path(), *, store: str | None = None, fleet: str | None = None, program: str = "fairmark"
) -> None:
    """Add the hook, /penalty and /leaderboard to a project's .claude folder, keeping what is there.

    These files get committed, so they take no secret. Set FAIRMARK_TOKEN where Claude Code starts.

    Example: fairmark hook install --store http://localhost:8470

    Args:
        store: A file, from the project's root, or a URL. By default, FAIRMARK_STORE as the hook finds it, or else
            fairmark.db.
        fleet: Which of the store's fleets.
        program: The fairmark program's path, if it is not on Claude Code's PATH.
    """
    given = {"--store": store, "--fleet": fleet}
    flags = [word for flag, value in given.items() if value is not None for word in (flag, value)]
    claude = Project(project)
    remarks = claude.install(Kit(program, flags, on_windows=sys.platform == "win32"))
    if not shutil.which(program):
        remarks.append(f"{program} was not found. Put it on Claude Code's PATH, or give its path as --program.")
    if store and Target(store=store).is_served:
        remarks.append("Set FAIRMARK_TOKEN to a reporter's token where Claude Code starts.")
    _report(f"Installed in {claude.folder}. New sessions of Claude Code will use it.", remarks)


@app.command
def uninstall(project: Root = Path()) -> None:
    """Remove what `hook install` added to a project, and nothing else. The store stays.

    Example: fairmark hook uninstall
    """
    claude = Project(project)
    done = f"Removed from {claude.folder}." if claude.is_installed else f"Nothing was installed in {claude.folder}."
    _report(done, claude.uninstall())


def _report(done: str, remarks: list[str]) -> None:
    output.say(done)
    for remark in remarks:
        output.notice(remark)
