"""The plugin under plugins/, made from the kit that `hook install` uses. Run this file, or `make reference`."""

import json
import tomllib
from pathlib import Path

from fairmark.adapters.claude_code.kit import Kit

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "plugins"


def files():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    about = {"name": "fairmark", "description": "Records subagents' runs, and keeps penalised ones from working."}
    documents = {
        ".claude-plugin/marketplace.json": {
            "name": "fairmark",
            "owner": {"name": "Fairmark"},
            "plugins": [about | {"source": "./claude-code"}],
        },
        "claude-code/.claude-plugin/plugin.json": about
        | {"version": project["version"], "license": project["license"]},
        "claude-code/hooks/hooks.json": {"hooks": Kit().hooks()},
    }
    commands = {f"claude-code/commands/{name}": text for name, text in Kit().commands().items()}
    return commands | {name: json.dumps(document, indent=2) + "\n" for name, document in documents.items()}


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / name).write_text(text, encoding="utf-8")
