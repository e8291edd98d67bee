"""The reference in docs/cli.md, made from `--help`. Run this file, or `make reference`, to rewrite it."""

import io
import re
from pathlib import Path

from rich.console import Console

from fairmark.cli.app import build

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
MARK = "<!-- `make reference` writes the rest of this page. -->\n"
_SHARED_PANEL = re.compile(r"^╭─ Store and output.*?╯\n", re.DOTALL | re.MULTILINE)


def commands(app, path=()):
    """The words of every command, such as ("agent", "show"), in the order that they were registered."""
    for name in app:
        if not name.startswith("-"):
            yield (*path, name)
            yield from commands(app[name], (*path, name))


def help_of(app, path):
    console = Console(file=io.StringIO(), width=100, force_terminal=False, legacy_windows=False)
    app([*path, "--help"], console=console)
    return console.file.getvalue()


def page():
    app = build()
    sections = [f"## Commands\n\n```text\n{help_of(app, ()).strip()}\n```\n"]
    for path in commands(app):
        if app_at(app, path).default_command:
            text = _SHARED_PANEL.sub(_flags_alone, help_of(app, path))
            sections.append(f"### {' '.join(path)}\n\n```text\n{text.strip()}\n```\n")
    return "\n".join([PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK, *sections])


def app_at(app, path):
    return app_at(app[path[0]], path[1:]) if path else app


def _flags_alone(panel):
    flags = re.findall(r"^│ (--\w+)", panel[0], re.MULTILINE)
    return f"Shared flags: {' '.join(flags)}\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
