"""The reference in docs/cli.md, made from `--help`. Run this file, or `make reference`, to rewrite it."""

import io
import re
from pathlib import Path

from rich.console import Console

from fairmark.cli.app import build
from fairmark.cli.shared.options import SHARED

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
MARK = "<!-- `make reference` writes the rest of this page. -->\n"


def commands(app, path=()):
    """The words of every command, such as ("agent", "show"), in the order that they were registered."""
    for name in app:
        if not name.startswith("-"):
            yield (*path, name)
            yield from commands(app[name], (*path, name))


def app_at(app, path):
    return app_at(app[path[0]], path[1:]) if path else app


def help_of(app, path):
    console = _console()
    app([*path, "--help"], console=console)
    return console.file.getvalue()


def page():
    app = build()
    panels = []
    app.help_formatter = lambda _console, _options, panel: panels.append(panel)
    runnable = [path for path in commands(app) if app_at(app, path).default_command]

    help_of(app, ())
    sections = [_index(panels, runnable)]
    for path in runnable:
        panels.clear()
        sections.append(_section(path, help_of(app, path), panels))
    return "\n\n".join([PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK.strip(), *sections]) + "\n"


def _index(panels, runnable):
    rows = []
    for panel in panels:
        paths = [path for entry in panel.entries for path in runnable if path[0] in entry.names]
        rows.append((panel.title, ", ".join(f"[{' '.join(path)}](#{'-'.join(path)})" for path in paths)))
    return f"## Commands\n\n{_table(('section', 'commands'), rows)}"


def _section(path, text, panels):
    usage, *paragraphs = (" ".join(part.split()) for part in text.strip().split("\n\n"))
    examples = [part.removeprefix("Example: ") for part in paragraphs if part.startswith("Example: ")]
    prose = " ".join(part for part in paragraphs if not part.startswith("Example: "))
    entries = [(panel.title, entry) for panel in panels if panel.format == "parameter" for entry in panel.entries]
    own = [_row(entry) for title, entry in entries if title != SHARED.name]
    shared = " ".join(f"`{entry.names[0]}`" for title, entry in entries if title == SHARED.name)
    parts = [
        f"### {' '.join(path)}",
        f"`{usage.removeprefix('Usage: ')}`",
        _escaped(prose),
        "\n".join(["```sh", *examples, "```"]),
        own and _table(("argument", "meaning"), own),
        shared and f"[Shared flags](#shared-flags): {shared}",
    ]
    return "\n\n".join(filter(None, parts))


def _row(entry):
    console = _console()
    console.print(entry.description)
    meaning = [_escaped(" ".join(console.file.getvalue().split()))]
    if entry.choices:
        meaning.append(f"Choices: {', '.join(f'`{choice}`' for choice in entry.choices)}.")
    if entry.env_var:
        meaning.append(f"Or set `{entry.env_var[0]}`.")
    if entry.default is not None:
        meaning.append(f"By default, `{entry.default}`.")
    if entry.required:
        meaning.append("Required.")
    return " or ".join(f"`{label}`" for label in entry.display_labels_with_metavar), " ".join(meaning)


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _escaped(text):
    """Help is plain text, but for its `code`."""
    return re.sub(r"(`.*?`)|[*<]", lambda found: found[1] or f"\\{found[0]}", text)


def _console():
    """Wide enough to wrap nothing."""
    return Console(file=io.StringIO(), width=1000, force_terminal=False, legacy_windows=False)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
