"""The TypeScript example compiles on types generated from the server's own description, and runs against it."""

import os
import shutil
import subprocess
from pathlib import Path

from services import unavailable

EXAMPLE = Path(__file__).parents[2] / "examples/typescript"


def test_the_example_compiles_and_runs_and_a_wrong_outcome_does_not_compile(server, tmp_path):
    if not shutil.which("npm") or not (EXAMPLE / "node_modules").exists():
        unavailable("This needs Node.js, and `npm ci` in examples/typescript.")
    folder = shutil.copytree(EXAMPLE, tmp_path / "example", ignore=shutil.ignore_patterns("node_modules"))
    (folder / "node_modules").symlink_to(EXAMPLE / "node_modules")
    env = os.environ | {"FAIRMARK_URL": server.url, "FAIRMARK_TOKEN": server.token("reporter")}

    def run(*command):
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)

    done = run("npm", "start", "--no-update-notifier")
    assert done.stdout.endswith("coder: 1 graded of 1\n"), done.stdout + done.stderr

    source = folder / "orchestrator.ts"
    source.write_text(source.read_text().replace('"finished"', '"done"'))
    assert '"done"' in run("node_modules/.bin/tsc", "--noEmit").stdout
