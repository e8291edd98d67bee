"""How long a new process takes to ask a running server one thing, beside Python's own start."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import print_table
from fairmark import Fleet

ROUNDS = 30
CLIENT = "import sys; from fairmark.client import Client; client = Client(sys.argv[1], spool=sys.argv[2]); "
PROGRAMS = {
    "`python -c pass`": "pass",
    "import the client": "import fairmark.client",
    "and `admit`": CLIENT + "assert not client.admit('coder').offline",
    "and `record`": CLIENT + "assert not client.record('coder', 'success').offline",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "fleet.db")
        with Fleet(store) as fleet:
            token = fleet.create_token("benchmark", "reporter").token
        # An installed package has its bytecode, so the runs keep theirs whatever the environment says.
        env = os.environ | {"FAIRMARK_TOKEN": token, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        serve = [sys.executable, "-m", "fairmark", "serve", "--store", str(store), "--port", "0"]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(found[0] for line in server.stderr or () if (found := re.search(r"http://[\d.:]+", line)))
                rounds = [
                    [_seconds([sys.executable, "-c", code, url, folder], env) for code in PROGRAMS.values()]
                    for _ in range(ROUNDS)
                ]
            finally:
                server.terminate()
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    rows = (
        [name, f"{1000 * median:.0f}", f"{median / medians[0]:.1f}"]
        for name, median in zip(PROGRAMS, medians, strict=True)
    )
    print_table(f"Median of {ROUNDS} new processes each", ["process", "ms", "times Python's start"], rows)


def _seconds(command: list[str], env: dict[str, str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, env=env, check=True)
    return time.perf_counter() - began


if __name__ == "__main__":
    main()
